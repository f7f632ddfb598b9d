"""nginx on loopback, as one process."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.process import running, wait_for

_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:%d ssl; %s }
}
"""


@contextmanager
def nginx(directives: str, folder: Path) -> Iterator[str]:
    """Serves HTTPS with `directives`, whose files are in `folder`. Yields its origin."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(_CONFIGURATION % (port, directives))
    with running(
        ["nginx", "-e", "stderr", "-p", str(folder), "-c", "nginx.conf"], folder
    ) as process:
        wait_for((folder / "nginx.pid").exists, process.output)
        yield f"https://127.0.0.1:{port}"

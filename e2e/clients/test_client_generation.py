"""The clients' generated files are those that the OpenAPI document gives."""

import re
import subprocess

from harness.server import REPOSITORY


def test_the_generated_files_are_up_to_date_and_marked(tmp_path):
    subprocess.run([REPOSITORY / "scripts/generate-clients", tmp_path], check=True)

    written = {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("*") if file.is_file()}
    attributes = (REPOSITORY / ".gitattributes").read_text()
    assert written == set(re.findall(r"/clients/(\S+) linguist-generated", attributes))
    stale = [
        name
        for name in written
        if (tmp_path / name).read_bytes() != (REPOSITORY / "clients" / name).read_bytes()
    ]
    assert stale == [], "run scripts/generate-clients"

"""The README's first screen and its first delivery work when their commands are pasted.

The debug binary stands for the installed one, and free ports stand for 8080 and 3000. The key and
the secret that the commands print stand for `hsk_...` and `whsec_...`.
"""

import json
import re
import shlex
import socket

from harness.manual import blocks, service, shell
from harness.sending import LISTENING
from harness.server import REPOSITORY, serving

README = (REPOSITORY / "README.md").read_text(encoding="utf-8")


def shell_blocks(heading):
    section = README.split(f"# {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def words(commands):
    return [shlex.split(line, comments=True) for line in commands.splitlines()]


def fill_in(commands, placeholder, value):
    assert placeholder in commands
    return commands.replace(placeholder, value)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def test_the_first_screen_installs_as_the_manual_does_and_names_the_tests():
    [first_screen] = shell_blocks("Hookstep")
    install, _, [test] = words(first_screen)

    assert install in words(blocks("installing.md", "With Cargo")[0])
    assert (REPOSITORY / test).is_file()


def test_the_first_delivery_arrives_and_is_verified(tmp_path):
    [first_screen] = shell_blocks("Hookstep")
    _, [program, *serve], _ = words(first_screen)
    register, receive, publish = shell_blocks("A first delivery")
    assert program == "hookstep"

    with serving(serve, tmp_path) as server:

        def call(commands):
            commands = fill_in(commands, "hsk_...", server.operator_key)
            return shell(tmp_path, commands, HOOKSTEP_URL=f"http://{server.address}")

        address = free_address()
        added = call(fill_in(register, "127.0.0.1:3000", address))
        receive = fill_in(receive, "whsec_...", re.search(r"whsec_\S+", added)[0])

        with service(tmp_path, receive, HOOKSTEP_LISTEN=address) as receiver:
            receiver.expect(LISTENING)
            event_id = call(publish).strip()
            printed = json.loads(receiver.expect(r"(?m)^(\{.*\})\n")[1])

    shown = json.loads(re.search(r"```json\n(.*?)```", README, re.DOTALL)[1])
    assert printed == shown | {"id": event_id, "created_at": printed["created_at"]}


def test_every_page_of_the_manual_is_listed():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", README.split("\n## Documentation\n")[1])

    assert sorted(listed) == sorted(page.name for page in REPOSITORY.glob("docs/*.md"))

"""The examples in docs/clients.md do what the guide says, with the installed packages."""

import json
import re
import subprocess
import sys

import pytest
from faulty_proxy import Reply

from harness.manual import blocks
from harness.process import PATIENCE_SECONDS, environment, running, wait_for
from harness.server import REPOSITORY

HEADINGS = ["Publishing", "Following the feed", "Verifying a delivery"]

# The compiler fails if it finds no error where one is expected.
MISTAKES = """
import { Hookstep } from "hookstep";
declare const hookstep: Hookstep;
// @ts-expect-error
hookstep.publishEvent({ typo: "a" });
// @ts-expect-error
hookstep.listWebhooks({ status: "asleep" });
// @ts-expect-error
for await (const webhook of hookstep.iterWebhooks()) webhook.secret;
"""


@pytest.fixture(scope="module")
def compiled(node_project):
    """The JavaScript file for each heading, once the examples have passed the strict compiler."""
    sources = {node_project / "mistakes.ts": MISTAKES}
    for index, heading in enumerate(HEADINGS):
        [sources[node_project / f"example{index}.ts"]] = blocks("clients.md", heading, "ts")
    for file, code in sources.items():
        file.write_text(code)
    modules = REPOSITORY / "e2e/node_modules"
    flags = "--strict --skipLibCheck --module nodenext --target es2022 --lib es2022 --types node"
    command = [modules / ".bin/tsc", *flags.split(), "--typeRoots", modules / "@types", *sources]
    subprocess.run(command, cwd=node_project, check=True)
    return {heading: node_project / f"example{index}.js" for index, heading in enumerate(HEADINGS)}


@pytest.fixture
def command(compiled):
    def command(language, heading, index=0, then=""):
        if language == "ts":
            code = compiled[heading].read_text() + then
            (file := compiled[heading].with_suffix(".mjs")).write_text(code)
            return ["node", file]
        return [sys.executable, "-c", blocks("clients.md", heading, "python")[index] + then]

    return command


@pytest.fixture
def variables(server, site_packages):
    scopes = ["events:publish", "webhooks:read"]
    return {
        "HOOKSTEP_URL": f"http://{server.address}",
        "HOOKSTEP_KEY": server.post("/v1/api-keys", scopes=scopes)["key"],
        "PYTHONPATH": str(site_packages),
    }


@pytest.fixture
def output(variables, tmp_path):
    def output(command):
        options = {"cwd": tmp_path, "env": environment(**variables), "timeout": PATIENCE_SECONDS}
        return subprocess.check_output(command, text=True, **options).split()

    return output


@pytest.mark.parametrize(("language", "index"), [("ts", 0), ("python", 0), ("python", 1)])
def test_publishing(command, output, server, receiver, language, index):
    server.post("/v1/webhooks", url=receiver.url, events=["*"])

    printed = output(command(language, "Publishing", index))

    event = json.loads(receiver.next_delivery().body)
    assert printed == [event["id"], receiver.url]
    assert event["data"] == {"total": 42}


@pytest.mark.parametrize("language", ["ts", "python"])
def test_following_starts_from_the_stored_cursor(command, variables, server, tmp_path, language):
    server.post("/v1/events", type="invoice.sent")
    cursor = server.get("/v1/webhook-events?type=invoice.*")["next_cursor"]
    (saved := tmp_path / "cursor").write_text(cursor)

    with running(command(language, "Following the feed"), tmp_path, **variables) as process:
        event = server.post("/v1/events", type="invoice.paid")
        process.expect(event["id"])
        wait_for(lambda: saved.read_text() not in ("", cursor), process.output)

    assert process.output().split() == [event["id"]]


@pytest.mark.parametrize(
    ("language", "then"),
    [
        (
            "ts",
            """const [body, headers, secrets] = GIVEN;
            for (const each of [body, body + " "]) {
              const init = { method: "POST", body: each, headers };
              const request = new Request("http://127.0.0.1/", init);
              console.log(String((await receive(request, secrets)).status));
            }""",
        ),
        (
            "python",
            "b, *rest = GIVEN\nfor body in b, b + ' ': print(receive(body.encode(), *rest))",
        ),
    ],
    ids=["ts", "python"],
)
def test_verifying(command, output, server, receiver, language, then):
    secret = server.post("/v1/webhooks", url=receiver.url, events=["*"])["secret"]
    event = server.post("/v1/events", type="invoice.paid")
    delivery = receiver.next_delivery()
    given = json.dumps([delivery.body.decode(), delivery.headers, [secret]])

    printed = output(command(language, "Verifying a delivery", then=then.replace("GIVEN", given)))

    assert printed == [event["id"], "204", "400"]


@pytest.mark.parametrize(("folder", "language"), [("typescript", "ts"), ("python", "python")])
def test_a_readme_shows_the_start_of_the_first_example(folder, language):
    readme = (REPOSITORY / "clients" / folder / "README.md").read_text()
    [example] = re.findall(rf"```{language}\n(.*?)```", readme, re.DOTALL)

    assert blocks("clients.md", "Publishing", language)[0].startswith(example)


def test_a_signal_ends_a_wait_for_the_feed_or_for_a_retry(node_project, output, proxy):
    proxy.faults.append(Reply(503, headers={"Retry-After": "60"}))
    (file := node_project / "signal.js").write_text(f"""
        import {{ Hookstep }} from "hookstep";
        const {{ HOOKSTEP_URL, HOOKSTEP_KEY }} = process.env;
        for (const url of ["{proxy.url}", HOOKSTEP_URL]) {{
          const controller = new AbortController();
          const stop = () => setImmediate(() => controller.abort("stopped"));
          const hookstep = new Hookstep(url, HOOKSTEP_KEY, {{ onRetry: stop }});
          try {{
            for await (const _ of hookstep.followEvents({{ signal: controller.signal }})) stop();
          }} catch (reason) {{
            console.log(reason);
          }}
        }}""")

    assert output(["node", file]) == ["stopped", "stopped"]

"""Every page fits, and can be read, with long names and large numbers.

With SCREENSHOTS set to a folder, each page's picture is saved there.
"""

import os
from pathlib import Path

import pytest

from harness.pages import pages

CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".table")]
    .filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.ariaLabel ?? "the page")"""


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_nothing_is_cut_off(visit, server, receiver, width, scheme):
    console = visit(color_scheme=scheme, viewport={"width": width, "height": 740})
    console.sign_in(server.operator_key)

    for number, path in enumerate(pages(server, receiver)):
        assert console.page.goto(f"/console/{path}").ok
        console.page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        if folder := os.environ.get("SCREENSHOTS"):
            for shade in sorted(["light", "dark"], key=scheme.__eq__):
                console.page.emulate_media(color_scheme=shade)
                picture = Path(folder) / f"{width}-{shade}-{number:02}.png"
                console.page.screenshot(path=picture, full_page=True)
        console.shows()
        assert console.page.evaluate(CUT_OFF) == [], path

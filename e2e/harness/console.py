"""The console in a browser, used by the names that a person sees."""

import re

from playwright.sync_api import ConsoleMessage, Page, expect

from harness.server import REPOSITORY

AXE = REPOSITORY / "e2e" / "node_modules" / "axe-core" / "axe.min.js"
VIOLATIONS = """async () => (await axe.run({preload: false})).violations.map(
    (violation) => `${violation.id}: ${violation.nodes[0].html}`)"""
SEND_UNHEARD = r"""async (form) => {
    const body = new URLSearchParams(new FormData(form));
    await fetch(form.action, {method: "POST", body, redirect: "manual"});
}"""


class Console:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.faults: list[str] = []
        """Script errors, and whatever the content security policy had to stop."""
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note)

    def _note(self, message: ConsoleMessage) -> None:
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def another_tab(self) -> "Console":
        """On the same page."""
        tab = Console(self.page.context.new_page())
        tab.faults = self.faults
        tab.page.goto(self.page.url)
        return tab

    def sign_in(self, key: str) -> None:
        self.page.goto("/console")
        self.fill({"API key": key})
        self.press("Sign in")

    def fill(self, fields: dict[str, str]) -> None:
        for label, text in fields.items():
            self.page.get_by_label(label, exact=True).fill(text)

    def press(self, name: str) -> None:
        """Activates a button or a link from the keyboard, and waits for the next page."""
        button = self.page.get_by_role("button", name=name, exact=True)
        link = self.page.get_by_role("link", name=name, exact=True)
        with self.page.expect_navigation():
            button.or_(link).first.press("Enter")

    def press_twice(self, name: str) -> None:
        """A double click, whose first request has reached the server when the second is made."""
        self.send_unheard(name)
        self.page.evaluate("window.isLeft = false")
        self.page.get_by_role("button", name=name, exact=True).dblclick()
        # The second click may cancel the navigation of the first.
        self.page.wait_for_function(
            "() => !('isLeft' in window) && document.readyState === 'complete'"
        )

    def send_unheard(self, name: str) -> None:
        """Has the server carry a button's form out, while the page stays as it is."""
        form = self.page.get_by_role("button", name=name, exact=True).evaluate_handle("b => b.form")
        form.evaluate(SEND_UNHEARD)

    def lacks(self, text: str) -> None:
        expect(self.page.locator("body")).not_to_contain_text(text)

    def shows(self, *texts: str) -> None:
        """Waits for each text, and then checks the page with axe."""
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text(encoding="utf-8"))
        assert self.page.evaluate(VIOLATIONS) == [], self.page.url

    def shows_faults(self, typed: dict[str, str], causes: dict[str, str]) -> None:
        """The form came back with all that was typed, and with each cause beside its field."""
        self.shows("Correct what is marked")
        for label, text in typed.items():
            expect(self.page.get_by_label(label, exact=True)).to_have_value(text)
        for label, cause in causes.items():
            field = self.page.get_by_label(label, exact=True)
            expect(field).to_have_accessible_description(re.compile(re.escape(cause)))

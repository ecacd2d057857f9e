import pytest

from tests.support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1366, "height": 768}}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file with the network off. A test fails if the page errs or asks for anything."""
    contexts, faults = [], []

    def note_error(message):
        if message.type == "error":
            faults.append(message.text)

    def opened(path, phone=False, **options):
        options = (PHONE if phone else LAPTOP) | options
        contexts.append(context := browser.new_context(offline=True, **options))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", note_error)
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults

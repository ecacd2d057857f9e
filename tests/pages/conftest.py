import pytest

from tests.support import program

NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1366, "height": 768}}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND_TRAFFIC)


@pytest.fixture
def visit(browser):
    """A function that opens a file in the browser, with the network off.

    The test fails if the page reports an error or requests any other resource. With `served`, the
    file is handed to the browser as if a web server held it.
    """
    contexts, problems = [], []

    def note_error(message):
        if message.type == "error":
            problems.append(message.text)

    def open_page(path, phone=False, served=False, **options):
        options = (PHONE if phone else LAPTOP) | options
        context = browser.new_context(offline=True, **options)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", note_error)
        url = f"http://localhost/{path.name}" if served else path.as_uri()
        page.on("request", lambda asked: asked.url == url or problems.append(asked.url))
        if served:
            page.route(url, lambda route: route.fulfill(path=path))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems

"""Reading a page in the browser."""

LOADED = '#plots[aria-busy="false"]'


def loaded(page):
    page.wait_for_selector(LOADED)
    return page


def counter(page):
    return loaded(page).inner_text("#counter")


def plot_words(page):
    return loaded(page).locator("#plots text").all_text_contents()


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

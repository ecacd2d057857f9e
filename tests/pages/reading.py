"""Functions that read what an exported page shows in the browser."""

LOADED = '#plots[aria-busy="false"]'


def loaded(page):
    """Wait until the page shows its animation, and return the page."""
    page.wait_for_selector(LOADED)
    return page


def counter(page):
    """The text beside the timeline, such as "step 3 of 8"."""
    return loaded(page).inner_text("#counter")


def plot_words(page):
    """Every text that is drawn in the plots."""
    return loaded(page).locator("#plots text").all_text_contents()


def named_runs(page, names):
    """Those of the names that are written beside a line in the plots, or in the keys below them."""
    words = page.locator("#plots text, #keys text").all_text_contents()
    return [name for name in names if name in words]


def fits_width(page):
    """Whether the page can be read without scrolling sideways."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

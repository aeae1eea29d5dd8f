"""Reads numbers off the page."""

import pytest

MINUS = "\N{MINUS SIGN}"


def texts(page, selector):
    return [text.replace(MINUS, "-") for text in page.locator(selector).all_text_contents()]


def numbers(page, selector):
    return [float(text) for text in texts(page, selector)]


def drawn(page, canvas="#board"):
    """The texts in a canvas."""
    return [text.replace(MINUS, "-") for text in page.locator(canvas).evaluate("c => c.drawn")]


def as_shown(values, digits=6):
    return pytest.approx(list(values), rel=0.51 * 10 ** (1 - digits), abs=2e-6)


def address(page):
    """What a teacher would send."""
    page.click("#copy-link")
    return page.evaluate("location.hash.slice(1)")

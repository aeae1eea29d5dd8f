"""What holds for every view."""

import pytest
from reading import texts

VIEWS = ("Returns", "Gridworld", "Your model")
CONTROLS = "main :is(button, input, select, textarea, summary, #board):visible"
# A group of radio buttons is one stop of the Tab key.
STOP = "element => element.type == 'radio' ? element.name : element.id || element.ariaLabel"


def test_the_file_is_under_a_megabyte(page_file):
    assert page_file.stat().st_size < 1_000_000


def test_every_view_fits_a_phone(visit):
    page = visit(width=320)
    for view in VIEWS:
        page.get_by_label(view, exact=True).check()
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view


def test_the_keyboard_reaches_every_control(visit):
    page = visit()
    for view in VIEWS:
        assert page.get_by_label(view, exact=True).is_checked()
        stops = set(page.locator(CONTROLS).evaluate_all(f"all => all.map({STOP})"))
        page.focus("#theme")
        reached = set()
        for _ in stops:
            page.keyboard.press("Tab")
            reached.add(page.evaluate(f"({STOP})(document.activeElement)"))
        assert reached == stops
        page.focus("#view :checked")
        page.keyboard.press("ArrowRight")


def test_the_theme_follows_the_system_and_the_button(visit):
    page = visit("view=grid", color_scheme="dark")
    lightness = """() => {
      const copy = new OffscreenCanvas(99, 99).getContext("2d");
      copy.drawImage(board, 0, 0);
      return copy.getImageData(12, 12, 1, 1).data[0];
    }"""
    assert page.evaluate(lightness) < 80
    page.click("#theme")
    assert page.evaluate(lightness) > 200


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("view=grid&size=31x2", "each side in size must be a whole number from 1 to 30"),
        ("view=grid&size=2x2&wall=4", "the cell of a wall must be"),
        ("rewards=1,x", "a reward must be"),
        ("view=model&model=%25", "model is damaged"),
    ],
)
def test_a_bad_address_is_explained_and_the_view_still_opens(visit, address, cause):
    page = visit(address)
    assert cause in page.inner_text("#notice")
    assert texts(page, "main > :not([hidden]) b")

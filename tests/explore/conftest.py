"""Opens the page that BACKSWEEP_PAGE names. A test fails if it uses the network or the console."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / folder) for folder in ("explore", "tests/command", "tests/python")]
pytest.register_assert_rewrite("running")

# The grid is a canvas, so what it shows is taken from the calls that draw it.
RECORD_TEXT = """
const pen = CanvasRenderingContext2D.prototype, { fillText, setTransform } = pen;
pen.setTransform = function (...all) { this.canvas.drawn = []; setTransform.apply(this, all); };
pen.fillText = function (...all) { this.canvas.drawn.push(all[0]); fillText.apply(this, all); };
"""


@pytest.fixture(scope="session")
def page_file():
    return Path(os.environ["BACKSWEEP_PAGE"])


@pytest.fixture(scope="session")
def browser():
    from browser import chromium
    from loopback import insist_on_isolation

    insist_on_isolation()
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser, page_file):
    """visit(address, **options) gives the page in a new window."""
    pages, requests, complaints = [], [], []

    def open_page(address="", width=1366, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.add_init_script(RECORD_TEXT)
        page.goto(f"{page_file.as_uri()}#{address}")
        page.wait_for_selector("main > :not([hidden])")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []
    own = (page_file.as_uri(), "data:", "blob:")
    assert [url for url in requests if not url.startswith(own)] == []

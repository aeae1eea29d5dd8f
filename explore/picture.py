"""Takes the manual's picture of the page: python explore/picture.py PAGE.html PICTURE.png"""

import io
import sys
from pathlib import Path

from browser import chromium
from PIL import Image


def main(file: Path, picture: Path) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1300, "height": 730})
        page.goto(f"{file.as_uri()}#view=grid&at=7")
        for _ in range(18):
            page.click("#sweep")
        page.click("#send-1000")
        page.wait_for_selector("#runs[aria-busy=false]")
        page.evaluate("scrollTo(0, 0)")
        runs = page.locator("#runs").evaluate("runs => runs.getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": 1300, "height": runs + 10}
        shot = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=clip))).convert("RGB")
    shot.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(picture, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))

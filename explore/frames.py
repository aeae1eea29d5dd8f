"""Times sweeps of 30 x 30 grids in Chromium: python explore/frames.py PAGE.html

Each world is played at full speed, one sweep a frame, so the time from one frame to the next holds
the sweep, its error bound, and the drawing of the whole page. A frame at 60 Hz is 16.7 ms.
"""

import sys
from pathlib import Path
from statistics import median, quantiles

from browser import chromium

SWEEPS = 60
WORLDS = {
    "gamma 0.95, greedy": "gamma=0.95&policy=greedy",
    "gamma 0.95, greedy, showing Q": "gamma=0.95&policy=greedy&show=q",
    "gamma 0.95, random": "gamma=0.95&policy=random",
    "gamma 1, greedy": "gamma=1&policy=greedy",
    "gamma 1, random": "gamma=1&policy=random",
}
PLAY = """async (sweeps) => {
  const times = [];
  document.getElementById("play").click();
  while (times.length <= sweeps) {
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  if (parseInt(document.getElementById("progress").textContent) < sweeps) throw Error("it stopped");
  return times.slice(1).map((time, at) => time - times[at]);
}"""


def main(file: Path) -> None:
    print("| world | median, ms | 90th percentile, ms |\n| --- | --- | --- |")
    with chromium() as browser:
        for name, world in WORLDS.items():
            page = browser.new_page(viewport={"width": 1366, "height": 900})
            page.goto(f"{file.as_uri()}#view=grid&size=30x30&slip=0.1&step=-1&end=899:0&{world}")
            page.select_option("#speed", "fast")
            times = page.evaluate(PLAY, SWEEPS)
            print(f"| {name} | {median(times):.1f} | {quantiles(times, n=10)[-1]:.1f} |")
            page.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

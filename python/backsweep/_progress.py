"""A line on the terminal that says how far long work has come."""

import math
import sys
import time

_QUIET_SECONDS = 1.0


class Progress:
    """Call it with the fraction done, and any bound. Leaving its ``with`` block wipes the line."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._line = ""

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, fraction: float, bound: float = math.inf) -> None:
        if time.monotonic() >= self._quiet_until and _on_terminal():
            reached = f", error bound {bound:.1e}" if bound < math.inf else ""
            self._line = f"{self._task}: {fraction:4.0%}{reached}".ljust(len(self._line))
            print(f"\r{self._line}", end="", file=sys.stderr, flush=True)

    def __exit__(self, *exception: object) -> None:
        if self._line:
            print(f"\r{' ' * len(self._line)}\r", end="", file=sys.stderr, flush=True)


def _on_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # replaced, missing or closed
        return False

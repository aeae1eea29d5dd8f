"""What the C library says, in Python's words."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable
from types import FrameType

from .request import Request

DescribeRow = Callable[[int], str]

_WARNING = "warning: "
# The first branch passes over a user's text in quotes.
_OPTION = re.compile(r"(?<!\w)'[^']*'|--([a-z-]+)(?: (none|next-step|point|comma|NAME|'[^']*'))?")


def row_number(row: int) -> str:
    return f"row {row}"


def with_keywords(message: str) -> str:
    """Turns the command's ``--next-value none`` into ``next_value="none"``."""

    def as_keyword(match: re.Match[str]) -> str:
        option, value = match.groups()
        if not option:
            return match[0]
        keyword = option.replace("-", "_")
        if value:
            return '{}="{}"'.format(keyword, value.strip("'"))
        is_subject = match.string.startswith((":", " is", " needs", " cannot"), match.end())
        return keyword if is_subject else f'{keyword}="..."'

    return _OPTION.sub(as_keyword, message)


def note(text: str, request: Request) -> None:
    if not request.quiet and sys.stderr is not None:
        print(f"backsweep: {text}", file=sys.stderr)


def pass_on(
    notes: Iterable[tuple[str, int]], request: Request, describe_row: DescribeRow = row_number
) -> None:
    """Each of the library's notes comes with the row where its matter first shows, or -1."""
    for said, row in notes:
        text = with_keywords(said) + (f" (first at {describe_row(row)})" if row >= 0 else "")
        if text.startswith(_WARNING):
            warnings.warn(text.removeprefix(_WARNING), stacklevel=_level_of_caller())
        else:
            note(text, request)


def _level_of_caller() -> int:
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("backsweep."):
        frame, level = frame.f_back, level + 1
    return level

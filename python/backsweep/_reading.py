"""What a user says of a file to read: its name, its decimal mark and its columns."""

import csv
import io
import os
from collections.abc import Sequence

from ._messages import brief

_DECIMAL_MARKS = {None: "", "point": ".", "comma": ",", ".": ".", ",": ","}
_LONGEST_SHOWN_PATH = 500


def require_file(path: str | bytes | os.PathLike[str], name: str) -> None:
    """Raise what a missing file does elsewhere in Python, unless that would print a whole text."""
    if len(os.fspath(path)) > _LONGEST_SHOWN_PATH and not os.path.exists(path):
        raise FileNotFoundError(f"{name} is {brief(os.fspath(path))}, expected the name of a file")
    os.stat(path)


def decimal_mark(decimal: object) -> str:
    if not isinstance(decimal, str | None) or decimal not in _DECIMAL_MARKS:
        raise ValueError(f'decimal is {brief(decimal)}, expected "point" or "comma"')
    return _DECIMAL_MARKS[decimal]


def listed_names(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f'names is {brief(names)}, expected a list such as ["reward", "done"]')
    return tuple(names)


def as_line(names: Sequence[str] | None) -> str | None:
    """The C library takes them as the command does: as a line of CSV."""
    if names is None:
        return None
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()

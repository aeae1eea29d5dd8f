"""The names that a user gives to the columns of delimited text."""

import csv
import io
from collections.abc import Sequence


def listed_names(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f'names is {names!r}, expected a list such as ["reward", "done"]')
    return tuple(names)


def as_line(names: Sequence[str] | None) -> str | None:
    """The C library takes them as the command does: as a line of CSV."""
    if names is None:
        return None
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()

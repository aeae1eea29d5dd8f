"""What a call of ``annotate`` asks for, checked."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from .. import _core, _messages
from .._messages import brief

_COLUMN_KEYWORDS = (
    "reward",
    "terminated",
    "truncated",
    "done",
    "start",
    "episode",
    "env",
    "step",
    "value",
    "next_value",
    "time",
    "discount",
)
_AUTORESET_MODES = ("next-step", "same-step", "disabled")
_LARGEST_N = 2**53


@dataclass(frozen=True)
class Request:
    gamma: float
    n: int | None = None
    lam: float | None = None
    advantages: bool = False
    # Whether the row after each end is a filler.
    autoreset: bool = False
    # By keyword, a column's name or "none". That of env may be two names with a comma.
    columns: Mapping[str, str] = field(default_factory=dict)
    decimal: str = ""  # the mark of delimited text, if it is given
    into: tuple[str, ...] | None = None
    quiet: bool = False
    names: tuple[str, ...] | None = None  # of delimited text without a header
    per_file: bool | None = None
    time_unit: tuple[float, bool] = (0, False)  # its size, and whether it is a duration
    time_format: str | None = None
    # By column, the spelling of its dates, once that is settled for a log that comes in parts.
    spellings: Mapping[str, str] = field(default_factory=dict)
    unordered: bool = False  # the order of the rows is chance
    # The command numbers a new column whose name is taken, and may write over its input.
    for_command: bool = False
    # What the command will read itself, in the C library's numbers.
    values: int = -1
    labels: int = 0

    def __post_init__(self) -> None:
        _check_fraction("gamma", self.gamma)
        if self.lam is not None:
            _check_fraction("lam", self.lam)
        if self.n is not None:
            _check_count(self.n)
        if self.advantages and (self.lam is None or self.n is not None):
            raise ValueError("advantages=True needs lam, and takes no n")
        if self.n is not None and self.lam is not None:
            raise ValueError("give n for n-step returns or lam for lambda-returns, not both")
        if self.into is not None:
            _check_names(self.into, self._usual_names)

    @property
    def _usual_names(self) -> tuple[str, ...]:
        return ("advantage", "return") if self.advantages else ("return",)

    @property
    def new_columns(self) -> tuple[str, ...]:
        return self.into or self._usual_names

    def for_library(self) -> tuple[object, ...]:
        """The options of the extension's calls on tables."""
        return (
            self.gamma,
            math.nan if self.n is None else min(self.n, _LARGEST_N),
            math.nan if self.lam is None else self.lam,
            self.advantages,
            self.autoreset,
            self.unordered,
            self.per_file,
            self.time_unit,
            self.values,
            self.labels,
            dict(self.columns),
        )

    def tell(self, message: _messages.Message) -> None:
        _messages.tell(message, self.quiet)


def has_fillers(autoreset: object) -> bool:
    """From the command's words, or a member of Gymnasium's AutoresetMode."""
    mode = getattr(autoreset, "name", autoreset)
    if isinstance(mode, str):
        mode = mode.lower().replace("_", "-")
    if mode is not None and mode not in _AUTORESET_MODES:
        raise ValueError(
            f'autoreset is {brief(autoreset)}, expected "next-step", "same-step" or "disabled"'
        )
    return mode == "next-step"


def time_unit_of(unit: object) -> tuple[float, bool]:
    if unit is None:
        return 0, False
    if isinstance(unit, np.timedelta64):
        unit = f"{unit / np.timedelta64(1, 'us')}us"
    elif isinstance(unit, timedelta):
        unit = f"{unit / timedelta(microseconds=1)}us"
    elif isinstance(unit, numbers.Real) and not isinstance(unit, bool):
        unit = str(float(unit))
    elif not isinstance(unit, str):
        raise TypeError(
            f'time_unit is {brief(unit)}, expected a number, a timedelta or text such as "1d"'
        )
    size, is_duration = _messages.checked(_core.read_time_unit(unit))
    return size, bool(is_duration)


def named_columns(keywords: Mapping[str, object]) -> dict[str, str]:
    named = {}
    for keyword, name in keywords.items():
        if keyword not in _COLUMN_KEYWORDS:
            raise TypeError(
                f"annotate() got an unexpected keyword argument {brief(keyword)}; columns are "
                f"named with {', '.join(_COLUMN_KEYWORDS)}"
            )
        if keyword == "env" and isinstance(name, tuple | list) and len(name) in (1, 2):
            named[keyword] = ",".join(map(str, name))
        elif isinstance(name, str | numbers.Integral) and not isinstance(name, bool):
            named[keyword] = str(name)
        elif name is not None:
            raise TypeError(f'{keyword} is {brief(name)}, expected the name of a column or "none"')
    return named


def new_names(into: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if into is None:
        return None
    return (into,) if isinstance(into, str) or not isinstance(into, Sequence) else tuple(into)


def _check_fraction(name: str, number: object) -> None:
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        raise TypeError(f"{name} is {brief(number)}, expected a number")
    if not 0 <= float(number) <= 1:
        raise ValueError(f"{name} is {number}, expected a number from 0 to 1")


def _check_count(n: object) -> None:
    if isinstance(n, bool) or not isinstance(n, numbers.Real):
        raise TypeError(f"n is {brief(n)}, expected a whole number")
    if not (float(n) >= 1 and float(n).is_integer()):
        raise ValueError(f"n is {n}, expected a whole number, at least 1")


def _check_names(names: Sequence[object], usual: Sequence[str]) -> None:
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"into is {brief(names)}, expected text")
    if not len(names) == len(set(names)) == len(usual):
        expected = "two different names, for advantage and return" if usual[1:] else "one name"
        raise ValueError(f"into is {brief(names)}, expected {expected}")

"""What a call of ``annotate`` asks for, checked."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# In the order of the C library's bsw_role.
ROLES = (
    "reward",
    "terminated",
    "truncated",
    "done",
    "start",
    "last",
    "episode",
    "env",
    "agent",
    "step",
    "value",
    "next_value",
)
FLAG_ROLES = ROLES[1:6]
ID_ROLES = ROLES[6:9]
# The keyword that settles each role.
KEYWORDS = {role: role for role in ROLES} | {"last": "done", "agent": "env"}
_AUTORESET_MODES = ("next-step", "same-step", "disabled")
_DECIMAL_MARKS = {None: "", "point": ".", "comma": ",", ".": ".", ",": ","}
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
            tuple(self.columns.get(role) for role in ROLES),
        )


def has_fillers(autoreset: object) -> bool:
    """From the command's words, or a member of Gymnasium's AutoresetMode."""
    mode = getattr(autoreset, "name", autoreset)
    if isinstance(mode, str):
        mode = mode.lower().replace("_", "-")
    if mode is not None and mode not in _AUTORESET_MODES:
        raise ValueError(
            f'autoreset is {autoreset!r}, expected "next-step", "same-step" or "disabled"'
        )
    return mode == "next-step"


def decimal_mark(decimal: object) -> str:
    if not isinstance(decimal, str | None) or decimal not in _DECIMAL_MARKS:
        raise ValueError(f'decimal is {decimal!r}, expected "point" or "comma"')
    return _DECIMAL_MARKS[decimal]


def named_columns(keywords: Mapping[str, object]) -> dict[str, str]:
    named = {}
    for keyword, name in keywords.items():
        if keyword not in KEYWORDS.values():
            raise TypeError(
                f"annotate() got an unexpected keyword argument {keyword!r}; columns are named "
                f"with {', '.join(dict.fromkeys(KEYWORDS.values()))}"
            )
        if keyword == "env" and isinstance(name, tuple | list) and len(name) in (1, 2):
            named[keyword] = ",".join(map(str, name))
        elif isinstance(name, str | numbers.Integral) and not isinstance(name, bool):
            named[keyword] = str(name)
        elif name is not None:
            raise TypeError(f'{keyword} is {name!r}, expected the name of a column or "none"')
    return named


def new_names(into: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if into is None:
        return None
    return (into,) if isinstance(into, str) or not isinstance(into, Sequence) else tuple(into)


def _check_fraction(name: str, number: object) -> None:
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        raise TypeError(f"{name} is {number!r}, expected a number")
    if not 0 <= float(number) <= 1:
        raise ValueError(f"{name} is {number}, expected a number from 0 to 1")


def _check_count(n: object) -> None:
    if isinstance(n, bool) or not isinstance(n, numbers.Real):
        raise TypeError(f"n is {n!r}, expected a whole number")
    if not (float(n) >= 1 and float(n).is_integer()):
        raise ValueError(f"n is {n}, expected a whole number, at least 1")


def _check_names(names: Sequence[object], usual: Sequence[str]) -> None:
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"into is {names!r}, expected text")
    if not len(names) == len(set(names)) == len(usual):
        expected = "two different names, for advantage and return" if usual[1:] else "one name"
        raise ValueError(f"into is {names!r}, expected {expected}")

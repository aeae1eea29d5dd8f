"""The records in which the C library's readers speak, in Python's words."""

import reprlib
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import NamedTuple, TypeVar

_HOLE = "\5"
_LONGEST = 100
_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 2, _LONGEST, _LONGEST
_Result = TypeVar("_Result")

Option = tuple[str, str, str]  # its form, name and value
Record = tuple[str, str | None, int, int, int, str, Sequence[Option]]


def as_keyword(form: str, name: str, value: str) -> str:
    forms = {"itself": "", "to_fill": '="..."', "set": f'="{value}"', "switched": "=True"}
    return name + forms[form]


# The command, when it hands over, has its own way.
spelling: ContextVar[Callable[[str, str, str], str]] = ContextVar("spelling", default=as_keyword)


def option(name: str, value: str | None = None) -> str:
    return spelling.get()("to_fill" if value is None else "set", name, value or "")


class Message(NamedTuple):
    severity: str  # note, warning or error
    code: str | None
    line: int  # from 1, or 0
    row: int  # from 0, or -1
    column: int  # likewise. The text is then to follow that cell
    text: str


class InputError(ValueError):
    """`code` says what kind of fault it is, and `is_located` whether the text names the file."""

    def __init__(self, text: str, code: str | None = None, is_located: bool = False) -> None:
        super().__init__(text)
        self.code, self.is_located = code, is_located


def read(records: Iterable[Record]) -> list[Message]:
    messages = []
    for severity, code, line, row, column, text, options in records:
        for each in options:
            text = text.replace(_HOLE, spelling.get()(*each), 1)
        messages.append(Message(severity, code, line, row, column, text))
    return messages


def checked(
    answer: tuple[_Result, Sequence[Record]],
    tell: Callable[[Message], None] | None = None,
    source: object = None,
) -> _Result:
    """The result of a call to the library. An error is raised, and the rest goes to `tell`."""
    result, records = answer
    for message in read(records):
        if message.severity == "error":
            place = ", ".join(
                map(str, filter(None, [source, message.line and f"line {message.line}"]))
            )
            text = f"{place}: {message.text}" if place else message.text
            raise InputError(text, message.code, is_located=bool(source))
        if tell:
            tell(message)
    return result


def brief(value: object) -> str:
    """An argument as a message shows it: its ``repr``, cut to fit in a line."""
    text = " ".join(map(str.strip, _BRIEF.repr(value).splitlines()))
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def note(text: str, quiet: bool) -> None:
    if not quiet and sys.stderr is not None:
        print(f"backsweep: {text}", file=sys.stderr)


def warn(text: str) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("backsweep.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, stacklevel=level)


def tell(message: Message, quiet: bool = False) -> None:
    text = message.text + (f" (first at line {message.line})" if message.line else "")
    if message.severity == "warning":
        warn(text)
    else:
        note(text, quiet)

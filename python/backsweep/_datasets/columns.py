"""Which column has which role, by the C library's recognition of names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .. import _core, _messages
from .._messages import InputError, Message
from .request import Request

FILE = _core.FILE_COLUMN


class Column(NamedTuple):
    name: str
    content: str  # numbers, positions, flags, hints, ids, or own: the command reads it itself
    negated: bool  # a flag such as not_done
    guessed: bool  # from a name that often means something else, such as start
    optional: bool  # passed over if no row has an id in it
    # Rows that differ in all the columns marked so do not bear on each other.
    parts_envs: bool
    parts_episodes: bool


def recognise(
    names: Sequence[str],
    request: Request,
    tell: Callable[[Message], None] | None = None,
    *,
    final: bool = False,
) -> dict[str, Column]:
    """Final names get their note, and must be enough to order the rows."""
    names = list(names)
    if not names:
        raise InputError("the table has no columns, so no reward column was found", "no_reward")
    found = _messages.checked(_core.find_columns(request.for_library(), names, final), tell)
    return {
        role: Column(names[index], content, *map(bool, marks))
        for role, index, content, *marks in found
    }


def may_have_role(name: str, request: Request) -> bool:
    return _core.may_have_role(request.for_library(), name.encode(errors="replace"))


def with_free_names(names: Sequence[str], request: Request) -> Request:
    """As the command names its new columns."""
    answers = (_core.free_name(list(names), name) for name in request.new_columns)
    return replace(request, into=tuple(_messages.checked(each, request.tell) for each in answers))


def refuse_taken(names: Sequence[str], request: Request) -> None:
    """Code that reads the old column would go wrong silently, were it replaced or kept."""
    for name in request.new_columns:
        if name in names:
            free = with_free_names(names, replace(request, quiet=True)).new_columns
            raise InputError(
                f"there is already a column {name!r}; drop it, or give the new one another name "
                f"with into={free if free[1:] else free[0]!r}"
            )


def check_names(names: Sequence[str], request: Request) -> None:
    """For callers that pass on only the chosen columns, since this is about the others."""
    refuse_taken(names, request)
    for message in _messages.read(_core.find_columns(request.for_library(), list(names), False)[1]):
        if message.severity == "warning":
            request.tell(message)

"""Which column has which role, by the C library's recognition of names."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from .. import _core
from . import messages
from .request import ROLES, Request


class Column(NamedTuple):
    name: str
    negated: bool  # a flag such as not_done
    guessed: bool  # from a name that often means something else, such as start


def recognise(names: Sequence[str], request: Request, *, warn: bool = True) -> dict[str, Column]:
    names = list(names)
    if not names:
        raise ValueError("the table has no columns, so no reward column was found")
    found, error, notes = _core.find_columns(request.for_library(), names)
    if error:
        raise ValueError(messages.with_keywords(error))
    if warn:
        messages.pass_on(notes, request)
    return {
        role: Column(names[index], bool(negated), bool(guessed))
        for role, (index, negated, guessed) in zip(ROLES, found, strict=True)
        if index >= 0
    }


def unused_envs(
    roles: Mapping[str, Column], request: Request, is_blank: Callable[[str], bool]
) -> list[str]:
    """Columns to pass over: with a single agent, RLlib writes an agent_id of nulls."""
    if "env" in request.columns:
        return []
    return list(filter(is_blank, (roles[r].name for r in ("env", "agent") if r in roles)))


def refuse_taken(names: Sequence[str], request: Request) -> None:
    """Code that reads the old column would go wrong silently, were it replaced or kept."""
    for name in request.new_columns:
        if name in names:
            free = tuple(f"{each}_2" if each in names else each for each in request.new_columns)
            raise ValueError(
                f"there is already a column {name!r}; drop it, or give the new one another name "
                f"with into={free if free[1:] else free[0]!r}"
            )


def check_names(names: Sequence[str], request: Request) -> None:
    """For callers that pass on only the chosen columns, since this is about the others."""
    refuse_taken(names, request)
    messages.pass_on(_core.find_columns(request.for_library(), list(names))[2], request)

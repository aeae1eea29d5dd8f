"""The numbers that a function reads from elsewhere than its parameters, such as ``self.gamma``."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from .names import has_other_meanings, usual_role

_DEPTH = 4  # as in self.config.ppo.gamma


def numbers_read_by(
    function: Callable[..., Any], roles: Collection[str]
) -> dict[str, tuple[float, str]]:
    """Return the value and the name of each that its code mentions by a usual name."""
    plain, scope = _scope_of(function)
    words = list(dict.fromkeys(_words_in(plain)))
    found: dict[str, tuple[float, str]] = {}
    doubtful: dict[str, tuple[float, str]] = {}
    for _ in range(_DEPTH if roles else 0):
        for path, value in scope.items():
            word = path.rpartition(".")[2]
            role = usual_role(word) or usual_role(word, of_groups=True)
            is_number = hasattr(value, "__float__") and getattr(value, "ndim", 0) == 0
            if role and role in roles and is_number and not isinstance(value, bool):
                among = doubtful if has_other_meanings(word) else found
                among.setdefault(role, (int(value) if role == "n" else float(value), path))
        scope = {
            f"{path}.{word}": member
            for path, holder in scope.items()
            for word in words
            if (member := _member(holder, word)) is not None
        }
    return doubtful | found


def _words_in(function: Callable[..., Any]) -> Iterator[str]:
    """Yield the names and the strings in its code, and in that of the functions inside it."""
    pending = [getattr(function, "__code__", None)]
    while pending:
        if isinstance(code := pending.pop(), CodeType):
            yield from code.co_names
            yield from (each for each in code.co_consts if isinstance(each, str))
            pending += code.co_consts


def innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    return _scope_of(function)[0]


def _scope_of(function: Any) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the plain function under any wrappers, and the variables that it can see."""
    scope: dict[str, Any] = {}
    while True:
        if isinstance(function, functools.partial):
            scope |= function.keywords
            function = function.func
        elif inspect.ismethod(function):
            scope["self"] = function.__self__
            function = function.__func__
        elif hasattr(function, "__wrapped__"):
            function = inspect.unwrap(function)
        elif not inspect.isroutine(function) and inspect.ismethod(function.__call__):
            function = function.__call__
        else:
            break
    if inspect.isfunction(function):
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            scope.setdefault(name, _member(cell, "cell_contents"))
        for word in _words_in(function):
            scope.setdefault(word, function.__globals__.get(word))
    return function, scope


def _member(holder: Any, word: str) -> Any:
    is_library = isinstance(holder, ModuleType) and hasattr(holder, "__path__")
    if holder is None or is_library or inspect.isroutine(holder):
        return None
    try:
        return holder.get(word) if isinstance(holder, Mapping) else getattr(holder, word, None)
    except Exception:  # a property may raise anything
        return None

"""The table of outcomes in a Gymnasium environment, as the arrays of ``bsw_model_args``."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._conversions import floats, plain
from .._messages import brief, warn
from ._model_rows import Rows


def of_gymnasium(env: Any) -> Rows:
    inner = getattr(env, "unwrapped", env)
    table = getattr(inner, "P", None)
    if not isinstance(table, Mapping | list | tuple):
        raise TypeError(
            f"env is {brief(env)}, expected an environment that lists its outcomes in "
            "env.unwrapped.P, as Gymnasium's toy text ones do"
        )
    rows = []
    for state, choices in _entries(table):
        for action, outcomes in _entries(choices):
            for outcome in outcomes:
                if not hasattr(outcome, "__len__") or len(outcome) != 4:
                    raise ValueError(
                        f"env.unwrapped.P[{state}][{action}] holds {brief(outcome)}, "
                        "expected (probability, next_state, reward, terminated)"
                    )
                rows.append((state, action, *outcome))
    if not rows:
        raise ValueError("env.unwrapped.P lists no outcomes, expected at least one")
    names = "states", "actions", "probabilities", "next_states", "rewards", "terminated"
    arrays: dict[str, Any] = dict(zip(names, zip(*rows, strict=True), strict=True))
    for name in ("probabilities", "rewards"):
        arrays[name] = floats(arrays[name], name)
    # The last states may have no rows, and no row need lead to them.
    labels = [state for state, _ in _entries(table)] + list(arrays["next_states"])
    if not all(hasattr(label, "__index__") for label in labels):
        raise TypeError("env.unwrapped.P has states that are not integers, expected integers")
    for name, value in _options_outside_table(inner):
        warn(
            f"the environment's step() reads {name}={brief(value)} as well as env.unwrapped.P, so "
            "the model leaves out what that option does"
        )
    return Rows(arrays, int(max(labels)) + 1)


def _entries(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _options_outside_table(env: Any) -> Iterator[tuple[str, Any]]:
    """Options that are not at their default, and that a step reads beside the table."""
    read: set[str] = set()
    options: dict[str, inspect.Parameter] = {}
    for kind in type(env).__mro__:
        step, init = (inspect.unwrap(vars(kind).get(name, len)) for name in ("step", "__init__"))
        if inspect.isfunction(step):
            read.update(step.__code__.co_names)
        if inspect.isfunction(init):
            options |= inspect.signature(init).parameters
    for name, option in options.items():
        value = plain(getattr(env, name, None)) if {"P", name} <= read else None
        is_setting = isinstance(value, int | float | str) and name != "render_mode"
        if is_setting and option.default is not option.empty and value != option.default:
            yield name, value

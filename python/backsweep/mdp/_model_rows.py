"""The usual ways to write a model down, as the arrays of ``bsw_model_args``."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._conversions import Floats, any_array, floats
from .._messages import brief


class Rows(NamedTuple):
    arrays: dict[str, Any]
    state_count: int  # 0 for one more than the largest, as for actions
    action_count: int = 0


# The layout of bsw_row.
ROW = np.dtype(
    [("next_states", "i8"), ("probabilities", "f8"), ("rewards", "f8"), ("terminated", "i8")]
)


def of_arrays(transitions: Any, rewards: Any) -> Rows:
    if hasattr(transitions, "tocsr"):
        raise TypeError("P is sparse, expected a dense array: Model.from_pairs takes sparse ones")
    chances, pay = floats(transitions, "P"), floats(rewards, "R")
    if chances.ndim not in (2, 3) or chances.shape[0] != chances.shape[-1] or not chances.size:
        raise ValueError(
            f"P has the shape {chances.shape}, expected (states, actions, states), "
            "or (states, states) for a reward process"
        )
    shapes = [chances.shape[:axes] for axes in range(1, chances.ndim + 1)]
    if pay.shape not in shapes:
        raise ValueError(f"R has the shape {pay.shape}, expected {' or '.join(map(str, shapes))}")
    pay = pay.reshape(pay.shape + (1,) * (chances.ndim - pay.ndim))
    has_actions = chances.ndim == 3
    if not has_actions:
        chances, pay = chances[:, None], pay[:, None]

    ends: Any = ~chances.any(axis=(1, 2)) & ~pay.any(axis=(1, 2))
    forbidden: Any = np.isneginf(pay).all(axis=2)
    # Where all are forbidden, the library is left to refuse the reward and to name the state.
    forbidden &= ~forbidden.all(axis=1, keepdims=True)
    states, actions = np.nonzero(np.broadcast_to(~ends[:, None] & ~forbidden, chances.shape[:2]))
    arrays = _compressed(chances[states, actions])
    lengths = np.diff(arrays["offsets"])
    places = np.repeat(states, lengths), np.repeat(actions, lengths), arrays["next_states"]
    arrays |= {"states": states, "rewards": np.broadcast_to(pay, chances.shape)[places]}
    if not has_actions:
        return Rows(arrays, len(chances))
    return Rows(arrays | {"actions": actions}, *chances.shape[:2])


def of_pairs(states: Any, actions: Any, transitions: Any, rewards: Any) -> Rows:
    is_sparse = hasattr(transitions, "tocsr")
    matrix: Any = transitions if is_sparse else floats(transitions, "transitions")
    if len(matrix.shape) != 2 or 0 in matrix.shape:
        raise ValueError(f"transitions has the shape {matrix.shape}, expected (pairs, states)")
    pair_count, state_count = matrix.shape
    columns = {"states": any_array(states, "states"), "rewards": floats(rewards, "rewards")}
    if actions is not None:
        columns["actions"] = any_array(actions, "actions")
    for name, column in columns.items():
        if column.shape != (pair_count,):
            raise ValueError(
                f"{name} has the shape {column.shape}, expected ({pair_count},): "
                "one for each row of transitions"
            )
    columns["pair_rewards"] = columns.pop("rewards")
    if not is_sparse:
        return Rows(columns | _compressed(matrix), state_count)
    matrix = matrix.tocsr()
    used = matrix.indptr[-1]  # SciPy may keep spare room after it.
    entries = {"next_states": matrix.indices[:used], "probabilities": matrix.data[:used]}
    return Rows(columns | entries | {"offsets": matrix.indptr}, state_count)


def of_gymnasium(env: Any) -> Rows:
    table = getattr(getattr(env, "unwrapped", env), "P", None)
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
    return Rows(arrays, int(max(labels)) + 1)


def _entries(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _compressed(matrix: Floats) -> dict[str, Any]:
    pairs, next_states = np.nonzero(matrix)
    return {
        "offsets": np.searchsorted(pairs, np.arange(len(matrix) + 1)),
        "next_states": next_states,
        "probabilities": matrix[pairs, next_states],
    }

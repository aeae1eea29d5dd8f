"""Matrices of chances and rewards, as the arrays of ``bsw_model_args``."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._conversions import any_array, floats, plain
from .._messages import brief


class Rows(NamedTuple):
    arrays: dict[str, Any]
    state_count: int  # 0 for one more than the largest, as for actions
    action_count: int = 0


_BY_ROW = "next_states", "probabilities", "rewards"
_ACTION_FIRST = "for the layout (actions, states, states), pass action_first=True"

# The layout of bsw_row.
ROW = np.dtype(
    [("next_states", "i8"), ("probabilities", "f8"), ("rewards", "f8"), ("terminated", "i8")]
)


def of_arrays(transitions: Any, rewards: Any, action_first: bool) -> Rows:
    chances, shape = _matrices(transitions, "P", action_first)
    if len(shape) not in (2, 3) or shape[0] != shape[-1] or 0 in shape:
        raise ValueError(_shape_of_p(shape, action_first))
    _check_order(transitions, rewards)
    has_actions = len(shape) == 3
    state_count, action_count = shape[0], len(chances)
    pay, pay_shape = _matrices(rewards, "R", action_first)
    shapes = [shape[:axes] for axes in range(1, len(shape) + 1)]
    if pay_shape not in shapes:
        *others, last = (_as_given(each, action_first) for each in shapes)
        raise ValueError(
            f"R has the shape {_as_given(pay_shape, action_first)}, expected "
            f"{' or '.join(map(str, others))} or {last}"
        )
    if pay_shape != shape:
        table = pay[0].toarray() if _is_sparse(pay[0]) else pay[0]
        pay = list(np.broadcast_to(table.T, (action_count, state_count)))

    parts = [_pairs(matrix, each) for matrix, each in zip(chances, pay, strict=True)]
    pairs = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    pairs["states"] = np.tile(np.arange(state_count), action_count)
    if has_actions:
        pairs["actions"] = np.repeat(np.arange(action_count), state_count)
    is_idle = (pairs["lengths"] == 0) & ~np.concatenate([_any_in_row(each) for each in pay])
    ends = np.tile(is_idle.reshape(action_count, state_count).all(axis=0), action_count)
    return Rows(_offered(pairs, ~ends), state_count, action_count * has_actions)


def of_pairs(states: Any, actions: Any, transitions: Any, rewards: Any) -> Rows:
    matrix, pay = _matrix(transitions, "transitions"), _matrix(rewards, "rewards")
    if len(matrix.shape) != 2 or 0 in matrix.shape:
        raise ValueError(f"transitions has the shape {matrix.shape}, expected (pairs, states)")
    pair_count, state_count = matrix.shape
    if pay.shape not in (matrix.shape, (pair_count,)):
        raise ValueError(
            f"rewards has the shape {pay.shape}, expected ({pair_count},) or {matrix.shape}: one "
            "for each row or each element of transitions"
        )
    columns = {"states": any_array(states, "states")}
    if actions is not None:
        columns["actions"] = any_array(actions, "actions")
    for name, column in columns.items():
        if column.shape != (pair_count,):
            raise ValueError(
                f"{name} has the shape {column.shape}, expected ({pair_count},): "
                "one for each row of transitions"
            )
    pairs = _offered(columns | _pairs(matrix, pay), np.ones(pair_count, bool))
    if (
        actions is None
        or len(pairs["states"]) == pair_count
        or pairs["actions"].dtype.kind not in "iu"
    ):
        return Rows(pairs, state_count)
    return Rows(pairs, state_count, int(columns["actions"].max()) + 1)  # The last may be removed.


def _check_order(transitions: Any, rewards: Any) -> None:
    """Data frames are read by position, where pandas would align them by label."""

    def labels(table: Any, axis: str) -> list[Any]:
        found = getattr(table, axis, None)
        return list(found) if isinstance(found, Iterable) else []

    states = labels(transitions, "index")
    for name, table, axis in ("P", transitions, "columns"), ("R", rewards, "index"):
        if states and (others := labels(table, axis)) != states and set(others) == set(states):
            raise ValueError(
                f"{name}.{axis} has the states of P.index in another order, expected the same"
            )


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def _matrix(value: Any, name: str) -> Any:
    if _is_sparse(value) and value.ndim == 2:
        return value.tocsr()
    return floats(value.toarray() if _is_sparse(value) and value.ndim == 1 else value, name)


def _matrices(value: Any, name: str, action_first: bool) -> tuple[list[Any], tuple[int, ...]]:
    """One for each action if there are three axes, and the shape with the states first."""
    is_list = isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1
    )
    if is_list and any(_is_sparse(each) or getattr(each, "ndim", 0) == 2 for each in value):
        if action_first:
            matrices = [_matrix(each, name) for each in value]
            if len(shapes := {each.shape for each in matrices}) > 1:
                raise ValueError(f"{name} has matrices of the shapes {brief(shapes)}, expected one")
            return matrices, (matrices[0].shape[0], len(matrices), *matrices[0].shape[1:])
        if any(map(_is_sparse, value)):
            raise TypeError(f"{name} is a list of sparse matrices; {_ACTION_FIRST}")
    array = _matrix(value, name)
    if array.ndim != 3:
        return [array], array.shape
    array = array.swapaxes(0, 1) if action_first else array
    return list(array.swapaxes(0, 1)), array.shape


def _as_given(shape: tuple[int, ...], action_first: bool) -> tuple[int, ...]:
    return (shape[1], shape[0], shape[2]) if action_first and len(shape) == 3 else shape


def _shape_of_p(shape: tuple[int, ...], action_first: bool) -> str:
    layout = "(actions, states, states)" if action_first else "(states, actions, states)"
    advice = "; Model.from_pairs takes (pairs, states)" * (len(shape) == 2)
    if len(shape) == 3 and shape[1] == shape[2]:
        advice = "; leave out action_first" if action_first else f"; {_ACTION_FIRST}"
    return (
        f"P has the shape {_as_given(shape, action_first)}, expected {layout}, or (states, states) "
        f"for a reward process{advice}"
    )


def _any_in_row(pay: Any) -> Any:
    return np.asarray((pay != 0).sum(axis=1)).ravel() > 0 if pay.ndim == 2 else pay != 0


def _pairs(matrix: Any, pay: Any) -> dict[str, Any]:
    """A pair for each row of a matrix, whose rewards are by row or by element."""
    if _is_sparse(matrix):
        used = matrix.indptr[-1]  # SciPy may keep spare room after it.
        lengths = np.diff(matrix.indptr)
        next_states, chances = matrix.indices[:used], matrix.data[:used]
    else:
        lengths, next_states = np.count_nonzero(matrix, axis=1), np.nonzero(matrix)[1]
        chances = matrix[matrix != 0]
    pairs = {"lengths": lengths, "next_states": next_states, "probabilities": chances}
    if pay.ndim == 1:
        return pairs | {"pair_rewards": pay, "forbidden": np.isneginf(pay)}
    owners = np.repeat(np.arange(len(lengths)), lengths)
    picked = floats(pay[owners, next_states], "rewards").ravel() if len(owners) else np.zeros(0)
    rewards = np.where(chances != 0, picked, 0)
    has_ban = np.asarray((pay == -np.inf).sum(axis=1)).ravel() > 0
    has_way = np.bincount(owners[(chances != 0) & (rewards != -np.inf)], minlength=len(lengths)) > 0
    return pairs | {"rewards": rewards, "forbidden": has_ban & ~has_way}


def _offered(pairs: dict[str, Any], wanted: Any) -> dict[str, Any]:
    """The wanted pairs, without those whose reward is -inf."""
    forbidden = pairs.pop("forbidden")
    kept = wanted & ~forbidden
    if not kept.all():
        states = pairs["states"]
        if len(stuck := np.setdiff1d(states[forbidden], states[kept])):
            raise ValueError(
                f"state {brief(plain(stuck[0]))}: every action has the reward -inf, so none is "
                "left; expected at least one with a finite reward"
            )
        kept_rows = np.repeat(kept, pairs["lengths"])
        pairs = {name: it[kept_rows if name in _BY_ROW else kept] for name, it in pairs.items()}
    pairs["offsets"] = np.r_[0, np.cumsum(pairs.pop("lengths"))]
    return pairs

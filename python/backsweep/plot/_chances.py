"""Any policy, as a table of each action's chance in each state."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._conversions import Floats, Integers, any_array
from .._frameworks.arrays import to_host
from ..mdp._model import Model
from ..mdp._policies import policy_arrays
from ._layout import Outcomes
from ._style import as_numbers

_ROUNDING = 1e-9  # learn has no bound, and aims for a tenth of this


def can_act(outcomes: Outcomes, count: int) -> Any:
    """False for holes and goals, which Gymnasium writes as steps that end where they began."""
    matters = ~outcomes.terminated | (outcomes.states != outcomes.next_states)
    return np.bincount(outcomes.states[matters], minlength=count) > 0


def best_actions(q: Floats, chosen: Integers, error_bound: float) -> Floats:
    """Equal chances for the actions that tie with the chosen one, as far as the values can tell."""
    best = np.take_along_axis(q, chosen[:, None], axis=1)
    is_tied = np.abs(q - best) <= 2 * error_bound + _ROUNDING * np.abs(best)
    return is_tied / np.maximum(is_tied.sum(axis=1, keepdims=True), 1)  # type: ignore[no-any-return]


def chances_in(model: Model, policy: Any) -> Floats:
    arrays = policy_arrays(model, to_host(policy))
    if not arrays:
        return np.nan_to_num(model._table_of(np.ones(len(model._pair_actions))))
    shape = len(model.states), len(model.actions)
    chances = arrays.get("probabilities", 1)
    chances = np.where(np.isnan(chances), 0, chances)  # as in the row of a goal
    return _table(shape, arrays["states"], arrays["actions"], chances)


def plain_chances(
    policy: Any, shape: tuple[int, ...], actions: Sequence[Any]
) -> tuple[Floats, Sequence[Any]]:
    if isinstance(policy, str) or hasattr(policy, "items"):
        raise TypeError(f"policy is a {type(policy).__name__}, expected an array, or a model too")
    array, count = any_array(to_host(policy), "policy"), math.prod(shape)
    if array.shape[:-1] == shape:
        chances = as_numbers(array, "policy").reshape(count, -1)
        states, chosen = np.nonzero(chances)
        actions = actions or range(chances.shape[1])
        return _table((count, len(actions)), states, chosen, chances[states, chosen]), actions
    if array.shape != shape:
        raise ValueError(
            f"policy has the shape {array.shape}, expected {shape} for actions, "
            "or one more axis for probabilities"
        )
    if array.dtype.kind in "iu":
        chosen, actions = array.ravel(), actions or range(int(array.max()) + 1)
    elif array.dtype.kind in "OTU":
        actions = list(dict.fromkeys(filter(None, array.ravel().tolist())))
        chosen = np.array([actions.index(name) if name else -1 for name in array.flat])
    else:
        raise TypeError(f"policy is an array of {array.dtype}, expected integers or labels")
    return _table((count, len(actions)), np.arange(count), chosen, 1), actions


def _table(shape: tuple[int, int], states: Integers, actions: Integers, chances: Any) -> Floats:
    chances = np.broadcast_to(chances, states.shape)
    if (is_unknown := (actions < -1) | (actions >= shape[1])).any():
        raise ValueError(
            f"policy has the action {actions[is_unknown][0]}, expected -1 to {shape[1] - 1}"
        )
    if not (is_chance := (chances >= 0) & (chances <= 1 + 1e-6)).all():
        raise ValueError(f"policy holds {chances[~is_chance][0]}, expected probabilities")
    table, acts = np.zeros(shape), actions >= 0
    table[states[acts], actions[acts]] = chances[acts]
    return table

"""The ways to write a policy down, as the arrays of ``bsw_policy``."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from .._conversions import Integers, any_array, floats
from .._messages import brief
from .._types import ArrayLike
from ._model import Model
from ._numbering import Numbering, is_missing


@runtime_checkable
class _Result(Protocol):
    @property
    def states(self) -> Sequence[Any]: ...
    @property
    def actions(self) -> Sequence[Any]: ...
    @property
    def policy(self) -> Integers | None: ...


Policy: TypeAlias = Mapping[Any, Any] | ArrayLike | Literal["uniform"] | _Result | None


def policy_arrays(model: Model, policy: Any, horizon: int | None = None) -> dict[str, Any] | None:
    """No arrays stand for the uniform policy."""
    if policy is None:
        return None
    if isinstance(policy, str):
        if policy != "uniform":
            raise ValueError(
                f"policy is {brief(policy)}, expected a mapping, an array or 'uniform'"
            )
        return {}
    if isinstance(policy, _Result):
        return _of_result(model, policy, horizon)
    if hasattr(policy, "items"):  # A pandas Series goes by its index, like any mapping.
        if getattr(policy, "ndim", 1) == 2:
            policy = policy.T  # A DataFrame's items are its columns, but its rows are the states.
        return _of_mapping(model, policy)
    if callable(policy):
        raise TypeError(
            "policy is a function, expected its choices: "
            "{state: policy(state) for state in model.states}"
        )
    if isinstance(policy, list | tuple) and any(isinstance(each, tuple) for each in policy):
        with suppress(ValueError):  # Tuples are probabilities, unless they are all actions.
            policy = [_action_number(model, each, at) for at, each in enumerate(policy)]
    return _of_array(model, any_array(policy, "policy"), horizon)


def _of_result(model: Model, result: _Result, horizon: int | None) -> dict[str, Any]:
    """By label, since a model from a log, say, has an order of its own."""
    chosen = result.policy
    if chosen is None:
        raise ValueError("policy was learnt without actions, expected one that learn had them for")
    if chosen.ndim == 2 and len(chosen) != horizon:
        raise ValueError(
            f"policy was solved for a horizon of {len(chosen)}, expected one for "
            f"{'no horizon' if horizon is None else f'a horizon of {horizon}'}"
        )
    # A result's own array cannot hold the mixtures of a policy that it was given.
    if (given := getattr(result, "_given_policy", None)) is not None:
        arrays = dict(given)
    else:
        arrays = _by_place(np.nonzero(chosen >= 0)) | {"actions": chosen[chosen >= 0]}
    if arrays:
        arrays["states"] = _renumbered(model._states, result.states, arrays["states"])
        arrays["actions"] = _renumbered(model._actions, result.actions, arrays["actions"])
    return arrays


def _renumbered(ours: Numbering, theirs: Sequence[Any], numbers: Integers) -> Integers:
    """Where one side has no labels but its numbers, and those are not the other's, order counts."""
    if theirs == ours.labels or not theirs:
        return numbers
    by_text = {str(label): number for number, label in enumerate(ours.labels)}
    found = [by_text.get(str(it), -1) if (at := ours.find(it)) is None else at for it in theirs]
    is_unlabelled = isinstance(theirs, range) or isinstance(ours.labels, range)
    if -1 in found and is_unlabelled and len(theirs) == len(ours.labels):
        return numbers
    renumbered = np.array([*found, -1], np.int64)[numbers]
    if len(lost := numbers[(renumbered < 0) & (numbers >= 0)]):
        raise ours.unknown(theirs[lost[0]], "policy")
    return renumbered


def _by_place(place: Sequence[Integers]) -> dict[str, Any]:
    return dict(zip(("states", "steps"), reversed(place), strict=False))


def _of_mapping(model: Model, policy: Any) -> dict[str, Any]:
    states, actions, chances = [], [], []
    for state, choice in policy.items():
        number = model._states.number(state, "policy")
        for action, chance in choice.items() if hasattr(choice, "items") else [(choice, 1)]:
            states.append(number)
            actions.append(_action_number(model, action, state))
            chances.append(chance)
    return {
        "states": np.array(states, np.int64),
        "actions": np.array(actions, np.int64),
        "probabilities": floats(chances, "policy"),
    }


def _of_array(model: Model, policy: NDArray[Any], horizon: int | None) -> dict[str, Any]:
    states, actions = len(model.states), model._action_count
    steps = [()] if horizon is None else [(), (horizon,)]
    of_actions = [(*step, states) for step in steps]
    of_chances = [(*step, states, actions) for step in steps]
    # A square array can fit both ways, and then its type decides.
    if policy.shape in of_chances and (policy.shape not in of_actions or policy.dtype.kind == "f"):
        chances = floats(policy, "policy")
        *place, chosen = np.nonzero(chances)
        arrays = {"actions": chosen, "probabilities": chances[chances != 0]}
    elif policy.shape in of_actions:
        place = [axis.ravel() for axis in np.indices(policy.shape)]
        arrays = {"actions": _action_numbers(model, policy.ravel())}
    else:
        raise ValueError(
            f"policy has the shape {policy.shape}, expected {' or '.join(map(str, of_actions))} "
            f"for actions, or {' or '.join(map(str, of_chances))} for probabilities"
        )
    return arrays | _by_place(place)


def _action_numbers(model: Model, actions: NDArray[Any]) -> NDArray[Any]:
    if actions.dtype.kind in "iu":
        return actions
    if actions.dtype.kind not in "OTU":
        raise TypeError(f"policy is an array of {actions.dtype}, expected integers or labels")
    return np.array([_action_number(model, action, at) for at, action in enumerate(actions)])


def _action_number(model: Model, action: Any, place: Any) -> int:
    """None is no action, as in a result's table, unless the model has it as a label."""
    number = model._actions.find(action)
    if number is not None:
        return number
    if action is None or is_missing(action):
        return -1 if model.actions else 0
    raise model._actions.unknown(action, f"policy[{brief(place)}]")

"""The reward a step in the long run, and where runs spend their steps."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._conversions import Floats, Integers, flag, floats
from .._progress import Progress
from .._types import ArrayLike
from ._model import Model, require_model
from ._policies import Policy, policy_arrays
from ._tables import Table, Tabular, labels_at

Start: TypeAlias = Hashable | Mapping[Any, float] | ArrayLike


@dataclass(frozen=True, eq=False, repr=False)
class Average(Tabular):
    """What a policy earns a step in the long run. It serves as that policy in other calls.

    Attributes:
        gains: For each state, the reward a step in the long run of a start there.
        bias: What a start there earns beyond its gain, in total. It solves ``g + h = r + Ph``, with
            a stationary mean of 0 in each recurrent class.
        policy: For each state, an index into ``model.actions``; -1 where it has no actions, or a
            given policy mixes several.
        error_bound: No true gain is further than this from ``gains``, rounding included.
    """

    gains: Floats
    bias: Floats
    policy: Integers
    error_bound: float
    _model: Model = field(repr=False)
    _given_policy: dict[str, Any] | None = field(repr=False)

    @property
    def states(self) -> Sequence[Any]:
        """The model's states, whose order the arrays follow."""
        return self._model.states

    @property
    def actions(self) -> Sequence[Any]:
        """The model's actions, whose order the arrays follow."""
        return self._model.actions

    def table(self) -> Table:
        """The columns ``state``, ``gain``, ``bias`` and ``action``, which may be None."""
        return {
            "state": list(self.states),
            "gain": self.gains,
            "bias": self.bias,
            "action": labels_at(self.actions, self.policy),
        }


def average(
    model: Model, policy: Policy = None, *, tol: float | None = None, minimize: bool = False
) -> Average:
    """Find the reward a step in the long run: a policy's, or the best and a policy that earns it.

    An end earns 0 for ever.

    >>> lake = Model.from_arrays([[[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0, 1]]], [[2, 10], [0, 1]])
    >>> best = average(lake)
    >>> best.gains.tolist(), best.bias.tolist(), best.policy.tolist()
    ([5.0, 5.0], [5.0, -5.0], [1, 0])

    Args:
        model: The model.
        policy: As for :func:`evaluate`. Without one, the best is found.
        tol: The largest error allowed in any gain. By default 1e-6 or, where rounding forbids
            that, 1e-6 of the largest gain in size.
        minimize: Whether the rewards are costs, so that the least gains are the best.

    Raises:
        ValueError: For bad input, if no answer can be proven to be within ``tol``, and if the bias
            is too large for float64.
    """
    require_model(model)
    arrays, count = policy_arrays(model, policy), len(model.states)
    inputs: dict[str, Any] = {"tol": tol, "minimize": flag(minimize, "minimize")}
    gains, bias, actions = np.empty(count), np.empty(count), np.empty(count, np.int64)
    outputs: dict[str, Any] = {"gains": gains, "bias": bias, "policy": actions}
    with Progress("average") as progress:
        bound = _core.average(model._handle, arrays, inputs, outputs, progress)
    given = arrays and {name: array.copy() for name, array in arrays.items()}
    return Average(gains, bias, actions, bound, model, given)


def occupancy(model: Model, policy: Policy = None, *, gamma: float, start: Start) -> Floats:
    """Count each state's expected visits, of which one at step ``t`` counts ``gamma**t``.

    Nothing follows a terminated row, or the visit to a state with no rows.

    >>> chain = Model.from_arrays([[0.5, 0.5], [0.5, 0.5]], [10, 0])
    >>> occupancy(chain, gamma=0.9, start=0).round(9).tolist()
    [5.5, 4.5]

    Args:
        model: The model.
        policy: As for :func:`evaluate`.
        gamma: The discount, in [0, 1].
        start: A state, or probabilities: ``{state: probability}``, or an array over the states.

    Raises:
        ValueError: For bad input, and at gamma 1 if a run may never end.
    """
    return _visits("occupancy", model, policy, start, gamma=gamma)


def stationary(model: Model, policy: Policy = None, *, start: Start = None) -> Floats:
    """Find each state's share of the steps in the long run.

    A run that ends stays in its last state, so the shares sum to 1.

    >>> stationary(Model.from_arrays([[0.5, 0.5], [1.0, 0.0]], [10, 0])).round(4).tolist()
    [0.6667, 0.3333]

    Args:
        model: The model.
        policy: As for :func:`evaluate`.
        start: As for :func:`occupancy`. It is needed only if runs can settle in several places.
    """
    return _visits("stationary", model, policy, start)


def _visits(call: str, model: Model, policy: Policy, start: Start, **inputs: Any) -> Floats:
    require_model(model)
    arrays, visits = policy_arrays(model, policy), np.empty(len(model.states))
    inputs["start"] = _start(model, start)
    with Progress(call) as progress:
        getattr(_core, call)(model._handle, arrays, inputs, {"visits": visits}, progress)
    return visits


def _start(model: Model, start: Any) -> Floats | int | None:
    if start is None:
        return None
    if hasattr(start, "items"):
        numbers = [model._states.number(state, "start") for state, _ in start.items()]
        chances = floats([chance for _, chance in start.items()], "start")
        return floats(np.bincount(np.array(numbers, np.int64), chances, len(model.states)), "start")
    if isinstance(start, list) or getattr(start, "ndim", 0) > 0:
        return floats(start, "start")
    try:
        return model._states.number(start, "start")
    except ValueError:
        # A tuple is a label if it can be.
        if isinstance(start, tuple) and len(start) == len(model.states):
            return floats(start, "start")
        raise

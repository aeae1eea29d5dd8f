"""Values from a model, with a proven error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from .. import _core
from .._conversions import Floats, Integers, flag, floats, whole_number
from .._messages import brief
from .._progress import Progress
from .._types import ArrayLike
from ._model import Model, require_model
from ._policies import Policy, policy_arrays
from ._sampling import Estimate
from ._tables import Table, Tabular, is_per_action, labels_at


@dataclass(frozen=True, eq=False, repr=False)
class Check(Tabular):
    """How claimed values compare with their own look-ahead.

    Attributes:
        lookahead: For each state, the expected reward plus the discounted claim for the next state.
        gaps: ``lookahead - values``.
        consistent: Whether every gap is within ``tol``.
        error_bound: No true value is further than this from its claim.
        reason: Why ``error_bound`` is infinite, as it may be at gamma 1; otherwise None.
    """

    lookahead: Floats
    gaps: Floats
    consistent: bool
    error_bound: float
    reason: str | None
    # The first release's pickles lack these.
    _states: Sequence[Any] = ()
    _values: Floats | None = None

    @property
    def states(self) -> Sequence[Any]:
        """The model's states, whose order the arrays follow."""
        return self._states or range(len(self.gaps))

    def table(self) -> Table:
        """The columns ``state``, ``value`` (the claim), ``lookahead`` and ``gap``."""
        return {
            "state": list(self.states),
            "value": self.lookahead - self.gaps if self._values is None else self._values,
            "lookahead": self.lookahead,
            "gap": self.gaps,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Tabular):
    """The values of a policy. With a horizon, each array gains a first axis: the steps taken.

    Attributes:
        values: The expected return from each state.
        error_bound: No true value is further than this from ``values``, rounding included.
    """

    values: Floats
    error_bound: float
    _model: Model = field(repr=False)
    _q_by_pair: Floats = field(repr=False)

    # Made on demand, because the table can be far larger than a model whose states differ in their
    # actions.
    @cached_property
    def q(self) -> Floats:
        """``q[s, a]`` is the look-ahead of ``values`` at that pair, or NaN if there is none."""
        return self._model._table_of(self._q_by_pair)

    @property
    def states(self) -> Sequence[Any]:
        """The model's states, whose order the arrays follow."""
        return self._model.states

    @property
    def actions(self) -> Sequence[Any]:
        """The model's actions, whose order the arrays follow."""
        return self._model.actions

    def table(self, per: Literal["state", "action"] = "state") -> Table:
        """The columns ``state`` and ``value``, after ``step`` if there is a horizon.

        With ``per="action"`` they are ``state``, ``action`` and ``value``, and hold ``q``.
        """
        model = self._model
        if is_per_action(per):
            values = self._q_by_pair
            labels = {
                "state": labels_at(model.states, model._pair_states()),
                "action": labels_at(model.actions, model._pair_actions),
            }
        else:
            values, labels = self.values, {"state": list(model.states)}
        if values.ndim == 1:
            return labels | {"value": values}
        steps, rows = values.shape
        return {
            "step": np.repeat(np.arange(steps), rows),
            **{name: column * steps for name, column in labels.items()},
            "value": values.ravel(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Evaluation):
    """The optimal values, and a policy that earns them to within ``error_bound``.

    It has all that an :class:`Evaluation` has, such as ``values`` and ``q``.

    Attributes:
        policy: For each state, an index into ``model.actions``; -1 where it has no actions.
    """

    policy: Integers

    def table(self, per: Literal["state", "action"] = "state") -> Table:
        """As for :class:`Evaluation`. A row for a state ends with its ``action``, or None."""
        table = super().table(per)
        if per == "state":
            table["action"] = labels_at(self.actions, self.policy.ravel())
        return table


ByState: TypeAlias = ArrayLike | Mapping[Any, float] | Evaluation | Estimate


def check(
    model: Model,
    values: ByState,
    *,
    gamma: float,
    policy: Policy = None,
    tol: float = 1e-6,
    minimize: bool = False,
) -> Check:
    """Test claimed values against their one-step look-ahead, which true values equal.

    >>> chain = Model.from_arrays([[0.5, 0.5], [0.5, 0.5]], [10, 0])
    >>> check(chain, [60, 45], gamma=0.9).lookahead.round(2).tolist()
    [57.25, 47.25]

    Args:
        model: The model.
        values: A value for each state: an array, a mapping from labels, or what :func:`evaluate`,
            :func:`solve` or :func:`learn` returned, which goes by its labels. A mapping may leave
            out the states that have no rows.
        gamma: The discount, in [0, 1].
        policy: Whose values they claim to be, as for :func:`evaluate`. Without one they claim to
            be optimal.
        tol: The largest gap that counts as consistent.
        minimize: Whether the rewards are costs, so that the best action is the least.
    """
    require_model(model)
    inputs: dict[str, Any] = {
        "values": _by_state(model, values, "values"),
        "gamma": gamma,
        "tol": tol,
    }
    inputs["minimize"] = flag(minimize, "minimize")
    outputs = {name: np.empty(len(model.states)) for name in ("lookahead", "gaps")}
    with Progress("check") as progress:
        bound, consistent, reason = _core.check(
            model._handle, policy_arrays(model, policy), inputs, outputs, progress
        )
    claim = model.states, inputs["values"].copy()
    return Check(outputs["lookahead"], outputs["gaps"], consistent, bound, reason or None, *claim)


def evaluate(
    model: Model,
    policy: Policy = None,
    *,
    gamma: float,
    tol: float | None = None,
    rtol: float | None = None,
    horizon: int | None = None,
    terminal_values: ByState | None = None,
) -> Evaluation:
    """Find the values of a policy, with a proven error.

    >>> chain = Model.from_arrays([[0.5, 0.5], [0.5, 0.5]], [10, 0])
    >>> evaluate(chain, gamma=0.9).values.round(4).tolist()
    [55.0, 45.0]

    Args:
        model: The model.
        policy: ``{state: action}`` or ``{state: {action: probability}}``; an array of action
            indices ``[states]`` or of probabilities ``[states, actions]``, which with a horizon
            may have a first axis of steps; ``"uniform"``; or what :func:`solve`, :func:`average`
            or :func:`learn` returned. It may be None if no state has a choice.
        gamma: The discount, in [0, 1].
        tol: The largest error allowed in any value. With neither this nor ``rtol`` it is 1e-6 or,
            where rounding forbids that, 1e-6 of the largest value in size.
        rtol: The largest error allowed in each value, as a share of that value. With ``tol`` too,
            a value need meet only one of them.
        horizon: Count only this many steps. ``values[k]`` then holds after ``k`` of them.
        terminal_values: What it is worth to be in each state once the horizon is reached, given
            like the values of :func:`check`. By default 0.

    Raises:
        ValueError: For bad input, for a value that is infinite or undefined, and if no answer can
            be proven to be within the tolerance.
    """
    inputs, outputs = _prepare(model, gamma, tol, rtol, horizon, terminal_values)
    arrays = policy_arrays(model, policy, inputs["horizon"])
    with Progress("evaluate") as progress:
        bound, _, _ = _core.evaluate(model._handle, arrays, inputs, outputs, progress)
    return Evaluation(outputs["values"], bound, model, outputs["q"])


def solve(
    model: Model,
    *,
    gamma: float,
    tol: float | None = None,
    rtol: float | None = None,
    horizon: int | None = None,
    terminal_values: ByState | None = None,
    minimize: bool = False,
) -> Solution:
    """Find the optimal values, with a proven error, and a policy that earns them.

    >>> lake = Model.from_arrays([[[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0, 1]]], [[2, 10], [0, 1]])
    >>> best = solve(lake, gamma=0.9)
    >>> best.values.round(4).tolist(), best.policy.tolist()
    ([55.0, 45.0], [1, 0])

    Args:
        minimize: The rewards are costs, and the values are the least that a policy can pay.

    The other keywords are those of :func:`evaluate`.
    """
    inputs, outputs = _prepare(model, gamma, tol, rtol, horizon, terminal_values)
    inputs["minimize"] = flag(minimize, "minimize")
    outputs["policy"] = np.empty(outputs["values"].shape, np.int64)
    with Progress("solve") as progress:
        bound, _, _ = _core.solve(model._handle, None, inputs, outputs, progress)
    return Solution(outputs["values"], bound, model, outputs["q"], outputs["policy"])


def _prepare(
    model: Model,
    gamma: float,
    tol: float | None,
    rtol: float | None,
    horizon: int | None,
    terminal_values: ByState | None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    require_model(model)
    horizon = None if horizon is None else whole_number(horizon, "horizon", least=1)
    steps = () if horizon is None else (horizon,)
    outputs = {
        "values": np.empty((*steps, len(model.states))),
        "q": np.empty((*steps, len(model._pair_actions))),
    }
    inputs: dict[str, Any] = {"gamma": gamma, "tol": tol, "rtol": rtol, "horizon": horizon}
    if terminal_values is not None:
        inputs["terminal_values"] = _by_state(model, terminal_values, "terminal_values")
    return inputs, outputs


def _by_state(model: Model, values: Any, name: str) -> Floats:
    if isinstance(values, Evaluation | Estimate):
        if values.values.ndim > 1:
            raise ValueError(
                f"{name} has a horizon, expected a value for each state, such as its .values[0]"
            )
        table = values.table(per="state")
        values = dict(zip(table["state"], table["value"], strict=True))
    if not hasattr(values, "items"):
        return floats(values, name)
    by_number = {model._states.number(state, name): value for state, value in values.items()}
    for number in np.flatnonzero(np.diff(model._pair_offsets)).tolist():
        if number not in by_number:
            raise ValueError(f"{name} lacks the state {brief(model.states[number])}")
    return floats([by_number.get(number, 0) for number in range(len(model.states))], name)

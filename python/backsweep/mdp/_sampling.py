"""Values from runs, whether a model makes them or a log holds them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._conversions import Floats, Integers, any_array, floats, whole_number
from .._messages import brief
from .._progress import Progress
from .._types import ArrayLike, NumberOrArray
from ._model import Model, require_model
from ._numbering import label_array, number_labels
from ._policies import Policy, policy_arrays
from ._tables import Table, Tabular, is_per_action, labels_at

# The layout of bsw_step, and the values of bsw_method.
_STEP = np.dtype(
    [(name, "i8") for name in ("episode", "step", "state", "action")]
    + [("reward", "f8")]
    + [(name, "i8") for name in ("next_state", "terminated", "truncated")]
)
_METHODS = {"mc": 1, "td": 3, "q": 4}
_VISITS = {"first": 1, "every": 2}


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Tabular):
    """The returns of random runs.

    Attributes:
        states: Where the runs started: every state, or ``start`` alone.
        means: The average return from each of those.
        standard_errors: The standard error of each mean; NaN for a single run.
        returns: ``returns[start, run]``.
        cut_off: The most steps that a run could take.
        cut_runs: How many runs were cut off there.
        bias_bound: The most that cutting off can have changed a return.
        log: With ``log=True``, a record array of every step: ``episode``, ``step``, ``state``,
            ``action``, ``reward``, ``next_state``, ``terminated`` and ``truncated``. States and
            actions are indices into the model's, and not labels: look them up before you
            :func:`learn` from them, or what it finds will not fit the model.
    """

    states: Sequence[Any]
    means: Floats
    standard_errors: Floats
    returns: Floats = field(repr=False)
    cut_off: int
    cut_runs: int
    bias_bound: float
    log: NDArray[np.void] | None = field(repr=False)

    def table(self) -> Table:
        """The columns ``state``, ``value`` and ``standard_error``."""
        return {
            "state": list(self.states),
            "value": self.means,
            "standard_error": self.standard_errors,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Tabular):
    """Values learned from a log. They have no proven error.

    Attributes:
        states: The labels in the log: integers in rising order, others by first appearance.
        actions: Likewise; empty if none were given.
        values: The estimate for each state, or NaN where ``visits`` is 0.
        visits: How many steps each estimate averages.
        q: ``q[s, a]``, or NaN where the log shows nothing of that pair. None without actions.
        policy: For each state, the index in ``actions`` of the largest ``q``, or -1. None without
            actions.
        borrowed: How many cut-off steps had no next state, and used those of other steps from the
            same state.
        left_out: How many steps led only to states whose value the log does not show.
    """

    states: Sequence[Any]
    actions: Sequence[Any]
    values: Floats
    visits: Integers
    q: Floats | None
    policy: Integers | None
    borrowed: int
    left_out: int
    # The first release's pickles lack these.
    _pair_visits: Integers | None = field(default=None, repr=False)
    _is_optimal: bool = field(default=False, repr=False)

    def table(self, per: Literal["state", "action"] | None = None) -> Table:
        """The columns ``state``, ``value`` and ``visits``, for each state that has an estimate.

        ``per="action"``, the default for Q-learning, gives ``state``, ``action``, ``value`` and
        ``visits``. Q-learning ``per="state"`` gives each state's best ``action`` after its value.
        """
        if self._is_optimal if per is None else is_per_action(per):
            if self.q is None or self._pair_visits is None:
                raise ValueError("per is 'action', expected 'state': learn was given no actions")
            states, actions = np.nonzero(self._pair_visits)
            return {
                "state": labels_at(self.states, states),
                "action": labels_at(self.actions, actions),
                "value": self.q[states, actions],
                "visits": self._pair_visits[states, actions],
            }
        states = np.flatnonzero(self.visits)
        table = {"state": labels_at(self.states, states), "value": self.values[states]}
        if self._is_optimal and self.policy is not None:
            table["action"] = labels_at(self.actions, self.policy[states])
        return table | {"visits": self.visits[states]}


def simulate(
    model: Model,
    policy: Policy = None,
    *,
    gamma: float,
    runs: int,
    seed: int,
    start: object = None,
    max_steps: int | None = None,
    tol: float = 1e-6,
    log: bool = False,
    horizon: int | None = None,
) -> Simulation:
    """Average the returns of random runs. A seed gives the same runs on any number of threads.

    >>> chain = Model.from_arrays([[0.5, 0.5], [0.5, 0.5]], [10, 0])
    >>> simulate(chain, gamma=0.9, runs=20_000, seed=1).means.round().tolist()
    [55.0, 45.0]

    Args:
        model: The model.
        policy: As for :func:`evaluate`.
        gamma: The discount, in [0, 1].
        runs: How many runs to make from each start.
        seed: An integer from 0 to ``2**64 - 1``.
        start: The label of the state to start from. By default, each state in turn.
        max_steps: Below gamma 1, cut runs off here at the latest. At gamma 1, a run that has not
            ended by then is an error, and the default is a million.
        tol: Below gamma 1, runs are cut off once the rest cannot be worth more than this.
        log: Whether to keep every step, at 64 bytes each. It holds indices into
            ``model.states`` and ``model.actions``, and warns if they could pass for the labels.
        horizon: Count only this many steps, as :func:`evaluate` does. A run that reaches it is
            truncated, with no error and no bias, and the policy may change with the step.
    """
    require_model(model)
    runs, seed = whole_number(runs, "runs", least=1), whole_number(seed, "seed", least=0, bits=64)
    inputs: dict[str, Any] = {"gamma": gamma, "tol": tol}
    if max_steps is not None:
        inputs["max_steps"] = whole_number(max_steps, "max_steps", least=1)
    if horizon is not None:
        inputs["horizon"] = whole_number(horizon, "horizon", least=1)
    starts = model.states
    if start is not None:
        inputs["start"] = number = model._states.number(start, "start")
        starts = starts[number : number + 1]
    means, errors = np.empty(len(starts)), np.empty(len(starts))
    returns = np.empty((len(starts), runs))
    outputs = {"means": means, "standard_errors": errors, "returns": returns}
    arrays = policy_arrays(model, policy, inputs.get("horizon"))
    with Progress("simulate") as progress:
        cut_off, cut_runs, bias_bound, steps = _core.simulate(
            model._handle, arrays, runs, seed, log, inputs, outputs, progress
        )
    records = np.frombuffer(steps, _STEP) if log else None
    if log:
        _warn_of_numeric_labels(model)
    return Simulation(starts, means, errors, returns, cut_off, cut_runs, bias_bound, records)


def _warn_of_numeric_labels(model: Model) -> None:
    """What is learnt from indices would match such labels, and so the wrong states."""
    for kind, labels in (("state", model.states), ("action", model.actions)):
        if isinstance(labels, range):
            continue
        indices = set(map(str, range(len(labels))))
        for index, label in enumerate(labels):
            if str(label) in indices and str(label) != str(index):
                warnings.warn(
                    f"the log holds indices, which look like this model's labels but differ: its "
                    f"{kind} {index} is the model's {brief(label)}. For labels, take "
                    f"np.array(model.{kind}s)[log[{kind!r}]]",
                    stacklevel=3,
                )
                return


def learn(
    states: ArrayLike,
    rewards: ArrayLike,
    *,
    gamma: NumberOrArray,
    method: Literal["mc", "td", "q"],
    actions: ArrayLike | None = None,
    next_states: ArrayLike | None = None,
    visit: Literal["first", "every"] | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    terminated: ArrayLike | None = None,
    truncated: ArrayLike | None = None,
    mask: ArrayLike | None = None,
) -> Estimate:
    """Estimate values from logged steps, with no model.

    There is no step size: each estimate is the average of its own targets, which is where passes
    over the log with ever smaller steps would settle. Only ``terminated`` ends an episode. After a
    step that is truncated, or the last of its sequence, the next state's estimate is added.

    >>> found = learn(["a", "b", "b"], [0, 0, 1], gamma=1, method="td", terminated=[0, 1, 1])
    >>> found.states, found.values.round(6).tolist()
    (('a', 'b'), [0.5, 0.5])

    Args:
        states: The state in which each step began, in the shape of ``rewards``: integers, strings,
            or a list of tuples.
        rewards: Each step's reward.
        method: ``"mc"`` (Monte Carlo) and ``"td"`` (TD(0)) value the policy that was logged.
            ``"q"`` is Q-learning, which needs ``actions`` and estimates the optimal values.
        actions: The action of each step.
        next_states: The state after each step; not read where terminated. Without it, a cut-off
            step borrows the mean estimate after the steps that went on from the same state, and
            for ``q`` by the same action.
        visit: Which of an episode's visits to a state ``"mc"`` averages. By default, the first.
        truncated: The episode was cut off at this step. ``terminated`` wins where both are set.
        mask: False where there is no step. The result is as if those were deleted.

    The other keywords are those of :func:`backsweep.returns`.
    """
    code = _look_up(method, "method", _METHODS)
    if visit is not None:
        if method != "mc":
            raise ValueError(f"visit is given with the method {method!r}, expected only with 'mc'")
        code = _look_up(visit, "visit", _VISITS)
    inputs: dict[str, Any] = {
        "rewards": floats(rewards, "rewards"),
        "gamma": gamma,
        "axis": None if axis is None else whole_number(axis, "axis", least=-(2**53)),
        "offsets": offsets,
        "terminated": terminated,
        "truncated": truncated,
        "mask": mask,
    }
    shape = inputs["rewards"].shape
    is_step = _flags(mask, "mask", shape, default=True)
    state_columns = {"states": (states, is_step)}
    if next_states is not None:
        has_next = is_step & ~_flags(terminated, "terminated", shape, default=False)
        state_columns["next_states"] = next_states, has_next
    state_labels = _add_numbered(inputs, state_columns)
    action_labels = (
        () if actions is None else _add_numbered(inputs, {"actions": (actions, is_step)})
    )

    counts = len(state_labels), len(action_labels)
    values, visits = np.empty(counts[0]), np.empty(counts[0], np.int64)
    q = None if actions is None else np.empty(counts)
    policy = None if actions is None else np.empty(counts[0], np.int64)
    by_pair = None if actions is None else np.empty(counts, np.int64)
    outputs = {"values": values, "visits": visits, "q": q, "pair_visits": by_pair, "policy": policy}
    names = tuple(map(str, state_labels))
    with Progress("learn") as progress:
        borrowed, left_out = _core.learn(code, *counts, names, inputs, outputs, progress)
    labels = state_labels, action_labels
    return Estimate(*labels, values, visits, q, policy, borrowed, left_out, by_pair, method == "q")


def _look_up(word: object, name: str, codes: dict[str, int]) -> int:
    if not isinstance(word, str) or word not in codes:
        raise ValueError(f"{name} is {brief(word)}, expected one of {', '.join(map(repr, codes))}")
    return codes[word]


def _flags(flags: Any, name: str, shape: tuple[int, ...], default: bool) -> NDArray[np.bool_]:
    """Only to tell which labels are read: the library checks the flags themselves."""
    array = any_array(default if flags is None else flags, name)
    try:
        return np.broadcast_to(array != 0, shape)
    except ValueError:
        raise ValueError(
            f"{name} has the shape {array.shape}, expected that of rewards, {shape}"
        ) from None


def _add_numbered(
    inputs: dict[str, Any], columns: dict[str, tuple[Any, NDArray[np.bool_]]]
) -> tuple[Any, ...]:
    """Number the labels of some columns, each where it is read, and return them."""
    used = {}
    for name, (column, is_read) in columns.items():
        array = label_array(column, name)
        if array.shape != is_read.shape:
            raise ValueError(
                f"{name} has the shape {array.shape}, expected that of rewards, {is_read.shape}"
            )
        used[name] = array[is_read]
    labels, numbered = number_labels(used)
    for (name, (_, is_read)), numbers in zip(columns.items(), numbered, strict=True):
        inputs[name] = np.zeros(is_read.shape, np.int64)
        inputs[name][is_read] = numbers
    return labels

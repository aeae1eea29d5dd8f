"""The model that the library holds, and the labels of its states and actions."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._conversions import Floats, Integers, flag
from .._progress import Progress
from .._types import ArrayLike
from . import _environments, _labelled_rows, _model_files, _model_rows
from ._model_rows import Rows
from ._numbering import Numbering
from ._tables import Table, labels_at

if TYPE_CHECKING:  # typing has it only from Python 3.11 on
    from typing_extensions import Self


class Model:
    """States, their actions, and the chance and reward of each outcome.

    Make one with :meth:`read_csv`, or a method whose name starts with ``from_``. It copies its data
    and never changes, so threads may share it, and it can be pickled. Probabilities that sum to
    within 1e-6 of 1 are rescaled; others are an error.
    """

    _handle: object
    _states: Numbering
    _actions: Numbering
    _action_count: int  # 1 for a reward process
    _costs: bool  # the rewards came from a column named cost
    _pair_offsets: Integers
    _pair_actions: Integers

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError(
            "use Model.read_csv, from_rows, from_function, from_steps, from_arrays, from_pairs or "
            "from_gymnasium"
        )

    @classmethod
    def read_csv(
        cls,
        path: str | os.PathLike[str] | IO[str] | IO[bytes],
        *,
        decimal: str | None = None,
        names: Sequence[str] | None = None,
    ) -> "Self":
        """Read the columns ``state,action,next_state,probability,reward[,terminated]``.

        Labels are text, and are numbered in order of first appearance. Probabilities may be
        fractions such as ``1/3``. Repeated rows add up, nothing follows a terminated row, and a
        state with no rows is worth 0. Without ``action`` the model is a reward process.
        A column ``cost`` serves if there is no ``reward``; optimising it needs ``minimize=True``.
        A warning names what may be a slip, such as an unused column or a state with no rows.

        Args:
            path: The name of a file, or an open one, of text or of bytes.
            decimal: ``"point"`` or ``"comma"``, where the numbers leave that open.
            names: The columns of a file that has no header.
        """
        return cls._holding(_model_files.read(path, decimal, names))

    @classmethod
    def from_rows(cls, rows: Any, *, normalize: bool = False) -> "Self":
        """Make a model from the rows that a file would have, with labels of any hashable kind.

        >>> Model.from_rows([("ill", "rest", "well", 0.3, 0), ("ill", "rest", "ill", 0.7, -1)])
        <Model of 2 states and 1 action>

        Args:
            rows: Tuples ``(state, action, next_state, probability, reward[, terminated])``, or a
                data frame or dict with those columns, under any names that a file may
                use. If no row has an action but None, the model is a reward process.
            normalize: Rescale the probabilities of a state and action from any positive sum, so
                that counts will do.
        """
        return cls._of_rows(*_labelled_rows.of_table(rows, flag(normalize, "normalize")))

    @classmethod
    def from_function(
        cls, outcomes: Callable[[Any], Iterable[Sequence[Any]]], starts: Iterable[Any]
    ) -> "Self":
        """Make a model of every state that can be reached, up to ten million of them.

        >>> def outcomes(left):
        ...     yield "try", left - 1, 0.5, -1, left == 1
        ...     yield "try", left, 0.5, -1
        >>> Model.from_function(outcomes, [3]).states
        (3, 2, 1, 0)

        Args:
            outcomes: Yields ``(action, next_state, probability, reward[, terminated])`` for a
                state, or nothing if the task ends there. It is called once for each state, but not
                for one that only terminated rows lead to. A probability of 0 leads nowhere.
            starts: A list of the states to search from.
        """
        return cls._of_rows(*_labelled_rows.of_function(outcomes, starts))

    @classmethod
    def from_steps(
        cls,
        states: ArrayLike,
        actions: ArrayLike | None,
        rewards: ArrayLike,
        next_states: ArrayLike,
        *,
        terminated: ArrayLike | None = None,
    ) -> "Self":
        """Make a model from a log: each outcome gets its frequency, and its mean reward.

        The arguments have one shape, with an element for each step, in any order. A state offers
        only the actions that were tried there, and one in which no step starts is worth 0.

        Args:
            states: The state in which each step began.
            actions: Its action. None gives a reward process.
            rewards: Its reward.
            next_states: The state after it. Only a terminated step may lack one, so leave out
                cut-off steps whose next state was not logged.
            terminated: True where the episode really ended at the step.
        """
        found = _labelled_rows.of_steps(states, actions, rewards, next_states, terminated)
        return cls._of_rows(*found)

    @classmethod
    def from_arrays(cls, P: ArrayLike, R: ArrayLike, *, action_first: bool = False) -> "Self":
        """Make a model from arrays of chances and rewards.

        >>> Model.from_arrays([[[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0, 1]]], [[2, 10], [0, 1]])
        <Model of 2 states and 2 actions>

        Args:
            P: ``P[s, a, s']`` is the chance that action ``a`` leads from ``s`` to ``s'``. A state
                whose chances and rewards are all 0 ends the task. ``P[s, s']`` gives a reward
                process.
            R: The reward of that step, as ``R[s]``, ``R[s, a]`` or ``R[s, a, s']``; for a reward
                process, ``R[s]`` or ``R[s, s']``. Where ``R[s, a]`` is ``-inf``, ``s`` does not
                offer ``a``.
            action_first: The layout of the MDP toolboxes: ``P[a, s, s']``, or a list of matrices
                that may be SciPy sparse, and stay so. A reward for each outcome is laid out
                likewise, but ``R[s, a]`` stays as it is.
        """
        return cls._of_rows(_model_rows.of_arrays(P, R, flag(action_first, "action_first")))

    @classmethod
    def from_pairs(
        cls,
        states: ArrayLike,
        actions: ArrayLike | None,
        transitions: ArrayLike,
        rewards: ArrayLike,
    ) -> "Self":
        """Make a model from a row for each state-action pair, in any order.

        >>> Model.from_pairs([0, 0, 1], [0, 1, 0], [[1, 0], [0.5, 0.5], [0, 1]], [2, 10, 0])
        <Model of 2 states and 2 actions>

        Args:
            states: Each pair's state, counted from 0. A state with no pair is worth 0.
            actions: Each pair's action, counted from 0; or None for a reward process.
            transitions: ``transitions[pair, s']`` is the chance of ``s'``. A SciPy sparse matrix
                stays sparse.
            rewards: Each pair's expected reward, or ``rewards[pair, s']``, which may be sparse. A
                reward of ``-inf`` removes the pair.
        """
        return cls._of_rows(_model_rows.of_pairs(states, actions, transitions, rewards))

    @classmethod
    def from_gymnasium(cls, env: object) -> "Self":
        """Make a model of an environment that lists its outcomes in ``env.unwrapped.P``.

        FrozenLake, CliffWalking and Taxi do. Wrappers, such as a time limit, are not modelled.
        A warning names any option that acts outside the table, as Taxi's ``fickle_passenger`` does.
        """
        return cls._of_rows(_environments.of_gymnasium(env))

    @property
    def states(self) -> Sequence[Any]:
        """The labels, in the order of every array; for a model from arrays, a ``range``."""
        return self._states.labels

    @property
    def actions(self) -> Sequence[Any]:
        """Like ``states``. A reward process has none."""
        return self._actions.labels

    def rows(self) -> Table:
        """The columns of the model's table, which :meth:`from_rows` and ``pandas.DataFrame`` take.

        Rows are in order of state, then action. Probabilities are rescaled, and those of 0 are
        gone. A reward process has no ``action``, and a model of costs has ``cost`` for ``reward``.
        """
        offsets, rows = self._packed_rows()
        lengths = np.diff(offsets)
        table: Table = {"state": labels_at(self.states, np.repeat(self._pair_states(), lengths))}
        if self.actions:
            table["action"] = labels_at(self.actions, np.repeat(self._pair_actions, lengths))
        return table | {
            "next_state": labels_at(self.states, rows["next_states"]),
            "probability": rows["probabilities"].copy(),
            "cost" if self._costs else "reward": rows["rewards"].copy(),
            "terminated": rows["terminated"] != 0,
        }

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write :meth:`rows` as the file that :meth:`read_csv` and the command read.

        Labels become text, and numbers lose no digits. Only a whole file replaces an old one.
        """
        _model_files.write(self._handle, path, self.states, self.actions)

    def __repr__(self) -> str:
        states, actions = len(self.states), len(self.actions)
        return (
            f"<Model of {states} state{'s' * (states != 1)} "
            f"and {actions} action{'s' * (actions != 1)}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        offsets, rows = self._packed_rows()
        arrays: dict[str, Any] = {name: rows[name] for name in _model_rows.ROW.names or ()}
        arrays |= {"offsets": offsets, "states": self._pair_states()}
        arrays["costs"] = self._costs
        if self.actions:
            arrays["actions"] = self._pair_actions
        labels = [
            each if each and isinstance(each, tuple) else None
            for each in (self.states, self.actions)
        ]
        return self._of_rows, ((arrays, len(self.states), len(self.actions)), *labels)

    @classmethod
    def _of_rows(
        cls,
        rows: Rows,
        states: tuple[Any, ...] | None = None,
        actions: tuple[Any, ...] | None = None,
    ) -> "Self":
        """The library has the labels as text, for its messages and files."""
        state_texts, action_texts = (each and tuple(map(str, each)) for each in (states, actions))
        with Progress("Model") as progress:
            model = cls._holding(_core.new_model(*rows, state_texts, action_texts, progress))
        model._states.labels = states or model.states
        model._actions.labels = actions or model.actions
        return model

    @classmethod
    def _holding(cls, handle: object) -> "Self":
        model = object.__new__(cls)
        action_count, has_actions, model._costs, offsets, actions, state_labels, action_labels = (
            _core.describe_model(handle)
        )
        model._handle, model._action_count = handle, action_count
        model._pair_offsets = np.frombuffer(offsets, np.int64)
        model._pair_actions = np.frombuffer(actions, np.int64)
        model._states = Numbering("state", state_labels or range(len(model._pair_offsets) - 1))
        model._actions = Numbering(
            "action", (action_labels or range(action_count)) if has_actions else ()
        )
        return model

    def _packed_rows(self) -> tuple[Integers, NDArray[np.void]]:
        """Where each pair's rows start, and the rows."""
        offsets, packed = _core.model_rows(self._handle)
        return np.frombuffer(offsets, np.int64), np.frombuffer(packed, _model_rows.ROW)

    def _pair_states(self) -> Integers:
        return np.repeat(np.arange(len(self.states)), np.diff(self._pair_offsets))

    def _table_of(self, by_pair: Floats) -> Floats:
        """Spread a last axis of pairs over two of states and actions, with NaN in the holes."""
        table = np.full((*by_pair.shape[:-1], len(self.states), self._action_count), np.nan)
        table[..., self._pair_states(), self._pair_actions] = by_pair
        return table


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            f"model is a {type(model).__name__}, expected a Model, such as Model.read_csv gives"
        )

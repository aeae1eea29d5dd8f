"""The model that the library holds, and the labels of its states and actions."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core, _messages
from .._conversions import Floats, Integers
from .._progress import Progress
from .._reading import as_line, listed_names, require_file
from .._types import ArrayLike
from . import _model_rows
from ._model_rows import Rows
from ._numbering import Numbering

if TYPE_CHECKING:  # typing has it only from Python 3.11 on
    from typing_extensions import Self


class Model:
    """States, their actions, and the chance and reward of each outcome.

    Make one with :meth:`read_csv`, :meth:`from_arrays`, :meth:`from_pairs` or
    :meth:`from_gymnasium`. It copies its data and never changes, so threads may share it, and it
    can be pickled. Probabilities that sum to within 1e-6 of 1 are rescaled; others are an error.
    """

    _handle: object
    _states: Numbering
    _actions: Numbering
    _action_count: int  # 1 for a reward process
    _costs: bool  # the rewards came from a column named cost
    _pair_offsets: Integers
    _pair_actions: Integers

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("use Model.read_csv, from_arrays, from_pairs or from_gymnasium")

    @classmethod
    def read_csv(
        cls, path: str | os.PathLike[str], *, names: Sequence[str] | None = None
    ) -> "Self":
        """Read the columns ``state,action,next_state,probability,reward[,terminated]``.

        Labels are text, and are numbered in order of first appearance. Probabilities may be
        fractions such as ``1/3``. Repeated rows add up, nothing follows a terminated row, and a
        state with no rows is worth 0. Without ``action`` the model is a reward process.
        A column ``cost`` serves if there is no ``reward``; optimising it needs ``minimize=True``.
        A warning names what may be a slip, such as an unused column or a state with no rows.
        ``names`` lists the columns of a file that has no header.
        """
        if not isinstance(path, str | bytes | os.PathLike):
            raise TypeError(f"path is a {type(path).__name__}, expected the name of a file")
        require_file(path, "path")
        with Progress("read_csv") as progress:
            answer = _core.read_model(os.fsencode(path), as_line(listed_names(names)), progress)
        name = os.fsdecode(path)
        handle = _messages.checked(
            answer, lambda said: _messages.warn(f"{name}: {said.text}"), name
        )
        return cls._holding(handle)

    @classmethod
    def from_arrays(cls, P: ArrayLike, R: ArrayLike) -> "Self":
        """Make a model from dense arrays.

        >>> Model.from_arrays([[[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0, 1]]], [[2, 10], [0, 1]])
        <Model of 2 states and 2 actions>

        Args:
            P: ``P[s, a, s']`` is the chance that action ``a`` leads from ``s`` to ``s'``. A state
                whose chances and rewards are all 0 ends the task. ``P[s, s']`` gives a reward
                process.
            R: The reward of that step, as ``R[s]``, ``R[s, a]`` or ``R[s, a, s']``; for a reward
                process, ``R[s]`` or ``R[s, s']``. Where ``R[s, a]`` is ``-inf``, ``s`` does not
                offer ``a``.
        """
        return cls._of_rows(_model_rows.of_arrays(P, R))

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
            rewards: Each pair's expected reward.
        """
        return cls._of_rows(_model_rows.of_pairs(states, actions, transitions, rewards))

    @classmethod
    def from_gymnasium(cls, env: object) -> "Self":
        """Make a model of an environment that lists its outcomes in ``env.unwrapped.P``.

        FrozenLake, CliffWalking and Taxi do. Wrappers, such as a time limit, are not modelled.
        """
        return cls._of_rows(_model_rows.of_gymnasium(env))

    @property
    def states(self) -> Sequence[Any]:
        """A file's labels, or else ``range`` of the number of states."""
        return self._states.labels

    @property
    def actions(self) -> Sequence[Any]:
        """Like ``states``. A reward process has none."""
        return self._actions.labels

    def __repr__(self) -> str:
        states, actions = len(self.states), len(self.actions)
        return (
            f"<Model of {states} state{'s' * (states != 1)} "
            f"and {actions} action{'s' * (actions != 1)}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        offsets, packed = _core.model_rows(self._handle)
        rows = np.frombuffer(packed, _model_rows.ROW)
        arrays: dict[str, Any] = {name: rows[name] for name in _model_rows.ROW.names or ()}
        arrays |= {"offsets": np.frombuffer(offsets, np.int64), "states": self._pair_states()}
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
        state_labels: tuple[str, ...] | None = None,
        action_labels: tuple[str, ...] | None = None,
    ) -> "Self":
        with Progress("Model") as progress:
            return cls._holding(_core.new_model(*rows, state_labels, action_labels, progress))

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

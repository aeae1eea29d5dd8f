"""Rollouts of Gymnasium's vector environments, as the keywords that the estimators take.

Nothing here imports Gymnasium, so environments that only follow its conventions work too.
"""

import operator
from typing import Any

import numpy as np

from ._final_observations import FINAL_KEYS, finals_in, with_rows
from ._frameworks.rollouts import as_array, as_flags, beside, following, library_of
from ._help import polish
from ._messages import brief
from ._types import Array, ArrayLike, NumberOrArray

__all__ = ["Autoreset", "end_flags"]

# By the values of gymnasium.vector.AutoresetMode.
_MODES = {"NextStep": "next-step", "SameStep": "same-step", "Disabled": "disabled"}
_MODE_CHOICES = "'next-step', 'same-step' or 'disabled'"


class Autoreset:
    """Says where the episodes of a vector environment end, one rollout after another.

    >>> import backsweep, gymnasium
    >>> autoreset = Autoreset(gymnasium.make_vec("CartPole-v1", 1))
    >>> values, truncated = [[1], [8], [3]], [[1], [0], [0]]
    >>> steps = autoreset.keywords([[0], [0], [0]], truncated, values=values, bootstrap=4)
    >>> backsweep.td_targets([[1], [0], [1]], gamma=0.5, **steps).tolist()
    [[5.0], [0.0], [3.0]]

    Args:
        envs: The vector environment, with any wrappers. Its next step must be a real one, as it
            is after ``envs.reset()``.
        mode: ``"next-step"``, ``"same-step"``, ``"disabled"`` or an ``AutoresetMode``, for an
            environment that does not declare its own.

    Attributes:
        mode: One of those three strings.
    """

    def __init__(self, envs: Any, *, mode: object = None) -> None:
        if not hasattr(envs, "num_envs"):
            raise TypeError(
                f"envs is a {type(envs).__name__}, expected a vector environment, with num_envs"
            )
        self.mode = _mode_name(_declared_mode(envs) if mode is None else mode)
        self._count = int(envs.num_envs)
        self._space = getattr(envs, "single_observation_space", None)
        # The environments whose first step is a filler, in the next rollout and in the last.
        self._waiting: Array = np.zeros(self._count, bool)
        self._were_waiting = self._waiting

    def keywords(
        self,
        terminated: ArrayLike,
        truncated: ArrayLike,
        *,
        values: ArrayLike | None = None,
        bootstrap: NumberOrArray | None = None,
        truncated_values: NumberOrArray | None = None,
        resets: ArrayLike | None = None,
        again: bool = False,
    ) -> dict[str, Any]:
        """The keywords for an estimator. Call it once for each rollout, in order.

        Arrays are ``[steps, envs]``, or lists of steps, with a row for every call of ``envs.step``.

        Args:
            terminated: As ``envs.step`` returned it.
            truncated: Likewise.
            values: The value of the observation that each step was taken from.
            bootstrap: The value of the observation after the last step. Without this and
                ``values``, the result only says where episodes end.
            truncated_values: The value of :meth:`final_observations`, read at truncated steps.
                Next-step autoreset needs it only with ``resets``.
            resets: True where you reset an environment after that step. An episode that was still
                running counts as truncated.
            again: True for a further call on the same rollout, as with new ``values``.

        Returns:
            ``axis``, ``terminated``, ``truncated``, ``mask`` and what follows each step, in the
            library and on the device of ``values``. Leave steps where ``mask`` is false out of
            your losses too: their actions were ignored.
        """
        owner = as_array(terminated if values is None else values)
        self._check_steps(owner, "terminated" if values is None else "values")
        ended = self._flags(owner, terminated, "terminated")
        cut = self._flags(owner, truncated, "truncated")
        by_hand = None if resets is None else self._flags(owner, resets, "resets")
        waiting = self._were_waiting if again else self._waiting
        fillers = self._fillers(ended | cut, by_hand, waiting)

        steps = {
            "terminated": ended,
            "truncated": cut if by_hand is None else cut | by_hand,
            "mask": ~fillers[:-1],
        }
        # One flag serves all of a step's reward heads.
        heads = (..., *[None] * (owner.ndim - 2))
        keywords = {"axis": 0} | {name: flags[heads] for name, flags in steps.items()}
        if (values is None) != (bootstrap is None):
            raise TypeError("only one of values and bootstrap was given, expected both or neither")
        if values is not None:
            keywords |= self._values_after(owner, bootstrap, truncated_values, by_hand is not None)
        if truncated_values is not None:
            keywords["truncated_values"] = _number_or_beside(owner, truncated_values)
        if not again:
            self._were_waiting, self._waiting = waiting, fillers[-1]
        return keywords

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Call this with ``envs.reset()`` between rollouts, after :meth:`keywords`.

        Args:
            mask: The ``reset_mask``, if only some of the environments were reset.
        """
        chosen = as_flags(self._waiting, [True] * self._count if mask is None else mask, "mask")
        if tuple(chosen.shape) != (self._count,):
            raise ValueError(f"mask has shape {list(chosen.shape)}, expected [{self._count}]")
        self._waiting = self._waiting & ~chosen

    def final_observations(
        self, observations: Any, info: Any, *, ended: ArrayLike | None = None
    ) -> Any:
        """What ``envs.step`` led to, before any reset. The arguments are left as they are.

        Same-step autoreset returns the next episode's first observation, and puts the one that
        ended an episode in ``info``, as ``final_obs``, ``final_observation`` or
        ``terminal_observation``. In the other modes the result is ``observations``.

        Args:
            observations: As ``envs.step`` returned them: an array, or a dict or tuple of arrays.
            info: Likewise: a dict, or a list with one for each environment.
            ended: True where this step ended an episode. Only those rows then change, and one
                that has no final observation is an error.
        """
        if self.mode != "same-step":
            return observations
        finals = finals_in(info, observations, self._space)
        if ended is not None:
            flags = as_flags(as_array(ended), ended, "ended").reshape(-1).tolist()
            if len(flags) != self._count:
                raise ValueError(f"ended has {len(flags)} flags, expected {self._count}")
            envs = [env for env, flag in enumerate(flags) if flag]
            if missing := [env for env in envs if env not in finals]:
                raise ValueError(
                    f"environment {missing[0]} ended, but info has no final observation for it "
                    f"under {', '.join(FINAL_KEYS)}"
                )
            finals = {env: finals[env] for env in envs}
        return with_rows(observations, finals, self._space) if finals else observations

    def _check_steps(self, array: Array, name: str) -> None:
        if array.ndim < 2 or array.shape[1] != self._count:
            raise ValueError(
                f"{name} has shape {list(array.shape)}, expected [steps, {self._count}]: "
                "a column for each environment"
            )

    def _flags(self, owner: Array, value: ArrayLike, name: str) -> Array:
        flags, shape = as_flags(owner, value, name), tuple(owner.shape[:2])
        if tuple(flags.shape[:2]) != shape or any(size != 1 for size in flags.shape[2:]):
            raise ValueError(f"{name} has shape {list(flags.shape)}, expected {list(shape)}")
        return flags.reshape(shape)

    def _fillers(self, ends: Array, by_hand: Array | None, waiting: Array) -> Array:
        """Which steps only reset their environment, up to the first of the next rollout."""
        library = library_of(ends)
        pending = ends if by_hand is None else ends & ~by_hand
        fillers = library.concatenate([beside(ends, waiting)[None], pending])
        if self.mode != "next-step":
            return library.zeros_like(fillers)
        if (flagged := fillers[:-1] & ends).any():
            step, env = library.argwhere(flagged)[0].tolist()
            raise ValueError(
                f"environment {env} ends an episode at step {step}, where next-step autoreset only "
                "resets it: check the mode, report your own resets with reset() or resets=, and "
                "pass again=True to repeat a rollout"
            )
        return fillers

    def _values_after(
        self, values: Array, bootstrap: Any, truncated_values: object, has_resets: bool
    ) -> dict[str, Any]:
        if self.mode == "next-step" and not has_resets:
            # A filler is taken from the final observation, so the next row always has its value.
            library = library_of(values)
            dtype = library.promote_types(values.dtype, library.float32)
            return {"next_values": following(values, bootstrap, "bootstrap", dtype=dtype)}
        if truncated_values is None:
            cause = "resets" if has_resets else f"{self.mode} autoreset"
            raise ValueError(
                f"truncated_values is missing: with {cause}, the row after an end belongs to "
                "another episode. Pass the values of final_observations(), or 0 to treat a "
                "truncation as a termination"
            )
        return {"bootstrap": _number_or_beside(values, bootstrap)}


def end_flags(starts: ArrayLike, next_start: NumberOrArray, *, axis: int | None = None) -> Array:
    """Flags on the last step of each episode, from flags on the first.

    >>> end_flags([1, 0, 1, 0], 1).tolist()
    [0, 1, 0, 1]

    Args:
        starts: True where a step is the first of its episode: ``episode_starts`` in
            Stable-Baselines3, ``dones`` in CleanRL.
        next_start: The same for the step after the last: their ``dones`` and ``next_done``.
        axis: The time axis. May be left out for 1-D input only.
    """
    flags = as_array(starts)
    if axis is None and flags.ndim > 1:
        raise ValueError(f"axis is missing, expected the time axis of shape {list(flags.shape)}")
    axis = 0 if axis is None else operator.index(axis)
    if not -flags.ndim <= axis < flags.ndim:
        raise ValueError(f"axis is {axis}, expected an axis of starts, shape {list(flags.shape)}")
    return following(flags, next_start, "next_start", axis % flags.ndim)


def _declared_mode(envs: Any) -> object:
    metadata, base = getattr(envs, "metadata", None) or {}, getattr(envs, "unwrapped", envs)
    # The attribute comes first, unless a wrapper has its own metadata: older versions of Gymnasium
    # share one dictionary among all the environments of a class.
    if hasattr(base, "autoreset_mode") and metadata is getattr(base, "metadata", metadata):
        return base.autoreset_mode
    mode = metadata.get("autoreset_mode", getattr(base, "autoreset_mode", None))
    if mode is None:
        raise ValueError(f"envs has no metadata['autoreset_mode']: pass mode={_MODE_CHOICES}")
    return mode


def _mode_name(mode: object) -> str:
    text = str(getattr(mode, "value", mode))
    if (name := _MODES.get(text, text)) not in _MODES.values():
        raise ValueError(f"mode is {brief(mode)}, expected {_MODE_CHOICES}")
    return name


def _number_or_beside(owner: Array, value: object) -> object:
    return value if isinstance(value, int | float) else beside(owner, value)


polish(__name__)

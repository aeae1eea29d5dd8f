"""Means and spreads: of a batch, of several, of all processes, and of rewards as they come."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._conversions import floats
from .._frameworks.arrays import adapter_of, to_host
from .._frameworks.collectives import gather
from .._messages import brief
from .._types import Array, ArrayLike, Moments
from .runner import runner

_ON_HOST = (int, float, np.generic, np.ndarray)
_FLOATS = frozenset({float, np.float64})


def _as_moments(results: tuple[Array, Array, Array]) -> Moments:
    count, mean, m2 = results
    if isinstance(count, np.ndarray):
        return Moments(count[()], mean[()], m2[()])
    return Moments(count, mean, m2)


def _check_triple(value: Any, name: str) -> None:
    is_triple = isinstance(value, (tuple, list)) and len(value) == len(Moments._fields)
    if not is_triple or any(each is None or isinstance(each, (tuple, list)) for each in value):
        raise TypeError(f"{name} is {brief(value)}, expected Moments(count, mean, m2)")


def _stacked(numbers: list[Any]) -> Array:
    if _FLOATS.issuperset(map(type, numbers)):
        return np.array(numbers, float)
    for place, number in enumerate(numbers):
        if not isinstance(number, (int, float)) and getattr(number, "ndim", None) != 0:
            name = f"the {Moments._fields[place % 3]} of argument {place // 3}"
            if hasattr(number, "shape"):
                raise ValueError(f"{name} has shape {list(number.shape)}, expected a number")
            raise TypeError(f"{name} is {brief(number)}, expected a number")
    arrays = [number for number in numbers if not isinstance(number, _ON_HOST)]
    adapter = adapter_of(arrays[0] if arrays else None)
    if not (arrays and adapter.owns(arrays[0])):
        return np.array(numbers, float)
    if len(arrays) < len(numbers) or any(each.dtype != arrays[0].dtype for each in arrays):
        # Stacking would round a count to the type of a narrow mean.
        numbers = [adapter.beside(arrays[0], number, float) for number in numbers]
    return adapter.namespace().stack(numbers)


def _parts_across(x: ArrayLike, mask: ArrayLike | None, across: object) -> Array:
    return gather(runner()("moments_to_gather", None, x=x, mask=mask), across)


def moments(x: ArrayLike, *, mask: ArrayLike | None = None, across: object = None) -> Moments:
    """The count, mean and sum of squared deviations of the unmasked entries.

    >>> [float(each) for each in moments([1, 2, 99, 3], mask=[1, 1, 0, 1])]
    [3.0, 2.0, 2.0]

    Args:
        x: An array of any shape.
        mask: False for the entries to leave out, which are never read. It has the shape of ``x``,
            with any axes at size 1.
        across: A ``torch.distributed`` process group, or the name of a mapped axis in JAX, to
            measure the entries of all its members. Each must make the call, even with no entries,
            and all get the same bits.

    Returns:
        ``Moments(count, mean, m2)``: float64 with no axes, in the library and on the device of
        ``x``. They are zeros if there are no entries.
    """
    if across is None:
        return _as_moments(runner()("moments", None, x=x, mask=mask))
    return _as_moments(runner()("merge_moments", None, parts=_parts_across(x, mask, across)))


def merge_moments(*moments: Moments | Sequence[Any]) -> Moments:
    """The moments of several sets of entries together, as if they were measured in one call.

    >>> [float(each) for each in merge_moments(moments([1, 2]), moments([3]))]
    [3.0, 2.0, 2.0]

    Args:
        *moments: Results of :func:`moments` or of this function, or any ``(count, mean, m2)``.
            A count need not be whole, and a part with a count of 0 is ignored.

    Returns:
        ``Moments(count, mean, m2)``, in the library and on the device of the arguments. They are
        zeros if there are no arguments.
    """
    numbers: list[Any] = []
    for each in moments:
        if type(each) is not Moments:
            _check_triple(each, "an argument")
        numbers += each
    parts = _stacked(numbers)
    return _as_moments(runner()("merge_moments", None, parts=parts.reshape(len(moments), 3)))


def whiten(
    x: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    eps: float = 1e-8,
    ddof: int = 1,
    moments: Moments | Sequence[Any] | None = None,
    across: object = None,
    out: Array | None = None,
) -> Array:
    """``(x - mean) / (std + eps)``, over all the unmasked entries. 0 if they are all equal.

    >>> whiten([1, 2, 99, 3], mask=[1, 1, 0, 1], eps=0).tolist()
    [-1.0, 0.0, 0.0, 1.0]

    Args:
        x: An array of any shape, usually advantages.
        mask: False for the entries to leave out. Their result is 0. It has the shape of ``x``,
            with any axes at size 1.
        eps: At least 0.
        ddof: The variance divides by ``count - ddof``: 1 for a sample, 0 for a population.
            With no more entries than this, or only one, the result is 0.
        moments: A ``(count, mean, m2)`` to use in place of those of ``x``, as from
            :func:`moments` or :func:`merge_moments`.
        across: A ``torch.distributed`` process group, or the name of a mapped axis in JAX, to use
            the moments of all its members. Each must make the call, even with no entries.
        out: An array of the result's shape and type to write into.

    Returns:
        An array like ``x``.
    """
    if moments is None:
        parts = None if across is None else _parts_across(x, mask, across)
        return runner()("whiten", out, x=x, mask=mask, eps=eps, ddof=ddof, parts=parts)
    if across is not None:
        raise ValueError("moments and across were both given, expected one of them")
    _check_triple(moments, "moments")
    count, mean, m2 = moments
    return runner()(
        "whiten", out, x=x, mask=mask, eps=eps, ddof=ddof, count=count, mean=mean, m2=m2
    )


class RewardScaler:
    """Divides rewards by the running spread of their discounted sums, as ``VecNormalize`` does.

    At each step, ``u = gamma * u + r``, and every environment's ``u`` joins the moments. The result
    is ``r / sqrt(m2 / count + eps)``, and then ``u`` is cleared where the episode ended. The
    moments start at a count of 1e-4, mean 0 and variance 1. Call it outside ``jax.jit``.

    >>> scaler = RewardScaler(0.99, clip=10)
    >>> scaler([1.0, -1.0], terminated=[False, True]).round(3).tolist()
    [1.0, -1.0]

    Args:
        gamma: The discount, a number in [0, 1].
        eps: Added to the variance. At least 0.
        clip: If given, results are kept between ``-clip`` and ``clip``.
    """

    def __init__(self, gamma: float, *, eps: float = 1e-8, clip: float | None = None) -> None:
        if np.ndim(gamma):
            raise TypeError(f"gamma is {brief(gamma)}, expected one number for all environments")
        self.gamma = gamma
        self.eps = eps
        self.clip = clip
        self._state = self._checked(None)

    def __call__(
        self,
        rewards: ArrayLike,
        *,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        update: bool = True,
    ) -> Array:
        """Scale one step, or several in turn. Cutting a rollout into calls changes no result.

        Args:
            rewards: ``[envs]`` or ``[steps, envs]``. The first update fixes ``envs``.
            terminated: True where the episode really ended, in the shape of ``rewards``.
            truncated: True where it was cut off. Either flag clears the running return.
            mask: False where there is no step. That changes nothing, and its result is 0.
            update: False only divides and clips, as for evaluation or a replayed batch. The
                number of environments may then be any.

        Returns:
            An array like ``rewards``. A call that fails leaves the state as it was.
        """
        state, update = self._state, bool(update)
        if type(rewards) is not np.ndarray or type(state) is not np.ndarray:
            state = _beside(rewards, state)
        scaled, state = runner()(
            "scale_rewards",
            None,
            rewards=rewards,
            gamma=self.gamma,
            state=state,
            terminated=terminated,
            truncated=truncated,
            mask=mask,
            eps=self.eps,
            clip=self.clip,
            update=update,
        )
        if update:
            if type(state) is not np.ndarray and adapter_of(state).is_traced(state):
                raise TypeError("a RewardScaler has state, so it cannot update under jit or vmap")
            self._state = state
        return scaled

    def state_dict(self) -> dict[str, Any]:
        """Return ``count``, ``mean``, ``m2`` and the list ``returns``, as Python's own floats."""
        count, mean, m2, *returns = np.asarray(to_host(self._state)).view(float).ravel().tolist()
        return {"count": count, "mean": mean, "m2": m2, "returns": returns}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a :meth:`state_dict`. With empty ``returns``, any environments start anew."""
        names = [*Moments._fields, "returns"]
        if set(state) != set(names):
            raise ValueError(f"state has the keys {brief(list(state))}, expected {names}")
        *found, returns = (floats(to_host(state[name]), name) for name in names)
        if any(each.ndim for each in found) or returns.ndim != 1:
            raise ValueError("state should have numbers as count, mean and m2, and 1-D returns")
        self._state = self._checked(np.concatenate([found, returns]))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle needs neither the library nor the device of the last rewards."""
        return vars(self) | {"_state": np.array(to_host(self._state).tolist(), np.int32)}

    def _checked(self, state: Array | None) -> Array:
        """Return it as the library keeps it: each float64 in two int32, which JAX cannot round."""
        options = {"gamma": self.gamma, "eps": self.eps, "clip": self.clip, "update": False}
        return runner()("scale_rewards", None, rewards=np.empty(0), state=state, **options)[1]


def _beside(rewards: Any, state: Array) -> Array:
    if adapter_of(rewards).is_capturing(rewards):  # a replay would read a state long since freed
        raise TypeError("a RewardScaler has state, so it cannot be captured in a CUDA graph")
    if type(state) is type(rewards) and state.device == rewards.device:
        return state
    return adapter_of(rewards).beside(rewards, np.asarray(to_host(state)))

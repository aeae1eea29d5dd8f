"""Estimators over windows of n steps."""

from .._frameworks.indices import stack_index
from .._frameworks.numpy_adapter import LISTS
from .._types import Array, ArrayLike, NumberOrArray, Transitions
from .runner import runner, warn


def nstep_returns(
    rewards: ArrayLike,
    values: ArrayLike | None = None,
    *,
    gamma: NumberOrArray,
    n: int,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    terminated: ArrayLike | None = None,
    truncated: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    bootstrap: NumberOrArray | None = None,
    next_values: ArrayLike | None = None,
    truncated_values: NumberOrArray | None = None,
    out: Array | None = None,
) -> Array:
    """Up to ``n`` discounted rewards, plus the discounted value after the last one used.

    A window stops early where its episode or its sequence ends.

    >>> nstep_returns([1, 2, 4], [0, 0, 8], gamma=0.5, n=2, bootstrap=0).tolist()
    [4.0, 4.0, 4.0]

    Args:
        values: The value of the state before each step, with ``bootstrap`` after the last. Leave
            out both if you give ``next_values``.
        n: The most rewards in a window, at least 1. Masked steps do not count.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. Give this
            or ``next_values``.

    The other keywords are those of :func:`returns`.

    Returns:
        The targets, in an array like ``rewards``.
    """
    return runner()(
        "nstep_returns",
        out,
        rewards=rewards,
        values=values,
        gamma=gamma,
        n=n,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        next_values=next_values,
        truncated_values=truncated_values,
    )


def nstep_transitions(
    rewards: ArrayLike,
    *,
    gamma: NumberOrArray,
    n: int,
    at: ArrayLike | None = None,
    index: tuple[int | ArrayLike, ...] | None = None,
    head: int | ArrayLike = 0,
    size: int | ArrayLike | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    terminated: ArrayLike | None = None,
    truncated: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    out: tuple[Array, Array, Array] | None = None,
) -> Transitions:
    """The parts of n-step targets that need no values, for sampling from a replay buffer.

    The target is ``rewards + discounts * V(the state after step last)``. A window never crosses
    the end of an episode or the write head.

    >>> batch = nstep_transitions([4, 8, 1, 2], gamma=0.5, n=3, head=2, at=[2, 0])
    >>> batch.rewards.tolist(), batch.discounts.tolist(), batch.last.tolist()
    ([3.0, 8.0], [0.125, 0.25], [0, 1])

    Args:
        n: The most rewards in a window, at least 1. Masked steps do not count.
        at: Flat indices into ``rewards``, in C order; by default every step. With it, the cost
            depends on the batch and ``n``, not on the buffer, and only the steps read are checked.
        index: In place of ``at``: a tuple with integers for each axis of ``rewards``, such as
            ``(steps, envs)``. They broadcast as in ``rewards[index]``, and may not be negative.
        head: The time index of a ring buffer's oldest step. Each sequence starts there and wraps.
            Like ``size``, it is an integer, or an array with no axes, which may be traced or on
            the GPU.
        size: The steps that the buffer holds; by default all. The other slots give 0, 0 and -1,
            and no sample may pick them.
        truncated: The episode was cut off at this step, so a window stops. It needs no values.
        out: Three arrays of the results' shape and types to write into.

    The other keywords are those of :func:`returns`.

    Returns:
        ``(rewards, discounts, last)``, each shaped like ``at`` or ``rewards[index]``, or else like
        ``rewards``.
    """
    if isinstance(at, tuple) and any(
        isinstance(each, LISTS) or getattr(each, "ndim", 0) for each in at
    ):
        warn(
            "at is a tuple of arrays, and every entry is read as a flat index; for one array to "
            "each axis, pass it as index="
        )
    triple = runner()(
        "nstep_transitions",
        out,
        rewards=rewards,
        gamma=gamma,
        n=n,
        at=at,
        index=None if index is None else stack_index(index, rewards),
        head=head,
        size=size,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
    )
    return tuple.__new__(Transitions, triple)

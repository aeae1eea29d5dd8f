"""Sums of rewards alone, and the bare recursion behind them."""

from .._types import Array, ArrayLike, Episodes, NumberOrArray
from .runner import runner


def returns(
    rewards: ArrayLike,
    *,
    gamma: NumberOrArray,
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
    """Discounted returns: ``G[t] = r[t] + gamma * G[t+1]``, within each episode.

    Where an episode or its sequence ends, the value after the step stands in for ``G[t+1]``: 0 if
    terminated; else ``truncated_values[t]`` if truncated; else ``next_values[t]`` or ``bootstrap``.

    >>> returns([10, 0, 2, 10], gamma=0.9).round(2).tolist()
    [18.91, 9.9, 11.0, 10.0]

    Args:
        rewards: ``rewards[t]`` is what call ``t`` of ``env.step`` returned.
        gamma: The discount, in [0, 1]: a number, or an array with one for each step, shaped like
            ``rewards`` with any axes at size 1.
        axis: The time axis. Only 1-D input may leave it out.
        offsets: For packed 1-D input: sequence ``i`` is ``offsets[i]:offsets[i + 1]``.
        terminated: The episode really ended at this step, so what follows is worth 0. Like every
            flag, it is booleans or 0 and 1, shaped like ``rewards`` with any axes at size 1.
        truncated: The episode was cut off at this step. Needs ``truncated_values`` or
            ``next_values``. ``terminated`` wins where both are set.
        mask: False where there is no step. The result is as if those were deleted, and 0 there.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. 0 if
            neither this nor ``next_values`` is given.
        next_values: The value of the state after each step, instead of ``bootstrap``.
        truncated_values: The value of the final state, read only where ``truncated`` is set.
        out: An array of the result's shape and type to write into. It may not overlap an input.

    Returns:
        An array shaped like ``rewards``, in its library. It is float32 if the per-step data is
        float32 or narrower, else float64. Sums always run in float64.

    Raises:
        ValueError, TypeError: For bad input, before anything is written.
    """
    return runner()(
        "returns",
        out,
        rewards=rewards,
        next_values=next_values,
        gamma=gamma,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        truncated_values=truncated_values,
    )


def scan(
    x: ArrayLike,
    decay: NumberOrArray,
    *,
    reverse: bool = True,
    initial: NumberOrArray = 0,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """The bare recursion ``y[t] = x[t] + decay[t] * y[t+1]``.

    >>> scan([1, 1, 1], 0.5, reverse=False).tolist()
    [1.0, 1.5, 1.75]

    Args:
        x: What each step adds.
        decay: Any real number, or an array shaped like ``x`` with any axes at size 1.
        reverse: False takes ``y[t-1]`` instead, for eligibility traces and running returns.
        initial: ``y`` just outside the sequence: a number, or one per sequence.

    The other keywords are those of :func:`returns`.

    Returns:
        ``y``, in an array like ``x``.
    """
    return runner()(
        "scan",
        out,
        x=x,
        decay=decay,
        reverse=reverse,
        initial=initial,
        axis=axis,
        offsets=offsets,
        mask=mask,
    )


def episode_returns(
    rewards: ArrayLike,
    *,
    gamma: NumberOrArray = 1,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    terminated: ArrayLike | None = None,
    truncated: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    out: tuple[Array, Array, Array, Array, Array] | None = None,
) -> Episodes:
    """A row for each episode: where it starts, its length, its return and how it ended.

    >>> episode_returns([1, 2, 3], terminated=[0, 1, 0]).returns.tolist()
    [3.0, 3.0]

    Args:
        truncated: The episode was cut off at this step. Nothing is bootstrapped.
        out: Five arrays to write into, with exactly as many rows as there are episodes.

    The other keywords are those of :func:`returns`.

    Returns:
        The columns ``(sequence, start, length, returns, ending)``.
    """
    columns = runner()(
        "episode_returns",
        out,
        rewards=rewards,
        gamma=gamma,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
    )
    return Episodes(*columns)

"""Estimators that mix rewards with the values of the policy that earned them."""

from .._types import Advantages, Array, ArrayLike, NumberOrArray
from .runner import runner


def gae(
    rewards: ArrayLike,
    values: ArrayLike,
    *,
    gamma: NumberOrArray,
    lam: NumberOrArray,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    terminated: ArrayLike | None = None,
    truncated: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    bootstrap: NumberOrArray | None = None,
    next_values: ArrayLike | None = None,
    truncated_values: NumberOrArray | None = None,
    out: tuple[Array, Array] | None = None,
) -> Advantages:
    """Generalised advantage estimation (Schulman et al. 2016).

    ``A[t] = r[t] + gamma * V[t+1] - V[t] + gamma * lam * A[t+1]``, within each episode.

    >>> gae([1, 0], [0.5, 1], gamma=0.5, lam=0.5, bootstrap=4).advantages.tolist()
    [1.25, 1.0]

    Args:
        values: The value of the state before each step, in exactly the shape of ``rewards``.
        lam: The trace decay, in [0, 1]: 0 gives TD errors, 1 gives returns minus values.
            Like ``gamma``, it may be an array.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. Give this
            or ``next_values``.
        out: Two arrays of the results' shape and type to write into. They may not overlap an input.

    The other keywords are those of :func:`returns`.

    Returns:
        ``(advantages, returns)``, where ``returns`` is ``advantages + values``.
    """
    pair = runner()(
        "gae",
        out,
        rewards=rewards,
        values=values,
        next_values=next_values,
        gamma=gamma,
        lam=lam,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        truncated_values=truncated_values,
    )
    return tuple.__new__(Advantages, pair)


def lambda_returns(
    rewards: ArrayLike,
    values: ArrayLike | None = None,
    *,
    gamma: NumberOrArray,
    lam: NumberOrArray,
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
    """Lambda-returns: ``G[t] = r[t] + gamma * ((1 - lam) * V[t+1] + lam * G[t+1])``.

    These are :func:`gae`'s returns, unless ``next_values`` disagrees with ``values``.

    >>> lambda_returns([1, 0], [0.5, 1], gamma=0.5, lam=0.5, bootstrap=4).tolist()
    [1.75, 2.0]

    Args:
        values: The value of the state before each step, with ``bootstrap`` after the last. Leave
            out both if you give ``next_values``.
        lam: The trace decay, in [0, 1]: 0 gives :func:`td_targets`, 1 gives :func:`returns`.
            Like ``gamma``, it may be an array.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. Give this
            or ``next_values``.

    The other keywords are those of :func:`returns`.

    Returns:
        The targets, in an array like ``rewards``.
    """
    return runner()(
        "lambda_returns",
        out,
        rewards=rewards,
        values=values,
        gamma=gamma,
        lam=lam,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        next_values=next_values,
        truncated_values=truncated_values,
    )


def td_targets(
    rewards: ArrayLike,
    values: ArrayLike | None = None,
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
    """One-step targets: ``r[t] + gamma * V[t+1]``. With Q of the actions taken, this is SARSA.

    >>> td_targets([1, 0], next_values=[1, 4], gamma=0.5, terminated=[0, 1]).tolist()
    [1.5, 0.0]

    Args:
        values: The value of the state before each step, with ``bootstrap`` after the last. Leave
            out both if you give ``next_values``.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. Give this
            or ``next_values``.

    The other keywords are those of :func:`returns`.

    Returns:
        The targets, in an array like ``rewards``.
    """
    return runner()(
        "td_targets",
        out,
        rewards=rewards,
        values=values,
        gamma=gamma,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        next_values=next_values,
        truncated_values=truncated_values,
    )

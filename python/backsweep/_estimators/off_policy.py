"""Estimators for one policy, from the steps of another."""

from .._types import Advantages, Array, ArrayLike, NumberOrArray
from .runner import runner
from .single import is_single, run_single


def vtrace(
    rewards: ArrayLike,
    values: ArrayLike,
    log_ratios: ArrayLike,
    *,
    gamma: NumberOrArray,
    lam: NumberOrArray = 1,
    rho_max: float = 1,
    c_max: float = 1,
    pg_rho_max: float = 1,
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
    """V-trace (Espeholt et al. 2018): advantages and value targets from another policy's steps.

    With ``w = exp(log_ratios[t])`` and ``d = r[t] + gamma * V[t+1] - V[t]``, within each episode,
    ``E[t] = min(rho_max, w) * d + gamma * lam * min(c_max, w) * E[t+1]``.

    >>> vtrace([1, 0], [0.5, 1], [0, 0], gamma=0.5, bootstrap=4, c_max=0.5).returns.tolist()
    [1.75, 2.0]

    Args:
        values: The value of the state before each step, in exactly the shape of ``rewards``.
        log_ratios: ``log(target probability / behaviour probability)`` of each action taken.
            Infinities are fine.
        lam: The trace decay, in [0, 1]. Like ``gamma``, it may be an array.
        rho_max: The limit on the weight of each error. All three limits may be infinite.
        c_max: The limit on the weight of the trace.
        pg_rho_max: The limit on the weight of each advantage.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. Give this
            or ``next_values``.
        out: Two arrays of the results' shape and type to write into. They may not overlap an input.

    The other keywords are those of :func:`returns`.

    Returns:
        ``(advantages, returns)``: ``min(pg_rho_max, w) * (d + gamma * lam * E[t+1])``, and
        ``E + values``.
    """
    pair = runner()(
        "vtrace",
        out,
        rewards=rewards,
        values=values,
        log_ratios=log_ratios,
        gamma=gamma,
        lam=lam,
        rho_max=rho_max,
        c_max=c_max,
        pg_rho_max=pg_rho_max,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        next_values=next_values,
        truncated_values=truncated_values,
    )
    return tuple.__new__(Advantages, pair)


def retrace(
    rewards: ArrayLike,
    q_values: ArrayLike,
    values: ArrayLike | None,
    log_ratios: ArrayLike,
    *,
    gamma: NumberOrArray,
    lam: NumberOrArray = 1,
    c_max: float = 1,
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
    """Retrace (Munos et al. 2016): targets for Q from another policy's steps.

    ``G[t] = r[t] + gamma * (V[t+1] + lam * c[t+1] * (G[t+1] - Q[t+1]))`` within each episode,
    where ``c = min(c_max, exp(log_ratios))``. Zeros for ``log_ratios`` give Q(lambda), and the
    target policy's log-probabilities give tree backup.

    >>> retrace([1, 0], [0, 3], [0, 1], [0, 0], gamma=0.5, bootstrap=4).tolist()
    [1.0, 2.0]

    Args:
        q_values: Q of the action taken at each step.
        values: The target policy's expected Q before each step, with ``bootstrap`` after the
            last. May be None if you give ``next_values``.
        log_ratios: ``log(target probability / behaviour probability)`` of each action taken.
            Infinities are fine.
        lam: The trace decay, in [0, 1]. Like ``gamma``, it may be an array.
        c_max: The limit on the weight of the trace. It may be infinite.
        bootstrap: The value after a sequence's last step: a number, or one per sequence. Give this
            or ``next_values``.

    The other keywords are those of :func:`returns`.

    Returns:
        The targets, in an array like ``rewards``.
    """
    return runner()(
        "retrace",
        out,
        rewards=rewards,
        q_values=q_values,
        values=values,
        log_ratios=log_ratios,
        gamma=gamma,
        lam=lam,
        c_max=c_max,
        axis=axis,
        offsets=offsets,
        terminated=terminated,
        truncated=truncated,
        mask=mask,
        bootstrap=bootstrap,
        next_values=next_values,
        truncated_values=truncated_values,
    )


def q_targets(
    rewards: NumberOrArray,
    next_q: ArrayLike,
    *,
    gamma: NumberOrArray,
    terminated: NumberOrArray | None = None,
    select_q: ArrayLike | None = None,
    policy: ArrayLike | None = None,
    legal: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """Q-learning targets: ``r + gamma * max(next_q)``, or ``r`` where no action follows.

    There is no time axis, so transitions may come in any order and shape, or one alone.

    >>> q_targets([1, 1], [[2, 8], [2, 8]], gamma=0.5, legal=[[1, 1], [1, 0]]).tolist()
    [5.0, 2.0]

    Args:
        rewards: One for each transition.
        next_q: Q in each next state: the shape of ``rewards``, and a last axis of actions.
        gamma: The discount, in [0, 1]: a number, or an array such as the ``discounts`` of
            :func:`nstep_transitions`.
        terminated: Where the episode really ended. A truncated step needs no flag.
        select_q: For double Q: its largest entry picks the action, the first of ties.
        policy: For expected SARSA, instead of ``select_q``: each action's weight, used as it is.
        legal: False for the actions to hide. Any axis may have size 1.
        out: An array of the result's shape and type to write into.

    Returns:
        The targets, in an array like ``rewards``.
    """
    if is_single(rewards):
        arrays = {"terminated": terminated, "select_q": select_q, "policy": policy, "legal": legal}
        return run_single(
            "q_targets", out, {"gamma": gamma}, rewards=rewards, next_q=next_q, **arrays
        )
    return runner()(
        "q_targets",
        out,
        rewards=rewards,
        next_q=next_q,
        gamma=gamma,
        terminated=terminated,
        select_q=select_q,
        policy=policy,
        legal=legal,
    )

"""Numbers and distributions of returns, as probabilities over a fixed support."""

from .._types import Array, ArrayLike, NumberOrArray
from .runner import runner
from .single import is_single, run_single


def two_hot(x: NumberOrArray, support: ArrayLike, *, out: Array | None = None) -> Array:
    """Each number as probabilities on its two neighbours in ``support``, whose mean it is.

    These are the targets of a critic that is trained by cross-entropy, as in MuZero and Dreamer.

    >>> two_hot([0.25, 9], [-1, 0, 1]).tolist()
    [[0.0, 0.75, 0.25], [0.0, 0.0, 1.0]]

    Args:
        x: An array of any shape, or a number. It is clipped to the support. A NaN gives NaN at
            every atom.
        support: The atoms: 1-D, finite and rising. They need not be evenly spaced.
        out: An array of the result's shape and type to write into.

    Returns:
        An array with the shape of ``x`` and then an axis of atoms, in the library of ``x``. It is
        float32 if ``x`` is float32 or narrower, else float64.
    """
    if is_single(x):
        return run_single("two_hot", out, {"support": support}, x=x)
    return runner()("two_hot", out, x=x, support=support)


def categorical_targets(
    rewards: NumberOrArray,
    next_probs: ArrayLike,
    *,
    support: ArrayLike,
    gamma: NumberOrArray,
    terminated: NumberOrArray | None = None,
    out: Array | None = None,
) -> Array:
    """The target distribution of C51 (Bellemare et al. 2017): ``r + gamma * Z``, on ``support``.

    That is the sum over ``j`` of ``next_probs[..., j] * two_hot(r + gamma * support[j])``, or
    ``two_hot(r)`` where terminated. Transitions may come in any order and shape, or one alone.

    >>> categorical_targets([0.5], [[0, 0.5, 0.5]], support=[-1, 0, 1], gamma=0.5).tolist()
    [[0.0, 0.25, 0.75]]

    Args:
        rewards: One for each transition. A NaN gives NaN at every atom.
        next_probs: The distribution of the return after each transition, for the action that you
            chose there: the shape of ``rewards``, and a last axis of atoms. They are used as they
            are, so apply the softmax first. One that is not finite gives NaN at every atom.
        support: The atoms: 1-D, finite and rising. They need not be evenly spaced.
        gamma: The discount, in [0, 1]: a number, or an array such as the ``discounts`` of
            :func:`nstep_transitions`.
        terminated: Where the episode really ended, so that ``next_probs`` is not read. A truncated
            step needs no flag.
        out: An array of the result's shape and type to write into.

    Returns:
        An array shaped like ``next_probs``, in the library of ``rewards``. It is float32 if those
        two are float32 or narrower, else float64.
    """
    if is_single(rewards):
        return run_single(
            "categorical_targets",
            out,
            {"support": support, "gamma": gamma},
            rewards=rewards,
            next_probs=next_probs,
            terminated=terminated,
        )
    return runner()(
        "categorical_targets",
        out,
        rewards=rewards,
        next_probs=next_probs,
        support=support,
        gamma=gamma,
        terminated=terminated,
    )

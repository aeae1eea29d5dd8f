"""Scores of whole responses, and their normalisation."""

from typing import Any, Literal

from numpy import dtype, int64, ndarray

from .._core import run
from .._frameworks.numpy_adapter import LISTS
from .._types import Array, ArrayLike, NumberOrArray
from .choices import refusal
from .labels import group_ids, size_of_groups
from .runner import runner, warn

# The values of bsw_baseline and bsw_scale. None leaves the default, and is quicker to pass.
_BASELINES = {"mean": None, "leave_one_out": 1}
_SCALES = {"std": None, "batch": 1, None: 2}
_USUAL_IDS = dtype(int64)


def choice_ids(baseline: str, scale: str | None) -> tuple[int | None, int | None]:
    try:
        baseline_id = _BASELINES[baseline]
    except (KeyError, TypeError):
        raise refusal("baseline", baseline, _BASELINES) from None
    try:
        return baseline_id, _SCALES[scale]
    except (KeyError, TypeError):
        raise refusal("scale", scale, _SCALES) from None


def add_scores(
    rewards: ArrayLike,
    scores: NumberOrArray,
    *,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """``rewards``, with each sequence's score added at its last unmasked step.

    >>> add_scores([[0, 0, 0], [1, 1, 1]], [5, 7], axis=1, mask=[[1, 1, 0], [1, 1, 1]]).tolist()
    [[0.0, 5.0, 0.0], [1.0, 1.0, 8.0]]

    Args:
        rewards: What each token earns, such as a KL penalty, or zeros.
        scores: A number, or one per sequence. A sequence with no step drops its score.

    The other keywords are those of :func:`returns`.

    Returns:
        An array like ``rewards``.
    """
    return runner()(
        "add_scores", out, rewards=rewards, scores=scores, axis=axis, offsets=offsets, mask=mask
    )


def _shape_of(scores: Any) -> tuple[int, ...]:
    if isinstance(scores, LISTS):
        return (len(scores), *(_shape_of(scores[0]) if scores else ()))
    return tuple(getattr(scores, "shape", ()))


def _straddles(size: int, shape: tuple[int, ...]) -> bool:
    """Whether groups hold parts of several rows, or whole ones where another axis would fit."""
    if len(shape) < 2 or size < 1 or shape[-1] % size == 0:
        return False
    others = [length for length in shape[:-1] if length > 1]
    if shape[-1] == 1 or not others:
        return bool(others) and _straddles(size, shape[:-1])
    return size % shape[-1] != 0 or any(length % size == 0 for length in others)


def group_advantages(
    scores: ArrayLike,
    groups: ArrayLike | int,
    *,
    baseline: Literal["mean", "leave_one_out"] = "mean",
    scale: Literal["std", "batch"] | None = "std",
    eps: float = 1e-6,
    mask: ArrayLike | None = None,
    axis: int | None = None,
    weights: ArrayLike | None = None,
    ddof: int = 1,
    out: Array | None = None,
) -> Array:
    """Each score against the others of its group, as in GRPO, Dr. GRPO and RLOO.

    Groups of one, and groups of equal scores, give exactly 0.

    >>> group_advantages([1, 5, 0, 5], ["a", "b", "a", "b"], scale=None).tolist()
    [0.5, 0.0, -0.5, 0.0]

    Args:
        scores: One for each response. Without ``axis``, several axes count as one, in C order.
        groups: A label for each score, in any order: integers, strings, or other hashable objects
            except floats and None. Or the size of groups that follow one another.
        baseline: What to subtract: the group's ``"mean"``, or with ``"leave_one_out"`` the others'.
        scale: What to divide by: ``eps`` plus the standard deviation of the group
            (``"std"``) or of all scores (``"batch"``), or nothing (None).
        eps: At least 0.
        mask: False for the scores to leave out. Their result is 0.
        axis: The axis of responses, where each has several scores, such as one for each reward or
            token. ``groups`` is then 1-D or a size, and each line along the axis is a batch of its
            own.
        weights: At least 0, in the shape of ``scores`` with any axes at size 1. They weigh the
            baseline's mean, and not the deviation. A baseline with no weight gives a result of 0.
        ddof: The variance divides by ``count - ddof``: 1 for a sample, 0 for a population.
            With no more scores than this, the result is 0.
        out: An array of the result's shape and type to write into.

    Returns:
        ``(score - baseline) / (std + eps)``, in an array like ``scores``.
    """
    baseline_id, scale_id = choice_ids(baseline, scale)
    call = runner()
    if axis is None and getattr(scores, "ndim", None) != 1:
        size = size_of_groups(groups) if call is run else groups
        if isinstance(size, int) and _straddles(size, _shape_of(scores)):
            warn(
                "groups of this size run along the last axis of scores, and straddle its rows; "
                "pass axis= to say which axis the groups run along, or flatten the scores"
            )
    # torch.compile cannot read a NumPy array's type, and traces only those of numbers.
    are_ids = isinstance(groups, ndarray) and (call is not run or groups.dtype is _USUAL_IDS)
    return call(
        "group_advantages",
        out,
        scores=scores,
        groups=groups if are_ids else group_ids(groups),
        baseline=baseline_id,
        scale=scale_id,
        eps=eps,
        mask=mask,
        axis=axis,
        weights=weights,
        ddof=ddof,
    )

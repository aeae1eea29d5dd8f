"""Between steps and their turns or sequences. A turn is a run of unmasked steps in one sequence."""

from typing import Any, Literal, cast

from .._types import Array, ArrayLike, NumberOrArray
from .choices import refusal
from .runner import runner

_PER = {"sequence": 0, "turn": 1}  # the values of bsw_per


def _per_id(per: str) -> int:
    try:
        return _PER[per]
    except (KeyError, TypeError):
        raise refusal("per", per, _PER) from None


def turn_ends(
    mask: ArrayLike,
    *,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """True at the last step of each turn, which is a run of unmasked steps in one sequence.

    >>> turn_ends([1, 1, 0, 0, 1]).tolist()
    [False, True, False, False, True]

    Args:
        mask: False where there is no step, as on padding and a tool's tokens. Booleans, or 0 and 1.
        axis: The time axis. Only 1-D input may leave it out.
        offsets: For packed 1-D input: sequence ``i`` is ``offsets[i]:offsets[i + 1]``.
        out: A boolean array shaped like ``mask`` to write into.

    Returns:
        Booleans shaped like ``mask``, in its library.
    """
    return runner()("turn_ends", out, mask=mask, axis=axis, offsets=offsets)


def totals(
    x: ArrayLike,
    *,
    per: Literal["sequence", "turn"],
    mask: ArrayLike | None = None,
    turns: int | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """The sum of the unmasked steps of each sequence, or of each turn: each run of such steps.

    >>> x, mask = [[1, 2, 9, 4], [9, 5, 6, 9]], [[1, 1, 0, 1], [0, 1, 1, 0]]
    >>> totals(x, per="sequence", mask=mask, axis=1).tolist()
    [7.0, 11.0]
    >>> totals(x, per="turn", mask=mask, axis=1).tolist()
    [[3.0, 4.0], [11.0, 0.0]]

    Args:
        x: A number for each step. Pass the mask itself to count the steps.
        per: ``"sequence"`` drops the time axis. ``"turn"`` puts an axis of turns in its place,
            padded with 0.
        mask: False where there is no step; ``x`` is not used there. Booleans, or 0 and 1, shaped
            like ``x`` with any axes at size 1.
        turns: The length of the axis of turns; by default the most in any sequence. Give it under
            ``jax.jit``, ``vmap`` and ``torch.compile``, and on a GPU. Too few is an error, except
            that a GPU drops the later turns.
        axis: The time axis. Only 1-D input may leave it out.
        offsets: For packed 1-D input: sequence ``i`` is ``offsets[i]:offsets[i + 1]``. The result
            is then ``[sequences]`` or ``[sequences, turns]``.
        out: An array of the result's shape and type to write into.

    Returns:
        An array in the library of ``x``. It is float32 if ``x`` is float32 or a narrower float,
        else float64. Sums always run in float64.
    """
    return runner()(
        "totals", out, x=x, mask=mask, per=_per_id(per), turns=turns, axis=axis, offsets=offsets
    )


def spread(
    values: NumberOrArray,
    *,
    per: Literal["sequence", "turn"],
    mask: ArrayLike,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """Give each unmasked step the value of its sequence or turn, and every other step 0.

    A turn is a run of unmasked steps. This goes the other way from :func:`totals`.

    >>> spread([[3, 4], [5, 0]], per="turn", mask=[[1, 1, 0, 1], [0, 1, 1, 0]], axis=1).tolist()
    [[3.0, 3.0, 0.0, 4.0], [0.0, 5.0, 5.0, 0.0]]

    Args:
        values: Per sequence, a number or the shape of ``mask`` without the time axis. Per turn,
            that shape with an axis of turns in its place; entries past a sequence's last turn are
            not read. Too few turns is an error, except that a GPU gives the later ones 0.
        per: ``"sequence"`` or ``"turn"``.
        mask: False where there is no step. Booleans, or 0 and 1.
        axis: The time axis of ``mask``. Only a 1-D mask may leave it out.
        offsets: For a packed 1-D mask: sequence ``i`` is ``offsets[i]:offsets[i + 1]``. Then
            ``values`` is ``[sequences]`` or ``[sequences, turns]``.
        out: An array of the result's shape and type to write into.

    Returns:
        An array shaped like ``mask``, in the library of ``values``. It is float32 if ``values`` is
        float32 or a narrower float, else float64.
    """
    is_one_sequence = per == "sequence" and offsets is None and getattr(mask, "ndim", None) == 1
    if is_one_sequence and getattr(values, "ndim", None) == 0:
        # Without axes it would count as a number, and lose its type.
        values = cast(Any, values)[None]
    return runner()(
        "spread", out, values=values, mask=mask, per=_per_id(per), axis=axis, offsets=offsets
    )

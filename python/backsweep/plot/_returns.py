"""Rewards and returns along a log."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._audit.results import AUDITED, right_call
from .._types import ArrayLike, NumberOrArray
from ._style import BLUE, GREY, add_heading, as_numbers, axes_for
from ._timeline import Sequences, Timeline, narrow


def returns(
    rewards: ArrayLike,
    *,
    gamma: NumberOrArray,
    sequence: int | None = None,
    steps: slice | range | None = None,
    ax: Axes | None = None,
    **keywords: Any,
) -> Axes:
    """Draw the rewards and their returns, with the episodes' ends and the masked steps.

    Beyond 600 steps it draws the mean and the range of each stretch of steps.

    Args:
        rewards: As for :func:`backsweep.returns`.
        gamma: Likewise.
        sequence: Which to draw, counted over the axes other than time in C order. By default the
            first, or with ``offsets`` all, end to end.
        steps: The time indices to draw, such as ``slice(100, 200)``. Returns still count the rest.
        ax: Where to draw. By default, a new figure.
        **keywords: The other keywords of :func:`backsweep.returns`, apart from ``out``.
    """
    if keywords.get("out") is not None:
        raise TypeError("out is given, but a plot writes nothing")
    arguments = right_call("returns", (rewards,), {"gamma": gamma, **keywords})
    result = as_numbers(AUDITED["returns"](**arguments), "returns")
    sequences = Sequences(result.shape, arguments)
    timeline = Timeline(sequences, sequence, narrow(sequences.times(sequence), steps))
    discounts = np.unique(timeline.pick(gamma, "gamma")[timeline.mask])

    ax = axes_for(ax, 8, 3.4)
    timeline.bars(ax, timeline.pick(rewards, "rewards"), "reward", GREY)
    timeline.line(ax, timeline.pick(result, "returns"), "return", BLUE)
    timeline.finish(ax)
    at_gamma = f" at gamma {discounts[0]:g}" if len(discounts) == 1 else ""
    add_heading(ax, f"Rewards and returns{at_gamma}")
    return ax

"""What the pictures have in common."""

import math
from typing import Any

import matplotlib
from matplotlib.axes import Axes

from .._conversions import Floats, floats
from .._frameworks.arrays import to_host

# From Okabe and Ito's palette for colour-blind readers. Shapes repeat what each colour says.
BLUE, SKY, VERMILION, ORANGE, GREY = "#0072B2", "#56B4E9", "#D55E00", "#E69F00", "#999999"
# For users' labels, in which a "$" is no formula.
LITERAL = {"parse_math": False, "usetex": False}


def ink() -> Any:
    """The colour of text, which also shows on a dark style."""
    return matplotlib.rcParams["text.color"]


def axes_for(ax: Axes | None, width: float, height: float) -> Axes:
    """Call it after the checks, so that bad input leaves no empty figure open."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax is a {type(ax).__name__}, expected one Matplotlib Axes")
    return ax


def add_heading(ax: Axes, title: str) -> None:
    """The title and the legend, above the axes so that they hide no data."""
    entries = len(ax.get_legend_handles_labels()[0])
    rows = math.ceil(entries / 5)
    legend = ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=math.ceil(entries / rows),
        frameon=False,
        fontsize="small",
        borderpad=0,
        borderaxespad=0.4,
        columnspacing=1.4,
    )
    pad = legend.get_texts()[0].get_fontsize() * (1.5 * rows + 1)
    ax.set_title(title, loc="left", pad=pad, **LITERAL)


def as_numbers(value: Any, name: str) -> Floats:
    value = to_host(value)
    # NumPy cannot read PyTorch's bfloat16.
    return floats(value.double() if hasattr(value, "detach") else value, name)

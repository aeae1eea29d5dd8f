"""The spread of simulated returns around their value."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._conversions import Floats
from .._types import NumberOrArray
from ..mdp._numbering import Numbering
from ..mdp._planning import Evaluation
from ..mdp._sampling import Simulation
from ._style import LITERAL, SKY, VERMILION, add_heading, as_numbers, axes_for, ink

_MOST_STARTS, _MOST_BINS, _LONGEST_LABEL = 64, 60, 32


def spread(
    simulation: Simulation,
    values: Evaluation | NumberOrArray | None = None,
    *,
    start: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of the returns from each start, with their mean and the value.

    Args:
        simulation: What ``mdp.simulate`` gave.
        values: What ``mdp.evaluate`` or ``solve`` gave, or a number for each of the simulation's
            states. Without them only the means are marked.
        start: The state to draw, or a list of up to 64. By default, all.
        ax: Where to draw. By default, a new figure.
    """
    if not isinstance(simulation, Simulation):
        raise TypeError(
            f"simulation is a {type(simulation).__name__}, expected what mdp.simulate gave"
        )
    rows = _rows(simulation, start)
    exact = None if values is None else _values(simulation, values)[rows]
    returns, means = simulation.returns[rows], simulation.means[rows]
    errors = 2 * simulation.standard_errors[rows]
    labels = [_shortened(str(simulation.states[row])) for row in rows]
    edges, runs, is_alone = _edges(returns), returns.shape[1], len(rows) == 1

    ax = axes_for(ax, 7, max(3.2, 1.2 + 0.22 * len(rows)))
    floors = np.arange(len(rows), dtype=float)[::-1]
    height = 0.85
    for floor, each in zip(floors, returns, strict=True):
        shares = np.histogram(each, edges)[0] / runs
        if is_alone:
            height = 1.05 * shares.max()
        # In a low row, rare returns would be too thin to see.
        lifted = np.maximum(shares / shares.max(), min(0.08, len(rows) / 200) * (shares > 0))
        tops = shares if is_alone else floor + height * lifted
        label = "returns" if floor == 0 else None
        ax.stairs(tops, edges, baseline=floor, fill=True, color=SKY, linewidth=0, label=label)
    value_label, mean_label = "value", "mean" + " ± 2 standard errors" * (runs > 1)
    if is_alone:
        value_label += "" if exact is None else f" {exact[0]:.5g}"
        mean_label = f"mean {means[0]:.5g}" + f" ± {errors[0]:.2g} (2 standard errors)" * (runs > 1)
    if exact is not None:
        ax.vlines(exact, floors, floors + height, color=VERMILION, linewidth=2, label=value_label)
    style = {"color": ink(), "markersize": 4, "capsize": 3, "linewidth": 1.2}
    ax.errorbar(
        means, floors + height / 2, xerr=np.nan_to_num(errors), fmt="o", label=mean_label, **style
    )

    ax.set_xlabel("return")
    ax.set_ylabel("share of the runs" if is_alone else "start")
    if not is_alone:
        ax.hlines(floors, edges[0], edges[-1], color=SKY, linewidth=0.5)
        ax.set_yticks(floors + height / 2, labels, **LITERAL)
        ax.set_ylim(-0.15, len(rows))
    origin = labels[0] if is_alone else "each start"
    add_heading(ax, f"Returns of {runs:,} run{'s' * (runs != 1)} from {origin}")
    return ax


def _rows(simulation: Simulation, start: Any) -> list[int]:
    rows = list(range(len(simulation.states)))
    if start is not None:
        numbering = Numbering("state", tuple(simulation.states))
        chosen = start if isinstance(start, list | tuple | range) or np.ndim(start) else [start]
        rows = [numbering.number(state, "start") for state in chosen]
    if not 1 <= len(rows) <= _MOST_STARTS:
        raise ValueError(
            f"there are {len(rows):,} starts to draw, expected 1 to {_MOST_STARTS}: "
            "choose with start=[...]"
        )
    return rows


def _values(simulation: Simulation, values: Any) -> Floats:
    if isinstance(values, Evaluation):
        at_start: Floats = np.atleast_2d(values.values)[0]  # A horizon adds an axis of steps.
        states = values._model._states
        return at_start[[states.number(state, "simulation") for state in simulation.states]]
    numbers = np.atleast_1d(as_numbers(values, "values"))
    if numbers.shape != simulation.means.shape:
        raise ValueError(
            f"values has the shape {numbers.shape}, expected {simulation.means.shape}: "
            "one for each of simulation.states"
        )
    return numbers


def _edges(returns: Floats) -> Floats:
    low, high = returns.min(), returns.max()
    if high - low <= 1e-9 * max(abs(low), abs(high)):  # equal, but for rounding
        return np.asarray(low + np.linspace(-0.2, 0.2, 22) * (abs(low) or 1))
    bins = int(np.clip(2 * np.sqrt(returns.size), 10, _MOST_BINS))
    if (returns == returns.round()).all():
        # Bins that held now two whole numbers and now three would show stripes.
        width = np.ceil((high - low + 1) / bins)
        return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))
    return np.linspace(low, high, bins + 1)


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"

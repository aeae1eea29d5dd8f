"""Values and a policy on a grid."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._conversions import Floats, Integers
from .._types import ArrayLike
from ..mdp._model import Model, require_model
from ..mdp._planning import Evaluation, Solution, _by_state
from ..mdp._policies import Policy
from ..mdp._sampling import Estimate
from ._chances import best_actions, can_act, chances_in, plain_chances
from ._layout import Cells, Moves, direction, outcomes_of, place_states
from ._style import as_numbers, axes_for

_MOST_ARROWS = 40  # along a side
_SMALLEST_FONT = 5.5


def grid(
    values: Evaluation | Estimate | ArrayLike,
    policy: Policy | Literal[False] = None,
    *,
    model: Model | None = None,
    shape: tuple[int, int] | None = None,
    cells: Cells | None = None,
    moves: Moves | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw values as colours and numbers, and a policy as arrows. Row 0 is at the top.

    States lie where labels such as ``"r2c3"`` or ``(2, 3)`` say, or row by row if they are numbers.
    Arrows follow names such as ``"up"`` and ``"west"``, or else the model's transitions.

    Args:
        values: What ``mdp.solve``, ``evaluate`` or ``learn`` gave; a value for each state; or a
            2-D array, which is the grid. NaN leaves a cell blank.
        policy: By default the best actions of ``solve`` or ``learn``, with all that tie; False for
            none. With a model, anything that ``mdp.evaluate`` takes. Otherwise an array like
            ``values`` of actions (-1 for none) or directions, or of probabilities with a last axis
            of actions.
        model: The model that plain ``values`` belong to.
        shape: Rows and columns, for numbered states. By default the transitions show it.
        cells: A mapping or function from a state to its ``(row, column)``, or None to leave it out.
        moves: For each action, a direction's name or ``(rows down, columns right)``.
        ax: Where to draw. By default, a new figure.

    Raises:
        ValueError: If a state's place or an action's direction is not clear, naming what to give.
    """
    if isinstance(values, Evaluation):
        if values.values.ndim > 1:
            raise ValueError(
                "values has a horizon: draw one step, as in "
                "grid(result.values[0], result.policy[0], model=model)"
            )
        model = values._model
    if policy is None and isinstance(values, Solution | Estimate) and values.actions:
        assert values.q is not None and values.policy is not None
        policy = best_actions(values.q, values.policy, getattr(values, "error_bound", 0))
    numbers = _numbers(values, model)
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise ValueError(
            f"values has the shape {numbers.shape}, expected one or two axes of states"
        )
    if numbers.ndim == 2 and shape is None:
        shape = len(numbers), numbers.shape[1]

    states: Sequence[Any] = range(numbers.size)
    actions: Sequence[Any] = ()
    outcomes = None
    if isinstance(values, Estimate):
        if model is not None:
            raise TypeError("model is given, but what learn gave has states of its own")
        states, actions = values.states, values.actions
    elif model is not None:
        if numbers.shape != (len(model.states),):
            raise ValueError(
                f"values has the shape {numbers.shape}, expected ({len(model.states)},)"
            )
        states, actions, outcomes = model.states, model.actions, outcomes_of(model)
    places, shape = place_states(states, outcomes, shape, cells)
    is_shown = places[:, 0] >= 0

    chances = np.zeros((len(states), 0))
    if policy is not None and policy is not False and (model is None or actions):
        if model is not None and outcomes is not None:
            chances = chances_in(model, policy) * can_act(outcomes, len(states))[:, None]
        else:
            chances, actions = plain_chances(policy, numbers.shape, actions)
    chances = chances[is_shown]
    ways = np.zeros((chances.shape[1], 2))
    for action in np.flatnonzero(chances.any(axis=0)).tolist():
        ways[action] = direction(action, actions[action], moves, outcomes, places)
    table = np.full(shape, np.nan)
    table[tuple(places[is_shown].T)] = numbers.ravel()[is_shown]
    return _draw(ax, table, places[is_shown], chances, ways)


def _numbers(values: Any, model: Model | None) -> Floats:
    if isinstance(values, Evaluation | Estimate):
        return values.values
    if model is None:
        return as_numbers(values, "values")
    require_model(model)
    return (
        _by_state(model, values, "values")
        if hasattr(values, "items")
        else as_numbers(values, "values")
    )


def _draw(ax: Axes | None, table: Floats, places: Integers, chances: Floats, ways: Floats) -> Axes:
    rows, columns = table.shape
    inches = min(0.8, 7.5 / columns, 6 / rows)
    ax = axes_for(ax, max(columns * inches, 1.5) + 1.5, max(rows * inches, 1.2) + 0.5)
    image = ax.imshow(
        table, cmap="cividis", interpolation="nearest", origin="upper", aspect="equal"
    )
    gap, width = np.array([0.15, 0.15]) / max(columns * inches, 1)
    ax.figure.colorbar(image, cax=ax.inset_axes((1 + gap, 0, width, 1)), label="value")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.grid(False)
    ax.tick_params(length=0)
    if max(rows, columns) <= _MOST_ARROWS:
        ax.hlines(np.arange(rows - 1) + 0.5, -0.5, columns - 0.5, colors="white", linewidths=0.6)
        ax.vlines(np.arange(columns - 1) + 0.5, -0.5, rows - 0.5, colors="white", linewidths=0.6)

    shades = image.to_rgba(table[tuple(places.T)])
    is_dark = (shades[:, :3] @ [0.299, 0.587, 0.114] < 0.5) & (shades[:, 3] > 0)
    colors = np.where(is_dark, "white", "black")
    box = ax.get_window_extent()
    cell_points = min(box.width / columns, box.height / rows) * 72 / ax.figure.dpi
    has_numbers = _write(ax, table, places, colors, cell_points, -0.27 if chances.any() else 0)
    stride = math.ceil(max(rows, columns) / _MOST_ARROWS)
    if stride > 1 and chances.any():
        ax.set_xlabel(f"one arrow for every {stride} rows and columns")
    kept = (places % stride == np.minimum(stride // 2, (rows - 1, columns - 1))).all(axis=1)
    centres = places[kept] + (0.15 * has_numbers, 0)
    _point(ax, centres, chances[kept], ways, colors[kept], 0.28 if has_numbers else 0.4 * stride)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    return ax


def _write(
    ax: Axes, table: Floats, places: Integers, colors: Any, cell_points: float, lift: float
) -> bool:
    """The values as numbers, if they fit."""
    if cell_points / 3.6 < _SMALLEST_FONT:
        return False
    numbers = table[tuple(places.T)]
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0) or 1
    decimals = max(0, 2 - math.floor(math.log10(largest)))
    form = f".{decimals}f" if 1e-3 <= largest < 1e6 else ".2g"
    # Adding 0 drops the sign of what rounds to 0, as the form "z" does from Python 3.11 on.
    texts = [format(float(format(number, form)) + 0, form) for number in numbers]
    size = min(10, cell_points / 3.6, 1.45 * cell_points / max(map(len, texts)))
    if size < _SMALLEST_FONT:
        return False
    for (row, column), text, color in zip(places, texts, colors, strict=True):
        if text != "nan":
            ax.text(column, row + lift, text, color=color, size=size, ha="center", va="center")
    return True


def _point(
    ax: Axes, centres: Floats, chances: Floats, ways: Floats, colors: Any, reach: float
) -> None:
    """A sure action crosses its cell. Several start from its middle, as long as they are likely."""
    cells, actions = np.nonzero(chances)
    if not len(cells):
        return
    lengths = np.hypot(*ways[actions].T)
    stays = lengths == 0
    if stays.any():
        ax.scatter(*centres[cells[stays]].T[::-1], c=colors[cells[stays]], s=12)
    cells, actions, lengths = cells[~stays], actions[~stays], lengths[~stays]
    sizes = reach * chances[cells, actions] / chances.max(axis=1)[cells] / lengths
    arrows = ways[actions] * sizes[:, None]
    backs = arrows * (np.count_nonzero(chances, axis=1)[cells, None] == 1)
    if len(cells):
        (y, x), (down, right) = (centres[cells] - backs).T, (arrows + backs).T
        look = {"width": reach / 7, "headwidth": 4, "headlength": 3.5, "headaxislength": 3.2}
        in_cells = {"units": "xy", "angles": "xy", "scale_units": "xy", "scale": 1}
        ax.quiver(x, y, right, down, color=colors[cells], minlength=0, **look, **in_cells)

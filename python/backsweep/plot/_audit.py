"""An audited result over the right one."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._audit import results
from .._audit.report import Finding, Report
from .._conversions import Floats
from ._style import LITERAL, SKY, VERMILION, add_heading, as_numbers, axes_for, ink
from ._timeline import Sequences, Timeline, narrow

_WINDOW = 200  # steps, few enough to tell apart
_MOST_LINES, _MOST_FORMULA_LINES = 3, 6
_FORMULA_WIDTH = 840  # characters times points of type that fit under axes 7 inches wide


def audit(
    estimator: str,
    result: Any,
    *args: Any,
    sequence: int | None = None,
    steps: slice | range | None = None,
    ax: Axes | None = None,
    **kwargs: Any,
) -> Axes:
    """Draw your result over the right one, name the findings, and ring the first affected step.

    Your formula and the right one are written below. A whitened result is stretched back over the
    right one, with its own scale at the right.

    Args:
        estimator: As for :func:`backsweep.audit`.
        result: Likewise.
        *args: The arguments of the right call.
        sequence: As for :func:`returns`. By default, the one with the first affected step.
        steps: The time indices to draw. By default up to 200, around that step.
        ax: Where to draw. By default, a new figure.
        **kwargs: The keywords of the right call.
    """
    report = results.audit(estimator, result, *args, **kwargs)
    if estimator == "group_advantages":
        raise ValueError("estimator is 'group_advantages', expected one with steps to draw")
    arguments = results.right_call(estimator, args, kwargs)
    outputs = results.outputs_of(estimator, result)
    # Of a pair, the one that the first fault is about.
    output = int(outputs[0] is None) if report.ok else report.findings[0].output
    findings = [finding for finding in report.findings if finding.output == output]
    right = results.outputs_of(estimator, results.AUDITED[estimator](**arguments))[output]
    right = as_numbers(right, "the right result")
    theirs = as_numbers(outputs[output], "result")
    sequences = Sequences(right.shape, arguments)

    faults = [finding for finding in findings if not finding.is_note]
    first = min(faults, key=lambda finding: finding.first_step, default=None)
    if sequence is None and first:
        sequence = sequences.holding(first.index)
    times = sequences.times(sequence)
    if first and sequences.holding(first.index) != sequence:
        first = None
    times = _around(times, first) if steps is None else narrow(times, steps)
    timeline = Timeline(sequences, sequence, times)
    right = timeline.pick(right, "the right result")

    ax = axes_for(ax, 8, 3.6)
    timeline.line(ax, right, "right", SKY, linewidth=4, markersize=4.5, solid_capstyle="round")
    if theirs.ndim:
        shown = timeline.pick(theirs, "result")
        if any(finding.kind == "whitened" for finding in findings):
            shown = _stretch_back(ax, np.where(timeline.mask, shown, np.nan), right)
        timeline.line(ax, shown, "yours", VERMILION)
    else:
        shown = np.full(len(times), theirs)
        start = _first_step(sequences, sequence)
        ax.plot(start, [theirs] * len(start), "o", color=VERMILION, label="yours")
    if first and first.first_step in times:
        at = times.index(first.first_step)
        _ring(ax, first.first_step, shown[at], right[at])
    timeline.finish(ax)
    ax.set_ylabel("advantage" if estimator in results.PAIRED and not output else "return")
    add_heading(ax, _verdict(report))
    if faults:
        _add_formulas(ax, faults[0])
    return ax


def _around(times: range, finding: Finding | None) -> range:
    start = times.index(finding.first_step) - _WINDOW // 4 if finding else 0
    start = max(0, min(start, len(times) - _WINDOW))
    return times[start : start + _WINDOW]


def _first_step(sequences: Sequences, sequence: int | None) -> list[int]:
    """Where a lone number belongs: nowhere, in a later sequence."""
    mask = sequences.arguments.get("mask")
    unmasked = np.broadcast_to(
        True if mask is None else as_numbers(mask, "mask") != 0, sequences.shape
    )
    index = tuple(map(int, np.unravel_index(unmasked.argmax(), sequences.shape)))
    return [index[sequences.axis]] if sequence in (None, sequences.holding(index)) else []


def _stretch_back(ax: Axes, theirs: Floats, right: Floats) -> Floats:
    """Lines the two up where they agree. Matching means would smear a fault over every step."""
    kept = np.isfinite(theirs) & np.isfinite(right)
    with np.errstate(all="ignore"):
        slopes = np.diff(theirs[kept]) / np.diff(right[kept])
        scale = float(np.exp(_commonest(np.log(slopes))))
    shift = _commonest(theirs[kept] - scale * right[kept])
    maps = (lambda y: scale * y + shift), (lambda y: (y - shift) / scale)
    side = ax.secondary_yaxis("right", functions=maps)
    side.set_ylabel("yours, on its own scale", color=VERMILION)
    return (theirs - shift) / scale


def _commonest(numbers: Floats) -> float:
    """The middle of the quarter that lies closest together, or 0 if there are none."""
    numbers = np.sort(numbers[np.isfinite(numbers)])
    if not len(numbers):
        return 0.0
    reach = min(len(numbers) // 4 + 1, len(numbers) - 1)
    start = np.argmin(numbers[reach:] - numbers[: len(numbers) - reach])
    return float(numbers[start + reach // 2])


def _ring(ax: Axes, step: int, got: float, right: float) -> None:
    digits = next((each for each in range(4, 17) if f"{got:.{each}g}" != f"{right:.{each}g}"), 4)
    label = f"first at step {step:,}: {got:.{digits}g}, not {right:.{digits}g}"
    style = {"markersize": 11, "fillstyle": "none", "markeredgewidth": 1.5, "clip_on": False}
    ax.plot([step], [got if np.isfinite(got) else right], "o", color=ink(), label=label, **style)


def _add_formulas(ax: Axes, finding: Finding) -> None:
    lines = finding.message.splitlines()[1:]
    if len(lines) > _MOST_FORMULA_LINES:
        lines[_MOST_FORMULA_LINES:] = ["and more in the report"]
    if lines:
        size = min(9, _FORMULA_WIDTH / max(map(len, lines)))
        style = {"family": "monospace", "fontsize": size, "va": "top", **LITERAL}
        below = {"xycoords": ("axes fraction", ax.xaxis.label), "textcoords": "offset points"}
        ax.annotate("\n".join(lines), (0, 0), (0, -6), **below, **style)


def _verdict(report: Report) -> str:
    lines = ["ok: right up to rounding"] if report.ok else []
    for finding in report.findings:
        if not finding.is_note:
            used = "" if finding.used is None else f" ({finding.used:.9g} was used)"
            share = f", at {100 * finding.share:.3g}% of the steps" * (report.steps > 1)
            lines.append("perhaps " * finding.is_ambiguous + finding.kind + used + share)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"and {len(lines) - _MOST_LINES + 1} more"]
    notes = ", ".join(finding.kind for finding in report.findings if finding.is_note)
    return "\n".join([*lines, f"note: {notes}"] if notes else lines)

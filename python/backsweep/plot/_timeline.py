"""The steps of one sequence, along the horizontal axis."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from .._conversions import Floats, whole_number
from .._messages import brief
from ._style import GREY, ORANGE, VERMILION, as_numbers, ink

# Chosen by eye, for a figure 8 inches wide.
_MOST_STEPS, _BINS, _MOST_RULES = 600, 200, 40
_STRIP = 0.04  # the height of a row of marks, as a share of the axes


class Sequences:
    """How the arguments of a call, which the library has accepted, divide into sequences."""

    def __init__(self, shape: tuple[int, ...], arguments: Mapping[str, Any]) -> None:
        if not math.prod(shape):
            raise ValueError(f"rewards has the shape {shape}, expected at least one step to draw")
        self.shape, self.arguments = shape, arguments
        self.axis = int(arguments.get("axis") or 0) % len(shape)
        self.others = shape[: self.axis] + shape[self.axis + 1 :]
        offsets = arguments.get("offsets")
        self.offsets = None if offsets is None else as_numbers(offsets, "offsets").astype(np.int64)
        self.count = math.prod(self.others) if self.offsets is None else len(self.offsets) - 1

    def holding(self, index: tuple[int, ...]) -> int:
        """The number of the sequence with that index into the rewards."""
        if self.offsets is not None:
            return int(np.searchsorted(self.offsets, index[0], side="right")) - 1
        return int(np.ravel_multi_index(index[: self.axis] + index[self.axis + 1 :], self.others))

    def times(self, sequence: int | None) -> range:
        """The time indices of a sequence. None is all the packed ones, or else the first."""
        if sequence is not None and whole_number(sequence, "sequence", least=0) >= self.count:
            raise ValueError(f"sequence is {sequence}, expected 0 to {self.count - 1}")
        if sequence is None or self.offsets is None:
            return range(self.shape[self.axis])
        if self.offsets[sequence] == self.offsets[sequence + 1]:
            raise ValueError(f"sequence {sequence} is empty, expected at least one step to draw")
        return range(*self.offsets[sequence : sequence + 2])


def narrow(times: range, steps: object) -> range:
    if steps is None:
        return times
    if not isinstance(steps, slice | range) or steps.step not in (None, 1):
        raise TypeError(
            f"steps is {brief(steps)}, expected time indices in a row, as slice(100, 200)"
        )
    start, stop, _ = slice(steps.start, steps.stop).indices(times.stop)
    if not (kept := range(max(start, times.start), stop)):
        raise ValueError(f"steps is {brief(steps)}, expected some of {times[0]} to {times[-1]}")
    return kept


class Timeline:
    """Draws each step, or where there are too many to see, each bin's range and mean."""

    def __init__(self, sequences: Sequences, sequence: int | None, times: range) -> None:
        self._sequences, self._sequence, self.times = sequences, sequence, times
        self.steps = np.arange(times.start, times.stop)
        self.mask = self._flags("mask", True)
        self._terminated = self._flags("terminated", False) & self.mask
        self._truncated = self._flags("truncated", False) & self.mask & ~self._terminated
        self._before_next_sequence = np.zeros(len(times), bool)
        if sequences.offsets is not None:
            self._before_next_sequence[:-1] = np.isin(self.steps[1:], sequences.offsets)
        self._not_finite = np.zeros(len(times), bool)
        self._width = 1 if len(times) <= _MOST_STEPS else math.ceil(len(times) / _BINS)
        self._starts = np.arange(0, len(times), self._width)
        self._edges = np.append(self._starts, len(times)) + times.start - 0.5
        self._middles = (self._edges[:-1] + self._edges[1:]) / 2

    @property
    def is_binned(self) -> bool:
        return self._width > 1

    def pick(self, array: Any, name: str) -> Floats:
        """These steps of an array that is shaped like the rewards, or like the flags."""
        sequences = self._sequences
        whole = np.broadcast_to(as_numbers(array, name), sequences.shape)
        number = (self._sequence or 0) if sequences.offsets is None else 0
        line = np.moveaxis(whole, sequences.axis, -1)[np.unravel_index(number, sequences.others)]
        return np.asarray(line[self.times.start : self.times.stop])

    def _flags(self, name: str, default: bool) -> NDArray[np.bool_]:
        given = self._sequences.arguments.get(name)
        return np.asarray(self.pick(default if given is None else given, name) != 0)

    def bars(self, ax: Axes, numbers: Floats, label: str, color: str) -> None:
        if self.is_binned:
            self.line(ax, numbers, label, color)
            return
        heights = self._drawable(numbers)
        kept = ~np.isnan(heights)
        boxes = _boxes(self.steps[kept] - 0.4, self.steps[kept] + 0.4, heights[kept])
        ax.add_collection(PolyCollection(boxes, facecolors=color, linewidths=0, label=label))

    def line(self, ax: Axes, numbers: Floats, label: str, color: str, **style: Any) -> None:
        numbers = self._drawable(numbers)
        if not self.is_binned:
            # A gap after each episode, since nothing carries over.
            gaps = np.flatnonzero(self._terminated | self._truncated | self._before_next_sequence)
            x = np.insert(self.steps.astype(float), gaps + 1, np.nan)
            size = float(np.clip(300 / len(numbers), 1.5, 4))
            style = {"marker": "o", "markersize": size, "linewidth": 1.3} | style
            ax.plot(x, np.insert(numbers, gaps + 1, np.nan), color=color, label=label, **style)
            return
        least, most = (each.reduceat(numbers, self._starts) for each in (np.fmin, np.fmax))
        with np.errstate(invalid="ignore"):
            means = self._totals(np.nan_to_num(numbers)) / self._totals(~np.isnan(numbers))
        ax.fill_between(self._middles, least, most, color=color, alpha=0.25, linewidth=0)
        ax.plot(self._middles, means, color=color, label=label, **({"linewidth": 1.3} | style))

    def _drawable(self, numbers: Floats) -> Floats:
        self._not_finite |= self.mask & ~np.isfinite(numbers)
        return np.where(self.mask & np.isfinite(numbers), numbers, np.nan)

    def _totals(self, numbers: NDArray[Any]) -> Floats:
        return np.add.reduceat(numbers, self._starts, dtype=np.float64)

    def finish(self, ax: Axes) -> None:
        """Marks the ends and the masked steps, above the data, and labels the axis."""
        marks = [
            (self._terminated, "terminated", ink(), "s", "solid"),
            (self._truncated, "truncated", ORANGE, "v", "dashed"),
            (self._before_next_sequence, "end of sequence", GREY, "D", "dotted"),
            (self._not_finite, "not finite", VERMILION, "x", None),
        ]
        marks = [mark for mark in marks if mark[0].any()]
        for row, (flags, name, color, marker, rule) in enumerate(marks):
            places = self.steps[flags]
            height = 1 - _STRIP * (row + 0.8)
            style = {"color": color, "transform": ax.get_xaxis_transform()}
            if rule and len(places) <= _MOST_RULES:
                ax.vlines(places, 0, height, linestyles=rule, lw=0.8, alpha=0.5, zorder=1, **style)
            label = f"{name} ({len(places):,})"
            if self.is_binned and len(places) > _BINS:
                places = self._middles[self._totals(flags) > 0]
            heights = np.full(len(places), height)
            ax.plot(places, heights, marker, markersize=4.5, label=label, **style)
        self._shade_masked(ax)

        ax.autoscale_view()
        low, high = ax.get_ylim()
        ax.set_ylim(low, low + (high - low) / (1 - _STRIP * len(marks)))
        ax.set_xlim(self._edges[0], self._edges[-1])
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_xlabel(self._label())

    def _shade_masked(self, ax: Axes) -> None:
        if self.mask.all():
            return
        shares = self._totals(~self.mask) / np.diff(self._edges)
        changes = np.flatnonzero(np.diff(shares, prepend=-1, append=-1))
        levels = shares[changes[:-1]]
        # The darkest first, since the legend shows that one.
        kept = np.argsort(-levels, kind="stable")[: np.count_nonzero(levels)]
        firsts, stops = changes[:-1][kept], changes[1:][kept]
        shading = PolyCollection(
            _boxes(self._edges[firsts], self._edges[stops], 1),
            facecolors=[to_rgba(GREY, 0.04 + 0.26 * share) for share in shares[firsts]],
            linewidths=0,
            transform=ax.get_xaxis_transform(),
            zorder=0,
            label=f"masked ({np.count_nonzero(~self.mask):,})",
        )
        ax.add_collection(shading, autolim=False)

    def _label(self) -> str:
        sequences, label = self._sequences, "step"
        if sequences.count > 1 and (sequences.offsets is None or self._sequence is not None):
            label += f" of sequence {self._sequence or 0:,} (there are {sequences.count:,})"
        if len(self.times) < len(whole := sequences.times(self._sequence)):
            label += f"; {len(self.times):,} of {len(whole):,} steps shown"
        return label + f"; mean and range of each {self._width:,} steps" * self.is_binned


def _boxes(lefts: NDArray[Any], rights: NDArray[Any], tops: Floats | float) -> Floats:
    corners = np.broadcast_arrays(lefts, 0, lefts, tops, rights, tops, rights, 0)
    return np.stack(corners, axis=1).reshape(-1, 4, 2)

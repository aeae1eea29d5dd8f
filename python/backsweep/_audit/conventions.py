"""The shapes and types in which a function over time may take its arrays."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .calling import call_quietly, convert, libraries_to_try, members_of, signatures_to_try
from .reading import ENDINGS, Reading
from .results import PAIRED
from .rollouts import STEPS, Rollouts

LAYOUTS = ("steps", "steps,envs", "envs,steps")
_FLAGS = ("terminated", "truncated", "starts", "next_start")
_FACTORS = ("not_done", "mask")
_OUTPUT_NAMES = {"returns": r"ret|target|\bvs\b", "errors": r"error", "advantages": r"adv|gae"}
Members = list[tuple[str, NDArray[Any]]]


class _Flags(list[Any]):
    def __bool__(self) -> bool:
        raise ValueError("the function takes these flags for one")  # as an array would


@dataclass(frozen=True)
class Convention:
    """One way to call a function.

    Attributes:
        longer: ``"values"`` or ``"flags"``, if those have an entry after the last step.
        as_floats: The roles whose flags are 0.0 and 1.0, not booleans.
        keeps_time: Whether what there is one of for each sequence has a time axis of length 1.
        swaps_to_flatten: Whether the axes of a flat result were swapped first.
        outputs: How many results the estimator has.
    """

    reading: Reading
    library: str
    layout: str
    longer: tuple[str, ...]
    as_floats: tuple[str, ...]
    keeps_time: bool
    outputs: int
    swaps_to_flatten: bool = False

    def run(self, data: Rollouts, numbers: dict[str, float]) -> Members:
        """Return the function's results as [sequences, steps], or with one step for a number."""
        arrays = {name: self._array(name, data, numbers) for name in self.reading.roles}
        if self.layout != "steps":
            return self._call(arrays, numbers, slice(None))
        calls = [self._call(arrays, numbers, row) for row in range(len(data["rewards"]))]
        return [
            (name, np.concatenate([members[index][1] for members in calls]))
            for index, (name, _) in enumerate(calls[0])
        ]

    def _array(self, name: str, data: Rollouts, numbers: dict[str, float]) -> NDArray[Any] | None:
        role, ended = self.reading.roles[name], data["terminated"]
        # A flag after the last step means that each of the others comes before its step.
        if role == "starts" or "flags" in self.longer:
            ended = np.insert(ended, 0, np.arange(len(ended)) % 2, axis=1)
            ended = ended if "flags" in self.longer else ended[:, :-1]
        derived = {
            "terminated": ended,
            "starts": ended,
            "not_done": ~ended,
            "discounts": numbers["gamma"] * ~ended,
            "next_start": data["terminated"][:, -1],
            "ratios": np.exp(data["log_ratios"]),
            "target_log_probs": data["log_ratios"] + data["behaviour_log_probs"],
        }
        if name in self.reading.any_end:
            derived["truncated"] = data["truncated"] | data["terminated"]
        if "values" in self.longer:
            derived["values"] = np.column_stack([data["values"], data["bootstrap"]])
        if not self.reading.takes("behaviour_log_probs"):
            derived["target_log_probs"] = data["log_ratios"]
        array = (data | derived).get(role)
        return array.astype(float) if array is not None and role in self.as_floats else array

    def _call(
        self, arrays: dict[str, NDArray[Any] | None], numbers: dict[str, float], rows: int | slice
    ) -> Members:
        arguments: dict[str, Any] = {}
        for name, array in arrays.items():
            role = self.reading.roles[name]
            if array is None:
                arguments[name] = (
                    int(self.layout == "envs,steps") if role == "axis" else numbers[role]
                )
                continue
            own = (array[:, None] if array.ndim == 1 and self.keeps_time else array)[rows]
            arguments[name] = convert(own.T if self.layout == "steps,envs" else own, self.library)
            if role in _FLAGS and isinstance(arguments[name], list):
                arguments[name] = _Flags(arguments[name])
        count = next(len(each) for each in arrays.values() if each is not None)
        members = members_of(call_quietly(self.reading, arguments), self.reading)
        fitted = [(name, self._as_rows(each, count)) for name, each in members]
        kept = [(name, each) for name, each in fitted if each is not None and each.shape[1] > 1]
        # More numbers than one for each sequence are no statistic, so they may be a result.
        is_misshapen = any(
            rows is None
            and each.size > (1 if self.layout == "steps" else count)
            and (len(kept) < self.outputs or self._is_sole_output(name, kept))
            for (name, each), (_, rows) in zip(members, fitted, strict=True)
        )
        if kept and not is_misshapen:
            return kept
        if len(fitted) == 1 and fitted[0][1] is not None:
            return [("", fitted[0][1])]
        shapes = " and ".join(str(list(each.shape)) for _, each in members) or "of no numbers"
        raise ValueError(f"result has shape {shapes}, expected a number for each of {STEPS} steps")

    def _is_sole_output(self, name: str, others: Members) -> bool:
        """Whether it is named as one of the results, and none of the others is."""
        said = output_named(name)
        return said in ("returns", "advantages")[: self.outputs] and all(
            output_named(other) != said for other, _ in others
        )

    def _as_rows(self, result: NDArray[Any], count: int) -> NDArray[Any] | None:
        result = result.squeeze()
        if result.dtype.kind not in "fiu":
            raise TypeError(f"result holds {result.dtype}, expected numbers")
        if self.layout == "steps":
            if result.ndim == 0:
                return result.reshape(1, 1)
            result, count = result[None], 1
        elif result.shape == (count * STEPS,):
            is_by_step = (self.layout == "steps,envs") != self.swaps_to_flatten
            result = result.reshape((count, -1), order="F" if is_by_step else "C")
        elif self.layout == "steps,envs":
            result = result.T
        fits = result.shape in ((count, STEPS), (count, STEPS + 1))
        return result[:, :STEPS] if fits else None


def output_named(name: str) -> str | None:
    """Return what a returned member's name says that it is."""
    return next(
        (key for key, words in _OUTPUT_NAMES.items() if re.search(words, name.lower())), None
    )


def conventions(
    estimator: str, reading: Reading, arrays: str | None, layout: str | None
) -> list[Convention]:
    """Return every way that could make a difference, the likeliest first."""
    longer: list[tuple[str, ...]] = [(), ("values",), ("flags",), ("values", "flags")]
    can_be_longer = {"values"} if reading.takes("values") else set()
    if reading.takes(*ENDINGS) and not reading.takes("next_start"):
        can_be_longer.add("flags")
    as_floats: list[tuple[str, ...]] = [()]
    if reading.takes(*_FACTORS):
        as_floats.append(_FACTORS)
    if reading.takes(*_FLAGS):
        as_floats.append(_FLAGS + _FACTORS)
    libraries = libraries_to_try(reading, arrays)
    # Each choice has a cost, for how rarely code needs it.
    choices: list[list[tuple[Any, int]]] = [
        signatures_to_try(reading),
        # JAX raises nothing for an index past the end, so it would run on too few values.
        [(each, 20 if each == "jax" else min(index, 1)) for index, each in enumerate(libraries)],
        [(layout, 0)] if layout else list(zip(LAYOUTS, (0, 2, 2), strict=True)),
        [(each, 3 * len(each)) for each in longer if can_be_longer.issuperset(each)],
        [(each, min(len(each), 1)) for each in as_floats],
        [(False, 0), (True, 2)][: 1 + reading.takes("bootstrap", "next_start")],
        [(1 + (estimator in PAIRED), 0)],
    ]
    ways = sorted(itertools.product(*choices), key=lambda way: sum(cost for _, cost in way))
    return [Convention(*(choice for choice, _ in way)) for way in ways]

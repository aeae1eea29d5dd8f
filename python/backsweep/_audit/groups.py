"""Probes a function that standardises scores within groups."""

import itertools
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .calling import (
    call_quietly,
    convert,
    first_that_runs,
    in_its_precision,
    libraries_to_try,
    members_of,
)
from .reading import Reading
from .report import Report
from .results import audit

_SIZE, _GROUPS, _TOKENS = 4, 6, 7
_EPS = 0.03  # large enough to show where it is added
_USUAL_EPS = 1e-4  # the largest that a function may choose for itself
_SIZE_NAMES = ("size", "num", "samples", "generations")


@dataclass(frozen=True)
class _Convention:
    """One way to call it.

    Attributes:
        shape: Of the scores: ``"scores"``, ``"groups, size"``, ``"responses, tokens"``, or
            ``"size"`` for one group at a time.
        ids: The library of the groups' ids; None if a size or the shape gives the groups.
    """

    reading: Reading
    library: str
    shape: str
    ids: str | None
    mask_type: type

    def make_up(self) -> dict[str, Any]:
        """Return the arguments of the right call. One group's scores are equal, and one's close."""
        generator = np.random.default_rng(0)
        scores = generator.integers(-(1 << 12), 1 << 14, (_GROUPS, _SIZE)) / (1 << 12)
        scores[1], scores[2], scores[3] = 1, [0, 1, 0, 0], scores[3] / 64
        call: dict[str, Any] = {"scores": scores.ravel(), "groups": _SIZE}
        if self.ids:
            ids = np.repeat(np.arange(_GROUPS), _SIZE)
            ids[-1] = 0
            order = generator.permutation(scores.size)
            call = {"scores": scores.ravel()[order], "groups": ids[order]}
        if self.reading.takes("mask") and self.shape != "responses, tokens":
            call["mask"] = (np.arange(scores.size) if not self.ids else order) % 9 != 0
        if self.reading.takes("eps") or "eps" in self.reading.constants:
            call["eps"] = self.reading.constants.get("eps", (_EPS,))[0]
        return call

    def run(self, call: dict[str, Any]) -> NDArray[Any]:
        if self.shape != "size":
            return self._call(call)
        rows = np.arange(_GROUPS * _SIZE).reshape(_GROUPS, _SIZE)
        return np.concatenate(
            [
                self._call(
                    call | {role: call[role][row] for role in ("scores", "mask") if role in call}
                )
                for row in rows
            ]
        )

    def ignores_rows(self) -> bool:
        """Whether it gives the same for the rows laid end to end, as code for one group does."""
        call = self.make_up()
        with suppress(Exception):
            return np.allclose(self.run(call), replace(self, shape="scores").run(call), atol=1e-5)
        return False

    def _call(self, call: dict[str, Any]) -> NDArray[Any]:
        count = len(call["scores"])
        arrays = {role: call[role] for role in ("scores", "mask") if role in call}
        if self.shape == "groups, size":
            arrays = {role: each.reshape(_GROUPS, _SIZE) for role, each in arrays.items()}
        if self.shape == "responses, tokens":
            last = 2 + np.arange(count)[:, None] % (_TOKENS - 2)
            arrays["scores"] = call["scores"][:, None] * (np.arange(_TOKENS) == last)
            arrays["mask"] = np.arange(_TOKENS) <= last
        if "mask" in arrays:
            arrays["mask"] = arrays["mask"].astype(self.mask_type)
        passed = call | {role: convert(each, self.library) for role, each in arrays.items()}
        if self.ids:
            passed["groups"] = convert(call["groups"], self.ids)
        arguments = {name: passed[role] for name, role in self.reading.roles.items()}
        members = members_of(call_quietly(self.reading, arguments), self.reading)
        result = next((each for name, each in members if "adv" in name), members[0][1])
        if result.shape == (count, _TOKENS) and self.shape == "responses, tokens":
            # The token furthest from the first shows a result that is not the same at all of them.
            distance = np.nan_to_num(abs(result - result[:, :1]), nan=np.inf) * arrays["mask"]
            result = result[np.arange(count), distance.argmax(axis=1)]
        if result.size != count:
            raise ValueError(f"result has shape {list(result.shape)}, expected {count} advantages")
        return result.ravel()


def probe_groups(reading: Reading, arrays: str | None) -> Report:
    way = first_that_runs(_conventions(reading, arrays), lambda way: way.run(way.make_up()))
    if way.shape == "groups, size" and way.ignores_rows():
        way = replace(way, shape="size")
    call = way.make_up()
    result = way.run(call)
    call["scores"] = in_its_precision(call["scores"], way.library)
    report = audit("group_advantages", result, **call)
    # An eps too small to measure still shows, by keeping equal scores from NaN.
    chooses_eps = "eps" not in call and np.isfinite(result).all()
    findings = [
        replace(each, is_note=True)
        if each.kind == "wrong_eps" and chooses_eps and (each.used or 0) <= _USUAL_EPS
        else each
        for each in report.findings
    ]
    findings.sort(key=lambda each: each.is_note)
    groups = "an id for each" if way.ids else f"groups of {_SIZE}"
    remark = f"Called with [{way.shape}] and {groups}."
    if way.shape == "size":
        remark = (
            f"The function is for one group, so it was called with each group of {_SIZE} alone."
        )
    return replace(report, findings=findings, _remarks=(remark,))


def _conventions(reading: Reading, arrays: str | None) -> list[_Convention]:
    named = {role: name.lower() for name, role in reading.roles.items()}
    shapes = ["scores", "responses, tokens"] if "groups" in named else ["groups, size", "size"]
    if "token" in named["scores"] and "groups" in named:
        shapes.reverse()
    name = named.get("groups", "")
    is_size = len(name) <= 1 or any(word in name for word in _SIZE_NAMES)
    ways = []
    for shape, library in itertools.product(shapes, libraries_to_try(reading, arrays)):
        # Tensors are no keys for a dict, so ids are NumPy's if they can be.
        ids: list[str | None] = [*dict.fromkeys(["numpy", library]), None]
        for each, mask_type in itertools.product([None] if is_size else ids, (bool, float)):
            ways.append(_Convention(reading, library, shape, each, mask_type))
    return ways

"""Audits what a function over time returns for some rollouts."""

import inspect
import itertools
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._report import Report
from .conventions import Convention, Members
from .results import AUDITED, PAIRED, audit
from .rollouts import STEPS, Rollouts, numbers_for

_ABOUT_THE_INPUTS = ("reward_on_masked_step", "flag_on_masked_step")
# What a returned member's name says that it is.
_OUTPUT_NAMES = {
    "returns": r"ret|target|\bvs\b",
    "errors": r"error",
    "advantages": r"adv|gae",
}


def judge(
    estimator: str, way: Convention, data: Rollouts, members: Members | None = None
) -> Report:
    """`members` are the function's results, if it has been run already."""
    numbers = numbers_for(estimator, way.reading)
    members = members or way.run(data, numbers)
    taken = inspect.signature(AUDITED[estimator]).parameters
    uses_next_values = way.reading.takes("next_values") and not way.reading.takes("bootstrap")
    left_out = ("bootstrap", "truncated_values") if uses_next_values else ("next_values",)
    arrays = {name: each for name, each in data.items() if name in taken and name not in left_out}
    if members[0][1].shape[1] == 1:
        report = _audit_first_steps(estimator, members[0][1], arrays, numbers)
    else:
        right = AUDITED[estimator](**arrays, **numbers, axis=1)
        outputs = _choose_outputs(estimator, members, right, data)
        report = _audit_as_called(estimator, outputs, arrays, numbers, way.layout)
    return replace(
        report, findings=[each for each in report.findings if each.kind not in _ABOUT_THE_INPUTS]
    )


def _audit_first_steps(
    estimator: str, results: NDArray[Any], arrays: Rollouts, numbers: dict[str, float]
) -> Report:
    reports = [
        audit(estimator, result[0], **{name: each[row] for name, each in arrays.items()}, **numbers)
        for row, result in enumerate(results)
    ]
    untested = [
        name for name in reports[0].untested if all(name in each.untested for each in reports)
    ]
    worst = min(reports, key=lambda report: report.ok)
    return replace(worst, untested=untested, steps=len(reports))


def _audit_as_called(
    estimator: str, outputs: list[Any], arrays: Rollouts, numbers: dict[str, float], layout: str
) -> Report:
    """A finding's index is then one that the function saw."""

    def arranged(array: Any) -> Any:
        if array is None or array.ndim == 1 or layout == "envs,steps":
            return array
        return array.ravel() if layout == "steps" else array.T

    ends = STEPS * np.arange(len(arrays["rewards"]) + 1)
    where = {"offsets": ends} if layout == "steps" else {"axis": int(layout == "envs,steps")}
    result = tuple(map(arranged, outputs)) if estimator in PAIRED else arranged(outputs[0])
    return audit(
        estimator,
        result,
        **{name: arranged(each) for name, each in arrays.items()},
        **numbers,
        **where,
    )


def _choose_outputs(estimator: str, members: Members, right: Any, data: Rollouts) -> list[Any]:
    """Return the member that stands for each output, by its name or else by its numbers."""
    if len(members) == 1 and estimator != "vtrace":
        return [members[0][1], None]
    wanted = right._asdict() if estimator in PAIRED else {"returns": right}
    if estimator == "vtrace":  # rlax gives the returns less the values
        wanted["errors"] = right.returns - data["values"]

    def fit(member: tuple[str, NDArray[Any]], output: str) -> float:
        name, array = member
        said = next(
            (key for key, words in _OUTPUT_NAMES.items() if re.search(words, name.lower())), None
        )
        with np.errstate(all="ignore"):
            likeness = np.corrcoef(array[data["mask"]], wanted[output][data["mask"]])[0, 1]
        digits = -np.log10(1 - np.nan_to_num(abs(likeness)) + 1e-6)  # up to 6
        return 20 * (said == output) + float(digits)

    count = min(len(members), 1 + (estimator in PAIRED))
    pairings = (
        list(zip(chosen, outputs, strict=True))
        for outputs in itertools.combinations(wanted, count)
        if outputs != ("returns", "errors")
        for chosen in itertools.permutations(members, count)
    )
    best = max(pairings, key=lambda pairing: round(sum(itertools.starmap(fit, pairing)), 9))
    found = {output: array for (_, array), output in best}
    if "errors" in found:
        found["returns"] = found["errors"] + data["values"].astype(found["errors"].dtype)
    return (
        [found.get("advantages"), found.get("returns")]
        if estimator in PAIRED
        else [found["returns"]]
    )

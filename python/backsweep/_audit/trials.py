"""Audits what a function over time returns for some rollouts."""

import inspect
import itertools
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .calling import in_its_precision
from .conventions import Convention, Members, output_named
from .names import usual_role
from .report import Report
from .results import AUDITED, PAIRED, audit
from .rollouts import STEPS, Rollouts, numbers_for

_ABOUT_THE_INPUTS = ("reward_on_masked_step", "flag_on_masked_step")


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
    arrays["rewards"] = in_its_precision(arrays["rewards"], way.library)
    if members[0][1].shape[1] == 1:
        report = _audit_first_steps(estimator, members[0][1], arrays, numbers)
    else:
        right = AUDITED[estimator](**arrays, **numbers, axis=1)
        if estimator in PAIRED and len(members) > 1:
            errors = (
                AUDITED[estimator](**arrays, **numbers | {"lam": 0}, axis=1).returns
                - data["values"]
            )
            members = _without_extras(members, data, errors) or members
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


def _without_extras(members: Members, data: Rollouts, errors: Any) -> Members:
    """Leave out inputs and TD errors. Both the name and the numbers must say so."""

    def is_extra(name: str, array: NDArray[Any]) -> bool:
        is_errors = re.search("delta|td_?err|residual", name.lower())
        meant = np.asarray(errors if is_errors else data.get(usual_role(name) or ""))
        return meant.shape == array.shape and np.allclose(
            array[data["mask"]], meant[data["mask"]], atol=1e-4
        )

    return [member for member in members if not is_extra(*member)]


def _choose_outputs(estimator: str, members: Members, right: Any, data: Rollouts) -> list[Any]:
    """Return the member that stands for each output, by its name or else by its numbers."""
    if len(members) == 1 and estimator != "vtrace" and output_named(members[0][0]) != "returns":
        return [members[0][1], None]
    wanted = right._asdict() if estimator in PAIRED else {"returns": right}
    if estimator == "vtrace":  # rlax gives the returns less the values
        wanted["errors"] = right.returns - data["values"]

    def fit(member: tuple[str, NDArray[Any]], output: str) -> float:
        name, array = member
        with np.errstate(all="ignore"):
            likeness = np.corrcoef(array[data["mask"]], wanted[output][data["mask"]])[0, 1]
        digits = -np.log10(1 - np.nan_to_num(abs(likeness)) + 1e-6)  # up to 6
        return 20 * (output_named(name) == output) + float(digits)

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

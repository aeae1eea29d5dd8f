"""Audits a function, on inputs made for the purpose."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .._messages import brief
from .calling import LIBRARIES, first_that_runs, framework_of
from .conventions import LAYOUTS, Convention, conventions
from .groups import probe_groups
from .reading import Reading, read, sums_rewards_alone
from .report import Finding, Report
from .results import check_name
from .rollouts import FEW, MANY, STEADY_RATIOS, Rollouts, make_up, numbers_for
from .trials import judge

_UNNAMED = ("unexplained", "other_formula")


def probe(
    estimator: str,
    function: Callable[..., Any],
    *,
    names: Mapping[str, str | None] | None = None,
    arrays: str | None = None,
    layout: str | None = None,
) -> Report:
    """Audit a function on inputs made for the purpose: ``assert probe("gae", my_gae).ok``.

    >>> def running_sum(rewards, gamma):
    ...     total = 0
    ...     return [total := reward + gamma * total for reward in rewards]
    >>> probe("returns", running_sum).findings[0].kind
    'forward_pass'

    Args:
        estimator: As for :func:`audit`.
        function: A function or method, as it is. The names of its parameters say what it gets, and
            the data has no truncation, say, unless one of them is for that.
        names: A role for some parameters, such as ``{"d": "terminated"}``. A role is an argument of
            the estimator, or ``not_done``, ``discounts``, ``starts`` or ``next_start``; and for
            ``log_ratios`` also ``ratios``, ``target_log_probs`` or ``behaviour_log_probs``.
            None leaves a parameter at its default.
        arrays: ``"numpy"``, ``"torch"`` or ``"jax"``. By default, what the function runs on.
        layout: ``"steps"``, ``"steps,envs"`` or ``"envs,steps"``. By default, likewise.
    """
    check_name(estimator)
    for name, choice, choices in (("arrays", arrays, LIBRARIES), ("layout", layout, LAYOUTS)):
        if choice is not None and choice not in choices:
            raise ValueError(
                f"{name} is {brief(choice)}, expected one of {', '.join(map(repr, choices))}"
            )
    reading = read(estimator, function, names)
    if estimator == "group_advantages":
        report = probe_groups(reading, arrays)
    else:
        report, reading = _probe_over_time(estimator, reading, arrays, layout)
    return replace(report, reading=reading.roles, unused=reading.unused)


def _probe_over_time(
    estimator: str, reading: Reading, arrays: str | None, layout: str | None
) -> tuple[Report, Reading]:
    way, report = _find_convention(estimator, reading, arrays, layout)
    report, ratio = _look_closer(estimator, way, report)
    remarks = [_describe(estimator, way, ratio)]
    if not report.ok:
        findings = report.findings
        if advice := _advice_on_roles(estimator, way):
            findings = [replace(each, is_ambiguous=not each.is_note) for each in findings]
        first, *others = findings
        first = _advised(first, after=advice or _advice_on_truncation(estimator, way, first))
        report = replace(report, findings=[first, *others])
    elif way.layout == "steps" and not layout:
        report, remark = _try_a_batch(estimator, way, report)
        remarks.append(remark)
    report = _try_integers(estimator, way, report)
    roles = way.reading.roles
    if "flags" in way.longer:
        roles = {name: "starts" if role == "terminated" else role for name, role in roles.items()}
    return replace(report, _remarks=tuple(remarks)), replace(way.reading, roles=roles)


def _rollouts(estimator: str, way: Convention, count: int = FEW, **options: Any) -> Rollouts:
    return make_up(estimator, way.reading, range(count), longer=way.longer, **options)


def _trial(estimator: str, way: Convention, count: int = FEW, **options: Any) -> Report:
    return judge(estimator, way, _rollouts(estimator, way, count, **options))


def _passes(estimator: str, way: Convention, **options: Any) -> bool:
    """Whether it runs and is right. Most calls that are not show it on the first sequence."""
    with suppress(Exception):
        counts = (1, FEW) if way.layout == "steps" else (FEW,)
        return all(_trial(estimator, way, count, **options) for count in counts)
    return False


def _faults(report: Report) -> list[str]:
    return [finding.kind for finding in report.findings if not finding.is_note]


def _find_convention(
    estimator: str, reading: Reading, arrays: str | None, layout: str | None
) -> tuple[Convention, Report]:
    def run(way: Convention) -> None:
        data = _rollouts(estimator, way, 1 if way.layout == "steps" else FEW)
        way.run(data, numbers_for(estimator, way.reading))

    def strangeness(report: Report) -> tuple[bool, bool, int]:
        kinds = _faults(report)
        return "unexplained" in kinds or "wrong_axis" in kinds, "other_formula" in kinds, len(kinds)

    way = first_that_runs(conventions(estimator, reading, arrays, layout), run)
    report = _trial(estimator, way)

    def or_better(ways: list[Convention]) -> tuple[Convention, Report]:
        with suppress(Exception):
            other = first_that_runs(ways, run)
            if strangeness(second := _trial(estimator, other)) < strangeness(report):
                return other, second
        return way, report

    # No name tells these apart, and a function may run on both.
    if not report.ok and way.layout != "steps":
        way, report = or_better([replace(way, swaps_to_flatten=True)])
    if not report.ok and way.layout == "steps,envs" and not layout:
        way, report = or_better(conventions(estimator, reading, arrays, "envs,steps"))
    could_be_longer = reading.takes("values") and not reading.takes("bootstrap", "next_values")
    if not report.ok and could_be_longer and "values" not in way.longer:
        way, report = or_better([replace(way, longer=("values", *way.longer))])
    return way, report


def _look_closer(estimator: str, way: Convention, report: Report) -> tuple[Report, float | None]:
    """Return the report that has formulas, and the importance ratio that it needed."""
    is_unnamed = any(kind in _UNNAMED for kind in _faults(report))
    if estimator not in ("vtrace", "retrace"):
        return (_trial(estimator, way, MANY) if is_unnamed else report), None
    for ratio in () if report.ok else STEADY_RATIOS:
        steady = _trial(estimator, way, MANY if is_unnamed else FEW, ratio=ratio).findings
        if sources := {each.output: each for each in steady if each.formulas}:
            findings = [_with_formulas(each, sources.get(each.output)) for each in report.findings]
            return replace(report, findings=findings), ratio
    return report, None


def _with_formulas(finding: Finding, source: Finding | None) -> Finding:
    """The source's kind is left behind, since with one ratio many mistakes are alike."""
    if source is None or finding.is_note:
        return finding
    if finding.kind == "unexplained":
        cause = "At a constant importance ratio, the result follows another formula."
        fix = "Change the terms in which the two differ."
        message = f"{cause} {_first_miss(finding)} {fix}"
        finding = replace(finding, kind="other_formula", message=message, cause=cause, fix=fix)
    message = "\n".join([finding.message, *source.message.splitlines()[1:]])
    return replace(finding, message=message, formulas=source.formulas)


def _first_miss(at: Finding) -> str:
    of = " of the returns" * at.output
    return f"First at index {list(at.index)}{of}: {at.got:.6g} instead of {at.right:.6g}."


def _advised(finding: Finding, before: str = "", after: str = "") -> Finding:
    sentences, *formulas = finding.message.split("\n")
    message = "\n".join([before + sentences + after, *formulas])
    return replace(finding, message=message, fix=finding.fix + after)


def _advice_on_roles(estimator: str, way: Convention) -> str:
    for name, reading in way.reading.with_other_roles():
        if _passes(estimator, replace(way, reading=reading)):
            role = reading.roles[name]
            keyword = f'names={{"{name}": "{role}"}}'
            meaning = "true at both kinds of end" if role == "truncated" else f"meant as {role}"
            return f" If {name} is {meaning}, the function is right: pass {keyword}."
    return ""


def _advice_on_truncation(estimator: str, way: Convention, first: Finding) -> str:
    is_at_truncation = any(formula.where == "truncated" for formula in first.formulas)
    if (
        is_at_truncation
        and estimator != "returns"
        and not way.reading.takes("truncated_values", "next_values")
    ):
        return " To be right at a truncation, it needs a parameter truncated_values or next_values."
    return ""


def _try_a_batch(estimator: str, way: Convention, report: Report) -> tuple[Report, str]:
    batches = (replace(way, layout=layout) for layout in LAYOUTS[1:])
    batch = next((each for each in batches if _passes(estimator, each, flags=False)), None)
    if batch is None:
        return report, "The function is for 1-D input: on a batch it fails, or gives other numbers."
    shape = _shape(batch.layout)
    try:
        flagged = _trial(estimator, batch)
    except Exception as error:
        detail = f"It raised {error!r}."
        place: tuple[int, tuple[int, ...], float, float, float] = 0, (0, 0), np.nan, np.nan, 1
    else:
        if flagged.ok:
            return replace(
                report, steps=report.steps + flagged.steps
            ), f"It is right on {shape} too."
        at = flagged.findings[0]
        detail = _first_miss(at)
        place = at.first_step, at.index, at.got, at.right, at.share
    cause = f"It is right on one sequence, and on {shape} without flags, but not with them."
    fix = "Apply each sequence's flags to that sequence alone, by multiplying or selecting."
    message = f"{cause} {detail} {fix}"
    mixed = Finding("flags_mixed_in_batch", message, cause, fix, *place, None, False, False)
    return replace(report, findings=[mixed, *report.findings]), f"Also called with {shape}."


def _try_integers(estimator: str, way: Convention, report: Report) -> Report:
    """Environments often pay integers, which NumPy keeps. Tensors are usually made floating."""
    if (
        way.library not in ("numpy", "list")
        or framework_of(way.reading)
        or "integer_rounding" in _faults(report)
    ):
        return report
    data = _rollouts(estimator, way, 1 if way.layout == "steps" else FEW)
    data["rewards"] = np.rint(data["rewards"]).astype(np.int64)
    with suppress(Exception):  # refusing integers is no mistake
        for finding in judge(estimator, way, data).findings:
            if finding.kind == "integer_rounding":
                findings = [*report.findings, _advised(finding, before="With integer rewards: ")]
                return replace(report, findings=sorted(findings, key=lambda each: each.is_note))
    return report


def _shape(layout: str) -> str:
    return f"[{layout.replace(',', ', ')}]"


def _describe(estimator: str, way: Convention, ratio: float | None) -> str:
    library = {
        "numpy": "NumPy arrays",
        "list": "lists",
        "torch": "PyTorch tensors",
        "jax": "JAX arrays",
    }
    parts = [f"one more entry in the {name}" for name in sorted(way.longer, reverse=True)]
    if way.swaps_to_flatten:
        parts.append("a result whose axes were swapped before it was flattened")
    if sums_rewards_alone(estimator, way.reading):
        parts.append("values = 0")
    numbers = numbers_for(estimator, way.reading) | ({"ratio": ratio} if ratio else {})
    for role, number in numbers.items():
        source = f" from {way.reading.constants[role][1]}" if role in way.reading.constants else ""
        parts.append(f"{role} = {number:g}{source}")
    return f"Called with {library[way.library]} of {_shape(way.layout)}, {', '.join(parts)}."

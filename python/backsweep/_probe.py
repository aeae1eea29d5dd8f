"""Audits a function, on small inputs that tell the known mistakes apart."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ._audit import AUDITED, audit, check_name
from ._report import Finding, Report

# Every kind of boundary comes twice, with plain steps around it. "." is a plain step, "T" is
# terminated, "C" is cut off (truncated), and "m" is masked. The last steps differ.
_PATTERNS = (
    "....T.....C....m....T..mm...C.......",
    "m...C..T.......m...C.....T",
    "...T....C....mm...T.....C",
    "....C...T.....m.....mm",
)
_NUMBERS = {"gamma": 0.9, "lam": 0.8, "n": 3, "axis": 0}
_NOT_MADE_UP = ("offsets", "out")
_ABOUT_THE_INPUTS = ("reward_on_masked_step", "flag_on_masked_step")


def probe(estimator: str, function: Callable[..., Any]) -> Report:
    """Audit a function on inputs made for the purpose: ``assert probe("gae", my_gae).ok``.

    >>> def running_sum(rewards, gamma):
    ...     total = 0
    ...     return [total := reward + gamma * total for reward in rewards]
    >>> probe("returns", running_sum).findings[0].kind
    'forward_pass'

    Args:
        estimator: ``"returns"``, ``"gae"``, ``"lambda_returns"`` or ``"nstep_returns"``.
        function: It gets, by keyword, those of the estimator's arguments that its parameters name:
            1-D NumPy arrays, boolean flags, and numbers. The data has no truncation, say, unless
            it names ``truncated``. For other names or conventions, wrap it in a lambda.
    """
    check_name(estimator)
    names = _names_to_pass(estimator, function)
    reports = list(_reports(estimator, function, names))
    findings: dict[str, Finding] = {}
    for report in reports:
        for finding in report.findings:
            if finding.kind not in _ABOUT_THE_INPUTS:
                findings.setdefault(finding.kind, finding)
    return Report(
        sorted(findings.values(), key=lambda finding: finding.is_note),
        [name for name in reports[0].untested if all(name in each.untested for each in reports)],
        sum(report.steps for report in reports),
    )


def _reports(estimator: str, function: Callable[..., Any], names: set[str]) -> Iterator[Report]:
    def report(inputs: dict[str, Any]) -> Report:
        # Copies, since the function may write into them.
        passed = {
            name: np.copy(inputs[name]) if np.ndim(inputs[name]) else inputs[name] for name in names
        }
        return audit(estimator, function(**passed), **_right_arguments(estimator, inputs, names))

    generator = np.random.default_rng(0)
    # The first pattern separates the mistakes. Once it shows one, the others could only blur that.
    for pattern in _PATTERNS:
        latest = report(_make_up(estimator, pattern, names, generator))
        yield latest
        if not latest.ok:
            break
    inputs = _make_up(estimator, _PATTERNS[0], names, generator)
    try:
        on_integers = report(inputs | {"rewards": np.rint(inputs["rewards"]).astype(np.int64)})
    except (TypeError, RuntimeError):  # refusing integers is no mistake
        return
    if latest.ok or any(finding.kind == "integer_rounding" for finding in on_integers.findings):
        yield on_integers


def _names_to_pass(estimator: str, function: Callable[..., Any]) -> set[str]:
    if not callable(function):
        raise TypeError(f"function is a {type(function).__name__}, expected something to call")
    right = inspect.signature(AUDITED[estimator]).parameters
    offered = [name for name in right if name not in _NOT_MADE_UP]
    parameters = inspect.signature(function).parameters
    names = {name for name in parameters if name in offered}
    if any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        names |= set(offered) - {"next_values"}
    advice = f"wrap it in a lambda whose parameters are among {', '.join(offered)}"
    for name in _required(parameters):
        if name not in names or parameters[name].kind == inspect.Parameter.POSITIONAL_ONLY:
            raise TypeError(f"the function needs {name}, which a probe cannot pass: {advice}")
    needed = [name for name in _required(right) if name != "values"]
    if estimator != "returns" and (estimator == "gae" or "next_values" not in names):
        needed.append("values")
    if missing := [name for name in needed if name not in names]:
        raise TypeError(f"the function has no parameter {missing[0]}: {advice}")
    # A function that offers both ways to give the values after the steps may allow only one.
    if {"bootstrap", "next_values"} <= names:
        optional = [
            name for name in ("next_values", "bootstrap") if name not in _required(parameters)
        ]
        names -= set(optional[:1])
    return names


def _required(parameters: Mapping[str, inspect.Parameter]) -> list[str]:
    return [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _make_up(
    estimator: str, pattern: str, names: set[str], generator: np.random.Generator
) -> dict[str, Any]:
    marks = np.array(list(pattern))
    # Far from 0, so that every term shows; and exact in float32.
    sizes = generator.integers(1 << 12, 1 << 15, (3, len(marks))) / (1 << 12)
    rewards, values, finals = sizes * generator.choice([-1, 1], sizes.shape)
    terminated = (marks == "T") & ("terminated" in names)
    truncated = (marks == "C") & ("truncated" in names)
    mask = (marks != "m") | ("mask" not in names)
    # Monte Carlo returns may do without any value. The others cannot at a truncation.
    if estimator == "returns" and not names & {"truncated_values", "next_values"}:
        finals = np.zeros_like(finals)
    bootstrap = 2.625 if names & {"bootstrap", "next_values"} else 0.0
    following = finals.copy()
    following[mask] = np.append(values[mask][1:], bootstrap)
    return _NUMBERS | {
        "rewards": rewards,
        "values": values,
        "terminated": terminated,
        "truncated": truncated,
        "mask": mask,
        "truncated_values": finals,
        "bootstrap": bootstrap,
        "next_values": np.where(terminated | truncated, finals, following),
    }


def _right_arguments(estimator: str, inputs: dict[str, Any], names: set[str]) -> dict[str, Any]:
    uses_next_values = "next_values" in names and "bootstrap" not in names
    unused = ("bootstrap", "truncated_values") if uses_next_values else ("next_values",)
    taken = inspect.signature(AUDITED[estimator]).parameters
    return {name: value for name, value in inputs.items() if name in taken and name not in unused}

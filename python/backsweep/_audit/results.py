"""Audits a result."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._estimators.labels import group_ids
from .._estimators.nstep import nstep_returns
from .._estimators.off_policy import retrace, vtrace
from .._estimators.on_policy import gae, lambda_returns, td_targets
from .._estimators.returns import returns
from .._estimators.scores import choice_ids, group_advantages
from .._frameworks.arrays import to_host
from .._messages import brief
from .report import Finding, Formula, Report

AUDITED: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        returns,
        gae,
        lambda_returns,
        nstep_returns,
        td_targets,
        vtrace,
        retrace,
        group_advantages,
    )
}
PAIRED = ("gae", "vtrace")


def audit(estimator: str, result: Any, *args: Any, **kwargs: Any) -> Report:
    """Confirm what your own code computed, or give its formula and name its known mistakes.

    >>> audit("returns", 19.09, [10, 0, 2, 10], gamma=0.9).findings[0].kind
    'forward_pass'

    Args:
        estimator: ``"returns"``, ``"gae"``, ``"lambda_returns"``, ``"nstep_returns"``,
            ``"td_targets"``, ``"vtrace"``, ``"retrace"`` or ``"group_advantages"``.
        result: Your code's result, in the type that it was computed in. For GAE and V-trace, the
            advantages, or the tuple ``(advantages, returns)``, in which either may be None. A
            single number is compared with the first step's result. Masked steps are not compared.
        *args: The arguments of the right call.
        **kwargs: Its keywords.
    """
    arguments = right_call(estimator, args, kwargs)
    if estimator == "group_advantages":
        baseline, scale = choice_ids(
            arguments.get("baseline", "mean"), arguments.get("scale", "std")
        )
        arguments |= {
            "baseline": baseline,
            "scale": scale,
            "groups": group_ids(arguments["groups"]),
        }
    _, steps, untested, findings = _core.audit(
        estimator, *outputs_of(estimator, result), **arguments
    )
    shape = np.shape(arguments["scores" if "scores" in arguments else "rewards"])
    return Report([_finding(fields, shape) for fields in findings], list(untested), steps)


def check_name(estimator: object) -> None:
    if not isinstance(estimator, str):
        raise TypeError(f"estimator is a {type(estimator).__name__}, expected a name such as 'gae'")
    if estimator not in AUDITED:
        raise ValueError(f"estimator is {brief(estimator)}, expected one of {', '.join(AUDITED)}")


def right_call(estimator: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments by name, on the host."""
    check_name(estimator)
    try:
        arguments = inspect.signature(AUDITED[estimator]).bind(*args, **kwargs).arguments
    except TypeError as error:
        raise TypeError(f"{estimator}: {error}") from None
    if arguments.pop("out", None) is not None:
        raise TypeError("out is given, but an audit writes nothing")
    return {name: to_host(value) for name, value in arguments.items()}


def outputs_of(estimator: str, result: Any) -> tuple[Any, Any]:
    """Return the first output and the second on the host, with None for one that is not given."""
    is_pair = estimator in PAIRED and isinstance(result, tuple) and len(result) == 2
    # Two numbers are the results of two steps.
    is_pair = is_pair and any(
        each is None or isinstance(each, list) or getattr(each, "ndim", 0) > 0 for each in result
    )
    first, second = map(to_host, result if is_pair else (result, None))
    if first is None and second is None:
        raise TypeError("result is None, expected what your code computed")
    return first, second


def _finding(fields: dict[str, Any], shape: tuple[int, ...]) -> Finding:
    index = tuple(map(int, np.unravel_index(fields.pop("first_index"), shape)))
    used = fields.pop("used")
    formulas = tuple(Formula(*each) for each in fields.pop("formulas"))
    return Finding(
        **fields, index=index, used=None if math.isnan(used) else used, formulas=formulas
    )

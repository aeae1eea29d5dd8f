"""Says what is wrong with somebody's own returns."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import to_host
from ._nstep import nstep_returns
from ._on_policy import gae, lambda_returns
from ._report import Finding, Report
from ._returns import returns

AUDITED: dict[str, Callable[..., Any]] = {
    "returns": returns,
    "gae": gae,
    "lambda_returns": lambda_returns,
    "nstep_returns": nstep_returns,
}


def audit(estimator: str, result: Any, *args: Any, **kwargs: Any) -> Report:
    """Confirm what your own code computed, or name the known mistake that reproduces it.

    >>> audit("returns", 19.09, [10, 0, 2, 10], gamma=0.9).findings[0].kind
    'forward_pass'

    Args:
        estimator: ``"returns"``, ``"gae"``, ``"lambda_returns"`` or ``"nstep_returns"``.
        result: Your code's result, in the type that it was computed in. For GAE, the advantages.
            A number stands for the first step's. Masked steps are not compared.
        *args: The arguments of the right call.
        **kwargs: Its keywords.
    """
    arguments = right_call(estimator, args, kwargs)
    result = first_member(estimator, result)
    _, steps, untested, findings = _core.audit(estimator, result, **arguments)
    shape = np.shape(arguments["rewards"])
    return Report([_finding(fields, shape) for fields in findings], list(untested), steps)


def check_name(estimator: object) -> None:
    if not isinstance(estimator, str):
        raise TypeError(f"estimator is a {type(estimator).__name__}, expected a name such as 'gae'")
    if estimator not in AUDITED:
        raise ValueError(f"estimator is {estimator!r}, expected one of {', '.join(AUDITED)}")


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


def first_member(estimator: str, result: Any) -> Any:
    """Return the result on the host, or from GAE's whole pair the advantages."""
    if result is None:
        raise TypeError("result is None, expected what your code computed")
    result = to_host(result)
    is_pair = estimator == "gae" and isinstance(result, tuple) and len(result) == 2
    if is_pair and (isinstance(result[0], list) or getattr(result[0], "ndim", 0) > 0):
        return result[0]
    return result


def _finding(fields: dict[str, Any], shape: tuple[int, ...]) -> Finding:
    index = tuple(map(int, np.unravel_index(fields.pop("first_index"), shape)))
    used = fields.pop("used")
    return Finding(**fields, index=index, used=None if math.isnan(used) else used)

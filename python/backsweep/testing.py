"""Assertions for your own test suite."""

from collections.abc import Callable, Iterable
from typing import Any

from ._audit import probe
from ._messages import brief

__all__ = ["assert_correct"]

_TESTABLE = ("termination", "truncation", "mask", "bootstrap")


def assert_correct(
    estimator: str, function: Callable[..., Any], *, require: Iterable[str] = (), **keywords: Any
) -> None:
    """Raise ``AssertionError``, with the whole report, if :func:`backsweep.probe` finds a fault.

    >>> assert_correct("td_targets", lambda r, v_next, gamma: r + gamma * v_next)

    Args:
        estimator: As for ``probe``.
        function: Likewise.
        require: What must not go untested, of ``"termination"``, ``"truncation"``, ``"mask"`` and
            ``"bootstrap"``.
        **keywords: Those of ``probe``.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    required = [require] if isinstance(require, str) else list(require)
    if unknown := [name for name in required if name not in _TESTABLE]:
        raise ValueError(
            f"require holds {brief(unknown[0])}, expected some of {', '.join(_TESTABLE)}"
        )
    report = probe(estimator, function, **keywords)
    if not report.ok:
        raise AssertionError(f"the function does not compute {estimator}:\n{report}")
    if missed := [name for name in required if name in report.untested]:
        raise AssertionError(
            f"no parameter lets the function be tested on {', '.join(missed)}:\n{report}"
        )

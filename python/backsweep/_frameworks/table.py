"""The library's table of estimators (``src/core/estimators.c``), as the frameworks need it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .. import _core


class Estimator(NamedTuple):
    """An estimator, or its gradient, which is named ``NAME_gradient``."""

    lead: str  # the argument that sets the call's shape
    forms: dict[str, str]  # each argument's bsw_form
    inputs: dict[str, int]  # the bsw_input of each argument that has a gradient
    is_independent: bool
    gradient_of: str | None

    def splits(self, names: Any) -> bool:
        """Whether a call with these arrays is the same as one call for each sequence."""
        forms = [self.forms[name] for name in names]
        return self.is_independent and "OFFSETS" not in forms and "INDICES" not in forms


ESTIMATORS = {
    name: Estimator(
        lead,
        {argument: form for argument, (form, _) in arguments.items()},
        {argument: wrt for argument, (_, wrt) in arguments.items() if wrt >= 0},
        is_independent,
        gradient_of,
    )
    for name, lead, arguments, is_independent, gradient_of in _core.estimators()
}


def one_per_sequence(shape: Any, arguments: Mapping[str, Any]) -> tuple[int, ...]:
    """Return the shape of a bootstrap that keeps the time axis, for steps of this shape."""
    offsets, axis = arguments.get("offsets"), arguments.get("axis")
    if offsets is not None:
        return (offsets.shape[0] - 1,)
    time = 0 if axis is None else int(axis) % len(shape)
    return (*shape[:time], 1, *shape[time + 1 :])

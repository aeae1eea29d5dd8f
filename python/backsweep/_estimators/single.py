"""Calls on one transition, whose arrays lack the axis that the library wants."""

from typing import Any

from .._types import Array
from .runner import runner


def is_single(lead: object) -> bool:
    return isinstance(lead, (int, float)) or getattr(lead, "ndim", None) == 0


def run_single(estimator: str, out: Array | None, shared: dict[str, Any], **arrays: Any) -> Array:
    """Make the call on a batch of one. What is `shared` serves it as it is."""
    batch = {name: _batch_of_one(value) for name, value in arrays.items()}
    room = _batch_of_one(out) if hasattr(out, "ndim") else out
    try:
        results: Array = runner()(estimator, room, **batch, **shared)
    except ValueError as error:
        if "[" in str(error):  # it shows a shape or an index
            error.args = (f"{error} (a single transition was given a first axis of size 1)",)
        raise
    return results.reshape(results.shape[1:]) if out is None else out


def _batch_of_one(value: Any) -> Any:
    if value is None:
        return None
    return value[None] if hasattr(value, "ndim") else [value]

"""Under vmap, one call on more sequences wherever that means the same as a call for each row."""

from collections.abc import Collection, Mapping
from typing import Any

from .table import ESTIMATORS, one_per_sequence


def stacks(estimator: str, arrays: Collection[str], batched: Mapping[str, Any]) -> bool:
    row = ESTIMATORS[estimator]
    is_shared = any(row.forms[name] == "SHARED" for name in batched)
    # Only the library knows what shape such a number stands for.
    is_number = any(row.forms[name] == "OWN" and batched[name].ndim == 1 for name in batched)
    return row.lead in arrays and row.splits(arrays) and not (is_shared or is_number)


def stacked(
    namespace: Any, estimator: str, arguments: Mapping[str, Any], batched: Collection[str]
) -> dict[str, Any]:
    """Return the arguments of that call. Those named in `batched` have the batch in front."""
    row, whole = ESTIMATORS[estimator], dict(arguments)
    size = next(arguments[name].shape[0] for name in batched)
    for name, value in arguments.items():
        has_axes = getattr(value, "ndim", 0) and row.forms[name] != "SHARED"
        if name not in batched and (has_axes or name == row.lead):
            whole[name] = namespace.broadcast_to(value, (size, *value.shape))
    if "axis" in row.forms:
        axis = int(arguments.get("axis", 0))
        whole["axis"] = axis if axis < 0 else axis + 1
    shape = whole[row.lead].shape
    for name in batched:
        if whole[name].ndim == 1 and len(shape) > 1:  # a number for each row
            whole[name] = whole[name].reshape(size, *(1 for _ in shape[1:]))
            if row.forms[name] == "PER_SEQUENCE":
                whole[name] = namespace.broadcast_to(whole[name], one_per_sequence(shape, whole))
    return whole

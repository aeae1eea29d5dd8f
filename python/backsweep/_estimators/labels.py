"""Group labels of any kind, as the integer ids that the library takes."""

import operator
from collections.abc import Iterable
from typing import Any

from .._frameworks.arrays import LISTS
from .._messages import brief

_KINDS_OF_LABELS = ("O", "S", "T", "U")  # NumPy's objects, bytes and strings


def group_ids(groups: Any) -> object:
    """Return labels as a list of ids, which can join scores on any device. The rest is kept."""
    if isinstance(groups, int):  # PyTorch 2.10 cannot compile a getattr on a size that varies
        return groups
    if getattr(getattr(groups, "dtype", None), "kind", None) in _KINDS_OF_LABELS:
        groups = groups.tolist()
    if isinstance(groups, (str, bytes)):
        raise TypeError(f"groups is {brief(groups)}, expected a label for each score, or a size")
    return _number(groups, {}) if isinstance(groups, LISTS) else groups


def size_of_groups(groups: Any) -> int | None:
    """Return the size that any library's integer stands for. Labels and tracers have none."""
    try:
        return None if getattr(groups, "ndim", 0) else operator.index(groups)
    except TypeError:
        return None


def _number(labels: Iterable[Any], ids: dict[object, int]) -> list[object]:
    return [
        ids.setdefault(label, len(ids)) if type(label) in (str, int) else _id_of(label, ids)
        for label in labels
    ]


def _id_of(label: Any, ids: dict[object, int]) -> object:
    # Equal tensors have different hashes.
    label = label.tolist() if hasattr(label, "tolist") else label
    if isinstance(label, list):
        return _number(label, ids)
    # These are missing labels, or the scores in the wrong place.
    if label is None or isinstance(label, float) or label.__hash__ is None:
        raise TypeError(f"groups holds {brief(label)}, expected integers, strings or other labels")
    return ids.setdefault(label, len(ids))

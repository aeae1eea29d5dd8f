"""States and actions between their labels and the numbers that the library knows them by."""

import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._conversions import Integers, any_array, plain
from .._messages import brief

_LABELS_IN_A_MESSAGE = 6


class Numbering:
    """The labels of a model's states, or of its actions."""

    def __init__(self, kind: str, labels: Sequence[Any]) -> None:
        self.kind, self.labels = kind, labels

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def number(self, label: Any, argument: str) -> int:
        if (number := self.find(label)) is None:
            raise self.unknown(label, argument)
        return number

    def find(self, label: Any) -> int | None:
        label = label if isinstance(label, np.datetime64) else plain(label)
        if isinstance(self.labels, range):
            return int(label) if isinstance(label, int) and label in self.labels else None
        try:
            number = self._numbers.get(label)
        except TypeError:  # It is not hashable.
            return None
        # A file's labels are text, even where they look like numbers.
        return self._numbers.get(str(label)) if number is None else number

    def unknown(self, label: Any, argument: str) -> ValueError:
        return ValueError(
            f"{argument} has the unknown {self.kind} {brief(plain(label))}, {self._expected()}"
        )

    def _expected(self) -> str:
        if not self.labels:
            return f"but the model has no {self.kind}s"
        if isinstance(self.labels, range):
            return f"expected 0 to {self.labels[-1]}"
        shown = ", ".join(map(brief, self.labels[:_LABELS_IN_A_MESSAGE]))
        return f"expected one of {shown}{', ...' * (len(self.labels) > _LABELS_IN_A_MESSAGE)}"


def label_list(column: Any) -> list[Any]:
    """Numbers and text become Python's own, but NumPy would turn dates into integers."""
    if not (isinstance(column, np.ndarray) and column.dtype.kind in "mM"):
        for method in "to_pylist", "to_list", "tolist":
            if hasattr(column, method):
                return list(getattr(column, method)())
    return list(column)


def as_label(item: Any, name: str) -> Any:
    """A framework's scalar becomes Python's own, or equal ones would be different states."""
    label = item if isinstance(item, np.generic) else plain(item)
    if is_missing(label):
        raise ValueError(f"{name} holds {brief(label)}, expected a label")
    if getattr(label, "shape", ()) == ():
        with suppress(TypeError):
            hash(label)
            return label
    raise TypeError(f"{name} holds {brief(label)}, expected a hashable label, such as a tuple")


def is_missing(item: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas and (item is pandas.NA or item is pandas.NaT):
        return True
    return isinstance(item, float | np.generic) and bool(item != item)


def number_by_appearance(
    column: Any, name: str, numbers: dict[Any, int], may_lack: NDArray[Any] | None = None
) -> Integers:
    """Any hashable is a label, and new ones join `numbers`. An allowed gap is the label None."""
    labels = label_list(column)
    if may_lack is not None:
        for row in np.flatnonzero(may_lack).tolist():
            if is_missing(labels[row]):
                labels[row] = None
    try:
        distinct = dict.fromkeys(labels)
        is_plain = all(type(it) in (int, str, tuple) or as_label(it, name) is it for it in distinct)
    except TypeError:
        is_plain = False
    if not is_plain:
        labels = [as_label(item, name) for item in labels]
        distinct = dict.fromkeys(labels)
    for label in distinct:
        numbers.setdefault(label, len(numbers))
    return np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))


def label_array(labels: Any, name: str) -> NDArray[Any]:
    """In a list, a tuple is one label, such as a cell of a grid."""
    if isinstance(labels, list) and any(isinstance(label, tuple) for label in labels):
        return np.fromiter(labels, object, len(labels))
    array = any_array(labels, name)
    # NumPy would turn the numbers and NaNs of a mixed list into text.
    return np.array(labels, object) if array.dtype.kind in "SU" else array


def number_labels(columns: dict[str, NDArray[Any]]) -> tuple[tuple[Any, ...], list[Integers]]:
    """The labels that 1-D columns use between them, and each column as indices into those.

    Integers are put in rising order, and other labels in order of first appearance.
    """
    parts = [_checked(column, name) for name, column in columns.items()]
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]
    joined = np.concatenate(parts)
    if joined.dtype == object:
        found: dict[Any, int] = {}
        numbers = np.array([found.setdefault(item, len(found)) for item in joined], np.int64)
        labels = tuple(map(plain, found))
    else:
        distinct, numbers = np.unique(joined, return_inverse=True)
        labels = tuple(distinct.tolist())
    return labels, np.split(numbers, np.cumsum([len(part) for part in parts[:-1]], dtype=int))


def _checked(column: NDArray[Any], name: str) -> NDArray[Any]:
    """Integers as int64 where they fit, and other labels as objects."""
    if column.dtype.kind == "f":  # as pandas stores integers beside missing cells
        whole = (np.abs(column) < 2.0**53) & (column == np.round(column))
        if not whole.all():
            raise _not_a_label(column[~whole][0], name)
        return column.astype(np.int64)
    if column.dtype.kind in "biu":
        return column.astype(np.int64) if column.max(initial=0) <= 2**63 - 1 else column
    column = column.astype(object, copy=False)
    kinds = set(map(type, column))
    missing = type(None), float, type(getattr(sys.modules.get("pandas"), "NA", None))
    for kind in kinds:
        if issubclass(kind, missing) or not issubclass(kind, Hashable):
            raise _not_a_label(next(item for item in column if type(item) is kind), name)
    if all(issubclass(kind, int | np.integer) for kind in kinds):
        integers = np.array(column.tolist())
        return integers.astype(np.int64) if integers.dtype.kind in "bi" else column
    return column


def _not_a_label(item: Any, name: str) -> TypeError:
    return TypeError(
        f"{name} holds {brief(plain(item))}, expected integers, strings or other labels"
    )

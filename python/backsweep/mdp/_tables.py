"""Results as tables with the command's columns."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._conversions import Integers
from .._messages import brief

Table: TypeAlias = dict[str, Any]

_MOST_ROWS = 60  # a screenful
_ROWS_AT_EACH_END = 10


class Tabular:
    """A dataclass, made with ``repr=False``, that prints as its ``table()``."""

    def table(self) -> Table:
        raise NotImplementedError

    def __str__(self) -> str:
        columns = [[name, *_cells(column)] for name, column in self.table().items()]
        widths = [max(map(len, column)) for column in columns]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True))
        return "\n".join(line.rstrip() for line in lines)

    def __repr__(self) -> str:
        """The table, and under it the single numbers that it has no column for."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        found = ((field.name, getattr(self, field.name)) for field in fields if field.repr)
        rest = ", ".join(
            f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in found
            if isinstance(value, int | float | str)
        )
        return f"{self}\n{type(self).__name__}({rest})"


def labels_at(labels: Sequence[Any], numbers: Integers) -> list[Any]:
    """None stands for -1, and for the one action of a reward process."""
    return [labels[number] if labels and number >= 0 else None for number in numbers.tolist()]


def is_per_action(per: object) -> bool:
    if not isinstance(per, str) or per not in ("state", "action"):
        raise ValueError(f"per is {brief(per)}, expected 'state' or 'action'")
    return per == "action"


def _cells(column: Sequence[Any]) -> list[str]:
    if len(column) > _MOST_ROWS:
        return [*_cells(column[:_ROWS_AT_EACH_END]), "...", *_cells(column[-_ROWS_AT_EACH_END:])]
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return [f"{number + 0:.6g}" for number in column]
    texts = ("" if label is None else str(label) for label in column)
    # A control character could drive the terminal.
    return [text if text.isprintable() else repr(text) for text in texts]

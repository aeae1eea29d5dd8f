"""One file of a dataset."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .tables import holds_lists, offsets_of

# Gives the new columns of the next so many steps, as the fields of an array.
Take = Callable[[int], np.ndarray[Any, Any]]


class Use(Enum):
    """What will be read, so that text is parsed no more often than it must be."""

    CHOSEN = auto()  # only the columns with a role
    ALL = auto()  # every column, in batches
    IN_MEMORY = auto()


class Part(ABC):
    """It holds no open file between calls, since a dataset may have a hundred thousand."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def schema(self) -> pa.Schema:
        """Of the rows as they are stored: each is a step, or has lists of steps."""

    @abstractmethod
    def batches(self) -> Iterator[pa.Table]:
        """Those rows, some megabytes at a time."""

    @abstractmethod
    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        """The same rows for computing: those of these columns that the file has."""

    @abstractmethod
    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        """Writes the file in its own format and layout, with the new columns."""

    @abstractmethod
    def count(self) -> int:
        """How many such rows there are."""

    def outline(self) -> pa.Schema:
        """For choosing columns. Only lists and objects need their types."""
        return self.schema()

    def share(self, rows: int) -> float:
        """How far a pass has come, after so many rows."""
        return rows / self.count()

    def selected_schema(self, names: Collection[str]) -> pa.Schema:
        return pa.schema(field for field in self.schema() if field.name in names)

    def place(self, row: int) -> str:
        return f"{self.path}, row {row}"

    def names(self) -> Sequence[str]:
        """The columns that may have a role."""
        return list(self.schema().names)


def extend(table: pa.Table, reward: str, take: Take) -> pa.Table:
    """With the new columns, which are lists where the rewards are."""
    rewards = table[reward]
    offsets = offsets_of(rewards) if holds_lists(rewards.type) else None
    new = take(len(table) if offsets is None else int(offsets[-1]))
    for name in new.dtype.names or ():
        column = pa.array(np.ascontiguousarray(new[name]))
        if offsets is not None:
            column = pa.ListArray.from_arrays(offsets, column)
        table = table.append_column(name, column)
    return table

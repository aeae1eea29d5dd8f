"""annotate for a path: to a table in memory, to one file, or to a copy of a folder."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._extras import needs_extra
from .._progress import Progress
from . import folders, formats, messages
from .compute import compute
from .dataset import Dataset
from .delimited import write_delimited
from .drafts import draft, refuse_overlap
from .formats import SUFFIXES, Format
from .json_lines import write_json_lines
from .parquet import write_parquet
from .part import Take, extend
from .request import Request
from .runs import Array
from .schemas import no_rows, rows_per_batch
from .spill import Job, spilled

Pathlike = str | os.PathLike[str]
Writer = Callable[[Path, pa.Schema, Iterable[pa.Table]], None]


def annotate_path(path: Pathlike, request: Request, output: Pathlike | None) -> pa.Table | None:
    source = Path(path).expanduser()
    kind, paths = _find(source, request)
    if output is None:
        return _in_memory(Dataset(source, kind, paths, request), request)
    target = Path(output).expanduser()
    refuse_overlap(target, [source, *paths, *{path.parent for path in paths if source.is_dir()}])
    names_folder = os.fspath(output).endswith(os.sep) or target.is_dir()
    to_folder = source.is_dir() and (names_folder or formats.plain_suffix(target) not in SUFFIXES)
    if names_folder and not to_folder:
        raise IsADirectoryError(errno.EISDIR, "the output of one file is a file", os.fspath(output))
    writer = None if to_folder or _keeps_format(source, kind, target) else _writer_for(target)
    with draft(target, folder=to_folder) as unfinished:
        dataset = Dataset(source, kind, paths, request)
        with _results(dataset, request, unfinished.parent) as take:
            if to_folder:
                _copy_folder(source, dataset, unfinished, take)
                folders.declare_columns(unfinished, request.new_columns)
            elif writer:
                _convert(dataset, writer, unfinished, take)
            else:
                with formats.compressing(unfinished) as plain:
                    dataset.parts[0].rewrite(plain, dataset.reward, take)
    return None


def write_table(table: pa.Table, output: Pathlike) -> None:
    target = Path(output).expanduser()
    writer = _writer_for(target)
    rows = rows_per_batch(table.nbytes / max(1, len(table)))
    pieces = (table.slice(start, rows) for start in range(0, len(table), rows))
    with draft(target) as unfinished, formats.compressing(unfinished) as plain:
        writer(plain, table.schema, pieces)


def _find(source: Path, request: Request) -> tuple[Format, list[Path]]:
    source.stat()
    if source.is_file():
        return formats.format_of(source), [source]
    if not source.is_dir():
        raise ValueError(f"{source}: a pipe or a device cannot be read twice; save it to a file")
    kind, paths, others = folders.find_data(source)
    if others:
        messages.note(
            f"reading the files in {kind.value}, and not {len(others)} in other formats, such as "
            f"{others[0]}",
            request,
        )
    return kind, paths


def _keeps_format(source: Path, kind: Format, target: Path) -> bool:
    """A name that says nothing, or the same as the input's, asks for the input's own layout."""
    suffix, own = formats.plain_suffix(target), formats.plain_suffix(source)
    if source.is_dir() or (formats.names_compression(target) and kind in formats.BINARY):
        return False
    if kind is Format.DELIMITED and suffix != own and ".tsv" in (suffix, own):
        return not suffix
    return SUFFIXES[suffix] is kind if suffix in SUFFIXES else suffix in ("", own)


def _writer_for(target: Path) -> Writer:
    suffix = formats.plain_suffix(target)
    kind = SUFFIXES.get(suffix)
    if kind is None or (kind in formats.BINARY and formats.names_compression(target)):
        raise ValueError(
            f"output is {str(target)!r}, expected a name that ends in {', '.join(SUFFIXES)}; "
            "text may add .gz, .zst, .bz2, .xz or .lz4"
        )
    if kind is Format.DELIMITED:
        return partial(write_delimited, separator="\t" if suffix == ".tsv" else ",")
    if kind is not Format.HDF5:
        return write_parquet if kind is Format.PARQUET else write_json_lines
    with needs_extra("datasets", "h5py", user="annotate"):
        from .hdf5 import write_hdf5
    return write_hdf5


def _in_memory(dataset: Dataset, request: Request) -> pa.Table:
    chosen = pa.concat_tables(dataset.chosen_steps())
    results = compute(chosen, request, describe_row=dataset.place)
    del chosen
    table = dataset.whole()
    for name, column in results.items():
        table = table.append_column(name, pa.array(column))
    return table


class _Computer:
    """Computes one run after another. Only the first gets notes, or they would fill the screen."""

    def __init__(self, dataset: Dataset, request: Request, progress: Progress) -> None:
        self._dataset, self._request, self._progress = dataset, request, progress
        self._has_spoken = False
        self.steps = -1  # once they have all been read

    def read(self) -> Iterator[pa.Table]:
        steps = 0
        for table in self._dataset.chosen_steps(None if self._request.quiet else self._progress):
            steps += len(table)
            yield table
        self.steps = steps

    def start_over(self) -> None:
        if self._has_spoken:
            messages.note("later rows go back to earlier episodes; starting again", self._request)
        self._has_spoken = False

    def compute(self, table: pa.Table, row_in_dataset: Callable[[int], int]) -> Array:
        request = replace(self._request, quiet=self._request.quiet or self._has_spoken)
        self._has_spoken = True
        if not request.quiet:
            self._progress.__exit__()
        if len(table) != self.steps:
            messages.note(f"working in parts; these notes are of {len(table)} steps", request)
        place = self._dataset.place
        results = compute(table, request, describe_row=lambda row: place(row_in_dataset(row)))
        packed = np.empty(len(table), [(name, np.float64) for name in results])
        for name, column in results.items():
            packed[name] = column
        return packed


@contextmanager
def _results(dataset: Dataset, request: Request, scratch: Path) -> Iterator[Take]:
    """Computes the new columns, and then shows progress as they are taken."""
    with Progress("backsweep: computing") as computing:
        computer = _Computer(dataset, request, computing)
        job = Job(dataset.roles, request, computer.compute, computer.start_over, scratch)
        with spilled(computer.read, job) as take, Progress("backsweep: writing") as writing:
            computing.__exit__()
            taken = 0

            def take_with_progress(count: int) -> Array:
                nonlocal taken
                taken += count
                if count and not request.quiet:
                    writing(taken / computer.steps)
                return take(count)

            yield take_with_progress
            if taken != computer.steps:
                raise ValueError("the input changed while it was being read")


def _convert(dataset: Dataset, writer: Writer, target: Path, take: Take) -> None:
    schema = dataset.step_schema()
    extended = extend(no_rows(schema), dataset.reward, take).schema
    steps = (extend(table, dataset.reward, take) for table in dataset.steps(schema))
    with formats.compressing(target) as plain:
        writer(plain, extended, steps)


def _copy_folder(source: Path, dataset: Dataset, target: Path, take: Take) -> None:
    def place_for(path: Path) -> Path:
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        return copy

    for part in dataset.parts:
        if dataset.reward in part.names():
            with formats.compressing(place_for(part.path)) as plain:
                part.rewrite(plain, dataset.reward, take)
    for path in folders.files_in(source):
        # Spark's summaries of the footers would describe the old files.
        if path.name not in ("_metadata", "_common_metadata") and not place_for(path).exists():
            shutil.copyfile(path, place_for(path))

"""annotate for a path: to a table in memory, to one file, or to a copy of a folder."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from .._drafts import draft, refuse_overlap
from .._extras import needs_extra
from .._messages import InputError, brief, note
from .._progress import Progress
from . import folders, formats
from .arrow_files import write_arrow
from .compute import Steps, compute
from .csv_output import write_delimited
from .dataset import Dataset
from .folders import Data, Source
from .formats import SUFFIXES, Format
from .json_lines import write_json_lines
from .parquet import ParquetPart, write_parquet
from .part import Take, Use, extend
from .request import Request
from .schemas import declared, no_rows, rows_per_batch
from .spill import Array, Job, spilled

Pathlike = str | os.PathLike[str]
Writer = Callable[[Path, pa.Schema, Iterable[pa.Table]], None]


def annotate_source(source: Source, request: Request, output: Pathlike | None) -> pa.Table | None:
    found = source.data()
    if output is None:
        return _in_memory(_open(source, found, request, Use.IN_MEMORY))
    target = Path(output).expanduser()
    paths = found[0].paths
    if not (request.for_command and source.is_file):
        below = {path.parent for path in paths if source.is_folder}
        refuse_overlap(target, [*source.given, *paths, *below])
    names_folder = os.fspath(output).endswith((os.sep, "/")) or target.is_dir()
    to_folder = source.is_folder and (names_folder or formats.plain_suffix(target) not in SUFFIXES)
    if names_folder and not to_folder:
        raise IsADirectoryError(errno.EISDIR, "the output of files is one file", os.fspath(output))
    converts = not to_folder and not _keeps_format(source, found[0].kind, target)
    if converts:
        _writer_for(target)
    with draft(target, folder=to_folder) as unfinished:
        dataset = _open(source, found, request, Use.ALL if converts else Use.CHOSEN)
        with _results(dataset, unfinished.parent) as take:
            if to_folder:
                _copy_folder(source.root, dataset, unfinished, take)
                folders.declare_columns(unfinished, dataset.request.new_columns)
            elif converts:
                _convert(dataset, unfinished, take)
            else:
                with formats.compressing(unfinished) as plain:
                    dataset.parts[0].rewrite(plain, dataset.reward, take)
    return None


def write_chosen(source: Source, request: Request, target: IO[bytes]) -> None:
    """For the command: the columns with a role, after one that keeps rows from being empty."""
    dataset = _open(source, source.data(), request, Use.CHOSEN)
    dataset.settle_dates()

    def plain() -> Iterator[pa.Table]:
        done = 0
        for table in dataset.chosen_steps():
            steps = Steps(table, dataset.request, partial(dataset.place, first=done), request.tell)
            done += len(table)
            table = steps.as_numbers()
            # Delimited text comes as bytes, in whatever encoding. Other ids may be any bytes.
            ids = {c.name for c in dataset.roles.values() if c.content == "ids"}
            for index, name in enumerate(table.column_names):
                if dataset.kind is Format.DELIMITED or name not in ids:
                    table = table.set_column(index, name, _as_text(table[name]))
            first = "__backsweep_dates" if steps.has_dates else ""  # see is_copy in files/log.h
            yield table.add_column(0, first, [np.zeros(len(table), np.int8)])

    tables = plain()
    first = next(tables)
    write_delimited(target, first.schema, chain([first], tables), copied=set(first.column_names))
    target.flush()


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if cells.type not in (pa.binary(), pa.large_binary()):
        return cells
    return cells.combine_chunks().cast(pa.binary()).view(pa.string())


def write_table(table: pa.Table, output: Pathlike) -> None:
    target = Path(output).expanduser()
    writer = _writer_for(target)
    rows = rows_per_batch(table.nbytes / max(1, len(table)))
    pieces = (table.slice(start, rows) for start in range(0, len(table), rows))
    with draft(target) as unfinished, formats.compressing(unfinished) as plain:
        writer(plain, table.schema, pieces)


def _open(source: Source, found: list[Data], request: Request, use: Use) -> Dataset:
    data = found[0]
    try:
        dataset = Dataset(source, data, request, use)
    except InputError as error:
        # Hugging Face's folders have their settings in JSON, and their steps in Arrow.
        data = next((each for each in found[1:] if each.kind in (Format.ARROW, Format.NPZ)), data)
        if error.code != "no_reward" or data is found[0]:
            raise
        dataset = Dataset(source, data, request, use)
    if others := [path for each in found if each is not data for path in each.paths]:
        note(
            f"reading the files in {data.kind.value}, and not {len(others)} in other formats, such "
            f"as {others[0]}",
            request.quiet,
        )
    return dataset


def _keeps_format(source: Source, kind: Format, target: Path) -> bool:
    """A name that says nothing, or the same as the input's, asks for the input's own layout."""
    suffix, own = formats.plain_suffix(target), formats.plain_suffix(source.root)
    if not source.is_file or (formats.names_compression(target) and kind in formats.BINARY):
        return False
    if kind is Format.DELIMITED and suffix != own and ".tsv" in (suffix, own):
        return not suffix
    return SUFFIXES[suffix] is kind if suffix in SUFFIXES else suffix in ("", own)


def _writer_for(target: Path, dataset: Dataset | None = None) -> Writer:
    suffix = formats.plain_suffix(target)
    kind = SUFFIXES.get(suffix)
    if kind is None or (kind in formats.BINARY and formats.names_compression(target)):
        raise ValueError(
            f"output is {brief(str(target))}, expected a name that ends in {', '.join(SUFFIXES)}; "
            "text may add .gz, .zst, .bz2, .xz or .lz4"
        )
    if kind is Format.DELIMITED:
        copied = set(dataset.own_names if dataset and dataset.kind is kind else ())
        return partial(write_delimited, separator="\t" if suffix == ".tsv" else ",", copied=copied)
    if kind is Format.PARQUET:
        parts = dataset.parts if dataset else []
        return partial(
            write_parquet, int96=any(isinstance(p, ParquetPart) and p.has_int96 for p in parts)
        )
    if kind is not Format.HDF5:
        return write_arrow if kind is Format.ARROW else write_json_lines
    with needs_extra("datasets", "h5py", user="annotate"):
        from .hdf5 import write_hdf5
    return write_hdf5


def _in_memory(dataset: Dataset) -> pa.Table:
    chosen = pa.concat_tables(dataset.chosen_steps())
    results = compute(chosen, dataset.request, describe_row=dataset.place)
    del chosen
    table = dataset.whole()
    for name, column in results.items():
        table = table.append_column(name, pa.array(column))
    return table.replace_schema_metadata(declared(table.schema).metadata)


@contextmanager
def _results(dataset: Dataset, scratch: Path) -> Iterator[Take]:
    """Computes the new columns, and then shows progress as they are taken."""
    dataset.settle_dates()
    request = dataset.request
    job = Job(request, dataset.place, scratch)
    with Progress("backsweep: computing") as computing:
        read = partial(dataset.chosen_steps, None if request.quiet else computing)
        with spilled(read, job) as take, Progress("backsweep: writing") as writing:
            computing.__exit__()
            if len(job.sizes) > 1:
                note(
                    f"working in parts; the notes are of the first {job.sizes[0]} steps",
                    request.quiet,
                )
            for message in job.said:
                request.tell(message)
            steps, taken = sum(job.sizes), 0

            def take_with_progress(count: int) -> Array:
                nonlocal taken
                taken += count
                if count and not request.quiet:
                    writing(taken / max(1, steps))
                return take(count)

            yield take_with_progress
            if taken != steps:
                raise ValueError("the input changed while it was being read")


def _convert(dataset: Dataset, target: Path, take: Take) -> None:
    schema = dataset.step_schema()
    extended = extend(no_rows(schema), dataset.reward, take).schema
    steps = (extend(table, dataset.reward, take) for table in dataset.steps(schema))
    with formats.compressing(target) as plain:
        _writer_for(target, dataset)(plain, extended, steps)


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
        # Spark's summaries of the footers, and Delta's log, would describe the old files.
        is_stale = {"_metadata", "_common_metadata", folders.DELTA_LOG} & set(
            path.relative_to(source).parts
        )
        if not is_stale and not place_for(path).exists():
            shutil.copyfile(path, place_for(path))

"""Which files of a source hold its steps, and what the folder says about them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from .._messages import warn
from .._reading import require_file
from .formats import BINARY, SUFFIXES, Format, format_of, plain_suffix

_LEROBOT_INFO = Path("meta", "info.json")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


DELTA_LOG = "_delta_log"


class Data(NamedTuple):
    kind: Format
    paths: list[Path]


@dataclass(frozen=True)
class Source:
    """A file, a folder, or several of them under a common root."""

    given: tuple[Path, ...]
    root: Path

    @classmethod
    def of(cls, paths: Sequence[str | os.PathLike[str]]) -> "Source":
        given = tuple(Path(path).expanduser() for path in paths)
        for path in given:
            require_file(path, "source")
            if not (path.is_file() or path.is_dir()):
                raise ValueError(
                    f"{path}: a pipe or a device cannot be read twice; save it to a file"
                )
        if len(given) == 1:
            return cls(given, given[0])
        return cls(given, Path(os.path.commonpath([os.path.abspath(path) for path in given])))

    @property
    def is_file(self) -> bool:
        return len(self.given) == 1 and self.root.is_file()

    @property
    def is_folder(self) -> bool:
        return len(self.given) == 1 and self.root.is_dir()

    def data(self) -> list[Data]:
        """By format, from the one that is likeliest to hold the steps."""
        found = [_find_data(p) if p.is_dir() else [Data(format_of(p), [p])] for p in self.given]
        if len(found) == 1:
            return found[0]
        firsts = [each[0] for each in found]
        for kind, paths in firsts:
            if kind is not firsts[0].kind:
                raise ValueError(
                    f"{paths[0]} is {kind.value}, but {firsts[0].paths[0]} is "
                    f"{firsts[0].kind.value}; give files of one format"
                )
        paths = [path for each in firsts for path in each.paths]
        if len({path.resolve() for path in paths}) < len(paths):
            raise ValueError("a file comes twice in the source, so its steps would count twice")
        return [Data(firsts[0].kind, paths)]


def natural_key(name: str) -> list[str | int]:
    """Puts episode_2 before episode_10."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split("([0-9]+)", name))]


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """In natural order and through links, without hidden files and folders such as .git."""
    if folder.resolve() in above:
        return
    for name in sorted(os.listdir(folder), key=lambda name: (natural_key(name), name)):
        path = folder / name
        if name.startswith("."):
            continue
        if path.is_dir():
            yield from files_in(path, above | {folder.resolve()})
        elif path.is_file() or not path.exists():  # a broken link must not pass unnoticed
            yield path


def _find_data(folder: Path) -> list[Data]:
    everything = list(files_in(folder))
    robots = {path.parent.parent for path in everything if _is_lerobot_info(path)}
    above = [folder, *(p for p in folder.absolute().parents if "=" in folder.name)]
    if any((p / DELTA_LOG).is_dir() for p in above) or any(
        DELTA_LOG in p.parts for p in everything
    ):
        warn(
            f"{folder} is a Delta table, and may hold files that its log has deleted; all of them "
            "are read. For today's rows, pass deltalake.DeltaTable(path).to_pyarrow_table()"
        )
    found: dict[Format, list[Path]] = {}
    for path in everything:
        names = path.relative_to(folder).parts
        # Spark and Hadoop keep their own files under such names as _SUCCESS and _temporary.
        if any(name.startswith("_") and "=" not in name for name in names):
            continue
        if any(
            _is_beside_steps(path, root) for root in robots.intersection(path.parents)
        ) or _is_minari_metadata(path):
            continue
        kind, named = format_of(path), SUFFIXES.get(plain_suffix(path))
        if kind is not Format.DELIMITED:
            found.setdefault(kind, []).append(path)
        elif named and (named in BINARY or _has_bytes(path)):
            found.setdefault(named, []).append(path)  # if it is damaged, its reader says so
    if not found:
        raise ValueError(
            f"{folder}: this directory holds no Parquet, HDF5, Arrow, .npz, JSON Lines, .csv or "
            ".tsv file"
        )
    # Arrays beside text are more often observations than steps.
    ranks = {Format.PARQUET: 2, Format.HDF5: 2, Format.JSON: 1, Format.DELIMITED: 1}
    return sorted(
        map(Data, found, found.values()),
        key=lambda data: (
            -ranks.get(data.kind, 0),
            -sum(path.stat().st_size for path in data.paths),
        ),
    )


def _is_beside_steps(path: Path, root: Path) -> bool:
    """LeRobot keeps its steps under data/."""
    top = path.relative_to(root).parts[0]
    return top == "meta" or (top != "data" and (root / "data").is_dir())


def _has_bytes(path: Path) -> bool:
    return path.stat().st_size > 0


def _is_lerobot_info(path: Path) -> bool:
    return path.parts[-2:] == _LEROBOT_INFO.parts


def _is_minari_metadata(path: Path) -> bool:
    if path.name != "metadata.json":
        return False
    # Those layouts pad each episode with a row that would pass for the next one's first step.
    if re.search(rb'"data_format":\s*"(arrow|parquet)"', path.read_bytes()):
        raise ValueError(f"{path}: of Minari's formats, only data_format='hdf5' can be read")
    return path.with_name("main_data.hdf5").exists()


def partitions(folder: Path, paths: Sequence[Path]) -> dict[str, pa.Array]:
    """The columns that folders named KEY=VALUE stand for, with a row for each file."""
    rows = [
        {
            unquote(key): None if value == _HIVE_NULL else unquote(value)
            for key, equals, value in (
                n.partition("=") for n in Path(os.path.relpath(path, folder)).parts[:-1]
            )
            if key and equals
        }
        for path in paths
    ]
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: _typed(pa.array([row.get(key) for row in rows], pa.string())) for key in keys}


def _typed(labels: pa.Array) -> pa.Array:
    """Integers if they spell the same, so that 007 stays text."""
    try:
        numbers = labels.cast(pa.int64())
    except pa.ArrowInvalid:
        return labels
    return numbers if numbers.cast(pa.string()).equals(labels) else labels


def declare_columns(copy: Path, names: Sequence[str]) -> None:
    """LeRobot loads its files by the features in meta/info.json, so the new ones go there."""
    for path in filter(_is_lerobot_info, files_in(copy)):
        info = json.loads(path.read_bytes())
        if isinstance(info, dict) and isinstance(info.get("features"), dict):
            for name in names:
                info["features"][name] = {"dtype": "float64", "shape": [1], "names": None}
            path.write_text(json.dumps(info, indent=4) + "\n", encoding="utf-8")

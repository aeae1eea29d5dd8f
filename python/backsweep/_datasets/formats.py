"""What a file is: by its contents when it is read, and by its name when it is written."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import IO, Any, Literal

import pyarrow as pa

from .. import _core


class Format(Enum):
    PARQUET = "Parquet"
    HDF5 = "HDF5"
    ARROW = "Arrow"
    NPZ = "NumPy's .npz"
    JSON = "JSON Lines"
    DELIMITED = "delimited text"


BINARY = (Format.PARQUET, Format.HDF5, Format.ARROW, Format.NPZ)
SUFFIXES = {
    suffix: Format[key.upper()]
    for suffix, key in _core.suffixes().items()
    if key in ("parquet", "hdf5", "arrow", "json")
} | dict.fromkeys((".csv", ".tsv"), Format.DELIMITED)
_COMPRESSIONS = {
    key: suffix
    for suffix, key in _core.suffixes().items()
    if key in ("gzip", "zstd", "bzip2", "xz", "lz4")
}


def plain_suffix(path: Path) -> str:
    """``.csv`` for ``log.csv.gz``."""
    return (path.with_suffix("") if names_compression(path) else path).suffix.lower()


def names_compression(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSIONS.values()


def _key_of(stream: IO[bytes]) -> str:
    return _core.format_of(stream.read(_core.HEAD_BYTES))


def compression_of(path: Path) -> str | None:
    with path.open("rb") as file:
        return _COMPRESSIONS.get(_key_of(file))


def _open(path: Path, compression: str | None, mode: Literal["rb", "wb"]) -> Any:
    match compression:
        case None:
            return path.open(mode)
        case ".gz":
            return gzip.GzipFile(path, mode, compresslevel=6)
        case ".bz2":
            return bz2.open(path, mode)
        case ".xz":
            return lzma.open(path, mode)
    codec = "zstd" if compression == ".zst" else "lz4"
    if mode == "wb":
        return pa.CompressedOutputStream(path.open(mode), codec)
    return io.BufferedReader(pa.CompressedInputStream(path.open(mode), codec))


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed."""
    with _open(path, compression_of(path), "rb") as stream:
        yield stream


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """JSON as UTF-8, or as the UTF-16 that PowerShell's redirection writes."""
    with open_bytes(path) as stream:
        encoding = json.detect_encoding(stream.read(4))
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding, newline="")


def format_of(path: Path) -> Format:
    """Anything else counts as delimited text, whose reader says what it is instead."""
    with reading(path), open_bytes(path) as stream:
        return Format.__members__.get(_key_of(stream).upper(), Format.DELIMITED)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in what its library says about damage."""
    damage = (
        OSError,
        EOFError,
        UnicodeError,
        pa.ArrowInvalid,
        lzma.LZMAError,
        zlib.error,
        zipfile.BadZipFile,
    )
    try:
        yield
    except damage as error:
        if getattr(error, "errno", None):
            raise
        with path.open("rb") as file:
            key = _key_of(file)
        what = kind.value if (kind := Format.__members__.get(key.upper())) else key
        raise ValueError(
            f"{path}: cannot read it{f' as {what}' if what else ''}: {error}"
        ) from error


@contextmanager
def compressing(path: Path) -> Iterator[Path]:
    """A path to write plain bytes to. They end up in `path`, compressed if its name says so."""
    if not names_compression(path):
        yield path
        return
    plain = path.with_name(f".plain-{path.stem}")
    yield plain
    with plain.open("rb") as source, _open(path, path.suffix.lower(), "wb") as target:
        shutil.copyfileobj(source, target)
    plain.unlink()

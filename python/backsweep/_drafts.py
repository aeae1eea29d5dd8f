"""Output that appears under its name only when it is complete."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def refuse_overlap(output: Path, inputs: Iterable[Path]) -> None:
    """By identity, so that links and other spellings of a name are seen through."""
    places = [output.absolute(), *output.absolute().parent.resolve().joinpath("_").parents]
    places += output.resolve().parents
    taken = {_identity(place) for place in places if place.exists()}
    for path in inputs:
        if _identity(path) in taken:
            raise ValueError(
                f"output={str(output)!r} is, or lies in, the input {str(path)!r}, which is never "
                "changed; choose another place"
            )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def draft(output: Path, *, folder: bool = False) -> Iterator[Path]:
    """A path of the same name, in a hidden folder beside `output` that scratch files may share."""
    try:
        target = output.resolve()
        _check_place(output, folder)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            error.filename = f"{str(output)[:100]}..."
        raise
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".backsweep-", dir=target.parent) as scratch:
        path = Path(scratch, output.name or target.name)
        if folder:
            path.mkdir()
        yield path
        for file in path.rglob("*") if folder else [path]:
            if file.is_file():
                with file.open("r+b") as written:  # Windows saves only what is open for writing
                    os.fsync(written.fileno())
        if target.exists():
            _copy_owner(target, path)
            shutil.copymode(target, path)
        path.replace(target)


def _copy_owner(old: Path, new: Path) -> None:
    """Only root gives files away, but anyone may keep a group that they are in."""
    status = old.stat()
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)


def _check_place(output: Path, folder: bool) -> None:
    if not output.exists():
        return
    if folder and not (output.is_dir() and not any(output.iterdir())):
        raise FileExistsError(errno.EEXIST, "the output must be a new or empty folder", str(output))
    if not folder and not output.is_file():
        raise FileExistsError(errno.EEXIST, "the output exists, and is not a file", str(output))
    if not os.access(output, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(output))

"""The error for an optional package that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, package: str, *, user: str | None = None) -> Iterator[None]:
    """Around an import of `package`. A fault inside an installed one is left as it is."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise ModuleNotFoundError(
            f"backsweep.{user or extra} needs {package}: pip install 'backsweep[{extra}]'",
            name=package,
        ) from error

"""Threads, instruction sets and devices."""

import operator

from . import _core
from ._messages import brief


def set_num_threads(n: int) -> None:
    """Set the most threads that a call may use. Results are the same bits for any number.

    Small calls use one thread whatever the setting.
    """
    try:
        count = operator.index(n)
    except TypeError:
        raise TypeError(f"n is {brief(n)}, expected a whole number of threads") from None
    if count < 1:
        raise ValueError(f"n is {count}, expected at least 1 thread")
    _core.set_num_threads(min(count, 2**31 - 1))


def get_num_threads() -> int:
    """Return the most threads that a call may use.

    The default is ``BACKSWEEP_NUM_THREADS``, else ``OMP_NUM_THREADS``, else the number of CPUs
    that the process may use.
    """
    return _core.get_num_threads()


def show_config() -> None:
    """Print the version, the instruction set and threads in use, and whether CUDA is built.

    ``BACKSWEEP_ISA`` (scalar, sse2, avx2, avx512 or neon) caps the instruction set.
    """
    print(f"backsweep {_core.version}")
    print(f"instruction set: {_core.isa()}")
    print(f"threads: {get_num_threads()}")
    print(f"CUDA: {'built' if _core.built_for_cuda() else 'not built'}")

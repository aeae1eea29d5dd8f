"""Inputs are not copied: beyond its outputs a call takes under 5% of their memory, plus 1 MB."""

import ctypes
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import problems
import pytest
from problems import ESTIMATORS

import backsweep

STEPS = 4_000_000
CLEAR_PEAK = Path("/proc/self/clear_refs")

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not CLEAR_PEAK.exists(), reason="reads Linux's peak of memory"
)


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def memory_taken(function):
    """A copy shows in every call; loading code, or the system's paging, only in some."""
    return min(growth_during(function) for _ in range(3))


def growth_during(function):
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if trim:  # or a copy could hide in memory that was freed earlier
        trim(0)
    CLEAR_PEAK.write_text("5")
    before = peak_bytes()
    function()
    return peak_bytes() - before


def test_the_measure_sees_a_copy():
    flags = np.ones(STEPS, bool)
    assert memory_taken(flags.copy) > 0.7 * flags.nbytes


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "gap"),
    [
        ((STEPS,), 0, np.float32, 1),
        ((STEPS // 4, 4), 0, np.float32, 2),
        ((4, STEPS // 4), 0, np.float16, 1),
        ((STEPS // 1000, 1000), 1, ml_dtypes.bfloat16, 1),
    ],
)
def test_a_call_takes_little_memory(backend, call, shape, axis, dtype, gap):
    if not backend.on_host:
        pytest.skip("measures the host's memory")
    row = ESTIMATORS[call]
    spaced = (*shape[:-1], shape[-1] * gap)
    arrays = {name: np.ones(spaced, dtype)[..., ::gap] for name in row.data}
    arrays["mask"] = np.ones(shape, np.uint8)
    if row.has_episodes:
        arrays["terminated"] = np.full(shape, 0, np.float32)
    allowed = 0.05 * sum(array.nbytes for array in arrays.values()) + 1e6

    args = backend.convert(arrays) | dict.fromkeys(row.discounts, 0.5) | problems.outside(call, 0.5)
    if call in problems.WINDOWED:
        args["n"] = 5
    types = problems.output_types(call, np.float32)
    if backend.has_out:
        args["out"] = problems.as_out([backend.from_numpy(np.ones(shape, type)) for type in types])
    else:
        allowed += STEPS * sum(np.dtype(type).itemsize for type in types)
    assert memory_taken(lambda: getattr(backsweep, call)(**args, axis=axis)) < allowed

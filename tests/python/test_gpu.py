"""Results on a GPU, at sizes that reach each kernel, against the CPU back end.

A thread takes 8 steps and a block up to 2,048. With a thousand blocks' worth of sequences a
block walks its own; with fewer, blocks chain through scratch memory.
"""

import ml_dtypes
import numpy as np
import problems
import pytest
import reference
from numpy.testing import assert_array_equal
from problems import DIFFERENTIABLE, ESTIMATORS, map_arrays

import backsweep

on_torch = pytest.mark.parametrize("gpu_backend", ["torch_cuda"], indirect=True)
pytestmark = pytest.mark.gpu

BATCH_MAJOR = [(9000, 5), (20000, 16), (4096, 128), (1500, 257), (700, 2048), (600, 2049)]
LONG_ROWS = [(1100, 4104), (16, 70000), (3, 300001), (1_000_003,), (2**20,)]
TIME_MAJOR = [(24, 4096), (2048, 8), (150001, 3), (100000, 8), (1000, 33), (4100, 256)]
WIDE_ROWS = [(70, 20001), (264, 8192), (136, 32800)]
LAYOUTS = [(shape, -1) for shape in BATCH_MAJOR + LONG_ROWS] + [
    (shape, 0) for shape in TIME_MAJOR + WIDE_ROWS
]
CHAINED = [((600_000,), 0), ((5, 100_001), 1), ((60_000, 8), 0), ((6000, 100), 0)]


def on_cpu(call, args):
    results = getattr(backsweep, call)(**args)
    return results if isinstance(results, tuple) else (results,)


def on_gpu(gpu, call, args):
    """Outputs start as NaN where they can: a pool might hand back an earlier, correct result."""
    if not gpu.has_out:
        return gpu.run(call, **args)
    like = args.get("at", args[ESTIMATORS[call].data[0]])
    outs = [
        gpu.from_numpy(np.full_like(like, -7 if dtype == np.int64 else np.nan, dtype))
        for dtype in problems.output_types(call, problems.result_type(call, args))
    ]
    return gpu.run(call, **args, out=problems.as_out(outs))


def scales(call, args, exact):
    """S, from the same call on absolute values."""
    if call in ("group_advantages", "whiten"):  # The data is near a mean of 0 and a spread of 1.
        return [abs(exact[0]) + 1]
    if "select_q" in args or "legal" in args:
        args = {name: args[name] for name in ("rewards", "next_q", "gamma")}
    kept = {"axis", "reverse", "log_ratios"}
    magnitudes = {name: value if name in kept else abs(value) for name, value in args.items()}
    if call in ("gae", "vtrace"):  # These subtract the values, which S adds.
        magnitudes["rewards"] += 2 * magnitudes["values"].astype(np.float64)
    if call == "retrace":
        magnitudes["q_values"] = -magnitudes["q_values"]
    return [scale if scale.dtype.kind == "f" else 0 for scale in on_cpu(call, magnitudes)]


def assert_agrees_with_cpu(gpu, call, args):
    lead = ESTIMATORS[call].data[0]
    widened = args | {lead: args[lead].astype(np.float64)}
    results, exact = on_gpu(gpu, call, args), on_cpu(call, widened)
    types = problems.output_types(call, problems.result_type(call, args))
    assert [got.dtype for got in results] == types
    for got, value, scale in zip(results, exact, scales(call, widened, exact), strict=True):
        reference.assert_accurate(got, value, scale)


def endless(rng, call, shape, axis, dtype=np.float64):
    """No ends and hardly any discount, so that every block's sum reaches the first step."""
    row = ESTIMATORS[call]
    args = problems.plain(rng, call, shape, axis, dtype) | dict.fromkeys(row.discounts, 0.999999)
    per_sequence = np.delete(shape, axis) if len(shape) > 1 else 1
    if "log_ratios" in args:
        args["log_ratios"] *= dtype(1e-6)
    return args | problems.outside(call, rng.normal(0, 100, per_sequence).astype(dtype))


def usual(rng, call, shape, axis):
    """Float32 with an end every 200 steps. A scan has no ends, and runs forwards."""
    args = endless(rng, call, shape, axis, np.float32)
    if ESTIMATORS[call].has_episodes:
        return args | {"terminated": rng.random(shape, np.float32) < 1 / 200}
    return args | {"reverse": False} if call == "scan" else args


def mixed(rng, call, shape, axis):
    """Every optional argument, in assorted types."""
    row = ESTIMATORS[call]

    def uniform():
        return rng.random(shape, np.float32)

    def data():
        types = [np.float32, np.float16, ml_dtypes.bfloat16, np.int8]
        return (16 * uniform() - 8).astype(problems.pick(rng, types))

    args = endless(rng, call, shape, axis, np.float32) | {"mask": uniform() < 0.8}
    args |= {name: data() for name in row.data}
    args |= {name: 1 - uniform() / 1000 for name in row.discounts}
    if call == "scan":
        args["decay"] = np.where(uniform() < 0.5, args["decay"], -args["decay"])
    if row.has_episodes:
        args |= {"terminated": (uniform() < 1e-4).astype(np.float32), "truncated": uniform() < 1e-3}
    if call in problems.BOOTSTRAPPED:
        args["truncated_values"] = data()
    return args


def with_next_values(rng, call, shape, axis):
    args = usual(rng, call, shape, axis)
    del args["bootstrap"]
    truncated = rng.random(shape) < 1 / 500
    return args | {"next_values": rng.standard_normal(shape, np.float32), "truncated": truncated}


@on_torch
@pytest.mark.parametrize("make", [usual, endless, mixed])
@pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)
def test_large_shapes(gpu_backend, call, rng, make, shape, axis):
    assert_agrees_with_cpu(gpu_backend, call, make(rng, call, shape, axis))


@pytest.mark.parametrize(("shape", "axis"), CHAINED, ids=str)
def test_every_library_supplies_scratch_memory(gpu_backend, call, rng, shape, axis):
    assert_agrees_with_cpu(gpu_backend, call, endless(rng, call, shape, axis))


@on_torch
@pytest.mark.parametrize("call", problems.BOOTSTRAPPED)
@pytest.mark.parametrize(("shape", "axis"), [*CHAINED, ((600, 2056), 1)], ids=str)
def test_next_values(gpu_backend, call, rng, shape, axis):
    assert_agrees_with_cpu(gpu_backend, call, with_next_values(rng, call, shape, axis))


@on_torch
@pytest.mark.parametrize("call", problems.WINDOWED)
@pytest.mark.parametrize("make", [usual, endless, mixed])
@pytest.mark.parametrize("n", [1, 33, 1000])
@pytest.mark.parametrize(("shape", "axis"), CHAINED, ids=str)
def test_windows_of_any_length(gpu_backend, call, rng, make, n, shape, axis):
    assert_agrees_with_cpu(gpu_backend, call, make(rng, call, shape, axis) | {"n": n})


@pytest.mark.parametrize("call", problems.WITHOUT_TIME)
@pytest.mark.parametrize("make", [problems.plain, problems.full])
@pytest.mark.parametrize("shape", [(1_000_003,), (700, 2049)], ids=str)
def test_large_calls_without_a_time_axis(gpu_backend, call, rng, make, shape):
    assert_agrees_with_cpu(gpu_backend, call, make(rng, call, shape, dtype=np.float32))


PACKINGS = {
    "tiny": lambda rng: rng.integers(0, 3, 200_000),
    "hundreds": lambda rng: rng.integers(0, 400, 3000),
    "on the seams": lambda rng: rng.choice([0, 8, 256, 2048, 4096], 300),
    "beside the seams": lambda rng: rng.choice([1, 7, 9, 2047, 2049], 500),
    "huge among tiny": lambda rng: np.r_[0, 0, 1, 400_000, rng.integers(0, 4, 5000), 250_001, 0],
    "runs of empty": lambda rng: np.r_[[0] * 5000, 3, [0] * 70_000, 9000, [0] * 3000, 1, [0] * 99],
    "one": lambda rng: np.array([300_000]),
}


@on_torch
@pytest.mark.parametrize("make", [usual, endless, mixed])
@pytest.mark.parametrize("packing", PACKINGS)
def test_packed_sequences(gpu_backend, call, rng, make, packing):
    lengths = PACKINGS[packing](rng)
    args = make(rng, call, (int(lengths.sum()),), 0)
    args["offsets"] = np.r_[0, lengths.cumsum()].astype(problems.pick(rng, [np.int32, np.int64]))
    args |= problems.outside(call, rng.normal(0, 100, len(lengths)).astype(np.float32))
    assert_agrees_with_cpu(gpu_backend, call, args)


@on_torch
@pytest.mark.parametrize("is_packed", [False, True], ids=["whole", "packed"])
def test_masked_gaps_at_the_ends_of_sequences(gpu_backend, call, rng, is_packed):
    args = endless(rng, call, (500_000,), 0) | {"mask": np.zeros(500_000, bool)}
    args["mask"][[70_000, 70_001, 204_799, 204_800, 390_000]] = True
    if is_packed:
        args["offsets"] = np.array([0, 30_000, 150_000, 204_800, 300_000, 380_000, 500_000])
        args |= problems.outside(call, rng.normal(0, 100, 6))
    assert_agrees_with_cpu(gpu_backend, call, args)


@on_torch
@pytest.mark.parametrize(
    ("shape", "axis"), [*CHAINED, ((600, 6200), 1), ((200, 20000), 0)], ids=str
)
def test_masked_gaps_that_span_many_blocks(gpu_backend, call, rng, shape, axis):
    steps = shape[axis]
    times = np.arange(steps).reshape([-1 if i == axis else 1 for i in range(len(shape))])
    per_sequence = [1 if i == axis else length for i, length in enumerate(shape)]
    start = rng.integers(-steps // 8, steps // 3, per_sequence)
    mask = (times < start) | (times >= start + rng.integers(steps // 2, steps, per_sequence))
    args = endless(rng, call, shape, axis, np.float32)
    for name in ESTIMATORS[call].data:
        args[name][~mask] = np.nan
    assert_agrees_with_cpu(gpu_backend, call, args | {"mask": mask})


@pytest.mark.parametrize("gpu_backend", ["torch_cuda", "cupy"], indirect=True)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 5, 9000), 2), ((7, 3000, 6), 1), ((2500, 3, 2, 5), 0), ((4, 9, 40, 33), 2)],
    ids=str,
)
def test_views_whose_axes_do_not_merge(gpu_backend, call, rng, shape, axis):
    def padded(array):
        return np.pad(array, (0, 1))[tuple(map(slice, array.shape))]

    args = mixed(rng, call, shape, axis)
    assert_agrees_with_cpu(gpu_backend, call, map_arrays(padded, args))
    scattered = map_arrays(lambda array: problems.restride(rng, array), args)
    assert_agrees_with_cpu(gpu_backend, call, scattered)


@on_torch
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("columns", [slice(0, 4099), slice(1, 4097), slice(4, 4100)], ids=str)
def test_rows_that_start_or_end_between_vectors(gpu_backend, call, rng, axis, columns):
    args = usual(rng, call, (70, 4112), axis) | problems.outside(call, 3.0)
    assert_agrees_with_cpu(gpu_backend, call, map_arrays(lambda array: array[:, columns], args))


@on_torch
@pytest.mark.parametrize("reverse", [True, False])
@pytest.mark.parametrize(
    ("shape", "axis", "start", "run"),
    [
        ((9, 70), 1, 33, 2),
        ((70, 9), 0, 15, 18),
        ((600, 2100), 1, 40, 2030),
        ((72, 20000), 0, 0, 72),
        ((20_000, 8), 0, 7000, 12),
        ((20_000, 8), 0, 0, 20_000),
        ((200_000,), 0, 70_000, 12),
        ((200_000,), 0, 131_000, 4000),
        ((200_000,), 0, 0, 200_000),
    ],
    ids=str,
)
def test_a_product_of_decays_may_leave_the_range_of_float64(
    gpu_backend, shape, axis, start, run, reverse
):
    growth = 10 ** (500 / run)
    for decay, initial in [(growth, 1e-250), (-1 / growth, 1e250), (-1e300, 0)]:
        decays = np.ones(shape)
        np.moveaxis(decays, axis, 0)[start : start + run] = decay
        args = {"x": np.zeros(shape), "initial": initial, "axis": axis, "reverse": reverse}
        args["decay"] = decay if run == shape[axis] else decays
        assert_agrees_with_cpu(gpu_backend, "scan", args)


@on_torch
@pytest.mark.parametrize("call", problems.EPISODIC)
@pytest.mark.parametrize(("shape", "axis"), [*CHAINED, ((600, 2056), 1)], ids=str)
def test_poison_stays_in_its_episode_across_blocks(gpu_backend, call, rng, shape, axis):
    args = usual(rng, call, shape, axis) | {"terminated": rng.random(shape) < 1 / 5000}
    clean = on_gpu(gpu_backend, call, args)
    for name in ESTIMATORS[call].data:
        # An infinite log-ratio would change results and leave them finite.
        poisons = [np.nan] if name == "log_ratios" else [np.nan, np.inf, -np.inf] * 3
        args[name].flat[rng.integers(0, args[name].size, len(poisons))] = poisons
    results = on_gpu(gpu_backend, call, args), on_cpu(call, args), clean
    for got, expected, unspoiled in zip(*results, strict=True):
        untouched = np.isfinite(expected)
        assert_array_equal(np.isfinite(got), untouched)
        assert_array_equal(got[untouched], unspoiled[untouched])


@on_torch
@pytest.mark.parametrize(("shape", "axis"), [*CHAINED, ((4_000_000,), 0)], ids=str)
def test_bits_repeat_while_other_work_shifts_the_timing(gpu_backend, call, rng, shape, axis):
    torch = gpu_backend.library
    given = gpu_backend.convert(endless(rng, call, shape, axis))

    def solve():
        results = getattr(backsweep, call)(**given)
        return torch.stack(results) if isinstance(results, tuple) else results

    first, other_work = solve(), torch.zeros(2**22, device=gpu_backend.device)
    other_stream = torch.cuda.Stream()
    differences = 0
    for turn in range(20):
        with torch.cuda.stream(other_stream):
            other_work[: 2**22 >> turn % 5].sin_()
        differences += (solve() != first).sum()
    torch.cuda.synchronize()
    assert differences == 0


def gradients_on(gpu, call, args, names):
    """Those of the sum of the first result's squares, by the library's own differentiation."""
    given = gpu.convert(args)

    def loss(*inputs):
        results = getattr(backsweep, call)(**given | dict(zip(names, inputs, strict=True)))
        return ((results[0] if isinstance(results, tuple) else results) ** 2).sum()

    grad = gpu.library.func.grad if gpu.module == "torch" else gpu.library.grad
    found = grad(loss, argnums=tuple(range(len(names))))(*(given[name] for name in names))
    return [gpu.to_numpy(each) for each in found]


@pytest.mark.parametrize(
    ("gpu_backend", "host_backend"), [("torch_cuda", "torch"), ("jax_gpu", "jax")], indirect=True
)
@pytest.mark.parametrize("call", DIFFERENTIABLE)
@pytest.mark.parametrize(("shape", "axis"), [((16, 4096), 0), ((5, 100_001), 1)], ids=str)
def test_gradients(gpu_backend, host_backend, call, rng, shape, axis):
    row = ESTIMATORS[call]
    args = endless(rng, call, shape, axis) | {"mask": rng.random(shape) < 0.8}
    args |= {name: 1 - rng.random(shape) / 1000 for name in row.discounts}
    names = [name for name, value in args.items() if getattr(value, "dtype", 0) == np.float64]
    got, expected = (gradients_on(each, call, args, names) for each in (gpu_backend, host_backend))
    for mine, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=1e-9 * abs(theirs).max())

"""Turns: where they end, their totals, and spreading a value over each."""

from itertools import groupby, pairwise

import numpy as np
import problems
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_accurate

import backsweep


def turns_of(mask, axis=0, offsets=None):
    """For each sequence in C order, its turns as lists of flat indices."""
    indices = np.moveaxis(np.arange(mask.size).reshape(mask.shape), axis, -1)
    lines = [indices[others] for others in np.ndindex(indices.shape[:-1])]
    if offsets is not None:
        lines = [indices[start:end] for start, end in pairwise(offsets)]
    is_step = mask.ravel().astype(bool)
    return [[list(run) for on, run in groupby(line, is_step.item) if on] for line in lines]


def parts_of(mask, per, turns=None, axis=0, offsets=None):
    """The flat indices of the steps of each total, shaped like the totals."""
    sequences = turns_of(mask, axis, offsets)
    if per == "sequence":
        sequences = [[[step for turn in own for step in turn]] for own in sequences]
    parts = np.empty((len(sequences), turns or max(map(len, sequences))), object)
    for sequence, turn in np.ndindex(parts.shape):
        own = sequences[sequence]
        parts[sequence, turn] = own[turn] if turn < len(own) else []
    if offsets is not None:
        return parts if per == "turn" else parts[:, 0]
    parts = parts.reshape(*np.delete(mask.shape, axis), parts.shape[1])
    return np.moveaxis(parts, -1, axis) if per == "turn" else parts[..., 0]


def random_problems(rng):
    for _ in range(25):
        draw = problems.Draw(rng)
        args = problems.random_over_time(draw, "add_scores")
        x = args["rewards"]
        mask = draw.store(rng.random(x.shape) < 0.7, [np.bool_, np.int64, *problems.FLOATS])
        yield draw, x, mask, {name: args[name] for name in ("axis", "offsets") if name in args}


def test_turn_ends(backend, rng):
    for _, _, mask, time in random_problems(rng):
        expected = np.zeros(mask.shape, bool)
        expected.flat[[turn[-1] for own in turns_of(mask, **time) for turn in own]] = True
        assert_array_equal(backend.run("turn_ends", mask=mask, **time)[0], expected, strict=True)


@pytest.mark.parametrize("per", ["sequence", "turn"])
def test_totals(backend, rng, per):
    for draw, x, mask, time in random_problems(rng):
        is_padded = per == "turn" and (draw.chance(0.5) or not backend.on_host)
        args = time | {"mask": mask, "per": per, "turns": 21 if is_padded else None}
        parts, numbers = parts_of(**args), x.astype(np.float64).ravel()
        sums = [[numbers[part].sum(), abs(numbers[part]).sum()] for part in parts.flat]
        if x.dtype in problems.FLOATS:
            x[mask == 0] = np.nan
        (found,) = backend.run("totals", x=x, **args)
        assert found.dtype == problems.result_type("scan", {"x": x})
        assert_accurate(found, *np.reshape(sums, (-1, 2)).T.reshape(2, *parts.shape))


@pytest.mark.parametrize("per", ["sequence", "turn"])
def test_spread(backend, rng, per):
    for draw, _, mask, time in random_problems(rng):
        parts = parts_of(mask, per, 21 if per == "turn" and draw.chance(0.5) else None, **time)
        values, expected = draw.data(parts.shape), np.zeros(mask.shape)
        for part, value in zip(parts.flat, values.flat, strict=True):
            expected.flat[part] = value
        (found,) = backend.run("spread", values=values, per=per, mask=mask, **time)
        assert_array_equal(found, expected)


def test_a_float32_total_keeps_its_small_terms(backend):
    x = np.float32([[2**24, *[1] * 100_000, -(2**24)]] * 2)
    for each, axis in [(x, 1), (x.T.copy(), 0)]:
        assert backend.run("totals", x=each, per="sequence", axis=axis)[0].tolist() == [1e5, 1e5]


MASK = np.array([[1, 0, 1, 0, 1], [1, 1, 1, 0, 0]])


@pytest.mark.parametrize(
    ("call", "args", "words"),
    [
        ("totals", {"turns": 2}, "turns is 2, expected at least 3"),
        ("totals", {"turns": -1}, "turns is -1"),
        ("totals", {"turns": 3, "per": "sequence"}, "turns was given"),
        ("totals", {"per": "token"}, "per is 'token', expected 'sequence' or 'turn'"),
        ("totals", {"axis": None}, "axis must say"),
        ("totals", {"axis": 2}, "axis is 2"),
        ("totals", {"mask": 2 * MASK}, r"mask\[0, 0\] is 2"),
        ("totals", {"mask": np.tile(2 * MASK, 2)[:, :5]}, r"mask\[0, 0\] is 2"),
        ("spread", {"values": np.ones((2, 2))}, "values has a length of 2 .* at least 3"),
        ("spread", {"values": np.ones((3, 3))}, r"values has shape \[3, 3\]"),
        ("spread", {"values": np.ones(2)}, r"values has shape \[2\]"),
        ("spread", {"values": 1.0}, r"values has shape \[\]"),
        ("spread", {"per": "sequence"}, "one per sequence"),
        ("spread", {"mask": MASK[0], "axis": None, "offsets": [0, 5]}, r"expected \[1, turns\]"),
        ("spread", {"mask": MASK[0], "axis": None, "offsets": [0, 6, 5]}, r"offsets\[1\] is 6"),
        ("turn_ends", {"mask": MASK / 2}, r"mask\[0, 0\] is 0.5"),
    ],
)
def test_bad_arguments(host_backend, call, args, words):
    own = {"totals": {"x": MASK, "per": "turn"}, "spread": {"values": MASK, "per": "turn"}}
    with pytest.raises(ValueError, match=words):
        host_backend.run(call, **{"mask": MASK, "axis": 1} | own.get(call, {}) | args)


def test_too_few_turns_write_nothing():
    out = np.full((2, 2), 7.0)
    with pytest.raises(ValueError, match="turns is 2"):
        backsweep.totals(MASK, per="turn", mask=MASK, turns=2, axis=1, out=out)
    assert_array_equal(out, 7)


def round_trip(x, mask, axis=-1):
    sums = backsweep.totals(x, per="turn", mask=mask, turns=4, axis=axis)
    whole = backsweep.totals(x, per="sequence", mask=mask, axis=axis)
    return (
        sums,
        backsweep.spread(sums, per="turn", mask=mask, axis=axis),
        backsweep.spread(whole, per="sequence", mask=mask, axis=axis),
        backsweep.turn_ends(mask, axis=axis),
    )


def assert_same(found, expected):
    for got, wanted in zip(found, expected, strict=True):
        assert_allclose(np.asarray(got), wanted, rtol=1e-6, strict=True)


def test_under_jit_and_vmap(jax, rng):
    x, mask = rng.random((3, 7), np.float32), rng.random((3, 7)) < 0.6
    for transformed in (jax.jit(round_trip), jax.vmap(round_trip)):
        assert_same(transformed(x, mask), round_trip(x, mask))
    with pytest.raises(ValueError, match="totals needs turns"):
        jax.jit(lambda x: backsweep.totals(x, per="turn", mask=mask, axis=1))(x)


def test_under_compile_and_vmap(torch, rng):
    torch.compiler.reset()
    compiled = torch.compile(round_trip, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows in (3, 5):
        x, mask = rng.random((rows, 7), np.float32), rng.random((rows, 7)) < 0.6
        for transformed in (compiled, torch.vmap(round_trip)):
            assert_same(transformed(torch.tensor(x), torch.tensor(mask)), round_trip(x, mask))


@pytest.mark.parametrize("packing", [{}, {"offsets": [0, 1, 3]}], ids=["axis", "offsets"])
def test_compile_asks_for_turns(torch, packing):
    def count(x):
        return backsweep.totals(x, per="turn", mask=x > 0, **packing)

    torch.compiler.reset()
    with pytest.raises(Exception, match="totals needs turns"):
        torch.compile(count, fullgraph=True, backend="aot_eager")(torch.ones(3))


def test_vmap_may_give_all_the_sequences_of_a_row_one_number(jax, torch):
    def spread(value, mask):
        return backsweep.spread(value, per="sequence", mask=mask, axis=1)

    values, masks = np.float32([2, 3, 4]), np.stack([MASK, 1 - MASK, MASK])
    for vmap, convert in [(jax.vmap, jax.numpy.asarray), (torch.vmap, torch.tensor)]:
        found = vmap(spread)(convert(values), convert(masks))
        assert_array_equal(np.asarray(found), values[:, None, None] * masks)


@pytest.mark.parametrize("name", ["totals", "spread"])
def test_a_gradient_is_refused_and_never_lost(jax, torch, name):
    def total(x):
        return getattr(backsweep, name)(x, per="turn", mask=[1], **turns).sum()

    turns = {"turns": 1} if name == "totals" else {}
    with pytest.raises(ValueError, match="detach"):
        total(torch.ones(1, requires_grad=True))
    with pytest.raises(ValueError, match="stop_gradient"):
        jax.grad(total)(jax.numpy.ones(1))

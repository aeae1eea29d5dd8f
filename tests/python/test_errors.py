"""Bad input is refused by name, and nothing is written."""

import numpy as np
import problems
import pytest
from problems import ESTIMATORS

import backsweep

SHAPE = (6, 3)
BAD_INPUT = (ValueError, TypeError)


def ones_but_one(value, dtype=np.float64):
    """Wrong only at the step that a backward sweep reaches last."""
    array = np.ones(SHAPE, dtype)
    array[0, -1] = value
    return array


def assert_refused(backend, call, args, *words, error=BAD_INPUT):
    shape, given = args[ESTIMATORS[call].data[0]].shape, backend.convert(args)
    shape = np.shape(args["at"]) if "at" in args else shape
    types = problems.output_types(call, np.float64)
    outs = [backend.from_numpy(np.full(shape, 7, dtype)) for dtype in types]
    if backend.has_out:
        given["out"] = problems.as_out(outs)
    with pytest.raises(error) as raised:
        getattr(backsweep, call)(**given)
    for word in words:
        assert word in str(raised.value)
    assert all((backend.to_numpy(out) == 7).all() for out in outs)


def skip_unless(condition, reason):
    if not condition:
        pytest.skip(reason)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("values", np.ones((6, 3, 1)), ["6, 3, 1"]),
        ("values", np.ones((6, 1)), ["6, 1", "6, 3"]),
        ("values", np.ones((7, 3)), ["7, 3", "6, 3"]),
        ("values", 1.0, []),
        ("values", np.ones(SHAPE, np.complex64), []),
        ("gamma", 1.5, ["1.5"]),
        ("gamma", -0.25, ["-0.25"]),
        ("gamma", float("nan"), ["nan"]),
        ("gamma", None, []),
        ("gamma", "0.9", []),
        ("gamma", np.ones(3), []),
        ("lam", 1.01, ["1.01"]),
        ("lam", np.ones((2, 3)), ["2, 3"]),
        ("terminated", np.zeros(3, bool), []),
        ("terminated", np.zeros((3, 6), bool), ["3, 6"]),
        ("terminated", True, []),
        ("mask", 1, []),
        ("bootstrap", np.ones(6), []),
        ("bootstrap", np.ones((3, 1)), []),
        ("bootstrap", np.ones(SHAPE), []),
        ("bootstrap", None, ["next_values"]),
        ("next_values", np.ones(SHAPE), ["bootstrap"]),
        ("truncated", np.zeros(SHAPE, bool), ["next_values", "truncated_values=0"]),
        ("axis", None, []),
        ("axis", 2, ["2"]),
        ("axis", -3, ["-3"]),
        ("axis", 0.5, []),
        ("offsets", np.array([0, 6]), []),
        ("lambda_", 0.9, []),
    ],
)
def test_bad_arguments(backend, rng, name, value, words):
    args = problems.plain(rng, "gae", SHAPE) | {name: value}
    assert_refused(backend, "gae", args, name, *words)


@pytest.mark.parametrize(
    ("call", "name", "value", "error"),
    [
        *[(call, "n", n, ValueError) for call in problems.WINDOWED for n in (0, -1)],
        ("nstep_transitions", "head", -1, ValueError),
        ("nstep_transitions", "head", 7, ValueError),
        ("nstep_transitions", "size", -1, ValueError),
        ("nstep_transitions", "size", 7, ValueError),
        ("nstep_transitions", "at", np.array([1.0]), TypeError),
        ("nstep_transitions", "at", np.ones(6, bool), TypeError),
        *[
            (call, name, limit, ValueError)
            for call, names in problems.LIMITS.items()
            for name in names
            for limit in (-0.5, np.nan)
        ],
        ("vtrace", "c_max", np.ones(6), TypeError),
        ("q_targets", "next_q", np.ones(6), ValueError),
        ("q_targets", "next_q", np.ones((5, 3)), ValueError),
        ("q_targets", "select_q", np.ones((6, 2)), ValueError),
        ("q_targets", "policy", np.ones((6, 1)), ValueError),
        ("q_targets", "legal", np.ones((6, 2), bool), ValueError),
        ("q_targets", "gamma", 2, ValueError),
        ("add_scores", "scores", np.ones(6), ValueError),
        ("group_advantages", "groups", 4, ValueError),
        ("group_advantages", "groups", 0, ValueError),
        ("group_advantages", "groups", np.zeros(5, int), ValueError),
        ("group_advantages", "groups", np.zeros(6), TypeError),
        ("group_advantages", "groups", "aaabbb", TypeError),
        ("group_advantages", "groups", ["a", None] * 3, TypeError),
        ("group_advantages", "groups", ["a", np.nan] * 3, TypeError),
        ("group_advantages", "groups", [{}] * 6, TypeError),
        ("group_advantages", "baseline", "median", ValueError),
        ("group_advantages", "baseline", None, ValueError),
        ("group_advantages", "scale", "none", ValueError),
        ("group_advantages", "scale", False, TypeError),
        ("group_advantages", "eps", -1, ValueError),
        ("whiten", "eps", np.nan, ValueError),
        ("whiten", "ddof", -1, ValueError),
    ],
    ids=lambda value: " ".join(repr(value).split()),
)
def test_bad_arguments_of_one_estimator(backend, rng, call, name, value, error):
    assert_refused(backend, call, problems.plain(rng, call, 6) | {name: value}, name, error=error)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("nstep_returns", "n"),
        ("nstep_transitions", "n"),
        ("nstep_transitions", "head"),
        ("nstep_transitions", "size"),
        ("group_advantages", "groups"),
        ("whiten", "ddof"),
    ],
)
def test_whole_numbers_are_integers(backend, rng, call, name):
    args = problems.plain(rng, call, 6)
    for wrong in [True, np.True_, 1.5, 2.0, np.float32(2), np.inf]:
        with pytest.raises(TypeError, match=f"^{name} is .*expected an integer"):
            backend.run(call, **args | {name: wrong})
    results = backend.run(call, **args | {name: np.int16(2)})
    problems.assert_matches_reference(call, args | {name: 2}, results)


def test_a_wrong_choice_is_told_the_right_ones():
    with pytest.raises(ValueError, match="scale is 'group', expected 'std', 'batch' or None"):
        backsweep.group_advantages([1, 2], 2, scale="group")


def test_one_of_select_q_and_policy_is_allowed(backend, rng):
    args = problems.plain(rng, "q_targets", 6)
    args |= dict.fromkeys(["select_q", "policy"], args["next_q"])
    assert_refused(backend, "q_targets", args, "select_q", "policy", error=ValueError)


def test_nothing_is_guessed(backend, call, rng):
    names = {"gamma", "decay", "axis", "n", "scores", *ESTIMATORS[call].data[1:]}
    names |= set() if call in problems.LIMITS else {"lam"}
    names |= set() if call == "returns" else {"bootstrap"}
    args = problems.plain(rng, call, SHAPE)
    for name in sorted(names & set(args)):
        assert_refused(backend, call, {key: args[key] for key in args if key != name}, name)


@pytest.mark.parametrize("call", problems.BOOTSTRAPPED)
def test_each_step_has_exactly_one_value_after_it(backend, call, rng):
    args = problems.plain(rng, call, SHAPE)
    assert_refused(backend, call, args | {"next_values": np.ones(SHAPE)}, "bootstrap")
    assert_refused(backend, call, args | {"truncated": np.ones(SHAPE)}, "truncated_values=0")


def test_returns_takes_no_values(backend, rng):
    args = problems.plain(rng, "returns", SHAPE) | {"values": np.ones(SHAPE)}
    assert_refused(backend, "returns", args, "values", error=TypeError)


@pytest.mark.parametrize("call", problems.EPISODIC)
@pytest.mark.parametrize(
    ("name", "value", "came"),
    [
        ("terminated", ones_but_one(254, np.uint8), "254"),
        ("terminated", ones_but_one(-1, np.int64), "-1"),
        ("terminated", ones_but_one(256, np.int32), "256"),
        ("truncated", ones_but_one(0.5, np.float32), "0.5"),
        ("mask", ones_but_one(np.nan), "nan"),
        ("gamma", ones_but_one(1.25), "1.25"),
        ("gamma", ones_but_one(np.nan, np.float16), "nan"),
    ],
)
def test_bad_data(backend, call, rng, name, value, came):
    skip_unless(backend.checks_data, "checks that read the data are skipped here")
    args = problems.full(rng, call, SHAPE) | {name: value}
    assert_refused(backend, call, args, name, came, error=ValueError)


@pytest.mark.parametrize("offsets", [[], [0], [1, 6], [0, 5], [0, 7], [0, 4, 3, 6], [0, -1, 6]])
def test_bad_offsets(backend, call, rng, offsets):
    skip_unless(backend.checks_data, "checks that read the data are skipped here")
    args = problems.plain(rng, call, 6) | {"offsets": np.array(offsets, np.int64)}
    assert_refused(backend, call, args, "offsets", error=ValueError)


@pytest.mark.parametrize("offsets", [np.array([0.0, 6.0]), np.array([[0, 6]]), 6])
def test_offsets_are_a_list_of_integers(backend, call, rng, offsets):
    assert_refused(backend, call, problems.plain(rng, call, 6) | {"offsets": offsets}, "offsets")


@pytest.mark.parametrize("call", [call for call, row in ESTIMATORS.items() if row.outside])
def test_packed_input_needs_a_value_for_each_sequence(backend, call, rng):
    name = ESTIMATORS[call].outside
    args = problems.plain(rng, call, 6) | {"offsets": np.array([0, 2, 6]), name: np.ones(3)}
    assert_refused(backend, call, args, name, error=ValueError)


@pytest.mark.parametrize("out", [np.zeros(4), np.zeros((3, 1)), np.zeros(3, np.float32), [0.0] * 3])
def test_out_has_the_shape_and_type_of_the_result(backend, out):
    with pytest.raises(BAD_INPUT, match="out"):
        backend.run("returns", rewards=np.ones(3), gamma=0.5, out=out)


def test_out_has_an_array_for_each_result(backend):
    ones, out = backend.from_numpy(np.ones(3)), backend.from_numpy(np.zeros(3))
    for wrong in [out, (out,), (out, out, out)]:
        with pytest.raises(BAD_INPUT, match="out"):
            backsweep.gae(ones, ones, gamma=1, lam=1, bootstrap=0, out=wrong)


def test_out_may_not_overlap(backend):
    skip_unless(backend.has_out, "its arrays cannot be written to")
    memory = backend.from_numpy(np.ones(12))
    ones, first, second = backend.from_numpy(np.ones(4)), memory[:4], memory[4:8]
    args = {"rewards": ones, "values": ones, "gamma": 1, "lam": 1, "bootstrap": 0}
    for name in ["rewards", "values", "gamma", "lam", "terminated", "mask"]:
        for overlapping in [first, memory[7:11]]:
            with pytest.raises(ValueError, match=name):
                backsweep.gae(**args | {name: overlapping}, out=(first, second))
    with pytest.raises(ValueError, match="overlap"):
        backsweep.gae(**args, out=(first, memory[3:7]))
    assert (backend.to_numpy(memory) == 1).all()

    backsweep.gae(**args | {"rewards": memory[8:]}, out=(first, second))
    assert backend.to_numpy(second).tolist() == [4, 3, 2, 1]


def test_input_that_is_likely_misread_gets_a_warning(recwarn):
    for shape, size in [((8, 4), 4), ((8, 1), 4), ((8, 3), 6)]:
        backsweep.group_advantages(np.ones(shape), size)
    backsweep.nstep_transitions(np.ones(8), gamma=0.5, n=1, at=(5, 7))
    backsweep.group_advantages(np.ones((8, 3)), 4, axis=0)
    assert not recwarn
    for scores in (np.ones((8, 3)), np.ones((8, 2)), np.ones((8, 3, 1)), [[1] * 3] * 8):
        for size in (4, np.int64(4), np.array(4)):
            with pytest.warns(UserWarning, match="straddle its rows; pass axis=") as caught:
                backsweep.group_advantages(scores, size)
            assert caught[0].filename == __file__
    for pair in [(np.array([5, 7]), np.array([0, 2])), ([5, 7], [0, 2])]:
        with pytest.warns(UserWarning, match="as index="):
            backsweep.nstep_transitions(np.ones((8, 3)), gamma=0.5, n=1, axis=0, at=pair)

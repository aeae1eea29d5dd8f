"""`audit` on loops that were written without sight of its catalogue."""

import itertools

import numpy as np
import pytest
from audit_trials import LAYOUTS, audit_loop, draw, faults, result_of, sequences
from faulty_loops import ESTIMATORS, FAULTY, RIGHT, Loop, to_bfloat16

import backsweep
from backsweep import audit

LESSON = [10, 0, 2, 10]
EVERYTHING = ("terminated", "truncated", "mask", "bootstrap")


def label(loop):
    return f"{loop.estimator}-{loop.function.__name__}"


def named(text):
    return next(loop for loop in RIGHT + FAULTY if label(loop) == text)


def right_result(estimator, call):
    result = getattr(backsweep, estimator)(**call)
    return result[0] if estimator == "gae" else result


def kinds(report):
    return [finding.kind for finding in report.findings if "on_masked" not in finding.kind]


def is_named(loop, call):
    """Whether the audit names the loop's mistake. It must, unless the data hides it."""
    result = result_of(loop, call)
    report = audit(loop.estimator, result, **call)
    live = call.get("mask", True)
    if np.allclose(result * live, right_result(loop.estimator, call), rtol=1e-4, atol=1e-4):
        return False
    assert loop.kind in faults(report), report
    assert len(faults(report)) == 1 or report.findings[0].is_ambiguous, report
    return True


@pytest.mark.parametrize("loop", FAULTY, ids=label)
def test_a_faulty_loop_is_named(loop, rng):
    shown = [is_named(loop, draw(rng, loop.estimator, loop.needs, layout)) for layout in LAYOUTS]
    assert sum(shown) >= 3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_right_loops_raise_no_finding(dtype, rng):
    for loop in itertools.islice(itertools.cycle(RIGHT), 1000):
        steps = rng.choice([1, 2, 5, 30, 300, 1500], p=[0.1, 0.1, 0.3, 0.44, 0.05, 0.01])
        ends = rng.choice([0, 0.01, 0.1, 0.5])
        call = draw(rng, loop.estimator, layout=((steps,), 0), dtype=dtype, ends=ends)
        for name in {"gamma", "lam"} & set(call):
            call[name] = float(rng.choice([0, 1, 0.999, 0.95, rng.random()]))
        scale = dtype(rng.choice([1, 1, 1e-42, 1e-30, 1e25]))
        offset = dtype(rng.choice([0, 0, 1000]))
        for name in {"values", "next_values", "truncated_values", "bootstrap"} & set(call):
            call[name] = (call[name] + offset) * scale
        call["rewards"] *= scale * (rng.random(steps) < rng.choice([1, 0.03]))
        if "mask" in call:
            call["rewards"][~call["mask"]] = np.nan
        assert not kinds(audit_loop(loop, call)), (label(loop), call)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_returns_from_cumulative_sums_are_right(dtype, rng):
    rewards = (1 + rng.normal(size=3000)).astype(dtype)
    powers = dtype(0.99) ** np.arange(3000, dtype=dtype)
    assert audit("returns", (powers * rewards)[::-1].cumsum()[::-1] / powers, rewards, gamma=0.99)
    assert audit("returns", rewards.sum() - rewards.cumsum() + rewards, rewards, gamma=1)


def test_a_result_is_right_to_its_own_type(torch, rng):
    call = draw(rng, "gae", dtype=np.float32)
    result = right_result("gae", call)
    assert not kinds(audit("gae", result.astype(np.float16), **call))
    assert not kinds(audit("gae", torch.tensor(result).bfloat16(), **call))
    assert kinds(audit("gae", to_bfloat16(result), **call)) == ["low_precision"]


def test_empty_input_is_right_and_tests_nothing():
    report = audit("returns", [], [], gamma=0.9)
    assert (report.ok, report.steps, len(report.untested)) == (True, 0, 4)


@pytest.mark.parametrize(
    ("number", "expected"),
    [(18.91, []), (19.09, ["forward_pass"]), (17.019, ["first_reward_discounted"])],
)
def test_a_number_stands_for_the_first_step(number, expected):
    assert kinds(audit("returns", number, LESSON, gamma=0.9)) == expected


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("shape", [(12, 12), (9, 20), (5, 6, 7), (70, 90)])
def test_the_wrong_axis_is_named(estimator, shape, rng):
    call = draw(rng, estimator, layout=(shape, 1), features=["terminated"]) | {"axis": 0}
    result = result_of(next(x for x in RIGHT if x.estimator == estimator), call | {"axis": 1})
    assert kinds(audit(estimator, result, **call | {"bootstrap": 0})) == ["wrong_axis"]


@pytest.mark.parametrize(
    ("axis", "expected"), [(1, ["sequences_joined"]), (0, ["wrong_axis", "sequences_joined"])]
)
def test_a_flattened_batch_is_named(axis, expected, rng):
    rewards = rng.normal(size=(8, 10))
    result = backsweep.returns(rewards.ravel(), gamma=0.9).reshape(8, 10)
    assert kinds(audit("returns", result, rewards, gamma=0.9, axis=axis)) == expected


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "used", [{"gamma": 0.5}, {"gamma": 0.98765}, {"lam": 0.123}, {"gamma": 1, "lam": 0.25}], ids=str
)
def test_the_discounts_that_were_used_are_recovered(estimator, used, rng):
    call = draw(rng, estimator)
    used = {name: number for name, number in used.items() if name in call}
    report = audit(estimator, right_result(estimator, call | used), **call)
    found = {finding.kind: finding.used for finding in report.findings if not finding.is_note}
    assert found == pytest.approx({f"wrong_{name}": x for name, x in used.items()}, abs=2e-5)


def whiten(x, call, ddof, eps, each_sequence):
    x, mask = x.copy(), call["mask"]
    for at in [at for _, at in sequences(call)] if each_sequence else [...]:
        live = x[at][mask[at]]
        if len(live):
            x[at] = (x[at] - live.mean()) / (live.std(ddof=ddof) + eps) * mask[at]
    return x


@pytest.mark.parametrize(("ddof", "eps"), [(0, 0), (1, 1e-8), (1, 1e-4)])
@pytest.mark.parametrize("each_sequence", [False, True])
@pytest.mark.parametrize("name", ["trace", "one_done_flag", "another_lam", "mask_unused"])
def test_whitening_hides_nothing(name, each_sequence, ddof, eps, rng):
    loop = named(f"gae-{name}")
    call = draw(rng, "gae", features=EVERYTHING)
    report = audit("gae", whiten(result_of(loop, call), call, ddof, eps, each_sequence), **call)
    assert kinds(report) == [*filter(None, [loop.kind]), "whitened"]
    assert report.ok == (loop.kind is None)


def test_whitening_may_keep_the_mean_but_other_scaling_is_a_fault(rng):
    call = draw(rng, "gae", features=[])
    x = right_result("gae", call)
    assert kinds(audit("gae", (x - x.mean()) / x.std() + x.mean(), **call)) == ["whitened"]
    rescaled = audit("gae", 2 * x + 1, **call)
    assert kinds(rescaled) == ["unexplained"] and "times 2, plus 1" in rescaled.findings[0].cause


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("returns-another_gamma", "returns-running_sum_with_bootstraps"),
        ("returns-flag_of_the_row_before", "returns-powers_from_one"),
        ("returns-stored_in_integers", "returns-one_done_flag"),
        ("gae-one_done_flag", "gae-trace_of_lam_alone"),
        ("gae-starts_from_zero", "gae-one_filter_over_all"),
        ("gae-mask_unused", "gae-another_lam"),
        ("lambda_returns-starts_from_zero", "lambda_returns-one_filter_plus_values"),
        ("nstep_returns-terminated_alone", "nstep_returns-gamma_for_its_power"),
    ],
)
def test_two_mistakes_are_found_together(outer, inner, rng):
    outer, inner = named(outer), named(inner)
    needs = outer.needs + inner.needs
    both = Loop(
        None, outer.estimator, lambda d: outer.function.__wrapped__(d, inner.function), needs
    )
    call = draw(rng, both.estimator, needs, "3-D", features=[])
    assert faults(audit_loop(both, call)) == {outer.kind, inner.kind}


def test_mistakes_that_the_data_cannot_separate_are_both_listed():
    # The reset state is worth 0, like a terminal one.
    call = {"rewards": [1, 2, 3], "values": [5, 7, 0], "gamma": 0.9, "lam": 0.8, "bootstrap": 1}
    call |= {"truncated": [0, 1, 0], "truncated_values": 4}
    report = audit("gae", right_result("gae", call | {"truncated_values": 0}), **call)
    assert kinds(report) == ["truncation_as_termination", "bootstrap_from_reset_state"]
    assert all(finding.is_ambiguous for finding in report.findings)
    assert "cannot tell it from bootstrap_from_reset_state" in report.findings[0].message


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("steps", [1, 2, 3, 6, 40])
def test_noise_and_a_corrupted_step_get_no_story(estimator, steps, rng):
    for _ in range(4):
        features = ["terminated", "truncated", "bootstrap"]
        call = draw(rng, estimator, layout=((steps,), 0), dtype=np.float64, features=features)
        corrupted = right_result(estimator, call)
        corrupted[rng.integers(steps)] += rng.normal()
        for result in (corrupted, rng.normal(size=steps)):
            assert kinds(audit(estimator, result, **call)) == ["unexplained"]


def test_a_finding_says_where_and_how_much():
    rewards = np.ones((4, 3))
    truncated = np.zeros((4, 3), bool)
    terminated = truncated.copy()
    truncated[3, 1] = truncated[3, 2] = terminated[1, 1] = terminated[0, 2] = True
    call = {"gamma": 0.5, "axis": 0, "terminated": terminated, "truncated": truncated}
    result = backsweep.returns(rewards, truncated_values=0, **call)
    finding = audit("returns", result, rewards, truncated_values=8, **call).findings[0]
    assert (finding.first_step, finding.index) == (1, (1, 2))
    assert (finding.got, finding.right, finding.share) == (1.75, 2.75, 5 / 12)
    assert "step 1, index [1, 2]: 1.75 instead of 2.75; 41.7% of steps" in finding.message
    assert finding.fix in finding.message


def test_under_offsets_steps_count_from_the_start_of_the_array():
    finding = audit("returns", [2, 1, 9, 1], [1] * 4, gamma=1, offsets=[0, 2, 4]).findings[0]
    assert (finding.first_step, finding.index) == (2, (2,))


@pytest.mark.parametrize(
    ("absent", "untested"),
    [("terminated", "termination"), ("truncated", "truncation"), ("mask", "mask"), (None, None)],
)
def test_what_the_data_lacks_is_reported_untested(absent, untested, rng):
    call = draw(rng, "gae", layout="3-D", features=set(EVERYTHING) - {absent})
    assert audit_loop(named("gae-trace"), call).untested == [*filter(None, [untested])]


def test_rewards_and_flags_on_masked_steps_are_notes():
    call = {"gamma": 1, "mask": [1, 0, 0, 1], "terminated": [0, 0, 1, 0]}
    report = audit("returns", [2, 0, 0, 1], [1, 5, 0, 1], **call)
    assert report.ok
    notes = [(finding.kind, finding.first_step) for finding in report.findings]
    assert notes == [("reward_on_masked_step", 1), ("flag_on_masked_step", 2)]


@pytest.mark.parametrize("layout", [((1025,), 0), ((5000,), 0), ((1500, 3), 0), ((40, 60), 1)])
@pytest.mark.parametrize("ends", [0.002, 0.1])
def test_large_data_is_searched_as_well_as_small(layout, ends, rng):
    by_kind = {loop.kind: loop for loop in FAULTY[::-1] if loop.estimator == "gae"}
    by_kind["forward_pass"] = named("gae-filter_without_reversing")
    loops = [*by_kind.values(), named("returns-running_sum_inserted_in_front")]
    calls = [draw(rng, loop.estimator, loop.needs, layout, np.float64, ends=ends) for loop in loops]
    assert sum(map(is_named, loops, calls)) > len(loops) / 2


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_one_early_truncation_in_a_long_sequence_is_enough(gamma, rng):
    call = draw(rng, "gae", layout=((50_000,), 0), dtype=np.float64, features=["truncated"])
    call |= {"gamma": gamma, "lam": 1, "truncated": np.arange(50_000) == 20}
    result = right_result("gae", call | {"truncated_values": 0})
    assert kinds(audit("gae", result, **call)) == ["truncation_as_termination"]
    result[30_000] += 1
    assert kinds(audit("gae", result, **call)) == ["unexplained"]


def test_tensors_that_require_grad_are_audited(torch):
    rewards = torch.tensor([10.0, 0, 2, 10], requires_grad=True)
    values = 2 * rewards
    deltas = rewards + 0.9 * torch.cat([values[1:], torch.zeros(1)]) - values
    call = {"gamma": 0.9, "lam": 0, "bootstrap": torch.ones(())}
    report = audit("gae", (deltas, deltas + values), rewards, values, **call)
    assert kinds(report) == ["bootstrap_dropped"]


def test_jax_arrays_are_audited(jax):
    rewards = jax.numpy.array(LESSON, "float32")
    result = jax.numpy.array([18.91, 9.9, 11, 10])
    assert audit("returns", result, rewards, gamma=0.9).ok
    assert kinds(audit("returns", result[::-1], rewards, gamma=0.9)) == ["order_reversed"]


@pytest.mark.parametrize(
    ("estimator", "result", "keywords", "error", "word"),
    [
        ("scan", 1, {}, ValueError, "scan"),
        ("gae", (None, None), {"values": LESSON, "lam": 1, "bootstrap": 0}, TypeError, "result"),
        ("gae", (LESSON, [1]), {"values": LESSON, "lam": 1, "bootstrap": 0}, ValueError, "returns"),
        (backsweep.returns, 1, {}, TypeError, "name"),
        ("returns", None, {}, TypeError, "result"),
        ("returns", "19", {}, TypeError, "result"),
        ("returns", [1, 2], {}, ValueError, "result has shape"),
        ("returns", [[1], [2], [3], [4]], {}, ValueError, "result has shape"),
        ("returns", 1, {"gamma": 2}, ValueError, "gamma"),
        ("returns", 1, {"lam": 1}, TypeError, "lam"),
        ("returns", 1, {"out": np.zeros(4)}, TypeError, "out"),
        ("returns", 1, {"terminated": [0, 2, 0, 0]}, ValueError, "terminated"),
        ("returns", 1, {"truncated": [0, 1, 0, 0]}, ValueError, "truncated_values"),
        ("gae", 1, {"lam": 1}, TypeError, "values"),
        ("nstep_returns", 1, {"values": LESSON, "bootstrap": 0, "n": 0}, ValueError, "n is 0"),
    ],
)
def test_bad_arguments_are_named(estimator, result, keywords, error, word):
    with pytest.raises(error, match=word):
        audit(estimator, result, LESSON, **{"gamma": 0.9} | keywords)


def test_discounts_multiplied_in_float32_are_right(rng):
    call = draw(rng, "gae", dtype=np.float64) | {"gamma": 0.9, "lam": 0.8}
    gamma = np.float32(0.9)
    narrow = {"gamma": float(gamma), "lam": float(gamma * np.float32(0.8)) / float(gamma)}
    assert not kinds(audit("gae", right_result("gae", call | narrow), **call))


def test_a_result_on_a_masked_step_is_a_note():
    report = audit("returns", [2, 7, 1], [1, 0, 1], gamma=1, mask=[1, 0, 1])
    assert report.ok
    assert [(each.kind, each.first_step, each.got) for each in report.findings] == [
        ("result_on_masked_step", 1, 7)
    ]
    assert not audit("returns", [2, 0, 1], [1, 0, 1], gamma=1, mask=[1, 0, 1]).findings
    call = {"gamma": 1, "lam": 1, "bootstrap": 0, "mask": [1, 0]}
    (note,) = audit("gae", ([-1, 0], [1, 3]), [1, 0], [2, 3], **call).findings
    assert (note.kind, note.output) == ("result_on_masked_step", 1)


def test_one_number_is_blamed_on_what_it_can_show():
    (finding,) = audit("returns", 22, LESSON, gamma=0.9).findings
    assert (finding.kind, finding.used) == ("wrong_gamma", 1)
    (finding,) = audit("returns", 4.09, [0, 0, 1, 0, 5], gamma=0.9).findings
    assert "digits" in finding.fix and "float" not in finding.message


def test_constant_rewards_leave_a_cause_open(rng):
    tails = np.array([sum(0.98**k for k in range(40 - t)) for t in range(40)])
    report = audit("returns", tails + 0.98 * 12.5, np.ones(40), gamma=0.98, bootstrap=12.5)
    assert kinds(report)[0] == "bootstrap_discounted_once"
    assert all(finding.is_ambiguous for finding in report.findings)
    for rewards, is_open in ((np.ones(40), True), (rng.normal(size=40), False)):
        right = backsweep.returns(rewards, gamma=0.98)
        finding = audit("returns", right + rewards, rewards, gamma=0.98).findings[0]
        assert finding.is_ambiguous == ("all the same" in finding.message) == is_open


def test_right_numbers_in_another_order_are_named(rng):
    call = draw(rng, "gae", layout="time last", features=["terminated"])
    shuffled = rng.permuted(right_result("gae", call), axis=1)
    assert kinds(audit("gae", shuffled, **call)) == ["order_shuffled"]


@pytest.mark.parametrize("features", [EVERYTHING, ["terminated", "next_values"]])
def test_both_results_of_a_pair_are_checked(features, rng):
    call = draw(rng, "gae", layout="time first", features=features)
    advantages, returns = backsweep.gae(**call)
    whitened = backsweep.whiten(advantages, mask=call.get("mask"))
    leaky = backsweep.gae(**call | {"terminated": None})
    for pair, expected in [
        ((advantages, returns), []),
        ((None, returns), []),
        ((whitened, returns), [("whitened", 0)]),
        ((advantages, returns * np.nan), [("unexplained", 1)]),
        ((advantages, backsweep.gae(**call | {"lam": 1}).returns), [("wrong_lam", 1)]),
        ((whitened, whitened + call["values"]), [("returns_from_whitened", 1), ("whitened", 0)]),
        (leaky, [("termination_ignored", 0)]),
        ((advantages, leaky.returns), [("termination_ignored", 1)]),
    ]:
        findings = audit("gae", pair, **call).findings
        assert [
            (each.kind, each.output) for each in findings if "on_masked" not in each.kind
        ] == expected

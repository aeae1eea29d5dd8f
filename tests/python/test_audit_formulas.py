"""The formulas that an audit recovers are true, and rounding neither makes nor hides a fault."""

import collections
import itertools

import mutants
import numpy as np
import pytest
from audit_trials import draw, faults
from faulty_loops import to_bfloat16

import backsweep
from backsweep import Formula, audit, probe

NUMBERS = {"gamma": 0.9, "lam": 0.7}


def outcome(right, mutant, dtype, rng):
    calls = []
    report = probe(right.estimator, mutant.as_function(calls, dtype), layout="steps")
    steady = [call for call in calls if np.ptp(call.get("log_ratios", 0)) == 0]
    fresh = [mutants.fresh_inputs((steady or calls)[-1], rng) for _ in range(5)]
    if all(np.allclose(mutant(**given), right(**given)) for given in fresh):
        return "harmless"
    if report.ok:
        return "passed"
    claims = [finding.formulas for finding in report.findings if finding.formulas]
    if not claims:
        return "no formula"
    checks = itertools.product(claims, fresh)
    is_true = all(mutants.follows(mutant(**given), given, each, right) for each, given in checks)
    return "true" if is_true else "false"


@pytest.mark.parametrize("estimator", mutants.BRANCHES)
def test_a_mutant_gets_a_true_formula(estimator, rng):
    right = mutants.right_loop(estimator)
    counts = collections.Counter(
        outcome(right, mutants.mutate(right, rng), dtype, rng) for dtype in [float, np.float32] * 30
    )
    assert counts["passed"] == counts["false"] == 0, counts
    assert counts["true"] >= 50 and counts["no formula"] <= 0.02 * counts["true"], counts


@pytest.mark.parametrize("estimator", mutants.BRANCHES)
def test_the_loops_that_are_mutated_are_right_and_the_check_can_fail(estimator, rng):
    right, calls = mutants.right_loop(estimator), []
    assert probe(estimator, right.as_function(calls), layout="steps").ok
    given = mutants.fresh_inputs(calls[0], rng)
    assert mutants.follows(right(**given), given, (), right)
    for place in ("inside", "truncated", "terminated-2", "first"):
        false = [Formula(place, {"rewards[t]": 1, "bootstrap": 1}, {})]
        assert not mutants.follows(right(**given), given, false, right)


def blend(rewards, values, terminated, bootstrap, gamma, lam, own_value=True):
    out, total, after = np.zeros(len(rewards)), bootstrap, np.append(values[1:], bootstrap)
    for t in reversed(range(len(rewards))):
        value = values[t] if own_value and t + 1 < len(rewards) else after[t]
        out[t] = total = rewards[t] + gamma * (1 - terminated[t]) * (
            (1 - lam) * value + lam * total
        )
    return out


def test_a_formula_is_given_as_weights_and_as_text():
    (finding,) = probe("lambda_returns", blend).findings
    assert finding.kind == "other_formula"
    ((where, yours, right),) = finding.formulas
    assert where == "inside"
    assert yours == pytest.approx({"rewards[t]": 1, "values[t]": 0.27, "result[t+1]": 0.63})
    assert right == pytest.approx({"rewards[t]": 1, "values[t+1]": 0.27, "result[t+1]": 0.63})
    assert finding.message.splitlines()[1:] == [
        "inside an episode, yours is   G[t] = r[t] + gamma*(1-lam)*values[t]   + gamma*lam*G[t+1]",
        "and it should be              G[t] = r[t] + gamma*(1-lam)*values[t+1] + gamma*lam*G[t+1]",
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("whitens", [False, True])
@pytest.mark.parametrize("steps", [60, 20_000])
def test_one_data_set_is_enough(steps, whitens, dtype, rng):
    rewards, values = rng.normal(size=(2, steps))
    mask, terminated = rng.random(steps) > 0.1, rng.random(steps) < 0.03
    result = np.zeros(steps, dtype)
    result[mask] = blend(rewards[mask], values[mask], terminated[mask], 1.5, **NUMBERS)
    result = backsweep.whiten(result, mask=mask) if whitens else result
    call = {"mask": mask, "terminated": terminated, "bootstrap": 1.5} | NUMBERS
    finding = audit("lambda_returns", result, rewards, values, **call).findings[0]
    assert finding.formulas[0].where == "inside"
    assert finding.formulas[0].yours == pytest.approx(
        {"rewards[t]": 1, "values[t]": 0.27, "result[t+1]": 0.63}
    )


def test_whitening_is_undone_at_the_scale_that_leaves_most_weights_right():
    def reads_ahead(rewards, values, bootstrap, gamma, lam):
        later = np.append(rewards[1:], 0) / 2
        return backsweep.whiten(
            backsweep.gae(later, values, bootstrap=bootstrap, gamma=gamma, lam=lam)[0]
        )

    _, yours, _ = probe("gae", reads_ahead).findings[0].formulas[0]
    assert yours == pytest.approx(
        {"rewards[t+1]": 0.5, "values[t]": -1, "values[t+1]": 0.9, "result[t+1]": 0.63}
    )


def test_rewards_of_0_leave_a_formula_open(rng):
    rewards, values = rng.normal(size=(2, 100))
    ends = np.arange(100) % 10 == 4
    call = {"gamma": 0.9, "bootstrap": 1, "terminated": ends}
    for given, is_open in ((rewards, False), (rewards * ~ends, True)):
        result = backsweep.td_targets(given, values, **call) - ends * values
        (finding,) = audit("td_targets", result, given, values, **call).findings
        assert finding.formulas == (
            ("terminated", {"rewards[t]": 1, "values[t]": -1}, {"rewards[t]": 1}),
        )
        assert finding.is_ambiguous == is_open


def test_a_known_kind_has_formulas_even_on_little_data():
    (finding,) = audit("returns", [10, 9, 10.1, 19.09], [10, 0, 2, 10], gamma=0.9).findings
    assert finding.kind == "forward_pass"
    assert finding.formulas[0] == Formula(
        "inside", {"rewards[t]": 1, "result[t-1]": 0.9}, {"rewards[t]": 1, "result[t+1]": 0.9}
    )


def test_weights_that_vary_by_step_give_no_formula(rng):
    rewards, gamma = rng.normal(size=50), rng.random(50)
    result = backsweep.returns(rewards, gamma=gamma)
    (finding,) = audit("returns", result, rewards, gamma=gamma, bootstrap=3).findings
    assert (finding.kind, finding.formulas) == ("bootstrap_dropped", ())


def mixed_gae(call, types, gamma):
    """`types` are those of the rewards, the values, the discounts, each term and the sum."""
    rewards, values, discounts, term, total = types
    r, v = (
        call["rewards"].astype(rewards),
        np.append(call["values"], call["bootstrap"]).astype(values),
    )
    out, carried = np.zeros(len(r)), total(0)
    for t in reversed(range(len(r))):
        alive = not call["terminated"][t]
        error = r[t] + term(discounts(gamma) * v[t + 1]) * alive - v[t]
        out[t] = carried = total(
            error + discounts(gamma) * discounts(call["lam"]) * alive * carried
        )
    return out


@pytest.mark.parametrize(
    "types",
    list(itertools.product([np.float64, np.float32], repeat=5))[1:],
    ids=lambda types: "-".join(each.__name__[-2:] for each in types),
)
def test_every_mix_of_float32_and_float64(types, rng):
    for gamma, lam in ((0.99, 0.95), (1, 1)):
        call = draw(
            rng,
            "gae",
            layout=((300,), 0),
            dtype=np.float64,
            features=["terminated", "bootstrap"],
            ends=0.02,
        )
        call |= {"gamma": gamma, "lam": lam}
        result = mixed_gae(call, types, gamma)
        is_narrow = np.array_equal(result, np.float32(result))
        assert is_narrow or types[-1] is np.float64
        assert faults(audit("gae", result, **call)) == ({"low_precision"} if is_narrow else set())
        assert audit("gae", np.float32(result), **call).ok
        assert audit("gae", backsweep.whiten(result), **call).ok
        assert faults(audit("gae", (result, result + call["values"]), **call)) <= {"low_precision"}
        assert faults(audit("gae", mixed_gae(call, types, 0.985), **call)) == {"wrong_gamma"}
        dropped = mixed_gae(call | {"terminated": np.zeros(300, bool)}, types, gamma)
        assert audit("gae", dropped, **call).findings[0].kind == "termination_ignored"


def test_a_sum_in_16_bits_hides_no_fault(rng):
    rewards = rng.normal(size=200).astype(np.float32)

    def summed(weight):
        out, total = np.zeros_like(rewards), 0
        for t in reversed(range(200)):
            out[t] = total = to_bfloat16(rewards[t] + weight * total)
        return audit("returns", out, rewards, gamma=0.9)

    assert faults(summed(0.9)) == {"low_precision"}
    for weight in (0.8, -0.9):
        report = summed(weight)
        assert faults(report) == {"other_formula", "low_precision"}
        assert report.findings[0].formulas[0].yours == pytest.approx(
            {"rewards[t]": 1, "result[t+1]": weight}
        )
    whitened = to_bfloat16(backsweep.whiten(backsweep.returns(rewards, gamma=0.9)))
    assert faults(audit("returns", whitened, rewards, gamma=0.9)) == {"low_precision"}

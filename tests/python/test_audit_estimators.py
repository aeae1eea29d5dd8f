"""Audits of TD targets, V-trace, Retrace and group advantages."""

import numpy as np
import pytest
from audit_trials import draw, faults
from faulty_loops import to_bfloat16

import backsweep
from backsweep import audit, probe

EVERYTHING = ("terminated", "truncated", "mask", "bootstrap")
OVER_TIME = ("td_targets", "vtrace", "retrace")


def call_of(estimator, rng, **options):
    call = draw(rng, estimator, **{"features": EVERYTHING} | options)
    spare = rng.normal(size=(2, *call["rewards"].shape)).astype(call["rewards"].dtype)
    if estimator != "td_targets":
        call |= {"log_ratios": spare[0] / 2, "lam": 0.8, "c_max": 1.2}
    more = {"vtrace": {"rho_max": 1.6, "pg_rho_max": 1.6}, "retrace": {"q_values": spare[1]}}
    return call | more.get(estimator, {})


@pytest.mark.parametrize("estimator", OVER_TIME)
def test_float32_copies_of_the_inputs_are_right(estimator, rng):
    for _ in range(40):
        call = call_of(estimator, rng, dtype=np.float64, features=None)
        if "log_ratios" in call:
            call["log_ratios"] *= rng.choice([1, 20])
        narrow = {name: np.float32(x) for name, x in call.items() if np.asarray(x).dtype == float}
        assert audit(estimator, getattr(backsweep, estimator)(**call | narrow), **call).ok


def test_a_ratio_that_overflows_leaves_the_other_steps_right():
    call = {"rewards": [1, 2, 3], "values": [4, 5, 6], "log_ratios": [0, 0, 1000], "bootstrap": 0}
    call |= {"gamma": 0, "rho_max": np.inf}
    assert audit("vtrace", backsweep.vtrace(**call), **call).ok


def changes(call):
    """Yield a kind, and the arguments with which the right code makes that mistake."""
    yield "termination_ignored", {"terminated": None}
    yield "truncation_as_termination", {"truncated_values": 0}
    yield "bootstrap_dropped", {"bootstrap": 0}
    yield "mask_ignored", {"mask": None}
    yield "wrong_gamma", {"gamma": 0.5}
    if "log_ratios" in call:
        yield "wrong_lam", {"lam": 1}
        yield "wrong_ratios", {"log_ratios": -call["log_ratios"]}
        yield "wrong_ratios", {"log_ratios": 0 * call["log_ratios"]}
        yield "wrong_clipping", {"c_max": np.inf}
    if "rho_max" in call:
        yield "wrong_clipping", {"rho_max": 1.2, "pg_rho_max": 1.2, "c_max": 1.6}


@pytest.mark.parametrize("estimator", OVER_TIME)
def test_mistakes_are_named(estimator, rng):
    call = call_of(estimator, rng, layout="3-D")
    for kind, change in changes(call):
        assert faults(audit(estimator, getattr(backsweep, estimator)(**call | change), **call)) == {
            kind
        }


def test_a_probe_holds_the_ratios_still_to_find_a_formula():
    def unweighted_errors(rewards, values, log_ratios, bootstrap, gamma):
        errors = rewards + gamma * np.append(values[1:], bootstrap) - values
        return values + backsweep.scan(errors, gamma * np.minimum(1, np.exp(log_ratios)))

    report = probe("vtrace", unweighted_errors)
    (finding,) = report.findings
    assert (finding.kind, finding.output) == ("other_formula", 1)
    assert "ratio = 0.55" in str(report)
    assert finding.formulas[0].yours == pytest.approx(
        {"rewards[t]": 1, "values[t+1]": 0.9 * 0.45, "result[t+1]": 0.9 * 0.55}
    )
    assert finding.formulas[0].right == pytest.approx(
        {"rewards[t]": 0.55, "values[t]": 0.45, "result[t+1]": 0.9 * 0.55}
    )


def test_vtraces_advantages_have_a_formula_where_the_limits_differ():
    def richer_where_clipped(rewards, values, log_ratios, bootstrap, gamma, rho_max, c_max):
        shifted = np.where(log_ratios > np.log(rho_max), values / 2, 0)
        call = {"gamma": gamma, "bootstrap": bootstrap, "rho_max": rho_max, "c_max": c_max}
        return backsweep.vtrace(rewards + shifted, values, log_ratios, pg_rho_max=rho_max, **call)

    # A[t] = rho * d[t] + gamma * (rho * (rho - c) * d[t+1] + c * A[t+1])
    where, yours, right = probe("vtrace", richer_where_clipped).findings[0].formulas[0]
    later = 0.9 * 1.5 * 0.25
    expected = {"rewards[t]": 1.5, "rewards[t+1]": later, "result[t+1]": 0.9 * 1.25}
    expected |= {"values[t]": -1.5, "values[t+1]": 1.35 - later, "values[t+2]": 0.9 * later}
    assert (where, right) == ("inside", pytest.approx(expected))
    assert yours == pytest.approx(expected | {"values[t]": -0.75, "values[t+1]": 1.35 - later / 2})


def test_retrace_with_the_ratio_of_the_step_itself_is_named():
    def own_ratio(rewards, q_values, next_values, log_ratios, gamma):
        early = np.append(0, log_ratios[:-1])
        return backsweep.retrace(
            rewards, q_values, None, early, gamma=gamma, next_values=next_values
        )

    assert faults(probe("retrace", own_ratio)) == {"wrong_ratios"}


def standardised(rows, ddof=1, eps=1e-6):
    return (rows - rows.mean(1)[:, None]) / (rows.std(1, ddof=ddof)[:, None] + eps)


def centred(rows):
    return rows - rows.mean(1)[:, None]


GROUP_MISTAKES = [
    ("", standardised),
    ("wrong_spread", lambda x: standardised(x, ddof=0)),
    ("wrong_spread", centred),
    ("wrong_spread", lambda x: centred(x) / (x.std(ddof=1) + 1e-6)),
    ("wrong_spread", lambda x: centred(x) / (x.var(1, ddof=1)[:, None] + 1e-6)),
    ("wrong_eps", lambda x: standardised(x, eps=1e-4)),
    ("wrong_eps", lambda x: standardised(x, eps=0)),
    ("wrong_eps", lambda x: centred(x) / np.sqrt(x.var(1, ddof=1)[:, None] + 1e-4)),
    ("wrong_groups", lambda x: standardised(x.reshape(1, -1))),
    ("wrong_groups", lambda x: standardised(x.reshape(4, -1))),
    ("wrong_groups", lambda x: standardised(x.reshape(4, -1).T).T),
    ("wrong_baseline", lambda x: standardised(x) * 4 / 3),
    ("wrong_baseline", lambda x: x / (x.std(1, ddof=1)[:, None] + 1e-6)),
    ("wrong_groups wrong_spread", lambda x: standardised(x.reshape(1, -1), ddof=0)),
    ("wrong_eps wrong_spread", lambda x: standardised(x, ddof=0, eps=1e-3)),
    ("low_precision", lambda x: to_bfloat16(standardised(x)).astype(x.dtype)),
    ("unexplained", lambda x: np.roll(standardised(x), 1)),
]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("kinds", "function"), GROUP_MISTAKES)
def test_group_mistakes_are_named(kinds, function, dtype, rng):
    scores = rng.random((6, 4)).astype(dtype)
    scores[2] = 1
    report = audit("group_advantages", function(scores).ravel(), scores.ravel(), 4)
    assert faults(report) == set(kinds.split()), report
    assert not any(finding.formulas for finding in report.findings)


def test_a_group_finding_says_where_and_what_was_used(rng):
    scores, labels = rng.random(12), list("abcabcabcabc")
    result = backsweep.group_advantages(scores, labels, eps=0.01)
    (finding,) = audit("group_advantages", result, scores, labels).findings
    assert (finding.kind, finding.used, finding.index, finding.share) == (
        "wrong_eps",
        0.01,
        (0,),
        1,
    )
    (finding,) = audit(
        "group_advantages", backsweep.group_advantages(scores, 4), scores, labels
    ).findings
    assert "Each run of 4 scores" in finding.cause


@pytest.mark.parametrize("baseline", ["mean", "leave_one_out"])
@pytest.mark.parametrize("scale", ["std", "batch", None])
def test_groups_are_audited_against_the_call_that_is_given(baseline, scale, rng):
    call = {
        "scores": rng.normal(size=40),
        "groups": rng.integers(-3, 9, 40),
        "mask": rng.random(40) < 0.8,
    }
    call |= {"baseline": baseline, "scale": scale}
    assert audit("group_advantages", backsweep.group_advantages(**call), **call).ok
    unmasked = backsweep.group_advantages(**call | {"mask": None})
    assert faults(audit("group_advantages", unmasked, **call)) == {"mask_ignored"}


@pytest.mark.parametrize("groups", [4, list("abcabcab")])
def test_groups_along_an_axis_and_of_a_population(groups, rng):
    call = {"scores": rng.normal(size=(2, 8, 3)), "groups": groups, "axis": 1, "ddof": 0}
    right = backsweep.group_advantages(**call)
    assert audit("group_advantages", right, **call).ok
    assert faults(audit("group_advantages", right, **call | {"ddof": 1})) == {"wrong_spread"}
    flat = backsweep.group_advantages(call["scores"], 6, ddof=0)
    assert faults(audit("group_advantages", flat, **call)) == {"wrong_groups"}
    with pytest.raises(ValueError, match="ddof is 2"):
        audit("group_advantages", right, **call | {"ddof": 2})


@pytest.mark.parametrize("ddof", [0, 1])
@pytest.mark.parametrize("baseline", ["mean", "leave_one_out"])
def test_groups_with_weights_and_the_scale_of_each_line(baseline, ddof, rng):
    call = {"scores": rng.normal(size=(8, 3)), "groups": 4, "axis": 0, "scale": "batch"}
    call |= {"weights": rng.integers(3, size=(8, 3)), "baseline": baseline, "ddof": ddof}

    def found(result):
        return faults(audit("group_advantages", result, **call))

    assert audit("group_advantages", backsweep.group_advantages(**call), **call).ok
    assert found(backsweep.group_advantages(**call | {"weights": None})) == {"wrong_baseline"}
    centred = backsweep.group_advantages(**call | {"scale": None})
    assert found(centred / (call["scores"].std(ddof=ddof) + 1e-6)) == {"wrong_spread"}
    assert found(centred / (call["scores"].std(axis=0, ddof=ddof) + 0.01)) == {"wrong_eps"}


def test_a_probe_of_groups_has_ids_out_of_order_and_equal_scores():
    def ignores_the_ids(scores, index):
        return standardised(scores.reshape(-1, 4))

    def no_eps(scores):
        return standardised(scores, eps=0)

    assert faults(probe("group_advantages", ignores_the_ids)) == {"wrong_groups"}
    assert faults(probe("group_advantages", no_eps)) == {"wrong_eps"}


def test_a_result_of_groups_has_the_shape_of_the_scores():
    with pytest.raises(ValueError, match="like scores"):
        audit("group_advantages", 0.5, [1, 2], 2)
    with pytest.raises(ValueError, match="groups is 3"):
        audit("group_advantages", [0, 0], [1, 2], 3)
    assert audit("group_advantages", [], [], 2).ok

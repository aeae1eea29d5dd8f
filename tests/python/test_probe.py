"""`probe` takes a function as it is, and separates every mistake."""

import inspect
import itertools

import numpy as np
import pytest
import usual_functions as usual
from audit_trials import faults
from backends import import_framework
from faulty_loops import FAULTY, RIGHT, run

import backsweep
from backsweep import probe
from backsweep.testing import assert_correct

REQUIRED = {
    "returns": ["rewards", "gamma"],
    "gae": ["rewards", "values", "gamma", "lam"],
    "lambda_returns": ["rewards", "values", "gamma", "lam"],
    "nstep_returns": ["rewards", "values", "gamma", "n"],
}
FLAGS = ("terminated", "truncated", "mask")


def parameter_lists(loop):
    for *has, last in itertools.product([0, 1], [0, 1], [0, 1], ["", "bootstrap", "next_values"]):
        names = [*REQUIRED[loop.estimator], *itertools.compress(FLAGS, has), *filter(None, [last])]
        if "truncated" in names and last != "next_values":
            names.append("truncated_values")
        if set(loop.needs) <= {"integers", *names}:
            yield names


def taking(names, loop):
    def function(**arguments):
        return run(loop, **arguments)

    function.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    )
    return function


@pytest.mark.parametrize(
    "loop", RIGHT + FAULTY, ids=lambda loop: f"{loop.estimator}-{loop.function.__name__}"
)
def test_a_probe_finds_the_one_mistake_or_none(loop, rng):
    fewest, *others, most = parameter_lists(loop)
    for names in [fewest, most, *(others[at] for at in rng.permutation(len(others))[:3])]:
        report = probe(loop.estimator, taking(names, loop))
        assert [each.kind for each in report.findings] == [*filter(None, [loop.kind])], names


@pytest.mark.parametrize(
    "estimator", [*REQUIRED, "td_targets", "vtrace", "retrace", "group_advantages"]
)
def test_the_library_passes_with_nothing_untested(estimator):
    report = probe(estimator, getattr(backsweep, estimator))
    assert report.ok
    assert not report.untested


def test_what_a_function_does_not_take_is_untested():
    report = probe("returns", lambda rewards, gamma: backsweep.returns(rewards, gamma=gamma))
    assert report.untested == ["termination", "truncation", "mask", "bootstrap"]


def test_a_function_may_write_into_its_inputs():
    def in_place(rewards, gamma):
        for t in reversed(range(len(rewards) - 1)):
            rewards[t] += gamma * rewards[t + 1]
        return rewards

    assert [finding.kind for finding in probe("returns", in_place).findings] == ["integer_rounding"]


def test_whitening_is_a_note():
    def whitened(**arguments):
        return backsweep.whiten(backsweep.gae(**arguments)[0], mask=arguments["mask"])

    report = probe("gae", whitened)
    assert report.ok
    assert [finding.kind for finding in report.findings] == ["whitened"]


@pytest.mark.parametrize(
    ("function", "word"),
    [
        (lambda rewards, gamma, d, e, f=0: 0, r'needs d, e, .* names=\{"d": ..., "e": ...\}'),
        (lambda rewards: 0, "no parameter gamma"),
        (lambda rewards, gamma: None, "result is None"),
        ([1], "something to call"),
    ],
)
def test_a_function_that_cannot_be_probed_is_explained(function, word):
    with pytest.raises(TypeError, match=word):
        probe("returns", function)


@pytest.mark.parametrize(
    ("library", "estimator", "function", "untested"),
    [
        pytest.param(library, *case, id=getattr(case[1], "__name__", "partial"))
        for library, cases in (("numpy", usual.NUMPY), ("torch", usual.TORCH), ("jax", usual.JAX))
        for case in cases
    ],
)
def test_a_usual_function_needs_no_wrapper(library, estimator, function, untested):
    import_framework(library)
    report = probe(estimator, function)
    assert report.ok and report.untested == untested, report


def gae(rewards, values, terminated, bootstrap, gamma, lam, cut=lambda flags: flags, shift=0):
    out, carried = np.zeros(np.shape(rewards)), 0
    flags = np.roll(terminated, -shift, axis=0)
    flags[len(flags) - shift :] = 0
    for t in reversed(range(len(rewards))):
        error = rewards[t] + gamma * bootstrap * (1 - flags[t]) - values[t]
        out[t] = carried = error + gamma * lam * carried * (1 - cut(flags[t]))
        bootstrap = values[t]
    return out


def test_the_report_says_how_the_function_was_read():
    report = probe("gae", usual.one_more_value)
    assert report.reading == {
        "rews": "rewards",
        "vals": "values",
        "dones": "terminated",
        "gamma": "gamma",
        "lmbda": "lam",
    }
    assert report.unused == ["normalize"]
    assert "rews as rewards" in str(report) and "defaults: normalize" in str(report)
    assert probe("gae", usual.flags_before_their_steps).reading["dones"] == "starts"
    assert "gamma = 0.97 from self.gamma" in " ".join(
        str(probe("gae", usual.Agent().advantages)).split()
    )


def test_parameters_with_defaults_are_passed():
    def two_mistakes(rewards, values, dones=None, last_value=0.0, gamma=0.99, lam=0.95):
        return gae(rewards, values, dones, 0, gamma, lam, cut=lambda flags: 0)

    assert faults(probe("gae", two_mistakes)) == {"trace_not_cut", "bootstrap_dropped"}


def test_roles_come_from_names_and_another_reading_is_only_mentioned():
    def shifted(rewards, values, dones, last_value, gamma, lam):
        return gae(rewards, values, dones, last_value, gamma, lam, shift=1)

    (finding,) = probe("gae", shifted).findings
    assert finding.kind == "flags_shifted" and 'names={"dones": "starts"}' in finding.fix
    assert probe("gae", shifted, names={"dones": "starts"}).ok

    def singular(rewards, values, mask, gamma, lam):
        return usual.one_more_value(rewards, values, 1 - mask, gamma, lam)

    assert 'names={"mask": "not_done"}' in probe("gae", singular).findings[0].fix


def test_a_batch_is_a_fault_only_if_flags_are_what_breaks_it():
    def any_flag(rewards, values, terminated, bootstrap, gamma, lam):
        return gae(rewards, values, terminated, bootstrap, gamma, lam, cut=np.any)

    assert faults(probe("gae", any_flag)) == {"flags_mixed_in_batch"}
    assert probe("gae", any_flag, layout="steps").ok
    report = probe("gae", usual.last_value_read_from_the_end)
    assert report.ok and "for 1-D" in str(report)


def test_a_given_layout_is_kept():
    def rows(rewards, gamma):
        return backsweep.returns(rewards, gamma=gamma, axis=1)

    assert probe("returns", rows).ok
    assert faults(probe("returns", rows, layout="steps,envs")) == {"wrong_axis"}


@pytest.mark.parametrize("library", ["numpy", "torch", "jax"])
def test_given_arrays_are_kept(library):
    import_framework(library)
    seen = set()

    def targets(rewards, next_values, gamma):
        seen.add(type(rewards).__module__)
        return rewards + gamma * next_values

    assert probe("td_targets", targets, arrays=library).ok
    assert [module.startswith(library) for module in seen] == [True]


def test_the_names_of_a_pair_say_which_is_which():
    def swapped(rewards, values, terminated, bootstrap, gamma, lam):
        returns = gae(rewards, values, terminated, bootstrap, gamma, lam)
        advantages = returns + values
        return advantages, returns

    assert "values_not_subtracted" in faults(probe("gae", swapped))


def test_a_loop_that_branches_on_the_reward_gets_no_formula():
    def restarts(rewards, gamma):
        total = 0
        return [total := reward or gamma * total for reward in rewards[::-1]][::-1]

    (finding,) = probe("returns", restarts).findings
    assert (finding.kind, finding.formulas) == ("branches_on_reward", ())
    assert "at any other reward, yours is   G[t] = r[t]\n" in finding.message


def test_the_functions_own_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        probe("returns", lambda rewards, gamma: 1 // 0)
    with pytest.raises(ValueError, match=r"result has shape \[7\]"):
        probe("returns", lambda rewards, gamma: np.zeros(7))


@pytest.mark.parametrize(
    ("keywords", "error", "word"),
    [
        ({"names": {"e": "terminated"}}, ValueError, "names has 'e'"),
        ({"names": {"rewards": "lam"}}, ValueError, "the role 'lam'"),
        ({"names": ["rewards"]}, TypeError, "names is a list"),
        ({"arrays": "cupy"}, ValueError, "arrays is 'cupy'"),
        ({"layout": "time"}, ValueError, "layout is 'time'"),
    ],
)
def test_bad_keywords_are_named(keywords, error, word):
    with pytest.raises(error, match=word):
        probe("returns", lambda rewards, gamma: rewards, **keywords)


def test_assert_correct_raises_with_the_report():
    assert_correct("gae", usual.one_more_value, require=["termination", "bootstrap"])
    with pytest.raises(AssertionError, match=r"(?s)tested on truncation:.*read: rews"):
        assert_correct("gae", usual.one_more_value, require="truncation")
    with pytest.raises(AssertionError, match=r"(?s)flags_shifted.*and it should be"):
        assert_correct("gae", usual.one_more_value, names={"dones": "starts"})
    with pytest.raises(ValueError, match="require holds 'truncated'"):
        assert_correct("gae", usual.one_more_value, require=["truncated"])


def test_the_advice_covers_the_parameters():
    def every_next_value(rewards, values, next_value, gamma):
        return rewards + gamma * next_value

    assert '{"next_value": "next_values"}' in probe("td_targets", every_next_value).findings[0].fix

    def no_final_value(rewards, values, truncated, bootstrap, gamma, lam):
        return gae(rewards, values, truncated, bootstrap, gamma, lam)

    assert "needs a parameter truncated_values" in probe("gae", no_final_value).findings[0].fix


def test_an_exact_member_settles_the_order_of_a_pair():
    def subtracts(rewards, values, terminated, bootstrap, gamma, lam):
        x = gae(rewards, values, terminated, bootstrap, gamma, lam)
        return x, x - values

    assert [each.output for each in probe("gae", subtracts).findings] == [1]


def test_nan_everywhere_gets_no_story():
    assert faults(probe("returns", lambda rewards, gamma: rewards * np.nan)) == {"unexplained"}


def test_done_beside_truncated_may_be_true_at_both_kinds_of_end():
    def targets(rewards, next_values, dones, truncated, gamma):
        return backsweep.returns(
            rewards,
            gamma=gamma,
            next_values=next_values,
            terminated=dones & ~truncated,
            truncated=dones,
        )

    fix = probe("returns", targets).findings[0].fix
    assert 'both kinds of end, the function is right: pass names={"dones": "truncated"}' in fix
    report = probe("returns", targets, names={"dones": "truncated"})
    assert report.ok and report.untested == ["mask"]

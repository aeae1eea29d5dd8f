"""`probe` separates every mistake, whichever arguments a function takes."""

import inspect
import itertools

import pytest
from faulty_loops import ESTIMATORS, FAULTY, RIGHT, run

import backsweep
from backsweep import probe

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
def test_a_probe_finds_the_one_mistake_or_none(loop):
    for names in parameter_lists(loop):
        report = probe(loop.estimator, taking(names, loop))
        assert [each.kind for each in report.findings] == [*filter(None, [loop.kind])], names


@pytest.mark.parametrize("estimator", ESTIMATORS)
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
        (lambda rewards, gamma, dones: 0, "needs dones"),
        (lambda rewards: 0, "no parameter gamma"),
        (lambda rewards, gamma: None, "result is None"),
        ([1], "something to call"),
    ],
)
def test_a_function_that_cannot_be_probed_is_explained(function, word):
    with pytest.raises(TypeError, match=word):
        probe("returns", function)

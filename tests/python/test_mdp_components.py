"""Each state's error under rtol, and shapes of model that need a method of their own."""

from fractions import Fraction

import mdp_reference as exact
import pytest
from test_mdp_exact import TRIALS, as_policy, model_of, random_models, random_policies

from backsweep import mdp

RTOL = 1e-9


def assert_relative(result, truth, tol=0, about=""):
    for state, value in truth.items():
        error = abs(Fraction(result.values.flat[state]) - value)
        assert error <= min(max(RTOL * abs(value), tol), result.error_bound), about


def scaled_models(rng, sign):
    """Rewards of one sign never cancel, so rtol alone must do, however far apart their sizes."""
    _, reference = random_models(rng, "mostly none")
    for actions in reference.values():
        for rows in actions.values():
            scale = sign * Fraction(2) ** int(rng.integers(-200, 20))
            rows[:] = [row._replace(reward=scale * abs(row.reward)) for row in rows]
    table = {
        state: {
            action: [(float(share), to, float(reward), ends) for to, share, reward, ends in rows]
            for action, rows in actions.items()
        }
        for state, actions in reference.items()
    }
    return model_of(table), reference


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("gamma", [0, 0.9, 1 - 1e-9, 1])
def test_each_value_is_within_its_own_share(rng, gamma, sign):
    for _ in range(TRIALS // 2):
        model, reference = scaled_models(rng, sign)
        weights, policy = random_policies(rng, model, reference)
        settings = {"gamma": gamma, "rtol": RTOL}
        steps = exact.by_step(reference, [None] * 3, Fraction(gamma))
        assert_relative(mdp.solve(model, horizon=3, **settings), steps[0], about=reference)
        try:
            truth = exact.solve(reference, Fraction(gamma))
            followed = exact.evaluate(reference, policy, Fraction(gamma))
        except exact.NoValueError:
            continue
        solution = mdp.solve(model, **settings)
        assert_relative(solution, truth, about=reference)
        earned = exact.evaluate(reference, as_policy(solution.policy), Fraction(gamma))
        assert_relative(solution, earned, about=reference)
        assert_relative(mdp.evaluate(model, weights, **settings), followed, about=reference)

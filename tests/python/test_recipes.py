"""Each recipe of docs/recipes.md, as it stands there, against a loop or another library."""

import math
from itertools import groupby
from statistics import fmean, quantiles, stdev

import numpy as np
import pytest
from backends import import_framework, x64
from manual import examples_under, run
from numpy.testing import assert_allclose

import backsweep


def cook(heading, names, block=-1):
    return run(
        examples_under("recipes.md", heading)[block], names | {"np": np, "backsweep": backsweep}
    )


def assert_close(found, expected):
    assert_allclose(found, np.asarray(expected, float), rtol=1e-9, atol=1e-9, strict=True)


# Responses. None stands for a missing number.


@pytest.fixture
def responses(rng):
    mask = rng.random((16, 12)) < 0.7
    mask[5] = False
    names = ["token_rewards", "token_values", "kl", "log_ratios"]
    tokens = np.where(mask, rng.normal(size=(4, *mask.shape)), np.nan)
    grades = np.where(rng.random((16, 3)) < 0.2, np.nan, rng.normal(size=(16, 3)) * [1, 10, 100])
    grades[[2, 8, 9, 11]] = np.nan  # the third group keeps one response at most
    grades[12:, 0] = 0.1
    anchors = rng.integers(8, size=(16, 6)) + 8 * (np.arange(16) // 4)[:, None]
    others = {"mask": mask, "grades": grades, "weights": rng.random(3), "anchors": anchors}
    return dict(zip(names, tokens, strict=True)) | others


def optional(numbers):
    return [None if math.isnan(each) else each for each in numbers]


def weighted(grades, weights):
    terms = [w * grade for w, grade in zip(weights, grades, strict=True) if grade is not None]
    return sum(terms) if terms else None


def compared(scores, labels, compare):
    """None where a score is missing, and 0 where it has no rival."""
    pairs = list(zip(scores, labels, strict=True))
    groups = [[s for s, other in pairs if other == label and s is not None] for label in labels]
    return [
        None if score is None else compare(score, group) if len(group) > 1 else 0
        for score, group in zip(scores, groups, strict=True)
    ]


def standardised(eps):
    return lambda score, group: (score - fmean(group)) / (stdev(group) + eps)


def or_zero(numbers):
    return [each or 0 for each in numbers]


def turns_of(mask):
    return [list(tokens) for on, tokens in groupby(range(len(mask)), mask.item) if on]


PROMPTS = [response // 4 for response in range(16)]


def scores_of(responses):
    return [weighted(optional(row), responses["weights"]) for row in responses["grades"]]


def test_trl_grpo(responses):
    expected = compared(scores_of(responses), PROMPTS, standardised(1e-4))
    assert_close(cook("TRL's GRPO", responses)["advantages"], or_zero(expected))


def test_trl_rloo(responses):
    rows = zip(scores_of(responses), responses["kl"], strict=True)
    scores = [None if score is None else score - 0.05 * np.nansum(kl) for score, kl in rows]
    expected = compared(scores, PROMPTS, lambda s, group: s - (sum(group) - s) / (len(group) - 1))
    assert_close(cook("TRL's RLOO", responses)["advantages"], or_zero(expected))


def test_gdpo(responses):
    columns = [
        compared(optional(each), PROMPTS, standardised(1e-4)) for each in responses["grades"].T
    ]
    sums = [weighted(row, responses["weights"]) for row in zip(*columns, strict=True)]
    expected = compared(sums, [0] * 16, standardised(1e-4))
    assert_close(cook("GDPO", responses)["advantages"], or_zero(expected))


def test_gigpo(responses):
    rewards, places, to_go, anchors = responses["token_rewards"], [], [], []
    for row, mask in enumerate(responses["mask"]):
        turns = turns_of(mask)
        for turn, tokens in enumerate(turns):
            places.append((row, tokens))
            anchors.append(responses["anchors"][row, turn])
            to_go.append(sum(0.95**k * rewards[row, t].sum() for k, t in enumerate(turns[turn:])))
    of_response = compared(np.nansum(rewards, axis=1), PROMPTS, standardised(1e-6))
    expected = np.zeros(rewards.shape)
    for place, of_turn in zip(places, compared(to_go, anchors, standardised(1e-6)), strict=True):
        expected[place] = of_response[place[0]] + of_turn
    assert_close(cook("GiGPO", responses)["advantages"], expected)


def test_a_discount_per_turn(responses):
    expected = np.zeros(responses["mask"].shape)
    for row, mask in enumerate(responses["mask"]):
        rewards, values = responses["token_rewards"][row], responses["token_values"][row]
        after = 0  # the lambda-return that follows a turn
        for tokens in reversed(turns_of(mask)):
            for at, token in enumerate(tokens):
                expected[row, token] = rewards[tokens[at:]].sum() + 0.95 * after - values[token]
            after = values[tokens[0]] + 0.9 * expected[row, tokens[0]]
    assert_close(cook("A discount per turn", responses)["advantages"], expected)


def test_a_critic_per_turn(responses, rng):
    after = rng.normal(size=len(responses["mask"]))
    expected = np.zeros(responses["mask"].shape)
    for row, mask in enumerate(responses["mask"]):
        advantage, next_value = 0, after[row]
        for tokens in reversed(turns_of(mask)):
            value = responses["token_values"][row, tokens[0]]
            error = responses["token_rewards"][row, tokens].sum() + 0.95 * next_value - value
            advantage, next_value = error + 0.95 * 0.9 * advantage, value
            expected[row, tokens] = advantage
    assert_close(cook("A critic per turn", responses | {"after": after})["advantages"], expected)


def test_importance_weights_per_sequence(responses):
    products, means = np.zeros((2, *responses["mask"].shape))
    for row, mask in enumerate(responses["mask"]):
        product = math.prod(np.exp(responses["log_ratios"][row, mask]))
        products[row, mask], means[row, mask] = min(product, 2), product ** (1 / max(sum(mask), 1))
    found = cook("Importance weights per sequence", responses)
    assert_close(found["products"], products)
    assert_close(found["means"], means)


# Rollouts


STEPS, ENVS = 20, 3


def random_rollout(rng):
    return {
        "rewards": rng.normal(5, 30, (STEPS, ENVS)),
        "terminated": rng.random((STEPS, ENVS)) < 0.15,
        "values": rng.normal(size=(STEPS + 1, ENVS)),
    }


@pytest.fixture
def rollout(rng):
    return random_rollout(rng)


def lambda_returns(rewards, terminated, values, gamma, lam):
    """With a `gamma` of any sign."""
    returns, discounts = values.copy(), np.where(terminated, 0, gamma)
    for t in reversed(range(len(rewards))):
        returns[t] = rewards[t] + discounts[t] * ((1 - lam) * values[t + 1] + lam * returns[t + 1])
    return returns[:-1]


def assert_gae(found, values, returns):
    assert_close(found["returns"], returns)
    assert_close(found["advantages"], returns - values[:-1])


def test_reward_scaling(rng):
    names, running, history = cook("Reward scaling", {}, 0), np.zeros(ENVS), []
    for rollout in (random_rollout(rng), random_rollout(rng)):
        names, scaled = cook("Reward scaling", names | rollout), []
        for rewards, ended in zip(rollout["rewards"], rollout["terminated"], strict=True):
            running = 0.99 * running + rewards
            history += list(running)
            _, variance = with_prior(history, [1] * len(history), 1e-4)
            scaled.append(np.clip(rewards / np.sqrt(variance + 1e-8), -10, 10))
            running[ended] = 0
        expected = lambda_returns(**rollout | {"rewards": scaled}, gamma=0.99, lam=0.95)
        assert_gae(names, rollout["values"], expected)


def with_prior(numbers, weights, prior):
    """The mean and variance, after a start at 0 and 1 that has the weight `prior`."""
    numbers, weights = [-1, 1, *numbers], [prior / 2, prior / 2, *weights]
    return np.average(numbers, weights=weights), np.cov(numbers, aweights=weights, ddof=0)


def test_popart(rng):
    names = cook("PopArt", {"generator": rng}, 0)
    features = names["features"] = rng.normal(size=(STEPS + 1, ENVS, 8))
    values, history = features @ names["layer"], []
    for rounds in (1, 2, 3):
        rollout = random_rollout(rng) | {"values": values}
        names = cook("PopArt", names | rollout)
        history.append(lambda_returns(**rollout, gamma=0.99, lam=0.95))
        weights = np.repeat(0.99 ** np.arange(rounds)[::-1], STEPS * ENVS)
        mean, variance = with_prior(np.ravel(history), weights, 1e-4 * 0.99**rounds)
        assert_close(names["targets"], (history[-1] - mean) / variance**0.5)
        assert_close(mean + variance**0.5 * (features @ names["layer"] + names["bias"]), values)


@pytest.mark.parametrize("span", [0, 50])
def test_dreamers_percentiles(rollout, rng, span):
    rollout["rewards"] /= 10
    going_on = rng.random((STEPS, ENVS))
    found = cook("Dreamer's percentiles", rollout | {"going_on": going_on, "span": span})
    returns = lambda_returns(**rollout | {"terminated": False}, gamma=0.997 * going_on, lam=0.95)
    low, *_, high = quantiles(returns.flat, n=20, method="inclusive")
    scale = 0.99 * span + 0.01 * (high - low) if span else 1
    assert_close(found["advantages"], (returns - rollout["values"][:-1]) / scale)
    atoms = [math.copysign(math.exp(abs(each)) - 1, each) for each in np.linspace(-20, 20, 255)]
    shares = [np.interp(returns, atoms, one) for one in np.eye(255)]
    assert_close(found["targets"], np.stack(shares, -1))


def test_r2d2s_transform(jax, rollout):
    rlax = import_framework("rlax")

    def of_env(*columns):
        return rlax.transformed_n_step_returns(rlax.SIGNED_HYPERBOLIC_PAIR, *columns, 5)

    discounts = np.where(rollout["terminated"], 0, 0.997)
    with x64(jax, True):
        expected = jax.jit(jax.vmap(of_env, 1, 1))(
            rollout["rewards"], discounts, rollout["values"][1:]
        )
    assert_close(cook("R2D2's transform", rollout)["targets"], expected)


def test_two_players(rollout, rng):
    players = rng.integers(2, size=(STEPS + 1, ENVS))
    negamax = lambda_returns(**rollout, gamma=np.where(players[1:] == players[:-1], 1, -1), lam=0.9)
    assert_gae(cook("Two players", rollout | {"players": players}), rollout["values"], negamax)


def test_another_policys_returns(rng):
    rollout = random_rollout(rng) | {"ratios": rng.uniform(0, 2, (STEPS, ENVS))}
    expected = np.zeros((STEPS, ENVS))
    for first, env in np.ndindex(STEPS, ENVS):
        for step in range(first, STEPS):
            weight = 0.99 ** (step - first) * math.prod(rollout["ratios"][first : step + 1, env])
            expected[first, env] += weight * rollout["rewards"][step, env]
            if rollout["terminated"][step, env]:
                break
    assert_close(cook("Another policy's returns", rollout)["returns"], expected)


def test_options_with_durations(rollout, rng):
    durations = rng.integers(1, 6, (STEPS, ENVS))
    clock = np.vstack([np.zeros(ENVS), durations.cumsum(axis=0)])
    # In what they are worth at the start of the rollout, nothing needs a discount.
    worth = 0.99**clock
    present = {"rewards": worth[:-1] * rollout["rewards"], "values": worth * rollout["values"]}
    expected = lambda_returns(**rollout | present, gamma=1, lam=0.95) / worth[:-1]
    found = cook("Options with durations", rollout | {"durations": durations})
    assert_gae(found, rollout["values"], expected)


def test_agents_that_die_early(rollout, rng):
    alive, ends = np.ones((STEPS + 1, ENVS), bool), np.zeros((STEPS, ENVS), bool)
    team, killed = rollout["terminated"][:, :1], rng.random((STEPS, ENVS)) < 0.2
    team[4:6, 0], killed[4, 0] = [False, True], True  # an end that a mask hides
    for t in range(STEPS):
        ends[t] = team[t] | killed[t]
        alive[t + 1] = team[t] | (alive[t] & ~ends[t])
    returns = lambda_returns(**rollout | {"terminated": ends}, gamma=0.99, lam=0.95)
    spoiled = {"values": np.where(alive, rollout["values"], np.nan), "terminated": team}
    found = cook("Agents that die early", rollout | spoiled | {"alive": alive})
    assert_gae(found, alive * rollout["values"], alive[:-1] * returns)


# Replayed transitions


@pytest.fixture
def batch(rng):
    return {"rewards": rng.normal(size=64), "terminated": rng.random(64) < 0.3, "generator": rng}


def one_step(batch, next_values):
    rows = zip(batch["rewards"], batch["terminated"], next_values, strict=True)
    return [reward + (0 if ended else 0.99) * value for reward, ended, value in rows]


def test_sac(batch):
    names = cook("SAC", batch, 0)
    rows = zip(names["next_q1"], names["next_q2"], names["next_log_probs"], strict=True)
    expected = one_step(batch, [min(q1, q2) - 0.2 * log_prob for q1, q2, log_prob in rows])
    assert_close(cook("SAC", names, 1)["targets"], expected)


def test_discrete_sac(batch):
    names = cook("SAC", batch, 0)
    names["next_policy"][::2] = [0.25, 0, 0.75]
    states = np.stack([names["all_q1"], names["all_q2"], names["next_policy"]], -1)
    soft = [
        sum(p * (min(q1, q2) - 0.2 * math.log(p)) for q1, q2, p in each if p) for each in states
    ]
    with np.errstate(divide="ignore"):
        assert_close(cook("SAC", names, 2)["targets"], one_step(batch, soft))


def test_qr_dqn(batch):
    names = cook("QR-DQN", batch, 0)
    best = [max(state.T, key=fmean) for state in names["next_quantiles"]]
    assert_close(cook("QR-DQN", names)["targets"], one_step(batch, best))


@pytest.mark.parametrize("written", [7, 20, 33])
def test_stable_baselines3s_n_step_buffer(rng, monkeypatch, written):
    buffers = import_framework("stable_baselines3.common.buffers")
    space = import_framework("gymnasium").spaces.Box(-9, 9, (1,))
    buffer = buffers.NStepReplayBuffer(20 * ENVS, space, space, "cpu", ENVS, n_steps=3, gamma=0.99)
    for _ in range(written):
        dones = rng.random(ENVS) < 0.3
        infos = [{"TimeLimit.truncated": done and rng.random() < 0.5} for done in dones]
        buffer.add(*rng.normal(size=(3, ENVS, 1)), rng.normal(size=ENVS), dones, infos)
    steps, envs = np.indices((buffer.size(), ENVS)).reshape(2, -1)
    monkeypatch.setattr(np.random, "randint", lambda *_, **__: envs)
    theirs = buffer._get_samples(steps)
    found = cook("Stable-Baselines3's n-step buffer", {"buffer": buffer, "index": (steps, envs)})
    assert_allclose(found["sums"], theirs.rewards[:, 0], atol=1e-6)
    assert_allclose(found["discounts"], (theirs.discounts * (1 - theirs.dones))[:, 0], atol=1e-6)
    assert_allclose(found["next_observations"], theirs.next_observations)

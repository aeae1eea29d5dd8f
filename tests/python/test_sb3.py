"""The rollout buffers inside Stable-Baselines3's own algorithms."""

import copy

import numpy as np
import pytest
from backends import import_framework

import backsweep

sb3 = import_framework("stable_baselines3")
gym = import_framework("gymnasium")
env_util = import_framework("stable_baselines3.common.env_util")
evaluation = import_framework("stable_baselines3.common.evaluation")


@pytest.fixture(autouse=True)
def one_thread(torch):
    """Networks this small only lose time to threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


class AsDict(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Dict(state=env.observation_space)

    def observation(self, state):
        return {"state": state}


def cartpoles(count, time_limit, as_dict=False):
    def make():
        env = gym.make("CartPole-v1", max_episode_steps=time_limit)
        return AsDict(env) if as_dict else env

    return env_util.make_vec_env(make, count, seed=0)


@pytest.mark.parametrize(("count", "as_dict"), [(1, False), (3, False), (3, True)])
@pytest.mark.parametrize("name", ["PPO", "A2C"])
def test_training_gets_the_same_advantages_and_survives_saving(
    name, count, as_dict, tmp_path, monkeypatch
):
    ours = backsweep.sb3.DictRolloutBuffer if as_dict else backsweep.sb3.RolloutBuffer
    theirs = getattr(sb3.common.buffers, ours.__name__)
    compute, last_ends = ours.compute_returns_and_advantage, []

    def compare(buffer, last_values, dones):
        expected = copy.deepcopy(buffer)
        theirs.compute_returns_and_advantage(expected, last_values, dones)
        compute(buffer, last_values, dones)
        for field in ("advantages", "returns", "rewards", "values", "episode_starts"):
            got = getattr(buffer, field)
            np.testing.assert_allclose(got, getattr(expected, field), atol=1e-5, strict=True)
        last_ends.append(dones.any())

    monkeypatch.setattr(ours, "compute_returns_and_advantage", compare)
    algorithm, envs = getattr(sb3, name), cartpoles(count, 12, as_dict)
    options = {"n_epochs": 1, "batch_size": 8} if name == "PPO" else {}
    policy = "MultiInputPolicy" if as_dict else "MlpPolicy"
    model = algorithm(
        policy,
        envs,
        n_steps=8,
        gamma=0.9,
        gae_lambda=0.8,
        seed=0,
        device="cpu",
        rollout_buffer_class=ours,
        **options,
    )
    model.learn(6 * 8 * count).save(tmp_path / "model")
    assert len(last_ends) == 6 and any(last_ends)

    loaded = algorithm.load(tmp_path / "model", envs, device="cpu")
    assert type(loaded.rollout_buffer) is ours and isinstance(loaded.rollout_buffer, theirs)
    np.testing.assert_array_equal(
        loaded.policy.parameters_to_vector(), model.policy.parameters_to_vector()
    )
    loaded.learn(8 * count)
    assert len(last_ends) == 7


def test_ppo_learns_cartpole():
    model = sb3.PPO(
        "MlpPolicy",
        cartpoles(16, 200),
        n_steps=32,
        batch_size=256,
        n_epochs=6,
        learning_rate=3e-3,
        gamma=0.98,
        gae_lambda=0.9,
        seed=0,
        device="cpu",
        rollout_buffer_class=backsweep.sb3.RolloutBuffer,
    )

    def mean_reward():
        return evaluation.evaluate_policy(model, cartpoles(8, 200), 8, deterministic=False)[0]

    assert mean_reward() < 50
    model.learn(10240)
    assert mean_reward() > 80

"""Real rollouts against the episodes that each single environment saw."""

import copy
import doctest
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from backends import import_framework

import backsweep
from backsweep.gymnasium import Autoreset, end_flags

MODES = {"next-step": "NextStep", "same-step": "SameStep", "disabled": "Disabled"}
ENVS, STEPS, TIME_LIMIT = 4, 44, 15
GAMMA, LAM = 0.9, 0.8


@pytest.fixture
def gym():
    return import_framework("gymnasium")


def value(observations):
    return 3 + np.sin(7 * np.asarray(observations, np.float64)) @ [1, 2, 3, 4]


def play(gym, mode, rng, reset_after=lambda step: np.zeros(ENVS, bool)):
    """What a trainer stores, and each episode as a list of what happened inside the wrappers."""
    rows, episodes = [], []

    class Witness(gym.Wrapper):
        def reset(self, **options):
            self.seen, info = self.env.reset(**options)
            self.episode = []
            episodes.append((envs.unwrapped.envs.index(self), self.episode))
            return self.seen, info

        def step(self, action):
            after, _, terminated, truncated, info = self.env.step(action)
            reward = float(after[0]) + 1
            self.episode.append((len(rows), reward, value(self.seen), value(after), terminated))
            self.seen = after
            return after, reward, terminated, truncated, info

    def make():
        return Witness(gym.make("CartPole-v1", max_episode_steps=TIME_LIMIT))

    envs = gym.vector.SyncVectorEnv([make] * ENVS, autoreset_mode=MODES[mode])
    envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    autoreset = Autoreset(envs)
    observations, _ = envs.reset(seed=int(rng.integers(1000)))
    for step in range(STEPS):
        # One always falls and one always balances, so that both kinds of end occur.
        actions = [0, int(observations[1, 2:].sum() > 0), *rng.integers(2, size=ENVS - 2)]
        after, rewards, terminated, truncated, info = envs.step(np.array(actions))
        row = {"rewards": rewards, "terminated": terminated, "truncated": truncated}
        row |= {"values": value(observations), "bootstrap": value(after)}
        row["truncated_values"] = value(autoreset.final_observations(after, info))
        row["resets"] = reset_after(step)
        rows.append(row)
        chosen = row["resets"] | ((terminated | truncated) & (mode == "disabled"))
        observations = envs.reset(options={"reset_mask": chosen})[0] if chosen.any() else after
    return envs, {name: np.array([row[name] for row in rows]) for name in rows[0]}, episodes


def by_episode(episodes, start, stop):
    advantages, real = np.zeros((STEPS, ENVS)), np.zeros((STEPS, ENVS), bool)
    for env, episode in episodes:
        inside = [step for step in episode if start <= step[0] < stop]
        errors = [r + (0 if over else GAMMA * after) - v for _, r, v, after, over in inside]
        for i, (row, *_) in enumerate(inside):
            advantages[row, env] = sum(e * (GAMMA * LAM) ** k for k, e in enumerate(errors[i:]))
            real[row, env] = True
    return advantages[start:stop], real[start:stop]


def check(autoreset, stored, episodes, start, stop, also, convert=np.asarray, **options):
    given = {name: convert(stored[name][start:stop]) for name in ("values", *also)}
    flags = [convert(stored[name][start:stop]) for name in ("terminated", "truncated")]
    bootstrap = convert(stored["bootstrap"][stop - 1])
    steps = autoreset.keywords(*flags, bootstrap=bootstrap, **given, **options)
    rewards = convert(stored["rewards"][start:stop])
    got = backsweep.gae(rewards, given["values"], gamma=GAMMA, lam=LAM, **steps).advantages
    expected, real = by_episode(episodes, start, stop)
    assert type(got) is type(steps["mask"]) is type(rewards)
    assert steps["mask"].tolist() == real.tolist()
    np.testing.assert_allclose(got.tolist(), expected, atol=1e-10)


def needed(mode):
    return [] if mode == "next-step" else ["truncated_values"]


@pytest.mark.parametrize("mode", MODES)
def test_two_rollouts_split_at_every_step(gym, mode, rng):
    envs, stored, episodes = play(gym, mode, rng)
    assert stored["terminated"][:-1].any()
    assert (stored["truncated"] & ~stored["terminated"])[:-1].any()
    for split in range(1, STEPS):
        autoreset = Autoreset(envs)
        assert autoreset.mode == mode
        check(autoreset, stored, episodes, 0, split, needed(mode))
        autoreset = pickle.loads(pickle.dumps(autoreset))
        check(autoreset, stored, episodes, split, STEPS, needed(mode))


@pytest.mark.parametrize("mode", MODES)
def test_rollouts_in_each_library(gym, backend, mode, rng):
    envs, stored, episodes = play(gym, mode, rng)
    split = 1 + stored["truncated"].any(axis=1).argmax()
    autoreset = Autoreset(envs)
    for span in ((0, split), (split, STEPS)):
        check(autoreset, stored, episodes, *span, needed(mode), backend.from_numpy)


def test_rollouts_of_one_step_and_repeated_calls(gym, rng):
    envs, stored, episodes = play(gym, "next-step", rng)
    autoreset = Autoreset(envs)
    for step in range(STEPS):
        for again in (False, True, True):
            check(autoreset, stored, episodes, step, step + 1, [], again=again)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("chosen", [None, [False, True, True, False]])
def test_a_reset_between_rollouts(gym, mode, chosen, rng):
    resets = np.array(chosen or [True] * ENVS)
    envs, stored, episodes = play(gym, mode, rng, lambda step: resets & (step == TIME_LIMIT - 1))
    assert stored["truncated"][TIME_LIMIT - 1, 1]
    autoreset = Autoreset(envs)
    check(autoreset, stored, episodes, 0, TIME_LIMIT, needed(mode))
    autoreset.reset(chosen)
    check(autoreset, stored, episodes, TIME_LIMIT, STEPS, needed(mode))


@pytest.mark.parametrize("mode", MODES)
def test_resets_inside_rollouts(gym, mode, rng):
    def reset_after(step):
        return np.array([step == 30, step == TIME_LIMIT - 1, *(rng.random(2) < 0.15)])

    envs, stored, episodes = play(gym, mode, rng, reset_after)
    for split in range(1, STEPS):
        autoreset = Autoreset(envs)
        for span in ((0, split), (split, STEPS)):
            check(autoreset, stored, episodes, *span, ["truncated_values", "resets"])


def one_env(mode="next-step"):
    return Autoreset(SimpleNamespace(num_envs=1), mode=mode)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32, object])
def test_flags_of_any_type_may_be_overwritten_after_the_call(dtype):
    autoreset, flags = one_env(), np.array([[1], [0], [1]], dtype)
    assert autoreset.keywords(flags, [[0]] * 3)["mask"].tolist() == [[True], [False], [True]]
    flags[:] = 0
    assert autoreset.keywords(flags, flags)["mask"].tolist() == [[False], [True], [True]]


def test_numpy_flags_join_a_list_of_tensors(torch):
    values = [torch.tensor([each], dtype=torch.bfloat16) for each in (1, 8, 3)]
    truncated = np.array([[0.0], [0], [1]])[::-1]
    steps = one_env().keywords([[0]] * 3, truncated, values=values, bootstrap=np.array([4.125]))
    targets = backsweep.td_targets(torch.ones(3, 1), gamma=0.5, **steps)
    assert targets.dtype == torch.float32 and targets.tolist() == [[5], [0], [3.0625]]


def test_reward_heads_share_the_flags():
    values = np.arange(6, dtype=np.float32).reshape(3, 1, 2)
    steps = one_env().keywords([[0]] * 3, [[1], [0], [0]], values=values, bootstrap=[[8, 9]])
    targets = backsweep.td_targets(np.zeros_like(values), gamma=1, **steps)
    assert targets.dtype == np.float32 and targets.tolist() == [[[2, 3]], [[0, 0]], [[8, 9]]]


def test_without_values_the_keywords_say_where_episodes_end():
    steps = one_env().keywords([[0], [1], [0], [0]], [[0], [0], [0], [1]])
    episodes = backsweep.episode_returns([[1], [2], [50], [4]], **steps)
    assert episodes.returns.tolist() == [3, 4] and episodes.length.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("mode", "changes", "message"),
    [
        ("same-step", {}, "truncated_values is missing: with same-step"),
        ("disabled", {}, "truncated_values is missing: with disabled"),
        ("next-step", {"resets": [[0], [0]]}, "truncated_values is missing: with resets"),
        ("next-step", {"values": [[1, 2]]}, r"values has shape \[1, 2\], expected \[steps, 1\]"),
        ("next-step", {"truncated": [0, 0]}, r"truncated has shape \[2\], expected \[2, 1\]"),
        ("next-step", {"truncated": [[0], [255]]}, "truncated holds 255"),
        ("next-step", {"truncated": [[1], [0]]}, "environment 0 ends an episode at step 1"),
        ("next-step", {"bootstrap": [1, 2]}, r"bootstrap has shape \[2\]"),
        ("next-step", {"bootstrap": None}, "only one of values and bootstrap"),
    ],
)
def test_a_refused_rollout_is_not_remembered(mode, changes, message):
    good = {"terminated": [[0], [1]], "truncated": [[0], [0]], "values": [[1], [2]], "bootstrap": 0}
    autoreset = one_env(mode)
    with pytest.raises((ValueError, TypeError), match=message):
        autoreset.keywords(**good | changes)
    assert autoreset.keywords([[0]], [[0]])["mask"].all()


def test_where_the_mode_comes_from(gym):
    assert Autoreset(gym.make_vec("CartPole-v1", 2)).mode == "next-step"
    envs = gym.make_vec("CartPole-v1", 2, "sync", {"autoreset_mode": "SameStep"})
    envs.metadata["autoreset_mode"] = gym.vector.AutoresetMode.NEXT_STEP  # as if it were shared
    wrapped = gym.vector.VectorWrapper(envs)
    assert Autoreset(wrapped).mode == "same-step"
    wrapped.metadata = {"autoreset_mode": gym.vector.AutoresetMode.DISABLED}
    assert Autoreset(wrapped).mode == "disabled"
    assert Autoreset(wrapped, mode=gym.vector.AutoresetMode.NEXT_STEP).mode == "next-step"
    with pytest.raises(TypeError, match="expected a vector environment"):
        Autoreset(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="pass mode="):
        one_env(None)
    with pytest.raises(ValueError, match="mode is 'never'"):
        one_env("never")
    with pytest.raises(ValueError, match=r"mask has shape \[2\]"):
        one_env().reset([True, False])


@pytest.mark.parametrize("info_as_list", [False, True])
def test_final_observations_of_nested_spaces(gym, info_as_list):
    spaces = gym.spaces

    class Counter(gym.Env):
        action_space = spaces.Discrete(2)
        parts = spaces.Tuple([spaces.Discrete(9), spaces.Text(4)])
        observation_space = spaces.Dict(box=spaces.Box(0, 9, (1,)), parts=parts)

        def reset(self, **options):
            return {"box": np.float32([0]), "parts": (0, "new")}, {}

        def step(self, action):
            return {"box": np.float32([1 + action]), "parts": (5, "old")}, 0, False, action, {}

    envs = gym.vector.SyncVectorEnv([Counter] * 2, autoreset_mode="SameStep")
    envs = gym.wrappers.vector.DictInfoToList(envs) if info_as_list else envs
    envs.reset()
    observations, *_, info = envs.step(np.array([0, 1]))
    before = copy.deepcopy(observations)
    finals = Autoreset(envs).final_observations(observations, info)
    np.testing.assert_equal(finals, {"box": [[1], [2]], "parts": ([5, 5], ("old", "old"))})
    np.testing.assert_equal(observations, before)


@pytest.mark.parametrize("key", ["final_obs", "final_observation", "terminal_observation"])
def test_final_observations_under_each_name_and_where_ended(key):
    autoreset = Autoreset(SimpleNamespace(num_envs=2), mode="same-step")
    observations, everywhere = np.array([[1], [2]]), {key: np.array([[7], [8]])}
    assert autoreset.final_observations(observations, [{}, {key: [8]}]).tolist() == [[1], [8]]
    assert autoreset.final_observations(observations, everywhere).tolist() == [[7], [8]]
    assert autoreset.final_observations(observations, everywhere, ended=[1, 0]).tolist() == [
        [7],
        [2],
    ]
    with pytest.raises(ValueError, match="environment 0 ended, but info has no final"):
        autoreset.final_observations(observations, [{}, {key: [8]}], ended=[True, True])


@pytest.mark.parametrize("join", [lambda a, b: {"a": a, "b": {"c": b}}, lambda a, b: (a, b)])
def test_final_observations_that_are_batched_like_the_observations(join):
    find = Autoreset(SimpleNamespace(num_envs=2), mode="same-step").final_observations
    observations, finals = (join(*parts) for parts in np.arange(16).reshape(2, 2, 2, 2))
    expected = join([[0, 1], [10, 11]], [[4, 5], [14, 15]])
    np.testing.assert_equal(find(observations, {"final_obs": finals}, ended=[0, 1]), expected)
    info = {"final_observation": finals, "_final_observation": np.array([False, True])}
    np.testing.assert_equal(find(observations, info), expected)


def test_final_observations_of_only_some_environments_are_not_put_in_the_first_rows():
    find = Autoreset(SimpleNamespace(num_envs=2), mode="same-step").final_observations
    assert find([1, 2], {"terminal_observation": None}) == [1, 2]
    with pytest.raises(ValueError, match="for 1 environments, expected an entry for each of the 2"):
        find(np.zeros((2, 3)), {"terminal_observation": np.ones((1, 3))})


def test_final_observations_stay_in_their_library(backend):
    info = {"final_obs": np.array([[7.0], [8.0]]), "_final_obs": np.array([False, True])}
    observations = backend.from_numpy(np.float32([[1], [2]]))
    finals = backend.to_numpy(one_env("same-step").final_observations(observations, info))
    np.testing.assert_array_equal(finals, np.float32([[1], [8]]), strict=True)


@pytest.mark.parametrize("dtype", [bool, np.float32])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_end_flags(backend, axis, dtype, rng):
    ends = (rng.random((5, 4, 3)) < 0.4).astype(dtype)
    starts = np.roll(ends, 1, axis)
    np.moveaxis(starts, axis, 0)[0] = 1
    got = end_flags(backend.from_numpy(starts), ends.take(-1, axis), axis=axis)
    np.testing.assert_array_equal(backend.to_numpy(got), ends, strict=True)


@pytest.mark.parametrize(
    ("next_start", "axis", "message"),
    [([0, 0], None, "axis is missing"), ([0, 0], 2, "axis is 2"), ([0], 0, "next_start has shape")],
)
def test_end_flags_refuses(next_start, axis, message):
    with pytest.raises(ValueError, match=message):
        end_flags(np.zeros((3, 2)), next_start, axis=axis)


def test_the_docstrings_are_true(gym):
    failed, attempted = doctest.testmod(backsweep.gymnasium)
    assert attempted and not failed

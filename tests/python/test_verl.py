"""The replacements against verl's own functions and recorded results. Ray is never started."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from backends import import_framework

from backsweep import verl as ours

NAMES = {
    "gae": "compute_gae_advantage_return",
    "grpo": "compute_grpo_outcome_advantage",
    "rloo": "compute_rloo_outcome_advantage",
    "reinforce_plus_plus": "compute_reinforce_plus_plus_outcome_advantage",
}
BY_TOKEN = ["optimal_token_baseline", "tir_optimal_token_baseline"]
ONLY_REGISTERED = ["reinforce_plus_plus_baseline", "opo", "gpg", "grpo_passk", *BY_TOKEN]
PEERS = Path(__file__).parents[1] / "data" / "cases" / "peers.jsonl"
RECORDED = [
    case
    for case in map(json.loads, PEERS.read_text().splitlines())
    if case["name"].startswith("verl-") and "remax" not in case["name"]
]


@pytest.fixture
def core_algos():
    return import_framework("verl.trainer.ppo.core_algos")


@pytest.fixture
def batch(torch, rng):
    """Padding on both sides, tools' tokens, an empty response, and rewards on masked tokens."""
    shape = (12, 40)
    places = np.arange(shape[1]) - rng.integers(5, size=(12, 1))
    mask = (places >= 0) & (places < rng.integers(5, 40, (12, 1))) & (rng.random(shape) < 0.8)
    mask[3] = False
    return {
        "token_level_rewards": torch.tensor(rng.normal(size=shape)),
        "values": torch.tensor(rng.normal(size=shape)),
        "response_mask": torch.tensor(mask).long(),
        "index": rng.permutation(list("aabbbbcccccc")).astype(object),
        "gamma": 0.97,
        "lam": 0.9,
        "config": SimpleNamespace(gamma=0.97),
    }


def call(module, estimator, batch):
    function = getattr(module, NAMES[estimator])
    parameters = inspect.signature(function).parameters
    return function(**{name: value for name, value in batch.items() if name in parameters})


@pytest.fixture
def registries(core_algos, monkeypatch):
    """The registry after install(), and before it."""
    before = core_algos.ADV_ESTIMATOR_REGISTRY
    monkeypatch.setattr(core_algos, "ADV_ESTIMATOR_REGISTRY", {**before})
    with monkeypatch.context() as patch:
        for name in NAMES.values():
            patch.setattr(core_algos, name, getattr(core_algos, name))
        ours.install()
    return core_algos.ADV_ESTIMATOR_REGISTRY, before


@pytest.fixture
def keywords(torch, rng, batch):
    """As the trainer passes them. The policy is certain of some responses' first tokens."""
    logits = torch.tensor(rng.normal(size=(*batch["values"].shape, 3)))
    logits[batch["index"] == "b", :8, 0] += 10
    policy = logits.softmax(dim=-1)
    return {name: batch[name] for name in ("token_level_rewards", "response_mask", "index")} | {
        "old_log_probs": policy[..., 0].log(),
        "sum_pi_squared": policy.square().sum(dim=-1),
        "config": {},
    }


def assert_same(torch, got, expected, mask, tolerance):
    for mine, theirs in zip(got, expected, strict=True):
        atol = tolerance * float(theirs.abs().max())
        torch.testing.assert_close(mine, theirs * mask, rtol=0, atol=atol)
        assert not mine[mask == 0].any()


@pytest.mark.parametrize("estimator", [*NAMES, *ONLY_REGISTERED])
def test_signatures(registries, estimator):
    def parameters(registry):
        found = inspect.signature(registry[estimator]).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    mine, theirs = registries
    assert mine[estimator].__module__ == ours.__name__
    assert parameters(mine) == parameters(theirs)


@pytest.mark.parametrize("is_coarse", [False, True])
@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        *((name, {}) for name in ONLY_REGISTERED),
        ("gpg", {"f_norm": 3.0, "alpha": 7.0}),
        ("grpo_passk", {"config": {"norm_adv_by_std_in_grpo": False}}),
        ("grpo_passk", {"epsilon": 0.5}),
        *((name, {"handle_zero_tail": False, "epsilon": 0.5}) for name in BY_TOKEN),
        *((name, {"rollout_is_weights": True}) for name in BY_TOKEN),
    ],
)
def test_the_registrys_results_are_verls(
    registries, torch, keywords, estimator, options, is_coarse
):
    keywords |= options
    mask = keywords["response_mask"]
    if "rollout_is_weights" in options:
        keywords["rollout_is_weights"] = keywords["token_level_rewards"].abs()
    if is_coarse:  # ties among scores and lengths, and scores of 0
        keywords["token_level_rewards"].copy_(keywords["token_level_rewards"] > 2)
        mask[::2] = mask[0].clone()
    got, expected = (registry[estimator](**keywords) for registry in registries)
    assert_same(torch, got, expected, mask, 1e-6)


@pytest.mark.parametrize("estimator", ONLY_REGISTERED)
def test_the_registry_on_groups_of_one_and_on_no_rows(registries, torch, keywords, estimator):
    function = registries[0][estimator]
    empty = {name: value if name == "config" else value[:0] for name, value in keywords.items()}
    assert function(**empty)[0].shape == (0, 40)
    keywords["index"] = np.arange(12)
    with pytest.warns(UserWarning, match="every group has one response"):
        if estimator == "grpo_passk":
            with pytest.raises(ValueError, match="at least 2"):
                function(**keywords)
        else:
            assert not function(**keywords)[0].any()


# At the smaller sizes, it matters that verl's epsilon is under the root.
@pytest.mark.parametrize("size", [1, 1e-4, 1e-7])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-6), ("float32", 1e-5)])
@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        *((name, {}) for name in NAMES),
        ("grpo", {"norm_adv_by_std_in_grpo": False}),
        ("grpo", {"epsilon": 0.5}),
    ],
)
def test_results_are_verls(core_algos, torch, batch, estimator, options, dtype, tolerance, size):
    for name in ("token_level_rewards", "values"):
        batch[name] = (batch[name] * size).to(getattr(torch, dtype))
    got, expected = (call(module, estimator, batch | options) for module in (ours, core_algos))
    assert_same(torch, got, expected, batch["response_mask"], tolerance)


@pytest.mark.parametrize("estimator", ["grpo", "rloo"])
def test_a_group_of_one_differs(core_algos, torch, estimator):
    batch = {"token_level_rewards": torch.tensor([[0.0, 3]]), "response_mask": torch.ones(1, 2)}
    batch["index"] = np.array(["a"], object)
    assert call(ours, estimator, batch)[0].tolist() == [[0, 0]]
    assert call(core_algos, estimator, batch)[0].tolist() == [pytest.approx([3, 3])]


@pytest.mark.parametrize("estimator", ["gae", "reinforce_plus_plus"])
@pytest.mark.parametrize("tokens", [0, 1])
def test_too_few_tokens_to_whiten_differ(core_algos, batch, estimator, tokens):
    batch["response_mask"].zero_()[0, :tokens] = 1
    assert not call(ours, estimator, batch)[0].any()
    with pytest.raises(ValueError, match="mask"):
        call(core_algos, estimator, batch)


@pytest.mark.parametrize("estimator", NAMES)
def test_other_types_and_layouts(torch, batch, estimator):
    halves = {name: batch[name].bfloat16() for name in ("token_level_rewards", "values")}
    expected = call(ours, estimator, batch | {name: x.float() for name, x in halves.items()})
    halves["values"][batch["response_mask"] == 0] = torch.nan
    batch |= {name: x.T.contiguous().T.requires_grad_() for name, x in halves.items()}
    batch["response_mask"] = batch["response_mask"].bool()
    batch["gamma"] = torch.tensor(batch["gamma"], dtype=torch.float64)
    batch["index"] = np.unique(batch["index"], return_inverse=True)[1]
    got = call(ours, estimator, batch)
    assert not any(each.requires_grad for each in got)
    assert_same(torch, got, expected, batch["response_mask"], 1e-5)


@pytest.mark.parametrize("estimator", NAMES)
@pytest.mark.parametrize("shape", [(0, 5), (12, 0), (12, 5)])
def test_empty_batches_and_equal_rewards_give_zeros(torch, batch, estimator, shape):
    batch |= {"token_level_rewards": torch.full(shape, 0.7), "values": torch.zeros(shape)}
    batch |= {"response_mask": torch.ones(shape), "index": batch["index"][: shape[0]]}
    batch["gamma"] = batch["config"].gamma = 0
    assert torch.equal(call(ours, estimator, batch)[0], torch.zeros(shape))


@pytest.mark.parametrize("estimator", NAMES)
def test_a_mask_of_another_shape_is_refused(batch, estimator):
    with pytest.raises(ValueError, match="mask"):
        call(ours, estimator, batch | {"response_mask": batch["response_mask"][:, 1:]})


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_recorded_results(torch, case):
    args = SimpleNamespace(**case["args"])

    def tensor(data):
        return torch.tensor(np.array(data, np.float64))

    if case["call"] == "group_advantages":
        rewards, index = tensor(args.scores)[:, None], args.groups
        index = np.arange(len(rewards)) // index if isinstance(index, int) else np.array(index)
        batch = (rewards, torch.ones_like(rewards), index, getattr(args, "eps", 1e-6))
        if hasattr(args, "baseline"):
            got = ours.compute_rloo_outcome_advantage(*batch)[0][:, 0]
        else:
            got = ours.compute_grpo_outcome_advantage(*batch, not hasattr(args, "scale"))[0][:, 0]
    elif case["call"] == "gae":
        batch = map(tensor, (args.rewards, args.values, args.mask))
        got = ours.compute_gae_advantage_return(*batch, args.gamma, args.lam)[1]
    elif case["call"] == "returns":
        batch = map(tensor, (args.rewards, args.mask))
        got = ours.compute_reinforce_plus_plus_outcome_advantage(*batch, args)[1]
    else:  # At gamma 0, the returns that are whitened are the rewards.
        batch = (tensor(args.x), tensor(args.mask), SimpleNamespace(gamma=0))
        got = ours.compute_reinforce_plus_plus_outcome_advantage(*batch)[0]
    np.testing.assert_allclose(got, case["expected"][-1], rtol=case["tol"], atol=case["tol"])


@pytest.mark.filterwarnings("ignore:.*engine is not available")
@pytest.mark.parametrize("estimator", NAMES)
def test_the_trainer_uses_what_is_installed(core_algos, torch, batch, estimator, monkeypatch):
    trainer = import_framework("verl.trainer.ppo.ray_trainer")
    # So that verl's own come back after the test.
    monkeypatch.setattr(core_algos, "ADV_ESTIMATOR_REGISTRY", {**core_algos.ADV_ESTIMATOR_REGISTRY})
    for name in NAMES.values():
        monkeypatch.setattr(core_algos, name, getattr(core_algos, name))
    batch["index"][0] = "alone"

    def train():
        tensors = {name: value for name, value in batch.items() if torch.is_tensor(value)}
        data = trainer.DataProto.from_dict(tensors, {"uid": batch["index"]})
        config = trainer.AlgoConfig(gamma=batch["gamma"])
        data = trainer.compute_advantage(
            data, estimator, batch["gamma"], batch["lam"], config=config
        )
        return data.batch["advantages"], data.batch["returns"]

    # One entry tells the two apart: a group of one, or a NaN where there is no token.
    if estimator in ("gae", "reinforce_plus_plus"):
        batch["token_level_rewards"][3, 0] = torch.nan
    expected = call(ours, estimator, batch)
    assert not torch.allclose(train()[0], expected[0])
    ours.install()
    ours.install()
    assert all(map(torch.equal, train(), expected))


def test_a_worker_process_installs_them_as_it_imports_verl(core_algos):
    code = f"""
from verl.trainer.ppo import core_algos
for estimator, name in {NAMES}.items():
    print(core_algos.get_adv_estimator_fn(estimator).__module__)
    print(getattr(core_algos, name).__module__)
"""
    environment = os.environ | {"VERL_USE_EXTERNAL_MODULES": "json,backsweep.verl"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.split()[-8:] == ["backsweep.verl"] * 8
    assert core_algos.compute_gae_advantage_return.__module__ == core_algos.__name__


def test_groups_that_all_have_one_response_get_a_warning():
    ones = import_framework("torch").ones(3, 2)
    with pytest.warns(UserWarning, match="every group has one response"):
        ours.compute_grpo_outcome_advantage(ones, ones, np.array(["a", "b", "c"], object))

"""Every Python example in the manual runs, and each recipe gives what its method defines."""

import re
from itertools import pairwise
from statistics import fmean, stdev

import numpy as np
import pytest
from backends import import_framework
from manual import ROOT, examples, examples_under, run

import backsweep

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ("gymnasium", "jax", "matplotlib", "pandas", "pyarrow", "stable_baselines3")
KL_WEIGHT = VAPO_ALPHA = 0.05


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, request, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks, names = examples(page.read_text(encoding="utf-8")), {}
    for package in OPTIONAL:
        if any(re.search(rf"\b(import|from) {package}\b", code) for code in blocks):
            import_framework(package)
    if any("torch" in code for code in blocks):
        torch = request.getfixturevalue("torch")
        names = {"torch": torch, "backsweep": backsweep}
        if not (torch.cuda.is_available() and backsweep._core.built_for_cuda()):
            blocks = [code.replace('"cuda"', '"cpu"') for code in blocks]
    for code in blocks:
        names = run(code, names)


def test_textbook_models_stand_alone_in_15_lines():
    blocks = examples_under("models.md", "From a function")
    programs = [pair for pair in pairwise(blocks) if "def outcomes" in pair[0]]
    assert len(programs) == 2
    for program, answer in programs:
        assert len(program.splitlines()) <= 15
        run(answer, run(program, {}))


def test_every_estimator_has_a_use_and_a_formula():
    manual = (ROOT / "docs" / "estimators.md").read_text(encoding="utf-8")
    calls = [name for name in backsweep.__all__ if takes_a_mask_or_gamma(getattr(backsweep, name))]
    calls.remove("annotate")  # no estimator: datasets.md has it
    assert calls
    for name in calls:
        assert f"| `{name}` |" in manual and f"| `{name}(" in manual


def takes_a_mask_or_gamma(function):
    return {"mask", "gamma"} & set(getattr(function, "__annotations__", ()))


# Each method gives its results as a list of numbers for each response's unmasked tokens.


def rivals(batch, response):
    prompt = batch["prompts"][response]
    return [s for s, p in zip(batch["scores"], batch["prompts"], strict=True) if p == prompt]


def by_group(advantage):
    def method(batch):
        rows = enumerate(zip(batch["scores"], batch["mask"], strict=True))
        spread = [[advantage(score, rivals(batch, i))] * mask.sum() for i, (score, mask) in rows]
        return {"advantages": spread}

    return method


def token_rewards(batch):
    for score, kl, mask in zip(batch["scores"], batch["kl"], batch["mask"], strict=True):
        rewards = -KL_WEIGHT * kl[mask]
        rewards[-1] += score
        yield rewards


def reinforce_plus_plus(batch):
    returns = [[sum(row[t:]) for t in range(len(row))] for row in token_rewards(batch)]
    every = [each for row in returns for each in row]
    mean, scale = fmean(every), stdev(every) + 1e-8
    return {"advantages": [[(each - mean) / scale for each in row] for row in returns]}


def ppo(batch):
    advantages, returns = [], []
    for rewards, row, mask in zip(
        token_rewards(batch), batch["values"], batch["mask"], strict=True
    ):
        values, length = row[mask], len(rewards)
        lam = max(0, 1 - 1 / (VAPO_ALPHA * length))
        errors = rewards + np.append(values[1:], 0) - values
        advantages.append([errors[t:] @ lam ** np.arange(length - t) for t in range(length)])
        returns.append(advantages[-1] + values)
    return {"advantages": advantages, "returns": returns}


METHODS = {
    "GRPO": by_group(lambda score, group: (score - fmean(group)) / (stdev(group) + 1e-6)),
    "Dr. GRPO": by_group(lambda score, group: score - fmean(group)),
    "RLOO": by_group(lambda score, group: score - (sum(group) - score) / (len(group) - 1)),
    "REINFORCE++": reinforce_plus_plus,
    "PPO with a lambda per sequence": ppo,
}


def random_batch(rng):
    """The arrays that the page names, and where the packed tokens lie among the padded ones."""
    responses, width = 12, 120
    starts = rng.integers(20, size=(responses, 1))
    lengths = rng.permutation(np.linspace(8, 100, responses, dtype=int))[:, None]
    places = np.arange(width) - starts
    unpadded = (places >= 0) & (places < lengths)
    mask = unpadded & ((places < lengths // 3) | (places >= lengths // 2))
    kl, values = np.where(mask, rng.normal(size=(2, responses, width)), np.nan)
    padded = {"mask": mask, "kl": kl, "values": values}
    batch = padded | {f"packed_{name}": array[unpadded] for name, array in padded.items()}
    batch["offsets"] = np.append(0, lengths.cumsum())
    batch["prompts"] = rng.permutation(list("aaabbbbccccc")).tolist()
    batch["scores"] = rng.normal(size=responses)
    return batch, unpadded


@pytest.mark.parametrize("layout", ["padded", "packed"])
@pytest.mark.parametrize("heading", METHODS)
def test_language_model_recipes(heading, layout, rng):
    batch, unpadded = random_batch(rng)
    padded, packed = examples_under("language-models.md", heading)
    names = batch | {"np": np, "backsweep": backsweep}
    run(padded if layout == "padded" else packed, names)
    for name, rows in METHODS[heading](batch).items():
        expected = np.zeros(unpadded.shape)
        expected[batch["mask"]] = np.concatenate(rows)
        expected = expected if layout == "padded" else expected[unpadded]
        np.testing.assert_allclose(names[name], expected, rtol=1e-9, atol=1e-9, strict=True)


@pytest.mark.parametrize("written", [2, 40, 1000, 2500])
def test_replay_buffer_recipe(written):
    (code,) = examples_under("estimators.md", "Replay buffers")
    code, replaced = re.subn(r"(?m)^written = \d+", f"written = {written}", code)
    assert replaced == 1
    names = run(code, {"backsweep": backsweep})
    capacity = len(names["rewards"])
    call_in_row = {call % capacity: call for call in range(written)}
    for row, env, target in zip(names["step"], names["env"], names["targets"], strict=True):
        first, expected = call_in_row[row], 0
        for used, call in enumerate(range(first, min(first + 3, written))):
            step = call % capacity, env
            expected += 0.99**used * names["rewards"][step]
            if names["terminated"][step] or names["truncated"][step]:
                break
        if not names["terminated"][step]:
            next_q = names["next_observations"][step] @ names["target_weights"]
            expected += 0.99 ** (used + 1) * max(next_q)
        assert target == pytest.approx(expected)

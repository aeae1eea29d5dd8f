"""Token advantages for a batch of scored responses, by four methods. Needs only NumPy."""

import numpy as np

import backsweep

# A tool wrote the tokens in brackets.
BATCH = [
    ("6 * 7", "calc 6*7 [=] [42] so 42", 1.0),
    ("6 * 7", "it is 48", 0.0),
    ("6 * 7", "42", 1.0),
    ("2 ** 5", "calc 2*5 [=] [10] so 10", 0.0),
    ("2 ** 5", "it is 32", 1.0),
]
KL_WEIGHT = 0.05


def main() -> None:
    prompts, responses, scores = zip(*BATCH, strict=True)
    tokens = [response.split() for response in responses]
    # True on the policy's own tokens: not on a tool's, and not on padding.
    mask = np.zeros((len(tokens), max(map(len, tokens))), bool)
    for row, response in zip(mask, tokens, strict=True):
        row[: len(response)] = [not token.startswith("[") for token in response]

    # In training, these two come from the reference model and the critic.
    kl, values = np.full(mask.shape, 0.1), np.full(mask.shape, 0.5)
    steps = {"axis": 1, "mask": mask}
    rewards = backsweep.add_scores(-KL_WEIGHT * kl, scores, **steps)

    grpo = backsweep.group_advantages(scores, prompts)
    rloo = backsweep.group_advantages(scores, prompts, baseline="leave_one_out", scale=None)
    returns = backsweep.returns(rewards, gamma=1, **steps)
    ppo = backsweep.gae(rewards, values, gamma=1, lam=0.95, bootstrap=0, **steps)
    methods = {
        "GRPO": np.where(mask, grpo[:, None], 0),
        "RLOO": np.where(mask, rloo[:, None], 0),
        "REINFORCE++": backsweep.whiten(returns, mask=mask),
        "PPO": ppo.advantages,
    }

    print(f"{'response':10}{'token':6}", *(f"{name:>12}" for name in methods))
    for row, response in enumerate(tokens):
        for column, token in enumerate(response):
            cells = (f"{advantages[row, column]:12.3f}" for advantages in methods.values())
            print(f"{row:<10}{token:6}", *cells)


if __name__ == "__main__":
    main()

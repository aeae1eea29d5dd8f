"""PPO on CartPole, with advantages from backsweep. Needs PyTorch and Gymnasium."""

from statistics import fmean

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import backsweep

ENVS, STEPS, ROLLOUTS, EPOCHS, MINIBATCHES = 32, 64, 15, 4, 4
GAMMA, LAM, CLIP = 0.98, 0.9, 0.2


def network(outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, outputs))


def main(seed: int = 0) -> None:
    torch.manual_seed(seed)
    actor, critic = network(2), nn.Sequential(network(1), nn.Flatten(-2))
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=1e-2)
    envs = gymnasium.make_vec("CartPole-v1", ENVS, max_episode_steps=200)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=ENVS)
    autoreset = backsweep.gymnasium.Autoreset(envs)
    observation = torch.tensor(envs.reset(seed=seed)[0])

    for rollout in range(1, ROLLOUTS + 1):
        with torch.no_grad():
            rows = []
            for _ in range(STEPS):
                action = Categorical(logits=actor(observation)).sample()
                after, *outcome = map(torch.tensor, envs.step(action.numpy())[:4])
                rows.append((observation, action, *outcome))
                observation = after
            observations, actions, rewards, *ends = map(torch.stack, zip(*rows, strict=True))
            old_log_probs = Categorical(logits=actor(observations)).log_prob(actions)
            values = critic(observations)

            steps = autoreset.keywords(*ends, values=values, bootstrap=critic(observation))
            advantages, returns = backsweep.gae(rewards, values, gamma=GAMMA, lam=LAM, **steps)
            advantages = backsweep.whiten(advantages, mask=steps["mask"])

        # A step that only reset its environment teaches nothing.
        real = steps["mask"].nonzero()
        for _ in range(EPOCHS):
            for minibatch in real[torch.randperm(len(real))].chunk(MINIBATCHES):
                at = minibatch.unbind(1)
                policy = Categorical(logits=actor(observations[at]))
                ratios = (policy.log_prob(actions[at]) - old_log_probs[at]).exp()
                clipped = ratios.clamp(1 - CLIP, 1 + CLIP)
                gain = torch.minimum(ratios * advantages[at], clipped * advantages[at])
                errors = critic(observations[at]) - returns[at]
                optimiser.zero_grad()
                (errors.square() - gain).mean().backward()
                optimiser.step()

        print(f"rollout {rollout}: recent episodes earned {fmean(envs.return_queue):.1f}")


if __name__ == "__main__":
    main()

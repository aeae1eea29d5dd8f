"""Right functions, with the signatures and habits of public code, in our own words."""

import functools
from types import SimpleNamespace

import numpy as np

GAMMA = 0.98
NUMPY, TORCH, JAX = [], [], []


def right(among, estimator, untested="truncation mask"):
    def add(function):
        among.append((estimator, function, untested.split()))
        return function

    return add


@right(NUMPY, "gae")
def flags_before_their_steps(rewards, values, dones, next_value, next_done, gamma, gae_lambda):
    advantages, carried = np.zeros(rewards.shape), 0
    for t in reversed(range(len(rewards))):
        is_last = t == len(rewards) - 1
        alive = 1.0 - (next_done if is_last else dones[t + 1])
        after = next_value if is_last else values[t + 1]
        carried = rewards[t] - values[t] + gamma * alive * (after + gae_lambda * carried)
        advantages[t] = carried
    return advantages, advantages + values


@right(NUMPY, "gae")
def episode_starts_and_a_last_flag(rewards, values, episode_starts, last_values, dones, gamma, lam):
    return flags_before_their_steps(rewards, values, episode_starts, last_values, dones, gamma, lam)


@right(NUMPY, "gae")
def lists_joined_with_plus(next_value, rewards, masks, values, gamma=0.99, tau=0.95):
    values, carried, out = values + [next_value], 0, []  # noqa: RUF005
    for t in reversed(range(len(rewards))):
        carried = rewards[t] - values[t] + gamma * masks[t] * (values[t + 1] + tau * carried)
        out.insert(0, carried)
    return out


@right(NUMPY, "gae")
def one_more_value(rews, vals, dones, gamma=0.99, lmbda=0.95, normalize=False):
    deltas = rews + gamma * vals[1:] * (1 - dones) - vals[:-1]
    for t in reversed(range(len(deltas) - 1)):
        deltas[t] += gamma * lmbda * (1 - dones[t]) * deltas[t + 1]
    return (deltas - deltas.mean()) / deltas.std() if normalize else deltas


@right(NUMPY, "gae")
def last_value_read_from_the_end(rew_buf, val_buf, done_buf, discount, lam):
    out, carried, after = [], 0, val_buf[-1]
    for t in reversed(range(len(rew_buf))):
        carried = rew_buf[t] - val_buf[t] + discount * (not done_buf[t]) * (after + lam * carried)
        out.append(carried)
        after = val_buf[t]
    return reversed(out)


@right(NUMPY, "lambda_returns")
def one_more_of_everything(rewards, value_preds, masks, gamma, gae_lambda):
    returns, carried = np.zeros(value_preds.shape), 0
    for t in reversed(range(len(rewards))):
        ahead = value_preds[t + 1] + gae_lambda * carried
        carried = rewards[t] - value_preds[t] + gamma * masks[t + 1] * ahead
        returns[t] = carried + value_preds[t]
    return returns


@right(NUMPY, "gae", "termination mask")
def cleared_by_the_caller(v_s, v_s_, rew, end_flag, gamma, gae_lambda):
    out, carried = np.zeros(rew.shape), 0.0
    for t in reversed(range(len(rew))):
        out[t] = carried = (
            rew[t] + gamma * v_s_[t] - v_s[t] + gamma * gae_lambda * ~end_flag[t] * carried
        )
    return out


@right(NUMPY, "returns", "termination truncation mask bootstrap")
def plain_discounted_sum(x, discount, /):
    return np.array([x[t:] @ discount ** np.arange(len(x) - t) for t in range(len(x))])


@right(NUMPY, "returns", "termination truncation mask bootstrap")
def the_first_return_alone(rewards):
    return sum(GAMMA**t * reward for t, reward in enumerate(rewards))


@right(NUMPY, "returns", "termination truncation mask bootstrap")
def options_with_the_names_of_roles(rewards, gamma, baseline=0, bootstrap=False, start=0):
    return plain_discounted_sum(rewards[start:], gamma) - baseline + bootstrap


@right(NUMPY, "gae")
def advantages_as_a_difference(rewards, value_preds, masks, gamma, lam):
    out = returns = one_more_of_everything(rewards, value_preds, masks, gamma, lam)
    return returns - value_preds, out


@right(NUMPY, "returns")
def one_flag_for_the_last_step(rewards, R, done, gamma):
    total, out = 0 if done else R, []
    for reward in rewards[::-1]:
        out.append(total := reward + gamma * total)
    return out[::-1]


@right(NUMPY, "td_targets")
def one_step(reward, next_value, done, gamma=0.99):
    return reward + gamma * next_value * (1 - done)


@right(NUMPY, "td_targets")
def discount_beside_gamma(reward, discount, next_values, gamma):
    return reward + gamma * discount * next_values


@right(NUMPY, "gae")
def sequences_in_rows(rewards, values, dones, last_value, gamma, lam):
    advantages = one_more_value(
        rewards.T, np.vstack([values.T, last_value[:, None].T]), dones.T, gamma, lam
    )
    return {"returns": advantages.T + values, "advantages": advantages.T, "mean": advantages.mean()}


class Agent:
    def __init__(self):
        self.gamma, self.config = 0.97, {"ppo": SimpleNamespace(gae_lambda=0.9)}

    def advantages(self, rewards, values, dones):
        return one_more_value(rewards, values, dones, self.gamma, self.config["ppo"].gae_lambda)


right(NUMPY, "gae")(Agent().advantages)
right(NUMPY, "gae")(functools.partial(one_more_value, normalize=True))


@right(NUMPY, "vtrace")
def targets_first(
    log_rhos,
    discounts,
    rewards,
    values,
    bootstrap_value,
    clip_rho_threshold=1.0,
    clip_pg_rho_threshold=1.0,
):
    ratios, after = np.exp(log_rhos), np.append(values[1:], bootstrap_value)
    errors, carried = np.zeros(len(rewards)), 0
    for t in reversed(range(len(rewards))):
        delta = min(ratios[t], clip_rho_threshold) * (
            rewards[t] + discounts[t] * after[t] - values[t]
        )
        errors[t] = carried = delta + discounts[t] * min(ratios[t], 1) * carried
    later = rewards + discounts * (after + np.append(errors[1:], 0))
    return errors + values, np.minimum(ratios, clip_pg_rho_threshold) * (later - values)


@right(NUMPY, "retrace")
def ratios_not_logs(rewards, q_values, next_values, ratios, dones, gamma, lam):
    out, correction = np.zeros(len(rewards)), 0
    for t in reversed(range(len(rewards))):
        out[t] = rewards[t] + gamma * (1 - dones[t]) * (next_values[t] + lam * correction)
        correction = min(1, ratios[t]) * (out[t] - q_values[t])
    return out


@right(NUMPY, "group_advantages", "mask")
def by_group_size(rewards, num_generations):
    rows = rewards.reshape(-1, num_generations)
    return ((rows - rows.mean(1)[:, None]) / (rows.std(1, ddof=1)[:, None] + 1e-4)).ravel()


@right(NUMPY, "group_advantages", "mask")
def a_row_for_each_group(scores, eps=1e-8):
    return (scores - scores.mean(1)[:, None]) / (scores.std(1, ddof=1)[:, None] + eps)


@right(NUMPY, "group_advantages", "")
def by_id(scores, uids, mask, epsilon):
    peers = [scores[(uids == uid) & mask] for uid in uids]
    return [
        (own - each.mean()) / (each.std(ddof=1) + epsilon)
        for own, each in zip(scores, peers, strict=True)
    ] * mask


@right(TORCH, "gae")
def returns_first(
    *, rewards, dones, values, next_values, discount_factor=0.99, lambda_coefficient=0.95
):
    """`next_values` are those after the last step alone."""
    advantages, carried, alive = rewards.new_zeros(rewards.shape), 0, dones.logical_not()
    for t in reversed(range(len(rewards))):
        after = values[t + 1] if t + 1 < len(rewards) else next_values
        carried = (
            rewards[t]
            - values[t]
            + discount_factor * alive[t] * (after + lambda_coefficient * carried)
        )
        advantages[t] = carried
    returns = advantages + values
    return returns, (advantages - advantages.mean()) / (advantages.std() + 1e-8)


@right(TORCH, "gae")
def float_flags_and_cat(rewards, values, dones, next_value, gamma, gae_lambda):
    import torch

    values, out = torch.cat([values, next_value]), [0]
    for t in reversed(range(len(rewards))):
        out.append(
            rewards[t] - values[t] + gamma * (1 - dones[t]) * (values[t + 1] + gae_lambda * out[-1])
        )
    return out[:0:-1]


@right(TORCH, "returns", "termination truncation bootstrap")
def tokens(token_level_rewards, response_mask, gamma, config=None, **kwargs):
    out, total = token_level_rewards.clone(), 0
    for t in reversed(range(out.size(1))):
        own = response_mask[:, t]
        total = own * (out[:, t] + gamma * total) + (1 - own) * total
        out[:, t] = total * own
    return out


@right(TORCH, "td_targets")
def a_next_value_for_each_step(reward, value, terminated, next_value, gamma):
    out = reward.clone()
    for t in range(reward.shape[1]):
        out[:, t] += gamma * next_value[:, t] * (1 - terminated[:, t].float())
    return out


@right(JAX, "gae")
def scanned(reward, value, done, last_val, gamma, gae_lambda):
    import jax

    def step(carry, row):
        carried, after = carry
        carried = row[0] - row[1] + gamma * (1 - row[2]) * (after + gae_lambda * carried)
        return (carried, row[1]), carried

    _, advantages = jax.lax.scan(
        step, (0 * last_val, last_val), (reward, value, done), reverse=True
    )
    return advantages, advantages + value


@right(JAX, "returns", "truncation mask bootstrap")
def updated_at(r_t, discount_t):
    for t in reversed(range(len(r_t) - 1)):
        r_t = r_t.at[t].add(discount_t[t] * r_t[t + 1])
    return r_t

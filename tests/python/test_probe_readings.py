"""`probe` reads unusual parameters and results as their author meant them."""

import numpy as np
import pytest
from audit_trials import faults
from backends import import_framework

import backsweep
from backsweep import probe


def advantages_of(rewards, values, next_values, dones, gamma, lam, stops=None):
    stops = dones if stops is None else stops
    out, carried = rewards + gamma * next_values * (1 - dones) - values, 0
    for t in reversed(range(len(rewards))):
        out[t] = carried = out[t] + gamma * lam * (1 - stops[t]) * carried
    return out


def discounted(rewards, gamma, dones=None):
    return advantages_of(rewards, 0, 0, 0.0 * rewards if dones is None else dones, gamma, 1)


def returning(members):
    """Return right GAE that gives the named members which `members` makes of its results."""

    def gae(rewards, values, next_values, dones, gamma, lam):
        adv, deltas = (
            advantages_of(rewards, values, next_values, dones, gamma, x) for x in (lam, 0)
        )
        return members(adv, values, deltas)

    return gae


@pytest.mark.parametrize(
    "members",
    [
        lambda a, v, d: (a, a[:, None] + v),
        lambda a, v, d: (a[:-1], a + v),
        lambda a, v, d: {"adv": a, "deltas": d, "returns": (a + v)[1:]},
    ],
)
def test_a_misshapen_member_is_refused(members):
    with pytest.raises(ValueError, match="result has shape"):
        probe("gae", returning(members))


@pytest.mark.parametrize(
    "members",
    [
        lambda a, v, d: {"adv": a, "deltas": d},
        lambda a, v, d: {"adv": a, "values": v},
        lambda a, v, d: {"deltas": a, "": a + v},
        lambda a, v, d: {"returns": a + v, "mean": a.mean(0)},
        lambda a, v, d: (a, a + v, a[:7]),
    ],
)
def test_other_members_are_left_alone(members):
    assert probe("gae", returning(members)).ok


@pytest.mark.parametrize(
    "members",
    [
        lambda a, v, d: {"adv": a, "returns": v},
        lambda a, v, d: {"adv": a, "values": v - a},
        lambda a, v, d: {"adv": a, "deltas": d + v},
    ],
)
def test_a_member_is_left_alone_only_if_name_and_numbers_agree(members):
    assert {each.output for each in probe("gae", returning(members)).findings} == {1}


def test_a_batch_may_be_flattened_either_way():
    report = probe("gae", returning(lambda a, v, d: a.swapaxes(0, 1).reshape(-1)))
    assert report.ok and "swapped" in str(report)
    wrong = returning(lambda a, v, d: (a + v).swapaxes(0, 1).reshape(-1))
    assert faults(probe("gae", wrong)) == {"values_not_subtracted"}


def test_a_next_value_for_each_step():
    def gae(reward, value, next_value, done, gamma, lam):
        return advantages_of(reward, value, next_value, done, gamma, lam)

    def dqn(rewards, next_q_values, dones, gamma):
        return rewards + gamma * next_q_values * (1 - dones)

    first = probe("gae", gae).findings[0]
    assert first.is_ambiguous and 'names={"next_value": "next_values"}' in first.fix
    assert probe("td_targets", dqn).ok


def test_next_done_with_no_other_flag():
    def each_step(rewards, next_dones, gamma):
        return discounted(rewards, gamma, next_dones)

    def last_step(rewards, next_value, next_done, gamma):
        total = next_value * (1 - next_done)
        return [total := reward + gamma * total for reward in rewards[::-1]][::-1]

    for function, role in ((each_step, "terminated"), (last_step, "next_start")):
        report = probe("returns", function)
        assert report.ok and role in report.reading.values()


@pytest.mark.parametrize(
    "option",
    [
        "discount=True",
        "discount=0.5",
        "values=None",
        "done=True",
        "reset=False",
        "reset=0",
        "first=0",
        "truncate=False",
        "timeout=60",
        "v=False",
        "r=None",
        "mask='none'",
    ],
)
def test_an_option_keeps_its_default(option):
    function = eval(f"lambda rewards, gamma, {option}: discounted(rewards, gamma)")
    report = probe("returns", function)
    assert report.ok and report.unused == [option.partition("=")[0]]


def test_none_leaves_a_parameter_at_its_default():
    def function(rewards, gamma, mask=None, **others):
        return discounted(rewards, gamma)

    report = probe(
        "returns", lambda rewards, gamma, mask=None: function(rewards, gamma), names={"mask": None}
    )
    assert report.ok and report.unused == ["mask"]
    assert "mask" not in probe("returns", function, names={"mask": None}).reading
    with pytest.raises(TypeError, match="needs gamma"):
        probe("returns", function, names={"gamma": None})


def test_tau_gives_way_to_another_name():
    def both(rewards, values, next_values, dones, gamma, lmbda=0.95, tau=1.0):
        return tau * advantages_of(rewards, values, next_values, dones, gamma, lmbda)

    class Agent:
        tau, gamma, gae_lambda = 0.005, 0.99, 0.95

        def gae(self, rewards, values, next_values, dones):
            self.kept = 1 - self.tau
            return advantages_of(rewards, values, next_values, dones, self.gamma, self.gae_lambda)

    assert probe("gae", both).ok
    assert probe("gae", Agent().gae).ok


def test_done_beside_time_outs_is_true_at_both_kinds_of_end():
    def both(rewards, values, next_values, dones, time_outs, gamma, lam):
        return advantages_of(rewards, values, next_values, dones & ~time_outs, gamma, lam, dones)

    def apart(rewards, values, next_values, dones, time_outs, gamma, lam):
        return advantages_of(rewards, values, next_values, dones, gamma, lam, dones | time_outs)

    report = probe("gae", both)
    assert report.ok and report.untested == ["mask"]
    (finding,) = probe("gae", apart).findings
    assert finding.kind == "truncation_as_termination" and finding.is_ambiguous
    assert 'names={"dones": "terminated"}' in finding.fix
    assert probe("gae", apart, names={"dones": "terminated"}).ok


def test_float32_may_come_back_as_a_list():
    torch = import_framework("torch")

    def items(rewards, gamma):
        total = torch.tensor(0.0)
        return [(total := reward + gamma * total).item() for reward in reversed(rewards)][::-1]

    assert probe("returns", items).ok
    assert probe(
        "returns", lambda rewards, gamma: np.array(items(rewards, gamma)), arrays="torch"
    ).ok


def test_a_wrapper_may_need_positions():
    jax = import_framework("jax")

    def one(rewards, gamma):
        return jax.lax.scan(lambda g, r: (r + gamma * g,) * 2, 0.0, rewards, reverse=True)[1]

    assert probe("returns", jax.vmap(one, in_axes=(0, None))).ok


def test_n_step_sums_need_no_values():
    def sums(rewards, gamma, n):
        return [discounted(rewards[t : t + n], gamma)[0] for t in range(len(rewards))]

    assert probe("nstep_returns", sums).ok
    assert faults(
        probe("nstep_returns", lambda rewards, gamma, n: sums(rewards, gamma, n + 1))
    ) == {"wrong_n"}


def test_a_function_without_a_discount_is_sent_to_audit():
    with pytest.raises(TypeError, match=r"audit\(\.\.\., gamma=\.\.\.\), where gamma=1"):
        probe("returns", lambda rews: np.cumsum(rews[::-1])[::-1])


def test_a_function_may_be_for_one_group():
    def one(rewards, eps):
        return (rewards - rewards.mean()) / (rewards.std(ddof=1) + eps)

    def spread_of_all(rewards, eps):
        return (rewards - rewards.mean(-1, keepdims=True)) / (rewards.std(ddof=1) + eps)

    report = probe("group_advantages", one)
    assert report.ok and "for one group" in str(report)
    assert faults(probe("group_advantages", spread_of_all)) == {"wrong_spread"}


def test_eps_in_another_place_is_named():
    def floor(rewards, eps):
        return (rewards - rewards.mean()) / max(rewards.std(ddof=1), eps)

    def after(rewards, eps):
        return (rewards - rewards.mean()) / rewards.std(ddof=1) + eps

    for function, words in ((floor, "larger of"), (after, "after the division")):
        (finding,) = probe("group_advantages", function).findings
        assert finding.kind == "wrong_eps" and words in finding.cause
    assert probe("group_advantages", lambda rewards: floor(rewards, 1e-8)).ok


@pytest.mark.parametrize("layout", ["steps", "steps,envs"])
@pytest.mark.parametrize(
    "rescale", [lambda x: (x - x.mean()) / x.var(), lambda x: x - x.mean() / x.std()]
)
def test_a_scale_or_shift_from_the_data_is_no_formula(rescale, layout):
    report = probe(
        "returns", lambda rewards, gamma: rescale(discounted(rewards, gamma)), layout=layout
    )
    (finding,) = report.findings
    assert "the right one times" in finding.cause and not finding.formulas


def test_a_blank_result_gets_no_confident_cause(rng):
    ends = np.arange(300) % 20 == 19

    def findings(number, rewards):
        return backsweep.audit(
            "returns", np.full(300, number), rewards, gamma=0.9, terminated=ends
        ).findings

    for number in (0.0, np.nan, np.inf):
        assert [each.kind for each in findings(number, rng.normal(size=300))] == ["unexplained"]
    sparse = findings(0.0, 2.5 * ends)
    assert "last_reward_dropped" in [each.kind for each in sparse]
    assert all(each.is_ambiguous for each in sparse)


def test_vtrace_advantages_from_the_next_value():
    def vtrace(rewards, values, next_values, log_ratios, gamma):
        right = backsweep.vtrace(
            rewards, values, next_values=next_values, log_ratios=log_ratios, gamma=gamma
        )
        advantages = np.minimum(np.exp(log_ratios), 1) * (rewards + gamma * next_values - values)
        return advantages, right.returns

    assert "not from values[t+1]" in probe("vtrace", vtrace).findings[0].fix

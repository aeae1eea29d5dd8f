"""The long run of small models in exact fractions, by brute force, as in mdp_reference.py."""

import itertools
from fractions import Fraction

from mdp_reference import Row, chain_of, chain_values, reachable, reward_of_a_lap


def paying(chain, reward):
    """The same chain, in which a row of a state pays reward(state, row)."""
    return {s: [row._replace(reward=reward(s, row)) for row in rows] for s, rows in chain.items()}


def recurrent_classes(chain):
    reach = {state: reachable(chain, state) for state in chain}
    return {
        frozenset(states)
        for state, states in reach.items()
        if chain[state]
        and all(state in reach[s] and not any(row.terminated for row in chain[s]) for s in states)
    }


def stationary_mean(chain, states, reward):
    lap = reward_of_a_lap(paying(chain, reward), states)
    return lap / reward_of_a_lap(paying(chain, lambda s, row: 1), states)


def extended(chain, known, reward):
    """Adds the other states' totals until they reach one whose value is known."""
    arriving = paying(
        chain, lambda s, row: reward(s, row) + (not row.terminated) * known.get(row.next_state, 0)
    )
    return chain_values(arriving, 1, sorted(chain.keys() - known.keys())) | known


def gains(chain):
    known = {}
    for states in recurrent_classes(chain):
        known |= dict.fromkeys(states, stationary_mean(chain, states, lambda s, row: row.reward))
    return extended(chain, known, lambda s, row: 0)


def bias(chain):
    gain, known = gains(chain), {}

    def excess(state, row):
        return row.reward - gain[state]

    for states in recurrent_classes(chain):
        laps = chain_values(paying(chain, excess), 1, sorted(states - {min(states)}))
        mean = stationary_mean(chain, states, lambda s, row, laps=laps: laps[s])
        known |= {state: laps[state] - mean for state in states}
    return extended(chain, known, excess)


def best_gains(model, best=max):
    choosers = [state for state in model if model[state]]
    every = [
        gains(chain_of(model, {s: {a: 1} for s, a in zip(choosers, actions, strict=True)}))
        for actions in itertools.product(*(model[state] for state in choosers))
    ]
    return {state: best(each[state] for each in every) for state in model}


def occupancy(chain, gamma, start):
    """A state's visits are the value of being paid 1 there."""
    states = sorted(set().union(*(reachable(chain, s) for s in start if start[s])))
    visits = {}
    for target in chain:
        arriving = paying(
            chain, lambda s, row, at=target: gamma * (row.next_state == at and not row.terminated)
        )
        later = chain_values(arriving, gamma, states)
        visits[target] = sum(p * ((s == target) + later[s]) for s, p in start.items())
    return visits


def shares(chain, start):
    """A state's share is the gain of being paid 1 there, or at the end that is named after it."""
    endless = {("end", s): [Row(("end", s), Fraction(1), 0, False)] for s in chain}
    for state, rows in chain.items():
        endless["live", state] = [
            Row(("end" if row.terminated else "live", row.next_state), row.probability, 0, False)
            for row in rows
        ] or endless["end", state]
    result = {}
    for target in chain:
        found = gains(paying(endless, lambda s, row, at=target: int(s[1] == at)))
        result[target] = sum(p * found["live", s] for s, p in start.items())
    return result

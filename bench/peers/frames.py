"""Returns-to-go of a table in episode order, as a user of pandas or Polars would write them.

Each gives the table with the column "return". They check nothing, and trust the order of the rows.
"""

from typing import Any

import numpy as np
import polars as pl
from scipy.signal import lfilter

REWARD = pl.col("reward").cast(pl.Float64)


def pandas_lfilter(frame: Any, gamma: float) -> Any:
    rewards, returns = frame["reward"].to_numpy(), np.empty(len(frame))
    # Several times faster than groupby's transform or apply, which make a Series for each episode.
    for rows in frame.groupby("episode", sort=False).indices.values():
        backwards = rows[::-1]
        returns[backwards] = lfilter([1.0], [1.0, -gamma], rewards[backwards])
    return frame.assign(**{"return": returns})


def pandas_transform(frame: Any, gamma: float) -> Any:
    def sweep(rewards: Any) -> np.ndarray:
        return lfilter([1.0], [1.0, -gamma], rewards.to_numpy(float)[::-1])[::-1]

    rewards = frame["reward"].astype(float)
    return frame.assign(
        **{"return": rewards.groupby(frame["episode"], sort=False).transform(sweep)}
    )


def _powers(gamma: float, exponents: pl.Expr) -> pl.Expr:
    """A look-up is faster than pow or exp. It holds for episodes of up to 2,000 steps."""
    return pl.lit(pl.Series(gamma ** np.arange(2001))).gather(exponents)


def polars_cum_sum(frame: pl.DataFrame, gamma: float) -> pl.DataFrame:
    """Discounts from the episode's start, sums backwards, and undoes the discount."""
    weighted = frame.with_columns(weight=_powers(gamma, pl.col("step"))).with_columns(
        pl.col("episode").set_sorted(), term=REWARD * pl.col("weight")
    )
    sums = pl.col("term").cum_sum(reverse=True).over("episode")
    return frame.with_columns(weighted.select((sums / pl.col("weight")).alias("return")))


def polars_lists(frame: pl.DataFrame, gamma: float) -> pl.DataFrame:
    """The same through group_by and explode, which need not put rows back in their places."""
    weights = frame.select(_powers(gamma, pl.col("step"))).to_series()
    terms = frame.select(pl.col("episode").set_sorted(), term=REWARD * weights)
    sums = terms.group_by("episode", maintain_order=True).agg(pl.col("term").cum_sum(reverse=True))
    return frame.with_columns((sums["term"].explode() / weights).alias("return"))


def polars_ewm(frame: pl.DataFrame, gamma: float) -> pl.DataFrame:
    """An exponential mean of the reversed rewards, scaled so that it is their discounted sum."""
    scaled = pl.when("terminated").then(REWARD).otherwise(REWARD / (1 - gamma))
    means = pl.col("scaled").reverse().ewm_mean(alpha=1 - gamma, adjust=False).reverse()
    terms = frame.select(pl.col("episode").set_sorted(), scaled=scaled)
    return frame.with_columns(terms.select(means.over("episode").alias("return")))


def polars_one_sweep(frame: pl.DataFrame, gamma: float) -> pl.DataFrame:
    """No groups: one sweep over all rows, less what leaked in from the episodes after.

    The subtraction costs digits, and one NaN would spoil every earlier episode.
    """
    backwards = pl.concat([pl.lit(0.0), REWARD.reverse()]).ewm_mean(alpha=1 - gamma, adjust=False)
    through = frame.select(backwards.reverse()).to_series()
    ends = frame["terminated"].arg_true()
    lengths = frame["step"].gather(ends) + 1
    episode = pl.col("episode")
    left = pl.lit(lengths).gather(episode) - pl.col("step")
    leak = pl.lit(through.gather(ends + 1)).gather(episode) * _powers(gamma, left)
    return frame.with_columns(((pl.lit(through[:-1]) - leak) / (1 - gamma)).alias("return"))


def polars_lazy(frame: pl.DataFrame, gamma: float) -> pl.DataFrame:
    """polars_lists as one query, for the optimiser."""
    steps = frame.lazy().with_columns(pl.col("episode").set_sorted())
    weights = _powers(gamma, pl.col("step"))
    terms = steps.select("episode", term=REWARD * weights)
    sums = terms.group_by("episode", maintain_order=True).agg(pl.col("term").cum_sum(reverse=True))
    both = pl.concat([steps, sums.select(pl.col("term").explode())], how="horizontal")
    return both.with_columns((pl.col("term") / weights).alias("return")).drop("term").collect()


POLARS = {
    "lazy": polars_lazy,
    "cum_sum": polars_cum_sum,
    "lists": polars_lists,
    "ewm_mean": polars_ewm,
    "one sweep": polars_one_sweep,
}

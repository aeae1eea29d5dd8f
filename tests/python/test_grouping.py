"""What Ray's workers do, with the shuffle done here."""

# ruff: noqa: E402
import numpy as np
import pytest
from backends import import_framework

pa = import_framework("pyarrow")

from random_logs import outcome, random_log
from unordered_logs import (
    assert_annotated,
    fragments,
    make_log,
    renamed,
    replaced,
    shuffled_blocks,
    vector_log,
    with_episode_ids,
)

from backsweep._datasets.grouping import Grouping, is_blank
from backsweep._datasets.request import Request, time_unit_of

GROUPS = 16


def choose(blocks, request):
    return Grouping.choose(
        blocks[0].schema,
        request,
        lambda name: any(map(len, blocks)) and all(is_blank(block[name]) for block in blocks),
    )


def in_groups(blocks, autoreset=None, columns=None, **options):
    request = Request(**options, autoreset=bool(autoreset), columns=columns or {})
    grouping = choose(blocks, request)
    if grouping.keys:
        labels = np.concatenate([grouping.labels(block, GROUPS) for block in blocks])
        rows = pa.concat_tables(blocks, promote_options="permissive")
        blocks = [rows.filter(labels == label) for label in np.unique(labels)]
    return pa.concat_tables(map(grouping.annotate, blocks))


def check(table, rng, **options):
    assert_annotated(in_groups(shuffled_blocks(table, rng), **options), table, **options)


@pytest.mark.parametrize("options", [{}, {"n": 3}, {"lam": 0.5}, {"lam": 0.8, "advantages": True}])
@pytest.mark.parametrize("overall_steps", [False, True])
@pytest.mark.parametrize("without", [[], ["next_value"], ["terminated", "truncated"]])
def test_groups_give_what_the_whole_log_gives(rng, options, overall_steps, without):
    table = make_log(rng).drop_columns(without)
    if overall_steps:
        table = replaced(table, step=table["row"])
    check(table, rng, gamma=0.9, **options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda ids: [2**64 - 1 - id for id in ids],
        lambda ids: [id / 4 for id in ids],
        lambda ids: [f"épisode {id}" for id in ids],
        lambda ids: [id.to_bytes(16, "big") for id in ids],
        lambda ids: pa.array(map(str, ids)).dictionary_encode(),
    ],
    ids=["uint64", "float", "text", "bytes", "dictionary"],
)
def test_ids_of_any_type_spread_over_the_groups(rng, convert):
    table = renamed(make_log(rng), {"env_id": "agent_id"})
    ids = convert((table["episode"].to_numpy() - 2**62).tolist())
    table = replaced(table, episode=np.array(ids, np.uint64) if type(ids[0]) is int else ids)
    check(table, rng, gamma=0.9)
    labels = choose([table], Request(0.9)).labels(table, GROUPS)
    assert set(labels) == set(range(GROUPS))


@pytest.mark.parametrize("kind", ["int8", "float64"])
def test_an_id_is_the_same_in_a_block_of_another_type(rng, kind):
    table = make_log(rng)
    table = replaced(table, env_id=-table["env_id"].to_numpy())
    grouping = choose([table], Request(0.9))
    other = replaced(table, env_id=table["env_id"].cast(kind))
    assert np.array_equal(grouping.labels(other, GROUPS), grouping.labels(table, GROUPS))


def test_a_blank_agent_is_passed_over_only_if_it_is_blank_in_every_block(rng):
    table = make_log(rng)
    table = table.append_column("agent_id", pa.nulls(len(table), pa.string()))
    check(table, rng, gamma=0.9)
    with pytest.raises(ValueError, match="'agent_id': null is no id"):
        in_groups([table[:-1], replaced(table[-1:], agent_id=["a"])], gamma=0.9)


def test_flags_alone_part_the_episodes_of_an_env(rng):
    check(vector_log(rng), rng, gamma=0.9)


@pytest.mark.filterwarnings("ignore:.*had a reward")
def test_a_filler_with_the_next_id_holds_the_value_after_a_truncation(rng):
    table = vector_log(rng)
    table = with_episode_ids(table, np.roll(table["truncated"], 5))
    check(table, rng, gamma=0.9, lam=0.9, advantages=True, autoreset="next-step")


def test_a_start_flag_terminates_the_episode_before_it(rng):
    table = renamed(vector_log(rng), {"truncated": "is_first", "value": "next_value"})
    check(with_episode_ids(table, table["is_first"].to_numpy()), rng, gamma=0.9)


@pytest.mark.parametrize("first_step_only", [False, True])
def test_fragments_are_joined_in_the_order_of_their_steps(rng, first_step_only):
    table = fragments(make_log(rng), 7)
    if first_step_only:
        table = replaced(table, step=[steps[0] for steps in table["step"].to_pylist()])
    check(table, rng, gamma=0.9)


@pytest.mark.parametrize("without", [["step"], ["step", "episode", "env_id"]])
def test_a_row_for_each_episode_needs_no_step(rng, without):
    check(fragments(make_log(rng), 1000).drop_columns(without), rng, gamma=0.9)


def test_a_group_of_lone_steps_is_no_table_of_episodes(rng):
    steps = np.append(np.arange(2, 102), 102)
    ids = np.append(np.arange(100), 99)
    table = pa.table({"row": steps, "episode": ids, "step": steps, "reward": np.ones(101)})
    check(table, rng, gamma=0.9)


@pytest.mark.parametrize("name", ["not_done", "not_terminal", "game_over"])
def test_a_guessed_flag_keeps_its_meaning(rng, name):
    check(renamed(vector_log(rng), {"truncated": name}), rng, gamma=0.9)


@pytest.mark.parametrize("without", [[], ["step", "episode", "env_id"]])
def test_no_rows_of_lists(rng, without):
    table = fragments(make_log(rng, episodes=1), 7).drop_columns(without)[:0]
    assert_annotated(choose([table], Request(0.9)).annotate(table), table, gamma=0.9)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_log_gives_its_true_returns_or_is_refused(rng, seed):
    log = random_log(seed)
    table = log.table.append_column("row", [np.arange(len(log.table))])
    columns = {name: log.options[name] for name in ("time", "discount") if name in log.options}
    options = {"gamma": 0.5, "columns": columns, "time_format": None}
    if "time_unit" in log.options:
        options |= {"time_unit": time_unit_of("1d"), "time_format": "%d/%m/%Y"}
    blocks = shuffled_blocks(table, rng)
    returns, _ = outcome(lambda: in_groups(blocks, **options).sort_by("row")["return"])
    if log.has_order and {"episode", "env"} & set(table.column_names):
        assert returns == pytest.approx(log.truth)
    else:
        assert returns is None


def small_log(**columns):
    log = {"episode": ["a", "a", "a", "b"], "step": [0, 1, 2, 0], "reward": [1.0, 2.0, 3.0, 4.0]}
    return pa.table({name: column for name, column in (log | columns).items() if column})


LISTS, ENDS = [[1.0], [2.0], [3.0], [4.0]], [False, False, True, True]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (small_log(step=None), {}, "no known order.*step="),
        (small_log(episode=None), {}, "no column names episodes.*episode=.*env="),
        (small_log(done=ENDS), {"autoreset": True}, "filler.*env="),
        (small_log(done=ENDS, env=[0] * 4), {"autoreset": True}, "step 0: .* twice.*overall"),
        (small_log(reward=LISTS), {"columns": {"episode": "none"}}, "no column names episodes"),
        (small_log(**{"return": [0] * 4}), {}, "already a column 'return'"),
        (small_log(reward=[1.0, None, 3.0, 4.0]), {}, "episode 'a', step 1: column 'reward'"),
        (small_log(reward=[[1.0], [None], [], []]), {}, "episode 'a', step 1, item 0: column"),
        (small_log(episode=["a", None, "a", "b"]), {}, "step 1: column 'episode': null is no id"),
        (small_log(step=[0, None, 2, 0]), {}, "episode 'a'.*null is not a step number"),
        (small_log(step=[0, 0, 1, 0], done=[True, *ENDS[1:]]), {}, "'a', step 0: .* twice"),
        (small_log(step=None, reward=LISTS), {}, "episode 'a', item 0: .* twice.*step="),
        (small_log(step=None, episode=None, reward=LISTS, done=ENDS), {}, "holds one step"),
        (small_log(episode=[[1, 2]] * 4, reward=[[1, 1]] * 4), {}, "shares its row"),
        (small_log(start=[1, 0, 0, 3]), {}, '3 is not a flag.*start="none"'),
    ],
)
def test_what_order_or_groups_would_decide_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        in_groups([table], gamma=0.9, **options)

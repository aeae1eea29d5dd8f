"""annotate on two Ray nodes. test_ray.py runs this file, inside a network namespace."""

# ruff: noqa: E402
import loopback

loopback.insist_on_isolation()

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import ray
from random_logs import random_log
from ray._private.serialization import SerializationContext
from ray.cluster_utils import Cluster
from ray.data.context import ShuffleStrategy
from ray.data.extensions import ArrowTensorArray
from unordered_logs import BLOCKS, assert_annotated, fragments, make_log, replaced, shuffled_blocks

import backsweep
from backsweep._datasets import ray_data

NODE = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    settings = {
        # Starting a worker takes seconds, and so would missing a node.
        "kill_idle_workers_interval_ms": 0,
        "health_check_initial_delay_ms": 0,
        "health_check_period_ms": 500,
        "health_check_failure_threshold": 4,
    }
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])  # Workers cannot import it.
    nodes = Cluster()
    nodes.add_node(**NODE, include_dashboard=False, _system_config=settings)
    nodes.add_node(**NODE)
    ray.init(address=nodes.address)
    ray.data.DataContext.get_current().enable_progress_bars = False
    yield nodes
    ray.shutdown()  # The nodes end with the namespace.


def stored(table, rng, folder):
    """Blocks that a worker reads, so that they are lost with its node."""
    folder.mkdir()
    for number, block in enumerate(shuffled_blocks(table, rng)):
        pq.write_table(block, folder / f"{number}.parquet")
    # read_parquet would join such small files into one block.
    return ray.data.range(BLOCKS, override_num_blocks=BLOCKS).map_batches(
        lambda numbers: pq.read_table(folder / f"{numbers['id'].item()}.parquet"), batch_size=None
    )


def collect(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def assert_as_in_one_process(result, table, **options):
    assert_annotated(collect(result), table, **options)


def before_each_call(monkeypatch, action):
    """Has the worker that holds some episodes call action() just before it sweeps them."""

    def watched(*arguments, **keywords):
        action()
        return ray_data.annotate_group(*arguments, **keywords)  # the worker's own, unpatched

    monkeypatch.setattr(ray_data, "annotate_group", watched)


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def test_both_nodes_compute_and_the_driver_receives_no_rows(rng, tmp_path, monkeypatch):
    table, calls = make_log(rng, episodes=10_000), tmp_path / "calls"

    def record():
        with calls.open("a") as file:
            print(ray.get_runtime_context().get_node_id(), os.getpid(), file=file)
        # Or the first node to be ready might do it all.
        wait_until(lambda: len(set(calls.read_text().split()[::2])) == 2)

    received, deserialize = [], SerializationContext.deserialize_objects

    def metered(self, objects, *rest, **keywords):
        received.extend(len(data) for data, *_ in objects if data is not None)
        return deserialize(self, objects, *rest, **keywords)

    before_each_call(monkeypatch, record)
    dataset = stored(table, rng, tmp_path / "log")
    monkeypatch.setattr(SerializationContext, "deserialize_objects", metered)
    result = backsweep.annotate(dataset, gamma=0.9).materialize()
    assert sum(received) < table["reward"].nbytes / 10
    assert_as_in_one_process(result, table, gamma=0.9)
    assert sum(received) > table.nbytes, "the meter must see rows when they are collected"

    nodes, processes = zip(*map(str.split, calls.read_text().splitlines()), strict=True)
    assert len(set(nodes)) == 2
    assert str(os.getpid()) not in processes
    assert BLOCKS < len(processes) < 100, "a call takes many episodes"


def test_a_filter_s_empty_blocks_text_ids_and_columns_that_pass_through(rng):
    table = make_log(rng)
    table = replaced(table, episode=[f"épisode {id}" for id in table["episode"].to_pylist()])
    images = rng.integers(0, 255, (len(table), 2, 3), np.uint8)
    table = table.append_column("image", ArrowTensorArray.from_numpy(images))
    nested = [{"reward": row, "tags": ["a"] * (row % 3)} for row in range(len(table))]
    table = table.append_column("info", pa.array(nested))
    unwanted = replaced(table[:5], row=[-1] * 5)
    dataset = ray.data.from_arrow([unwanted, *shuffled_blocks(table, rng), unwanted])
    dataset = dataset.map_batches(
        lambda block: block.filter(pc.field("row") >= 0), batch_size=None, batch_format="pyarrow"
    )
    options = {"gamma": 0.9, "lam": 0.8, "advantages": True}
    assert_as_in_one_process(backsweep.annotate(dataset, **options), table, **options)


def test_a_single_agent_has_no_agent_ids(rng):
    table = make_log(rng)
    table = table.append_column("agent_id", pa.nulls(len(table), pa.string()))
    dataset = ray.data.from_arrow(shuffled_blocks(table, rng))
    assert_as_in_one_process(backsweep.annotate(dataset, gamma=0.9), table, gamma=0.9)


def test_pandas_blocks(rng):
    table = fragments(make_log(rng), 7)
    frames = [block.to_pandas() for block in shuffled_blocks(table, rng)]
    result = collect(backsweep.annotate(ray.data.from_pandas(frames), gamma=0.9)).sort_by("row")
    expected = backsweep.annotate(table, gamma=0.9)
    found, wanted = (np.concatenate(each["return"].to_pylist()) for each in (result, expected))
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-11)


def test_whole_episodes_whose_rewards_are_tensors():
    rows = [{"row": size, "rewards": np.ones(size)} for size in (1, 2, 3)]
    result = backsweep.annotate(ray.data.from_items(rows, override_num_blocks=1), gamma=0.5)
    assert collect(result).sort_by("row")["return"].to_pylist() == [[1], [1.5, 1], [1.75, 1.5, 1]]


def test_an_empty_dataset_gets_the_new_column(rng):
    table = make_log(rng, episodes=1)[:0]
    result = backsweep.annotate(ray.data.from_arrow(table), gamma=0.9)
    assert (result.count(), result.columns()) == (0, [*table.column_names, "return"])


def test_a_sample_of_random_logs(rng):
    logs = [log for log in map(random_log, range(40)) if log.has_order]
    logs = [log for log in logs if {"episode", "env"} & set(log.table.column_names)]
    dated = next(log for log in logs if "time_unit" in log.options)
    for log in [dated, *logs[:3]]:
        table = log.table.append_column("row", [np.arange(len(log.table))])
        result = backsweep.annotate(ray.data.from_arrow(shuffled_blocks(table, rng)), **log.options)
        assert collect(result).sort_by("row")["return"].to_numpy() == pytest.approx(log.truth)


def test_what_cannot_work_is_refused_at_once(rng):
    dataset = ray.data.from_arrow(make_log(rng, episodes=1).drop_columns("step"))
    with pytest.raises(ValueError, match=r"no known order.*step="):
        backsweep.annotate(dataset, gamma=0.9)
    with pytest.raises(ValueError, match="write_parquet"):
        backsweep.annotate(dataset, gamma=0.9, output="returns.parquet")


def test_a_worker_s_warning_and_error_reach_the_driver(capfd):
    table = pa.table({"episode": ["a"] * 4, "step": [0, 1, 2, 4], "reward": [1.0] * 4})
    backsweep.annotate(ray.data.from_arrow(table), gamma=0.9).materialize()
    shown, give_up = "", time.monotonic() + 30
    while "first at episode 'a', step 4" not in shown:  # Ray forwards output in its own time.
        assert time.monotonic() < give_up, shown
        time.sleep(0.05)
        shown += capfd.readouterr().err
    assert shown.count("backsweep: columns: ") == 1

    broken = ray.data.from_arrow(replaced(table, reward=[1.0, None, 1.0, 1.0]))
    with pytest.raises(ValueError, match="episode 'a', step 1: column 'reward': null"):
        backsweep.annotate(broken, gamma=0.9).materialize()
    assert "Ray Core internal code" not in capfd.readouterr().err


def test_a_worker_is_killed_midway(rng, tmp_path, monkeypatch):
    table, calls, victim = make_log(rng), tmp_path / "calls", tmp_path / "victim"

    def die_once():
        with calls.open("a") as file:
            print(os.getpid(), file=file)
        if calls.read_text().split().count(str(os.getpid())) == 3:
            try:
                victim.symlink_to(str(os.getpid()))
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    before_each_call(monkeypatch, die_once)
    dataset = ray.data.from_arrow(shuffled_blocks(table, rng))
    # Its actors would take their rows with them, so annotate must choose another.
    dataset.context.shuffle_strategy = ShuffleStrategy.HASH_SHUFFLE
    everyone_s = ray.data.DataContext.get_current().shuffle_strategy

    assert_as_in_one_process(backsweep.annotate(dataset, gamma=0.9), table, gamma=0.9)
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(victim)), 0)
    assert dataset.context.shuffle_strategy == ShuffleStrategy.HASH_SHUFFLE
    assert ray.data.DataContext.get_current().shuffle_strategy == everyone_s


def test_a_node_is_killed_midway(cluster, rng, tmp_path, monkeypatch):
    """Comes last, since it leaves one node."""
    table, holding = make_log(rng), tmp_path / "holding"
    (doomed,) = cluster.worker_nodes
    doomed_id = doomed.node_id

    def hold_on_the_doomed_node():
        if ray.get_runtime_context().get_node_id() == doomed_id:
            holding.touch()
            time.sleep(600)
        wait_until(holding.exists)

    before_each_call(monkeypatch, hold_on_the_doomed_node)
    result = backsweep.annotate(stored(table, rng, tmp_path / "log"), gamma=0.9)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(result.materialize)
        wait_until(lambda: holding.exists() or running.done())
        assert not running.done(), running.result()
        cluster.remove_node(doomed, allow_graceful=False)
        assert_as_in_one_process(running.result(), table, gamma=0.9)
    # The tasks may be repeated and done before the health checks give the node up.
    wait_until(lambda: [node["NodeID"] for node in ray.nodes() if not node["Alive"]] == [doomed_id])

import os
import signal
import socket

import pytest

from boostviz import BoostvizError
from boostviz.batch import schedulers
from boostviz.batch.run import BatchOptions, Outcome, run_batch
from tests.quick_models import quick_model, write_scene

distributed = pytest.importorskip("distributed")


def test_a_batch_survives_a_killed_worker(tmp_path):
    model = quick_model("objects")
    images = [write_scene(tmp_path / f"{seed}.png", seed) for seed in range(24)]
    list(run_batch(model, images, tmp_path / "local"))
    layout = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address="127.0.0.1:0", **layout) as cluster:
        options, outcomes = BatchOptions(scheduler=cluster.scheduler_address), []
        for event in run_batch(model, images, tmp_path / "cluster", options):
            if isinstance(event, Outcome):
                outcomes.append(event)
                if len(outcomes) == 2:
                    workers = list(cluster.scheduler.workers.values())
                    victim = max(
                        workers, key=lambda state: len(state.processing) + len(state.has_what)
                    )
                    assert len(workers) == 2 and (victim.processing or victim.has_what)
                    os.kill(cluster.workers[victim.name].pid, getattr(signal, "SIGKILL", 9))
        assert victim.address not in cluster.scheduler.workers
    assert len(outcomes) == 24 and not any(outcome.error for outcome in outcomes)
    for path in (tmp_path / "local").rglob("*.csv"):
        twin = tmp_path / "cluster" / path.relative_to(tmp_path / "local")
        assert twin.read_bytes() == path.read_bytes()


def test_a_cluster_that_loses_all_its_workers_stops_the_batch(tmp_path, monkeypatch):
    images = [write_scene(tmp_path / f"{seed}.png", seed) for seed in range(12)]
    layout = {
        "n_workers": 1,
        "threads_per_worker": 1,
        "processes": False,
        "host": "tcp://127.0.0.1",
    }
    with distributed.LocalCluster(dashboard_address="127.0.0.1:0", **layout) as cluster:
        options = BatchOptions(scheduler=cluster.scheduler_address)
        events = run_batch(quick_model("objects"), images, tmp_path / "out", options)
        next(event for event in events if isinstance(event, Outcome))
        monkeypatch.setattr(schedulers, "CONNECT_SECONDS", 0.3)
        cluster.scale(0)
        cluster.sync(cluster._correct_state)
        with pytest.raises(BoostvizError, match="lost all its workers.*Finished files are kept"):
            list(events)
    assert (tmp_path / "out/points/0.csv").is_file()


def test_a_scheduler_that_does_not_answer_is_one_error(tmp_path, monkeypatch):
    monkeypatch.setattr(schedulers, "CONNECT_SECONDS", 0.3)
    image = write_scene(tmp_path / "a.png", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        options = BatchOptions(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(BoostvizError, match="cluster cannot be used"):
            list(run_batch(quick_model("objects"), [image], tmp_path / "out", options))

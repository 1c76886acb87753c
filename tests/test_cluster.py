"""A real Ray cluster of two nodes, on loopback."""

import os
import shutil
import threading
import time

import pandas as pd
import pytest
from reencoding import reencode

import halfseen as hs
from halfseen.cluster import spread
from halfseen.extraction.job import Job


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it to loopback
        import ray
        from ray.cluster_utils import Cluster

        # Even with usage reporting off, this server asks cloud providers' metadata addresses where it runs.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300, "health_check_failure_threshold": 3}
        cluster = Cluster()
        cluster.add_node(num_cpus=1, include_dashboard=False, no_monitor=True, _system_config=quick)
        cluster.add_node(num_cpus=1)
        assert cluster.address.startswith("127.0.0.1:")
        yield cluster
        ray.shutdown()
        cluster.shutdown()


def test_a_cluster_gives_the_same_results(cluster, film, film_model, scene, tmp_path, monkeypatch):
    videos = tmp_path / "videos"
    for name, seconds in (("a", 4), ("b", 6)):
        reencode(film[0], videos / f"{name}.mp4", seconds=seconds)
    film_model.save(tmp_path / "model")
    model, trial = hs.load(tmp_path / "model", device="cpu"), {"methods": "halfseen", "seeds": 2, "epochs": 8}

    def results(ray):
        monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path / f"cache-{bool(ray)}"))
        output = tmp_path / f"out-{bool(ray)}"
        table = hs.compare(scene.train, scene.test, **scene.inputs, **trial, output=output, device="cpu", ray=ray)
        weights = pd.DataFrame(sorted(path.name for path in output.glob("models/*/weights*")))
        return table.drop(columns="latency_ms"), weights, model.predict("videos", all=True, ray=ray)

    monkeypatch.chdir(tmp_path)
    expected = results(None)
    monkeypatch.delattr(Job, "run")  # in this process
    monkeypatch.delattr("halfseen.nn.loop.Trainer._update")
    for there, here in zip(results(cluster.address), expected, strict=True):
        assert len(here)
        pd.testing.assert_frame_equal(there, here)
    shutil.rmtree(tmp_path / "cache-True")
    assert hs.extract(videos, ray=cluster.address).somebody_found.min() > 0.9


def test_errors_and_warnings_reach_the_user(cluster):
    def work(job):
        from halfseen.core.errors import InputError, warn

        warn("mind this")
        raise InputError("mend that")

    with pytest.warns(hs.HalfseenWarning, match="mind this"), pytest.raises(hs.InputError, match=r"^mend that$"):
        list(spread(cluster.address, work, [0]))


def test_a_killed_worker_and_a_lost_node_lose_nothing(cluster, tmp_path):
    (node,) = cluster.worker_nodes
    doomed = node.node_id

    def work(job):
        import ray

        if ray.get_runtime_context().get_node_id() == doomed:
            (tmp_path / "started").touch()
            time.sleep(60)
        if job == 2 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        while not (tmp_path / "started").exists():
            time.sleep(0.05)
        return job * job

    def kill_the_node():
        while not (tmp_path / "started").exists():
            time.sleep(0.05)
        cluster.remove_node(node, allow_graceful=False)

    threading.Thread(target=kill_the_node, daemon=True).start()
    assert sorted(spread(cluster.address, work, range(4))) == [(0, 0), (1, 1), (2, 4), (3, 9)]
    assert (tmp_path / "killed").exists()

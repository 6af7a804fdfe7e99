import os
import threading
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import connsel as cs


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        yield client


def run(n_jobs):
    cohort, _ = cs.simulate_connectomes(60, 40, 10, effect_size=0.4)
    model = cs.NetworkClassifier(cohort.regions["cluster"])
    return cs.evaluate(model, cohort, "diagnosis", confounds="age", permutations=99, n_jobs=n_jobs)


def assert_same(a, b):
    assert np.array_equal(a.null, b.null) and a.scores == b.scores
    assert a.predictions.equals(b.predictions) and a.selection.equals(b.selection)


def holders(dask_scheduler):
    """Each copy of the data on the cluster, with the workers that have it."""
    tasks = dask_scheduler.tasks
    return {
        key: [w.address for w in tasks[key].who_has or []]
        for key in tasks
        if key.startswith("Worker-")
    }


def test_a_cluster_gives_the_serial_result_and_gets_the_data_once(client):
    with joblib.parallel_config(backend="dask"):
        assert_same(run(-1), run(1))
    keys = client.run_on_scheduler(
        lambda dask_scheduler: {e[0] for e in dask_scheduler.transition_log}
    )
    assert sum(key.startswith("Worker-") for key in keys) == 2  # the brain, and the confounds


def test_killing_the_worker_that_holds_the_data_changes_nothing(client):
    pids, killed = client.run(os.getpid), []

    def kill():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            for key, workers in holders(client.cluster.scheduler).items():
                if workers and key not in earlier and not killed:
                    killed.append(pids[workers[0]])
                    os.kill(killed[0], 9)
            time.sleep(0.001)

    earlier = holders(client.cluster.scheduler)
    killer = threading.Thread(target=kill)
    killer.start()
    with joblib.parallel_config(backend="dask"):
        result = run(-1)
    killer.join()
    assert killed and killed[0] not in client.run(os.getpid).values()
    assert_same(result, run(1))

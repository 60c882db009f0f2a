"""The job that trains a model."""

import time

from reviewqueue.jobs.leases import Lease
from reviewqueue.pipeline.runs import fail_run, unfinished_runs
from reviewqueue.worker.children import start_child


def supervise_training(lease: Lease, *, run_id: int) -> None:
    """Train in a child: it cannot hold up scoring threads, and a cancel ends it mid-fit."""
    run = unfinished_runs().filter(pk=run_id)
    if run.exists():
        with start_child("train", "--run", str(run_id)) as child:
            while child.poll() is None and run.exists():
                time.sleep(0.25)
        fail_run(run_id, f"Training stopped early ({child.returncode}). The worker's log says why.")
    lease.finish()

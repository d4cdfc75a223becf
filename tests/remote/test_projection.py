"""The benchmark's model, on schedules that can be worked out by hand."""

import pytest

from benchmarks.remote import Overhead, Work, project

HEAVY, LIGHT = Work(2.0, (10.0,) * 4), Work(1.0, (0.5, 0.5))


@pytest.mark.parametrize(
    ("work", "worker_cores", "wall"),
    [
        ([HEAVY], 0, 2 + 2 * 10),
        ([HEAVY], 16, 2 + 1 + 0.5 + 10.25),  # its own work, the stopped job, connecting, one job
        ([LIGHT] * 2, 256, project([LIGHT] * 2, Overhead(0, 0), 2, 0)),
    ],
)
def test_two_local_cores(work, worker_cores, wall):
    assert project(work, Overhead(0.5, 0.25), 2, worker_cores) == wall

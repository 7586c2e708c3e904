import os
import time

import pytest

from earmark.errors import UnmeasurableError
from earmark.measures.workers import Worker


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.retire()


def test_a_crashed_worker_is_replaced(worker):
    with pytest.raises(UnmeasurableError, match="crashed"):
        worker.call(os._exit, 1)
    assert worker.call(abs, -2) == 2


def test_a_hung_worker_is_stopped_and_replaced(worker):
    first = worker.call(os.getpid)
    with pytest.raises(UnmeasurableError, match="time limit"):
        worker.call(time.sleep, 600, seconds=0.05)
    assert worker.call(os.getpid) != first


def test_a_librarys_exception_becomes_a_reason(worker):
    with pytest.raises(UnmeasurableError, match="ValueError"):
        worker.call(int, "x")

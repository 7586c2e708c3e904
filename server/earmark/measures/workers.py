"""Worker processes, so that a crash or a hang in a metric's code costs only that metric."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self, TypeVar

from earmark.errors import EarmarkError, UnmeasurableError

Result = TypeVar("Result")


class Worker:
    """A process that starts when first needed, and again after it has died."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        self._retired = False

    def call(
        self, function: Callable[..., Result], *arguments: Any, seconds: float | None = None
    ) -> Result:
        if self._retired:
            raise UnmeasurableError("stopped")
        if self._process is None or not self._process.is_alive():
            self._start()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(seconds):
                self._kill()
                raise UnmeasurableError(f"passed the time limit of {seconds:g} s")
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            self._kill()
            raise UnmeasurableError("its worker process crashed") from error
        if isinstance(answer, EarmarkError):
            raise answer
        return answer

    def retire(self) -> None:
        self._retired = True
        self._kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        self._process = process
        theirs.close()

    def _kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()


class Pool:
    def __init__(self, size: int) -> None:
        self._workers: list[Worker] = []
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(size, "worker", self._adopt_worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.retire()

    def submit(self, job: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Run `job(worker, *arguments)` on a thread that has the worker to itself."""
        return self._threads.submit(lambda: job(self._own.worker, *arguments))

    def _adopt_worker(self) -> None:
        self._own.worker = Worker()
        self._workers.append(self._own.worker)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["NUMBA_NUM_THREADS"] = "1"
    os.dup2(2, 1)  # libraries' chatter must not reach the results on standard output
    if hasattr(os, "nice"):
        os.nice(10)  # live calls come first
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = pipe.recv()
            try:
                answer = function(*arguments)
            except EarmarkError as error:
                answer = error
            except Exception as error:
                answer = UnmeasurableError(f"{type(error).__name__}: {error}")
            pipe.send(answer)

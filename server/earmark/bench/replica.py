"""A server in a process of its own, held to one core where the system allows."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import httpx
from prometheus_client.parser import text_string_to_metric_families

from earmark.errors import EarmarkError

# The user's own settings, such as a key or a webhook, are not for this server.
_ENVIRONMENT = {n: v for n, v in os.environ.items() if not n.startswith("EARMARK_")}


class Usage(NamedTuple):
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Replica:
    url: str
    pinned: bool
    ready_seconds: float
    http: httpx.Client

    def usage(self) -> Usage:
        """NaN outside Linux, where the server does not report it."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        values = {sample.name: sample.value for family in families for sample in family.samples}
        cpu, memory = (
            values.get(f"process_{name}", float("nan"))
            for name in ("cpu_seconds_total", "resident_memory_bytes")
        )
        return Usage(cpu, memory / 2**20)


@contextmanager
def start_replica(*flags: str) -> Iterator[Replica]:
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    command = [sys.executable, "-m", "earmark", "serve", "--host=127.0.0.1", "--port=0", *flags]
    started = time.monotonic()
    if cores:
        os.sched_setaffinity(0, cores[-1:])  # for the server to inherit
    with subprocess.Popen(
        command, env=_ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            if cores:
                os.sched_setaffinity(0, cores[:-1] or cores)
            url = _wait_for_url(process)
            with httpx.Client(base_url=url, timeout=None, trust_env=False) as http:
                http.get("/readyz")
                yield Replica(url, bool(cores), time.monotonic() - started, http)
        finally:
            process.terminate()
            if cores:
                os.sched_setaffinity(0, cores)


def _wait_for_url(process: subprocess.Popen[str]) -> str:
    line, log = "", process.stderr or ()
    for line in log:
        if found := re.search(r" at (http://\S+)", line):
            threading.Thread(target=sys.stderr.writelines, args=(log,), daemon=True).start()
            return found[1]
    raise EarmarkError(f"the server did not start: {line.strip()}")

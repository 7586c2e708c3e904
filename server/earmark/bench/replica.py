"""A server in a process of its own, held to one core where the system allows."""

import math
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx

from earmark.errors import EarmarkError

# The user's own settings, such as a key or a webhook, are not for this server.
_ENVIRONMENT = {n: v for n, v in os.environ.items() if not n.startswith("EARMARK_")}


class Usage(NamedTuple):
    cpu_seconds: float = math.nan
    megabytes: float = math.nan
    peak_megabytes: float = math.nan


@dataclass(frozen=True)
class Replica:
    url: str
    pid: int
    pinned: bool
    ready_seconds: float
    http: httpx.Client

    def channel_limit(self) -> int:
        (limit,) = re.findall(r"(?m)^earmark_channel_limit (\d+)", self.http.get("/metrics").text)
        return int(limit)

    def usage(self) -> Usage:
        """NaN outside Linux."""
        if sys.platform != "linux":
            return Usage()
        process = Path("/proc", str(self.pid))
        user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        kilobytes = dict(re.findall(r"(Vm\w+):\s+(\d+)", (process / "status").read_text()))
        return Usage(
            (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
            *(int(kilobytes[name]) / 1024 for name in ("VmRSS", "VmHWM")),
        )


def start_replica(*flags: str) -> AbstractContextManager[Replica]:
    return _start("earmark", "serve", "--host=127.0.0.1", "--port=0", *flags)


def start_bare_socket() -> AbstractContextManager[Replica]:
    return _start("earmark.api.bare")


@contextmanager
def _start(*command: str) -> Iterator[Replica]:
    _allow_many_sockets()
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    started = time.monotonic()
    if cores:
        os.sched_setaffinity(0, cores[-1:])  # for the server to inherit
    with subprocess.Popen(
        [sys.executable, "-m", *command],
        env=_ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            if cores:
                os.sched_setaffinity(0, cores[:-1] or cores)
            url = _wait_for_url(process)
            with httpx.Client(base_url=url, timeout=None, trust_env=False) as http:
                http.get("/readyz")
                yield Replica(url, process.pid, bool(cores), time.monotonic() - started, http)
        finally:
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            if cores:
                os.sched_setaffinity(0, cores)


def _allow_many_sockets() -> None:
    if sys.platform == "linux":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _wait_for_url(process: subprocess.Popen[str]) -> str:
    line, log = "", process.stderr or ()
    for line in log:
        if found := re.search(r" at (http://\S+)", line):
            threading.Thread(target=sys.stderr.writelines, args=(log,), daemon=True).start()
            return found[1]
    raise EarmarkError(f"the server did not start: {line.strip()}")

"""What rcollect --wall costs a busy server, and a process whose threads sleep."""

import contextlib
import csv
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Union

from measure import agree, output_of, print_header, print_row, report
from peers import verdict

SLEEPERS = 1000
SETTLING_SECONDS = 1


@contextlib.contextmanager
def running(*command: Union[str, int, Path]) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(SETTLING_SECONDS)
            if process.poll() is not None:
                sys.exit(f"bench: {command[0]} ended early")
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


def recording(pid: int) -> "contextlib.AbstractContextManager[subprocess.Popen[bytes]]":
    return running("rcollect", "-q", "--wall", "-o", "wall.res", "-p", pid)


def requests_per_second(socket: Path, count: int = 200_000) -> float:
    text = output_of("redis-benchmark", "-s", socket, "-t", "set", "-n", count, "--csv")
    return float(next(csv.DictReader(text.splitlines()))["rps"])


def bench_redis(rounds: int) -> None:
    """A virtual CPU's speed drifts, so each recorded turn is set against the two around it."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "redis.sock"
        with running("redis-server", "--port", 0, "--unixsocket", socket, "--save", "", "--dir",
                     folder) as server:
            alone = [requests_per_second(socket)]
            losses = []
            for _ in range(2 * rounds + 1):
                with recording(server.pid):
                    requests_per_second(socket, 50_000)  # its first samples load the symbols
                    recorded = requests_per_second(socket)
                alone.append(requests_per_second(socket))
                losses.append(100 * (1 - recorded / statistics.mean(alone[-2:])))
    low, loss, high = statistics.quantiles(losses)
    print_row(f"Redis at {statistics.median(alone):,.0f} requests a second",
              f"{loss:.1f}% fewer (quartiles {low:.1f} and {high:.1f})",
              verdict("under 5%", loss < 5))


def cpu_seconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


def bench_sleepers(rounds: int) -> None:
    program = Path(__file__).resolve().parents[1] / "programs" / "waits.c"
    output_of(os.environ.get("CC", "gcc"), "-O2", "-pthread", "-D_GNU_SOURCE", program, "-o",
              "waits")
    seconds = 2 * rounds
    with running("./waits", "idle", SLEEPERS) as sleepers, recording(sleepers.pid) as recorder:
        at_start = cpu_seconds(recorder.pid)
        time.sleep(seconds)
        percent = 100 * (cpu_seconds(recorder.pid) - at_start) / seconds
    threads = report(Path("wall.res"), "--by", "thread", "--label", "wait=pause")
    agree("the threads that slept throughout",
          sum(float(thread["self"]) > seconds * 1e9 for thread in threads), SLEEPERS)
    print_row(f"{SLEEPERS:,} sleeping threads",
              f"{percent:.2f}% of a core, after {at_start:.2f} s of CPU time at the start",
              verdict("under 2%", percent < 2))


JOBS: dict[str, Callable[[int], None]] = {"redis": bench_redis, "sleepers": bench_sleepers}


def run(names: list[str], rounds: int) -> None:
    print_header("With --wall", "Cost", "Target")
    for name in names:
        JOBS[name](rounds)

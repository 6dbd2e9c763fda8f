"""Runs commands in turn and prints their medians side by side."""

import csv
import gzip
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence, Union

Command = Sequence[Union[str, int, float, Path]]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def output_of(*command: Union[str, int, float, Path]) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        sys.exit(f"bench: {command[0]} failed:\n{done.stderr}")
    return done.stdout


def run_once(command: Command) -> Cost:
    """GNU time gives the peak: a child of this process would inherit the interpreter's."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        words = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                 stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"bench: {command[0]} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def race(commands: Sequence[Command], rounds: int) -> list[Cost]:
    """Each command's median. They take turns, so that noise falls on all alike."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, own in zip(commands, costs):
            own.append(run_once(command))
    return [Cost(statistics.median(cost.seconds for cost in own),
                 statistics.median(cost.cpu_seconds for cost in own),
                 max(cost.megabytes for cost in own)) for own in costs]


def report(path: Path, *options: str) -> list[dict[str, str]]:
    text = output_of("rreport", "hotspots", path, "--format", "csv", *options)
    return list(csv.DictReader(io.StringIO(text)))


def agree(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        sys.exit(f"bench: the answers differ on {what}: {ours} here, {theirs} there")


def print_header(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}", flush=True)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def copy_as_runs(profile: Path, folder: Path, count: int) -> list[Path]:
    """Copies of a pprof file. One that we exported names its run, so each gets another id."""
    run_id = output_of("rreport", "runs", profile, "--format", "csv").splitlines()[1][:32].encode()
    content = gzip.decompress(profile.read_bytes())
    copies = [folder / f"{number}.pb.gz" for number in range(count)]
    for number, copy in enumerate(copies, 1):
        copy.write_bytes(gzip.compress(content.replace(run_id, b"%032x" % number), 6)
                         if run_id in content else profile.read_bytes())
    return copies

"""The jobs whose cost is mostly that of symbols: without the cache, with it empty, and filled."""

import os
import resource
import shutil
import statistics
from pathlib import Path
from typing import Callable, TypeVar

from measure import Command, Cost, agree, output_of, print_header, print_row, report, run_once
from peers import dwarf_recording, fp_recording, spin, verdict

Figure = TypeVar("Figure")


def in_each_state(rounds: int, measure: Callable[[], Figure],
                  measure_again: Callable[[], Figure]) -> list[list[Figure]]:
    """The figures without a cache, of the run that fills it, and of the run after that."""
    cache = Path(os.environ["XDG_CACHE_HOME"]) / "libresult"
    figures: list[list[Figure]] = [[], [], []]
    for _ in range(rounds):
        shutil.rmtree(cache, ignore_errors=True)
        os.environ["RESULT_NO_CACHE"] = "1"
        figures[0].append(measure())
        del os.environ["RESULT_NO_CACHE"]
        figures[1].append(measure())
        figures[2].append(measure_again())
    return figures


def import_costs(rounds: int, first: Path, second: Path) -> list[Cost]:
    def convert(data: Path) -> Cost:
        return run_once(["rconvert", data, "-o", "cached.res"])

    costs = in_each_state(rounds, lambda: convert(first), lambda: convert(second))
    output_of("env", "RESULT_NO_CACHE=1", "rconvert", second, "-o", "uncached.res")
    cached, uncached = (report(Path(name), "--by", "line")
                        for name in ("cached.res", "uncached.res"))
    agree(f"the lines of {second} with and without the cache", cached == uncached, True)
    return [Cost(statistics.median(cost.seconds for cost in own),
                 statistics.median(cost.cpu_seconds for cost in own),
                 max(cost.megabytes for cost in own)) for own in costs]


def describe(cost: Cost) -> str:
    return f"{cost.seconds:.3f} s, {cost.cpu_seconds:.3f} s of CPU time, {cost.megabytes:.0f} MB"


def own_cpu_ms() -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    program = spin(1, "rcollect", "-o", "spin.res").cpu_seconds
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime - program)


def bench_own(rounds: int) -> None:
    times = [statistics.median(own) for own in in_each_state(2 * rounds, own_cpu_ms, own_cpu_ms)]
    print_row("rcollect's own CPU time, for a program that keeps every core busy for 1 s",
              *(f"{ms:.0f} ms" for ms in times), verdict("45 ms", times[2] <= 45))


def bench_imports(rounds: int) -> None:
    for data in (dwarf_recording(), fp_recording()):
        print_row(f"{data} to .res", *map(describe, import_costs(rounds, data, data)), "")


def bench_large(rounds: int) -> None:
    """The second recording is of other work, so it needs addresses that the first did not."""
    job = "a recording of Ceph's crushtool, whose library has 240 MB of DWARF, to .res"
    if not shutil.which("crushtool"):
        print_row(job, "", "", "", "skipped: it needs Debian's ceph-base and librados2-dbg")
        return
    recordings = [Path("crush-straw2.data"), Path("crush-list.data")]
    for data in recordings:
        bucket = data.stem.removeprefix("crush-")
        output_of("crushtool", "-o", "crush.map", "--build", "--num_osds", 1000, "host", bucket, 10,
                  "root", bucket, 0)
        test: Command = ["crushtool", "-i", "crush.map", "--test", "--num-rep", 3, "--min-x", 0,
                         "--max-x", 200_000, "--show-statistics"]
        output_of("perf", "record", "-q", "-F", 1000, "--call-graph", "dwarf", "-o", data, *test)
    costs = import_costs(rounds, *recordings)
    agree("whether Ceph has lines", True, any(row["file"].endswith("mapper.c") for row in
                                              report(Path("cached.res"), "--by", "line")))
    print_row(job, *map(describe, costs),
              verdict("a fifth of the time, under 120 MB",
                      5 * costs[2].cpu_seconds <= costs[0].cpu_seconds
                      and costs[2].megabytes < 120))


JOBS: dict[str, Callable[[int], None]] = {"own": bench_own, "imports": bench_imports,
                                          "large": bench_large}


def run(names: list[str], rounds: int) -> None:
    print_header("Job", "Without the cache", "Filling it", "With it", "Target")
    for name in names:
        JOBS[name](rounds)

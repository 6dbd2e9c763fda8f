"""The jobs that perf, pprof and samply do too."""

import gzip
import json
import os
import re
import shutil
import statistics
import sys
from pathlib import Path
from typing import Callable, NamedTuple

from measure import (Command, Cost, agree, copy_as_runs, output_of, print_header, print_row, race,
                     report)

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[2] / "shared"
COPIES = 100
# At rcollect's default rate and stack size.
PERF_RECORD = ("perf", "record", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf,32768",
               "--no-bpf-event")


def verdict(target: str, holds: bool) -> str:
    return f"{target}: {'holds' if holds else 'FALLS SHORT'}"


def compare(job: str, ours: Cost, peer: str, theirs: Cost, wanted: float,
            megabytes: float = 0) -> None:
    ratio = theirs.seconds / ours.seconds
    target = f"{wanted:g}×" + (f", under {megabytes:g} MB" if megabytes else "")
    print_row(job, ours, f"{peer}: {theirs}", f"{ratio:.1f}×",
              verdict(target, ratio >= wanted and ours.megabytes < (megabytes or float("inf"))))


def workload(seconds: int) -> Command:
    """With the interpreter on the path: one with debug information is the reference."""
    script = SHARED / "workloads" / "cpython.py"
    python = output_of("python3", "-c", "import sys; print(sys.executable)").strip()
    return [python, script if script.exists() else HERE / "workload.py", seconds]


def recording(name: str, seconds: int, *options: str) -> Path:
    """Made once."""
    path = Path(name)
    if not path.exists():
        output_of("perf", "record", "-q", *options, "-o", "unfinished.data", "--",
                  *workload(seconds))
        Path("unfinished.data").rename(path)
    return path


def dwarf_recording() -> Path:
    return recording("dwarf.data", 5, "-F", "4000", "--call-graph", "dwarf,16384")


def fp_recording() -> Path:
    return recording("fp.data", 10, "-F", "20000", "-g")


def converted(data: Path) -> tuple[Path, int]:
    """The result and its number of samples, once perf agrees with it."""
    result = data.with_suffix(".res")
    output_of("rconvert", data, "-o", result)
    periods = [int(word) for word in output_of("perf", "script", "-i", data, "-G",
                                               "-F", "period").split()]
    [event] = report(result, "--by", "event")
    agree(f"the total of {data}", (int(event["samples"]), int(event["self"])),
          (len(periods), sum(periods)))
    return result, len(periods)


def bench_import(data: Path, times_perf: float, with_samply: bool, rounds: int) -> None:
    result, samples = converted(data)
    commands: list[Command] = [["rconvert", data, "-o", result],
                               ["perf", "script", "--no-inline", "-i", data]]
    if with_samply and shutil.which("samply"):
        commands.append(["samply", "import", "--save-only", "-o", "samply.json.gz", data])
    ours, perf, *samply = race(commands, rounds)
    job = f"{data} ({samples:,} samples, {data.stat().st_size / 1e6:.0f} MB) to .res"
    compare(job, ours, "perf script", perf, times_perf, 150)
    if samply:
        with gzip.open("samply.json.gz") as file:
            theirs = sum(thread["samples"]["length"] for thread in json.load(file)["threads"])
        agree("the samples, to within 1%", abs(theirs - samples) <= samples / 100, True)
        compare("the same", ours, "samply import, without names", samply[0], 2.5)


def bench_dwarf(rounds: int) -> None:
    bench_import(dwarf_recording(), 15, True, rounds)


def bench_fp(rounds: int) -> None:
    bench_import(fp_recording(), 7, False, rounds)


def bench_size(_rounds: int) -> None:
    data = dwarf_recording()
    result, samples = converted(data)
    size = result.stat().st_size / samples
    theirs = data.stat().st_size / samples
    print_row("size of the DWARF result", f"{size:.1f} bytes a sample",
              f"perf.data: {theirs:,.0f}", f"{theirs / size:,.0f}×",
              verdict("13 bytes a sample", size <= 13))


def bench_report(rounds: int) -> None:
    data = dwarf_recording()
    result, _ = converted(data)
    perf: Command = ["perf", "report", "--stdio", "--no-inline", "-g", "none", "-i", data]
    top = re.findall(r"^ *[\d.]+% +\[.\] (\S+)",
                     output_of(*perf, "--no-children", "--sort", "symbol"), re.M)[0]
    agree("the top function", report(result, "--no-inline")[0]["function"], top)
    ours, theirs = race([["rreport", "hotspots", result], perf], rounds)
    compare("hotspots of that result", ours, "perf report", theirs, 50)


def bench_merge(rounds: int) -> None:
    source = SHARED / "corpus" / "pprof" / "go-heap.pb.gz"
    if not source.exists():
        source = Path("own.pb.gz")
        output_of("rconvert", converted(fp_recording())[0], "-o", source)
    Path("copies").mkdir(exist_ok=True)
    profiles = copy_as_runs(source, Path("copies"), COPIES)
    results = [Path(f"copies/{i}.res") for i in range(COPIES)]
    for profile, result in zip(profiles, results):
        output_of("rconvert", profile, "-o", result)
    from_pprof, from_res, theirs = race([
        ["rmerge", "-o", "from-pprof.res", *profiles], ["rmerge", "-o", "from-res.res", *results],
        ["go", "tool", "pprof", "-symbolize=none", "-proto", "-output", "all.pb.gz", *profiles]],
        rounds)
    for merged in ("from-pprof.res", "from-res.res"):
        agree(f"the totals of {merged}",
              *([row["self"] for row in report(Path(path), "--by", "event", "--sum")]
                for path in (merged, "all.pb.gz")))
    compare(f"merge {COPIES} copies of {source.name}", from_pprof, "pprof -proto", theirs, 5, 100)
    compare("the same, as .res files", from_res, "pprof -proto", theirs, 30, 100)


def bench_true(rounds: int) -> None:
    ours, theirs = race([["rcollect", "-o", "true.res", "true"],
                         ["perf", "record", "--no-bpf-event", "-o", "true.data", "true"]],
                        3 * rounds)
    compare("record `true`", ours, "perf record", theirs, 5)


class Spin(NamedTuple):
    rate: float
    undisturbed_share: float
    cpu_seconds: float


def spin(seconds: float, *recorder: str) -> Spin:
    return Spin(*map(float, output_of(*recorder, "spin", seconds).split()))


def bench_slowdown(title: str, seconds: int, rounds: int, *variables: str) -> None:
    recorders = ((), ("env", *variables, "rcollect", "-o", "spin.res"),
                 (*PERF_RECORD, "-o", "spin.data"))
    turns = []
    for _ in range(rounds):
        turns.append([spin(seconds, *recorder) for recorder in recorders])
        Path("spin.data").unlink()  # or writing it out would slow the next turn

    def percent(recorder: int, figure: Callable[[Spin], float]) -> float:
        return 100 * statistics.median(figure(turn[0]) / figure(turn[recorder]) - 1
                                       for turn in turns)

    ours, perf = (percent(i, lambda run: run.undisturbed_share) for i in (1, 2))
    ours_raw, perf_raw = (percent(i, lambda run: run.rate) for i in (1, 2))
    print_row(title, f"{ours:.1f}% ({ours_raw:.1f}% by work done)",
              f"perf record: {perf:.1f}% ({perf_raw:.1f}%)", "",
              verdict("no more than perf", ours <= perf))


def bench_short(rounds: int) -> None:
    """We load symbols while the program runs and perf does not, which shows in a short run."""
    spin(1, "rcollect", "-o", "spin.res")
    bench_slowdown("slowing of a program that keeps every core busy for 1 s", 1, 4 * rounds)
    bench_slowdown("the same without the symbol cache", 1, 2 * rounds, "RESULT_NO_CACHE=1")


def bench_pipe(rounds: int) -> None:
    """Each recorded turn is set against the others of its round."""
    def seconds(*recorder: str) -> float:
        text = output_of(*recorder, "taskset", "-c", min(os.sched_getaffinity(0)), "perf", "bench",
                         "--format=simple", "sched", "pipe")
        return float(text.split()[-1])

    turns = []
    for _ in range(rounds):
        turns.append((seconds(), seconds("rcollect", "-o", "pipe.res"),
                      seconds(*PERF_RECORD, "-o", "pipe.data")))
        Path("pipe.data").unlink()
    ours, perf = (100 * statistics.median(turn[i] / turn[0] - 1 for turn in turns) for i in (1, 2))
    ratio = statistics.median(turn[1] / turn[2] for turn in turns)
    print_row("slowing of `perf bench sched pipe` on one CPU", f"{ours:.1f}%",
              f"perf record: {perf:.1f}%", f"{ratio:.2f} times its time",
              verdict("1.05 times", ratio <= 1.05))


def bench_overhead(rounds: int) -> None:
    bench_slowdown("slowing of a program that keeps every core busy for 10 s", 10, rounds)
    before = os.times()
    program = spin(30, "rcollect", "-o", "spin.res").cpu_seconds
    after = os.times()
    own = after.children_user + after.children_system - before.children_user \
        - before.children_system - program
    facts = output_of("rreport", "summary", "spin.res", "--format", "csv")
    lost = re.search(r"^.*\blost_samples\b.*?,(\d+)\b", facts, re.M)
    if not lost:
        sys.exit("bench: the summary does not say how many samples were lost")
    print_row("the collector's own CPU time over 30 s",
              f"{100 * own / program:.2f}% of the program's, {lost[1]} samples lost", "", "",
              verdict("under 1.5%, none lost", own < 0.015 * program and lost[1] == "0"))


def bench_read(rounds: int) -> None:
    result, samples = converted(fp_recording())
    passes = 100
    rates = []
    for _ in range(rounds):
        count, _, seconds = output_of("read_samples", result, passes).split()
        agree("the samples read", int(count), samples * passes)
        rates.append(int(count) / float(seconds) / 1e6)
    rate = statistics.median(rates)
    print_row("read samples through the library", f"{rate:.0f} million a second", "", "",
              verdict("20 million", rate >= 20))


def bench_task(rounds: int) -> None:
    recorded, dormant = (statistics.median(float(output_of(*recorder, "task_pair").split()[0])
                                           for _ in range(rounds))
                         for recorder in (("rcollect", "-o", "task.res"), ()))
    print_row("begin and end a task", f"{recorded:.0f} ns; {dormant:.1f} ns when not recording",
              "", "", verdict("under 150 ns", recorded < 150))


JOBS: dict[str, Callable[[int], None]] = {
    "dwarf": bench_dwarf, "fp": bench_fp, "size": bench_size, "report": bench_report,
    "merge": bench_merge, "true": bench_true, "short": bench_short, "pipe": bench_pipe,
    "overhead": bench_overhead, "read": bench_read, "task": bench_task}


def run(names: list[str], rounds: int) -> None:
    print_header("Job", "libresult", "Peer", "Ratio", "Target")
    for name in names:
        JOBS[name](rounds)

"""perf.data out, judged by perf and samply."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import (CORPUS, by_function, compile_program, fails, hotspots, need_shared, read_tsv,
                     run)
from scene import clock_values, scene

FIELDS = "comm,pid,tid,time,period,event"
SAMPLE = re.compile(r"^\s*(.*?) +(-?\d+)/(-?\d+) +(\d+)\.(\d{9}): +(\d+) +(\S+): *$", re.MULTILINE)


def script(path, fields, *options, **how):
    return run("perf", "script", "-i", path, "--ns", "-F", fields, *options, **how).stdout


def samples(path):
    """(comm, pid, tid, time, period, event) of each sample."""
    return [(comm, int(pid), int(tid), int(seconds + ns), int(period), event)
            for comm, pid, tid, seconds, ns, period, event in SAMPLE.findall(script(path, FIELDS))]


def periods(path, event):
    return [sample[4] for sample in samples(path) if sample[5] == event]


def chains(path):
    """Each sample's frames by name and module, without the addresses, and without the callers of
    an exec: their program is gone, so the importer leaves them out."""
    text = script(path, "tid,time,period,event,ip,sym,dso", "--no-inline")
    text = re.sub(r"(?<=kallsyms\]\)\n)(.* \(\[unknown\]\)\n)+$", "", text, flags=re.MULTILINE)
    return re.sub(r"^\s+[0-9a-f]+ ", " ", text, flags=re.MULTILINE).split("\n\n")


def test_events_threads_times_and_periods():
    remarks = run("rconvert", scene("one.res"), "-o", "out.data").stderr
    assert "left out: branches" in remarks and "labels or tasks" in remarks
    assert samples("out.data") == [
        (["app", "worker"][i % 2], 100, 100 + i % 2, 2_001_000_000 + i * 1_000_000, value,
         "cpu-clock") for i, value in enumerate(clock_values())
    ] + [("app", 100, 100, 2_030_000_001, 1, "sched:sched_wakeup"),
         ("app", 100, 100, 2_030_000_002, 1_500_001, "wait")]
    assert script("out.data", "cpu").split()[:3] == ["[000]", "[001]", "[000]"]


def test_call_chains_keep_modules_offsets_and_build_ids():
    run("rconvert", scene("one.res"), "-o", "out.data")
    frames = re.findall(r"(\w+) \((.*)\)", script("out.data", "ip,dso"))[:7]
    assert [frame if frame[1][0] == "/" else (frame[0][-3:], frame[1]) for frame in frames] == [
        ("1200", "/absent/app"), ("1045", "/absent/app"), ("3300", "/absent/app"),
        ("1045", "/absent/app"), ("500", "[kernel.kallsyms]"), ("28010", "/absent/libbare.so"),
        ("1045", "/absent/app")]
    assert {tuple(line.split()) for line in
            run("perf", "buildid-list", "-i", "out.data").stdout.splitlines()} == {
        ("00112233445566778899aabbccddeeff00112233", "/absent/app"),
        ("ffee", "/absent/libbare.so"), ("abcdef01", "[kernel.kallsyms]")}
    report = run("perf", "report", "-i", "out.data", "--stdio", "--header").stdout
    for part in ["hostname : box", "./app --fast", "Total Lost Samples: 1",
                 f"Event count (approx.): {sum(clock_values())}", "of event 'sched:sched_wakeup'"]:
        assert part in report


def test_a_pipe_gets_a_stream_that_perf_reads_from_a_pipe():
    run("rconvert", scene("one.res"), "-o", "out.data")
    stream = run("rconvert", scene("one.res"), "--to", "perf", "-o", "-", text=False).stdout
    fields = FIELDS + ",ip,sym,dso"
    assert script("-", fields, input=stream, text=False).decode() == script("out.data", fields)


def test_runs_with_the_same_ids_and_times_do_not_collide():
    assert "moved in time" in run("rconvert", scene("three.res"), "-o", "out.data").stderr
    found = [sample for sample in samples("out.data") if sample[5] == "cpu-clock"]
    assert [sample[4] for sample in found] == sum(map(clock_values, range(3)), [])
    assert sorted(Counter(sample[1] for sample in found).values()) == [30, 31, 32]
    assert len({sample[2] for sample in found}) == 6
    assert "[unknown]" not in script("out.data", "ip,dso")


def test_a_merged_result_gets_times_and_keeps_its_totals():
    total = sum(sum(clock_values(number)) for number in range(3))
    assert "made up" in run("rconvert", scene("merged.res"), "-o", "mean.data").stderr
    run("rconvert", scene("merged.res"), "--sum", "-o", "sum.data")
    assert sum(periods("mean.data", "cpu-clock")) == round(total / 3)
    assert sum(periods("sum.data", "cpu-clock")) == total
    found = samples("mean.data")
    assert len({sample[3] for sample in found}) == len(found)
    assert Counter(sample[0] for sample in found if sample[5] == "cpu-clock") \
        == {"app": 47, "worker": 46}


def test_pprof_with_addresses_converts_and_negative_values_are_left_out():
    need_shared()
    source = CORPUS / "pprof" / "go-heap-delta-negative.pb.gz"
    remarks = run("rconvert", source, "-o", "out.data").stderr
    assert "negative values; left out: inuse_space" in remarks
    assert "restricted" not in run("perf", "report", "-i", "out.data", "--stdio", "-g", "none",
                                   "--no-children", "--sort", "dso").stderr
    totals = Counter()
    for sample in samples("out.data"):
        totals[sample[5]] += sample[4]
    assert totals == {row["event"]: int(row["self"]) for row in hotspots(source, "--by", "event")
                      if row["event"].startswith("alloc")}


def test_a_result_without_addresses_is_refused():
    Path("names.folded").write_text("main;work 3\nmain 1\n")
    message = fails("rconvert", "names.folded", "-o", "out.data")
    assert "no addresses" in message and "pprof" in message and not Path("out.data").exists()


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_perf_names_the_same_chains_as_in_its_own_recording(perf_record, linking):
    program = compile_program("nested_calls.c", "app", "-O0", "-fno-omit-frame-pointer", linking)
    run("perf", "record", "--no-bpf-event", "-N", "-g", "-e", "cpu-clock", "-o", "in.data", program)
    run("rconvert", "in.data", "-o", "trip.res")
    run("rconvert", "trip.res", "-o", "out.data")
    assert samples("out.data") == samples("in.data")
    ours = chains("out.data")
    assert ours == chains("in.data")
    assert any(re.search(" inner .*\n outer .*\n main ", chain) for chain in ours)


def test_a_rebuilt_binary_names_only_the_run_that_it_made(perf_event):
    for name, flags in (("old", ["-Dinner=former"]), ("new", [])):
        program = compile_program("nested_calls.c", "app", "-O0", *flags)
        run("rcollect", "-o", f"{name}.res", "-e", "cpu-clock:u", program)
    run("rmerge", "-o", "both.res", "old.res", "new.res")
    run("rconvert", "both.res", "--sum", "-o", "out.data")
    leaves = Counter(re.findall(r"(\S+) \(.*/app\)", script("out.data", "ip,sym,dso", "-G")))
    assert leaves["inner"] == int(by_function("new.res", "--no-inline")["inner"]["samples"])
    assert leaves["[unknown]"] >= int(by_function("old.res", "--no-inline")["former"]["samples"])


@pytest.mark.parametrize("name", sorted(path.name for path in (CORPUS / "perf").glob("*.data"))
                         or ["absent"])
def test_corpus_totals_survive_the_round_trip(name):
    need_shared()
    run("rconvert", CORPUS / "perf" / name, "-o", "trip.res")
    run("rconvert", "trip.res", "-o", "out.data")
    totals, modules = {}, Counter()
    for period, event, module in re.findall(r"(\d+) +(\S+): +\w+ \((.*)\)\n",
                                            script("out.data", "period,event,ip,dso", "-G")):
        count, total = totals.get(event, (0, 0))
        totals[event] = (count + 1, total + int(period))
        modules[event.split(":")[0], Path(module).name] += 1
    expected = Counter()
    for row in read_tsv(CORPUS / "perf" / "expected-dso.tsv"):
        if row["file"] == name:
            expected[row["event"].split(":")[0], row["dso"]] += int(row["samples"])
    assert {key: modules[key] for key in expected} == expected
    if name.startswith("memload"):  # perf's total weight, times the period
        assert totals.pop("load-latency") == (14, 1725 * 10009)
    # Where a file stores no names, perf makes up the modifiers.
    assert sorted((event.split(":")[0], *figures) for event, figures in totals.items()) == sorted(
        (row["event"].split(":")[0], int(row["samples"]), int(row["period_sum"]))
        for row in read_tsv(CORPUS / "perf" / "expected.tsv")
        if row["file"] == name and row["samples"] != "0")


@pytest.mark.full
@pytest.mark.parametrize("name, counts", [("one.res", {"app": 15, "worker": 15}),
                                          ("three.res", {"app": 47, "worker": 46}),
                                          ("merged.res", {"app": 47, "worker": 46})])
def test_samply_imports_every_sample(name, counts):
    run("rconvert", scene(name), "-o", "out.data")
    run("samply", "import", "--save-only", "-o", "out.json", "out.data")
    profile = json.loads(Path("out.json").read_text())
    found = Counter()
    for thread in profile["threads"]:
        found[thread["name"]] += thread["samples"]["length"]
    assert +found == counts
    assert {"app", "libbare.so"} <= {library["name"] for library in profile["libs"]}


@pytest.mark.full
@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_samply_finds_the_addresses_of_the_right_functions(perf_event, linking):
    program = compile_program("nested_calls.c", "app", "-O0", linking)
    run("rcollect", "-o", "run.res", "-e", "cpu-clock:u", program)
    run("rconvert", "run.res", "-o", "out.data")
    run("samply", "import", "--save-only", "-o", "out.json", "out.data")
    profile = json.loads(Path("out.json").read_text())
    [thread] = [each for each in profile["threads"] if each["samples"]["length"]]
    base = 0 if linking == "-pie" else 0x400000
    addresses = []
    for stack in thread["samples"]["stack"]:
        frame = thread["stackTable"]["frame"][stack]
        resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
        library = resource >= 0 and profile["libs"][thread["resourceTable"]["lib"][resource]]
        if library and library["name"] == "app":
            addresses.append(hex(base + thread["frameTable"]["address"][frame]))
    names = run("addr2line", "-f", "-e", program, *addresses).stdout.splitlines()[::2]
    assert names.count("inner") == int(by_function("run.res")["inner"]["samples"])

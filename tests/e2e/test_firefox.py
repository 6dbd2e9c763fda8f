"""Firefox Profiler JSON out."""

import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from harness import CORPUS, absent, by_function, fails, need_shared, run
from scene import KERNEL_FUNCTION, clock_values, scene

# Which table each column of indexes points into.
REFERENCES = {
    "samples": {"stack": "stackTable"},
    "markers": {"name": "stringArray"},
    "stackTable": {"prefix": "stackTable", "frame": "frameTable"},
    "frameTable": {"func": "funcTable", "nativeSymbol": "nativeSymbols"},
    "funcTable": {"name": "stringArray", "fileName": "stringArray", "resource": "resourceTable"},
    "resourceTable": {"name": "stringArray", "lib": "libs"},
    "nativeSymbols": {"name": "stringArray", "libIndex": "libs"},
}


def export(source, *options):
    """The profile, checked for what the viewer relies on, and the remarks."""
    remarks = run("rconvert", source, *options, "-o", "out.json").stderr
    profile = json.loads(Path("out.json").read_text(encoding="utf-8"), parse_float=Decimal)
    for thread in profile["threads"]:
        sizes = {name: thread[name]["length"] for name in REFERENCES}
        sizes.update(stringArray=len(thread["stringArray"]), libs=len(profile["libs"]))
        for name, references in REFERENCES.items():
            columns = [column for column in thread[name].values() if isinstance(column, list)]
            assert {len(column) for column in columns} == {sizes[name]}
            for column, target in references.items():
                assert all(row is None or -1 <= row < sizes[target] for row in thread[name][column])
        assert all(prefix is None or prefix < row
                   for row, prefix in enumerate(thread["stackTable"]["prefix"]))
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
    assert len({thread["tid"] for thread in profile["threads"]}) == len(profile["threads"])
    return profile, remarks


def frames(profile, thread, stack):
    """(function, file, line, inline depth, library, category), leaf first."""
    strings, table, functions = thread["stringArray"], thread["frameTable"], thread["funcTable"]
    while stack is not None:
        frame = thread["stackTable"]["frame"][stack]
        function = table["func"][frame]
        file, resource = functions["fileName"][function], functions["resource"][function]
        yield (strings[functions["name"][function]], None if file is None else strings[file],
               table["line"][frame], table["inlineDepth"][frame],
               resource >= 0 and profile["libs"][thread["resourceTable"]["lib"][resource]]["name"],
               profile["meta"]["categories"][table["category"][frame]]["name"])
        stack = thread["stackTable"]["prefix"][stack]


def total_ns(profile):
    return sum(sum(thread["samples"]["weight"]) for thread in profile["threads"]) * 1_000_000


def test_threads_times_weights_and_markers():
    profile, remarks = export(scene("one.res"))
    assert "one event, here cpu-clock" in remarks
    assert (profile["meta"]["startTime"], profile["meta"]["interval"]) == (1700000000000, 1)
    assert [(each["name"], each["processName"], each["pid"], each["tid"], each["isMainThread"])
            for each in profile["threads"]] == [("app", "app", "100", "100", True),
                                                ("worker", "app", "100", "101", False)]
    worker = profile["threads"][1]
    assert worker["samples"]["time"] == list(range(2, 31, 2))
    assert worker["samples"]["weightType"] == "tracing-ms"
    assert [weight * 1_000_000 for weight in worker["samples"]["weight"]] \
        == worker["samples"]["threadCPUDelta"] == clock_values()[1::2]
    markers, strings = worker["markers"], worker["stringArray"]
    assert (markers["startTime"], markers["endTime"]) == ([0.5], [4.75])
    assert (strings[markers["name"][0]], strings[markers["data"][0]["domain"]]) == ("parse", "app")


def test_inline_frames_lines_libraries_and_categories():
    profile, _ = export(scene("one.res"))
    thread = profile["threads"][0]
    root = ("main", "app.cc", 44, 0, "app", "User")
    assert [list(frames(profile, thread, stack)) for stack in thread["samples"]["stack"][:2]] == [
        [("ns::twice<int>(int)", "twice.h", 5, 1, "app", "User"),
         ("ns::work(int)", "app.cc", 12, 0, "app", "User"), root],
        [(KERNEL_FUNCTION, None, None, 0, "[kernel.kallsyms]", "Kernel"),
         ("[libbare.so]", None, None, 0, "libbare.so", "User"), root]]
    app = profile["libs"][0]
    assert (app["path"], app["codeId"][:8]) == ("/absent/app", "00112233")


def test_another_event_keeps_its_unit():
    for event, weight_type, weight in [("wait", "tracing-ms", Decimal("1500.001")),
                                       ("sched:sched_wakeup", "samples", 1)]:
        samples = export(scene("one.res"), "--event", event)[0]["threads"][0]["samples"]
        assert (samples["weightType"], samples["weight"]) == (weight_type, [weight])
    assert "it has cpu-clock" in fails("rconvert", scene("one.res"), "--event", "x", "-o", "x.json")


def test_runs_follow_each_other_as_processes_of_their_own():
    profile, _ = export(scene("three.res"))
    mains = [thread for thread in profile["threads"] if thread["isMainThread"]]
    assert [(thread["processName"], thread["pid"], thread["samples"]["time"][0])
            for thread in mains] == [("app (run 1)", "100", 1), ("app (run 2)", "100.1", 31),
                                     ("app (run 3)", "100.2", 62)]


def test_a_merged_result_shows_its_mean_and_says_that_times_are_made_up():
    total = sum(sum(clock_values(number)) for number in range(3))
    profile, remarks = export(scene("merged.res"))
    assert "no time line" in remarks and "no time line" in profile["meta"]["product"]
    assert total_ns(profile) == round(total / 3)
    assert total_ns(export(scene("merged.res"), "--sum")[0]) == total


def test_a_real_heap_profile_keeps_every_function_s_bytes():
    need_shared()
    source = CORPUS / "pprof" / "go-heap.pb.gz"
    profile, _ = export(source)
    [thread] = profile["threads"]
    found = Counter()
    for stack, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"]):
        found[next(frames(profile, thread, stack))[0]] += weight
    assert thread["samples"]["weightType"] == "bytes"
    assert found == +Counter({name: int(row["self"]) for name, row
                              in by_function(source, "--event", "alloc_space").items()})


@pytest.mark.full
def test_tables_have_the_columns_that_samply_writes():
    run("rconvert", scene("one.res"), "-o", "one.data")
    run("samply", "import", "--save-only", "-o", "theirs.json", "one.data")
    theirs = json.loads(Path("theirs.json").read_text())
    ours, _ = export(scene("one.res"))
    if theirs["meta"]["preprocessedProfileVersion"] != ours["meta"]["preprocessedProfileVersion"]:
        absent("this samply writes another version of the format")
    for table in REFERENCES:
        assert set(ours["threads"][0][table]) == set(theirs["threads"][0][table])
    assert set(ours["libs"][0]) == set(theirs["libs"][0])

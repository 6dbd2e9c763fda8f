"""What fails rdiff --fail-above, what passes it, and what it refuses to judge."""

import os
import re
from pathlib import Path

import pytest

from comparing import PROGRAM, diff, diff_rows, noisy, recorded, table
from harness import BUILD, ROOT, compile_program, fails, run
from tables import save


def blamed(*arguments):
    """The events and rows that fail a gate at 5%."""
    done = run("rdiff", *arguments, "--fail-above", 5, status=None)
    found = re.findall("regression: the (.*) of (.*) grew", done.stderr)
    assert done.returncode == (4 if found else 0), done.stderr
    return set(found)


def both(**new):
    return recorded("base.csv", 1), recorded("new.csv", 2, **new)


def program_with(changes):
    """A function that is changed to None vanishes."""
    return {name: ms for name, ms in (PROGRAM | changes).items() if ms is not None}


def changed(changes, noise=0.01, **columns):
    """Profiles with no exact measures."""
    return (table("base.csv", noisy(PROGRAM, 8, 1, noise), **columns),
            table("new.csv", noisy(program_with(changes), 8, 2, noise), **columns))


# ---- Exact measures ----

@pytest.mark.parametrize("new, options, events", [
    ({}, [], []),
    (dict(wait_ms=500), [], ["elapsed"]),
    (dict(wait_ms=50), [], []),
    (dict(wait_ms=500), ["--event", "cpu-clock"], []),
    (dict(wait_ms=500), ["--normalize"], []),
    (dict(wait_ms=500), ["--gate", "rows"], ["elapsed"]),
    (dict(unsampled_ms=500, wait_ms=-500), [], ["cpu-time"]),
    (dict(mib=120), [], []),
    (dict(mib=120), ["--gate", "memory"], ["max-rss"]),
    (dict(mib=120, wait_ms=500), ["--gate", "memory,rows"], ["max-rss", "elapsed"]),
    (dict(mib=120, wait_ms=500), ["--event", "max-rss"], ["max-rss"]),
    (dict(mib=120), ["--event", "cpu-clock", "--gate", "memory"], ["max-rss"])])
def test_times_are_judged_and_memory_when_asked(new, options, events):
    assert blamed(*both(**new), *options) == {(event, "[total]") for event in events}


def test_memory_that_was_not_measured_cannot_be_judged():
    assert "cannot judge 'max-rss'" in fails("rdiff", *both(max_rss_bytes=0), "--fail-above", 5,
                                             "--gate", "memory")


def test_a_command_that_newly_fails_does_not_pass():
    paths = both(means={"parse": 40}, exit_status=1)
    assert "failed, and only on the new side" in fails("rdiff", *paths, "--fail-above", 5)
    assert not blamed(recorded("base.csv", 1, exit_status=1), paths[1])


def test_a_program_too_brief_for_samples_is_judged_by_its_times():
    def idle(name, seed, wait_ms):
        return recorded(name, seed, {"main": 0}, unsampled_ms=0.5, wait_ms=wait_ms)

    assert not blamed(idle("base.csv", 1, 100), idle("same.csv", 2, 100))
    assert blamed("base.csv", idle("new.csv", 2, 200)) == {("elapsed", "[total]")}


# ---- Work that moved ----

MOVES = {
    "renamed": {"solve": None, "solve2": 1000},
    "renamed and a little slower": {"solve": None, "solve2": 1030},
    "another container": {"solve": 300, "hash": 150},
    "stripped": dict.fromkeys(PROGRAM) | {f"func@{ms:#x}": ms for ms in PROGRAM.values()},
    "inlined": {"load": None, "parse": 460},
    "split off": {"solve": 975, "helper": 25},
    "shifted": {"solve": 900, "parse": 500}}


@pytest.mark.parametrize("changes", MOVES.values(), ids=MOVES)
def test_work_that_only_moved_fails_only_a_gate_on_rows(changes):
    paths = changed(changes)
    assert not blamed(*paths) and not blamed(*paths, "--total")
    assert "--gate rows" in run("rdiff", *paths, "--fail-above", 5, "--format", "markdown").stdout
    assert blamed(*paths, "--gate", "rows")


@pytest.mark.parametrize("changes, name", [
    ({"parse": 440}, "parse"),
    ({"fresh": 60}, "fresh"),
    ({"write": None, "write2": 180}, "write2"),
    ({"load": None, "parse": 520}, "parse"),
    ({"solve": None, "solve2": 1000, "parse": 440}, "parse"),
    ({"load": 50, "parse": 450}, "parse")])
def test_work_that_was_added_fails_though_the_program_grew_little(changes, name):
    assert blamed(*changed(changes)) == {("cpu_ms", name)}


def test_a_row_whose_samples_were_lost_gave_no_work_away():
    paths = both(means=PROGRAM | {"parse": 450, "render": 145}, unsampled_ms=100, noise=0.002)
    assert diff(*paths)["render"]["withheld"]
    assert blamed(*paths) == {("cpu-clock", "parse")}


def test_a_steady_row_fails_though_noise_hides_it_in_the_program():
    paths = [table(f"{seed}.csv", [(host, values | {"solve": 1000 + 300 * (i % 2)}) for i, (
        host, values) in enumerate(noisy(PROGRAM | {"parse": ms}, 8, seed))])
        for seed, ms in ((1, 400), (2, 440))]
    assert diff(*paths)["[total]"]["verdict"] == "inconclusive"
    assert blamed(*paths) == {("cpu_ms", "parse")}


def swinging(name, seed, changes, swing):
    """`solve` is above and below its mean in turn."""
    means = program_with(changes)
    return table(name, [(host, values | {"solve": means["solve"] + swing * (-1) ** i})
                        for i, (host, values) in enumerate(noisy(means, 8, seed))])


def test_a_row_that_may_be_lower_by_chance_excuses_no_other():
    paths = swinging("a.csv", 1, {}, 100), swinging("b.csv", 2, {"solve": 875, "parse": 430}, 100)
    solve = diff(*paths)["solve"]
    assert float(solve["p"]) < 0.05 and solve["verdict"] == "inconclusive"
    assert blamed(*paths) == {("cpu_ms", "parse")}


def test_a_new_row_that_noise_could_explain_passes_only_with_doubt():
    def gate(changes):
        return run("rdiff", swinging("a.csv", 1, {}, 30), swinging("b.csv", 2, changes, 30),
                   "--fail-above", 5).stdout

    assert "noise could hide more than 5% in 1 row." in gate({"fresh": 25})
    assert "The gate at 5% passes." in gate({"write": None, "write2": 120})


def test_independent_rows_are_judged_each_alone_whatever_their_size():
    def suite(name, seed, **means):
        return table(name, noisy(means, 8, seed), independent_rows="yes")

    base = suite("base.csv", 1, large=9000, medium=500, tiny=2)
    new = suite("new.csv", 2, large=7000, medium=600, tiny=3)
    assert blamed(base, new) == {("cpu_ms", "medium"), ("cpu_ms", "tiny")}
    assert not blamed(base, suite("more.csv", 2, large=9000, medium=500, tiny=2, added=5000))
    assert "cannot judge" in fails("rdiff", base, suite("other.csv", 2, other=9), "--fail-above", 5)


def test_no_work_moves_between_sets_of_whole_runs():
    def side(name, seed, **sizes):
        return save("run,config,function,cpu_ms\n" + "".join(
            f"{config}{i},{config},f,{values['f']}\n" for config, ms in sizes.items()
            for i, (_, values) in enumerate(noisy({"f": ms}, 6, seed))), name)

    assert blamed(side("base.csv", 1, big=900, small=400), side("new.csv", 2, big=700, small=600),
                  "--by", "label:config") == {("cpu_ms", "small")}


# ---- Recorded here and now ----

@pytest.mark.usefixtures("perf_event")
def test_a_recording_has_every_measure_in_pairs():
    run("rcollect", "--stacks", "none", "--repeat", 5, "--versus", "sleep 0.2", "true")
    rows = {row["event"]: row for row in diff_rows("result.res")}
    assert list(rows)[-3:] == ["elapsed", "cpu-time", "max-rss"]
    assert float(rows["elapsed"]["new"]) >= 2e8 and rows["elapsed"]["pairs"] == "5"
    every_run = f"arch={os.uname().machine}"
    assert diff_rows("result.res", "--where", every_run) == diff_rows("result.res")


@pytest.mark.full
@pytest.mark.usefixtures("perf_event")
def test_threads_too_short_for_a_sample_fail_by_cpu_time():
    program = compile_program("short_threads.c", "jobs")
    run("rcollect", "--repeat", 10, "--versus", f"{program} 700", program, 100)
    assert ("cpu-time", "[total]") in blamed("result.res")
    assert "faster" not in {row["verdict"] for row in diff("result.res").values()}


@pytest.mark.full
@pytest.mark.usefixtures("perf_event")
def test_a_stripped_rebuild_fails_only_a_gate_on_rows():
    old = compile_program("stages.c", "old", "-s")
    new = compile_program("stages.c", "new", "-s", "-DTARGET_MS=60", "-falign-functions=256")
    run("rcollect", "--repeat", 6, "--versus", new, old)
    assert not blamed("result.res") and blamed("result.res", "--gate", "rows")


# ---- The manual's job ----

@pytest.mark.parametrize("new, status, report", [
    ({}, 0, "gate at 5% passes"), (dict(wait_ms=500), 4, "gate fails"),
    (dict(count=1), 1, "### No comparison\n\n    rdiff: --fail-above cannot judge")])
def test_the_manuals_job_reports_and_keeps_the_status(new, status, report):
    job = (ROOT / "docs" / "ci.md").read_text()
    script = re.search(r"name: Compare\n +run: \|\n(.*?)\n\n", job, re.S)[1]
    run("rmerge", "-o", "ab.res", recorded("base.csv", 1, property="side=base"),
        recorded("new.csv", 2, property="side=new", **new))
    run("bash", "-e", "-c", script, status=status, env=os.environ | {
        "PATH": f"{BUILD}/bin:{os.defpath}", "GITHUB_STEP_SUMMARY": "summary.md"})
    assert report in Path("report.md").read_text() == Path("summary.md").read_text()

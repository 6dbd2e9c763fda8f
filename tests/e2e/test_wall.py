"""rcollect --wall, on a program that times its own computing and waiting."""

import os
import re
from pathlib import Path

import pytest

from harness import MS, compile_program, fails, hotspots, need_program, pprof_top, run, table
from recording import (RCOLLECT, as_ordinary_user, build_marked, build_waits, dump, finish,
                       started, totals)

pytestmark = pytest.mark.usefixtures("perf_event")

SPARE_UID = 61015
WALL = ("--event", "wall-clock")
CALLS = {"take_nap": "clock_nanosleep", "read_pipe": "read", "take_lock": "futex"}


def own_times(output):
    return {name: int(ns) for name, ns in map(str.split, output.splitlines())}


def by_label(key, *options):
    return {row["label"]: float(row["self"])
            for row in hotspots("result.res", *WALL, "--by", f"label:{key}", *options)}


def summary_rows(section, path="result.res"):
    return [row for row in table("summary", path) if row["section"] == section]


def elapsed_ns(path="result.res"):
    return next(float(row["value"]) for row in summary_rows("overview", path)
                if row["key"] == "elapsed_time")


def check_known_times(output):
    times = own_times(output)
    # A cut stack does not pass through run_rounds.
    recorded = totals("result.res", *WALL, "--function", "run_rounds")
    for name, ns in times.items():
        assert recorded[name] == pytest.approx(ns, rel=0.1), name
    for name, call in CALLS.items():
        waits = by_label("wait", "--function", name, "--label", "state=waiting")
        assert list(waits) == [call]


@pytest.mark.parametrize(("kind", "is_ordinary"), [
    ("plain", False), ("frame_pointers", True),
    *(pytest.param(*case, marks=pytest.mark.full)
      for case in (("plain", True), ("frame_pointers", False), ("unoptimised", True)))])
def test_known_times(kind, is_ordinary, monkeypatch):
    program = build_waits(kind)
    command = ("--wall", "-F", 1000, "--stack-size", "8K", f"./{program.name}", 1, 150_000)
    with as_ordinary_user(SPARE_UID, monkeypatch, program) as options:
        if not is_ordinary:
            options = {"env": options["env"]}
        check_known_times(run("./rcollect", *command, **options).stdout)
        modules = {row["module"] for row in hotspots("result.res", "--label", "state=waiting")}
        assert ("[kernel.kallsyms]" in modules) == (os.geteuid() == 0 and not is_ordinary)


def test_rotated_files_add_up_to_the_known_times():
    done = run("rcollect", "--wall", "-F", 1000, "--stack-size", "8K", "--rotate", "70ms", "-o",
               "out", build_waits("plain"), 1, 150_000)
    run("rmerge", "-o", "all.res", "out")
    run("rconvert", "all.res", "--sum", "-o", "sum.pb.gz")
    run("rconvert", "sum.pb.gz", "-o", "result.res")
    assert len(os.listdir("out")) > 1
    check_known_times(done.stdout)


@pytest.mark.full
def test_waits_shorter_than_the_period_keep_their_shares():
    done = run("rcollect", "--wall", build_waits("frame_pointers"), 2000, 300)
    times = own_times(done.stdout)
    recorded = totals("result.res", *WALL, "--function", "run_rounds")
    # On crowded CPUs, rcollect warns that it may take these waits for each other.
    is_crowded = "had to wait for a CPU" in done.stderr
    for names in [CALLS] if is_crowded else [[name] for name in CALLS]:
        assert sum(map(recorded.get, names)) == pytest.approx(sum(map(times.get, names)), rel=0.15)


def test_every_tool_takes_the_event():
    done = run("rcollect", "--wall", "--repeat", 2, build_waits(), 1, 20_000)
    assert re.search(r"futex +take_lock +run_rounds < main", done.stderr)
    assert set(by_label("state")) - {"ready"} == {"running", "waiting"}
    assert "switches {" not in dump()

    assert ("futex", "take_lock", "run_rounds < main") in {
        (row["key"], row["name"], row["text"]) for row in summary_rows("waits")}

    ours = totals("result.res", *WALL, "--sum")
    run("rconvert", "result.res", "--sum", "-o", "wall.pb.gz")
    assert pprof_top("wall.pb.gz", "wall-clock")["take_lock"][1] == ours["take_lock"]
    assert totals("wall.pb.gz", *WALL)["take_lock"] == ours["take_lock"]
    run("rmerge", "-o", "merged.res", "--collapse", "host", "result.res")
    assert totals("merged.res", *WALL, "--sum")["take_lock"] == ours["take_lock"]
    assert "take_lock" in {row["name"] for row in summary_rows("waits", "merged.res")}
    assert "take_lock" in run("rconvert", "result.res", "--to", "folded", "-o", "-").stdout
    assert "Longest waits" in run("rreport", "html", "result.res", "-o", "-").stdout
    compared = run("rdiff", "result.res", "merged.res", "--format", "csv").stdout
    assert compared.splitlines()[1].startswith("wall-clock,")


def test_threads_that_slept_before_are_attached_to_and_kept_apart():
    with started(build_waits(), "idle", 300) as sleepers, \
            started(build_waits(), 1000, 10_000) as worker:
        assert sleepers.stdout.readline() == "ready\n"
        run("rcollect", "--wall", "-d", 0.4, "-p", f"{sleepers.pid},{worker.pid}")
        assert worker.poll() is None
        finish(sleepers)
    elapsed = elapsed_ns()
    threads = hotspots("result.res", *WALL, "--by", "thread")
    assert len(threads) == 304
    for thread in threads:
        assert elapsed - 50 * MS < float(thread["self"]) <= elapsed
    assert summary_rows("idle_waits")[0]["name"] == "only_idle"
    assert float(summary_rows("idle_waits")[0]["value"]) > 300 * (elapsed - 50 * MS)
    working = {row["name"] for row in summary_rows("waits")}
    assert "take_lock" in working and "only_idle" not in working


@pytest.mark.full
def test_each_rotated_file_has_all_of_its_time():
    with started(build_waits(), "idle", 3) as sleepers:
        sleepers.stdout.readline()
        run("rcollect", "--wall", "--rotate", 1, "-d", 1.3, "-o", "files", "-p", sleepers.pid)
    files = sorted(Path("files").glob("*.res"))
    assert len(files) >= 2
    for file in files:
        assert totals(file, *WALL)["only_idle"] == pytest.approx(3 * elapsed_ns(file), rel=0.1,
                                                                 abs=50 * MS)


def test_only_the_time_after_the_delay_counts():
    run("rcollect", "--wall", "--delay", 0.1, "-d", 0.1, "sh", "-c", "sleep 0.6; exit")
    elapsed = elapsed_ns()
    assert sum(by_label("state", "--process", "sh").values()) <= 2 * elapsed
    assert 0 < by_label("wait")["wait4"] <= elapsed


def test_waits_have_their_task_and_pauses_are_left_out():
    run("rcollect", "--wall", build_marked(), "nap", 100)
    assert by_label("wait", "--label", "task=nap")["clock_nanosleep"] >= 90 * MS
    run("rcollect", "--wall", "--start-paused", build_marked(), "pauses")
    recorded = totals("result.res", *WALL)
    assert "in_inner" in recorded and not {"in_outer", "in_none"} & set(recorded)


def test_an_undumpable_process_is_named(monkeypatch):
    hide = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); time.sleep(0.2)"
    with as_ordinary_user(SPARE_UID, monkeypatch) as options:
        done = run("./rcollect", "--wall", "/usr/bin/python3", "-Sc", hide, **options)
        assert re.search(r"some waits have no stack, .* process \d+: .*dumpable", done.stderr)
        assert by_label("wait")["[unknown]"] >= 180 * MS


def test_attaching_is_refused_if_only_the_stacks_are_forbidden(monkeypatch):
    """As under Yama, the events open, and the threads cannot be looked at."""
    if os.geteuid() != 0:
        pytest.skip("this user cannot grant CAP_PERFMON")
    with started(build_waits(), "idle", 1) as sleepers, \
            as_ordinary_user(SPARE_UID, monkeypatch) as options:
        with_perfmon = (need_program("setpriv"), f"--reuid={SPARE_UID}", "--inh-caps=+perfmon",
                        "--ambient-caps=+perfmon", "./rcollect", "-d", 0.01, "-p", sleepers.pid)
        message = fails(*with_perfmon, "--wall", env=options["env"], status=125)
        assert re.search(rf"cannot read the stacks .* {sleepers.pid}: .*CAP_SYS_PTRACE", message)
        assert not os.path.exists("result.res")


def test_it_says_what_forbids_it(tmp_path):
    deny = compile_program("deny_perf_event.c", tmp_path / "deny")
    message = fails(deny, RCOLLECT, "--wall", "true", status=125)
    assert "seccomp" in message and "which --wall needs" in message
    deny = compile_program("deny_perf_event.c", tmp_path / "deny",
                           "-DDENIED_CALL=SYS_process_vm_readv")
    assert "process_vm_readv is denied" in fails(deny, RCOLLECT, "--wall", "true", status=125)
    for option in ("--count", "--no-switches"):
        assert "--wall does not go with" in run("rcollect", "--wall", option, "true",
                                                status=125).stderr
    assert not os.path.exists("result.res")

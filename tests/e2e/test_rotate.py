"""rcollect --rotate: files that stand alone, and that add up to the whole."""

import os
import re
import shutil
import signal
import statistics
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from harness import MS, ROOT, fails, hotspots, run, table
from recording import (RCOLLECT, SMALL_STACKS, build_busy, build_marked, fields, finish, go_on,
                       sees_kernel, started, stolen_ns, wait_until)

pytestmark = pytest.mark.usefixtures("perf_event")

ROTATING = ("--rotate", "30ms", "-o", "out")

# Runs ever new programs under ever new names, and deletes them, until it is told to stop. No
# recording samples a thread's last part of a period, so a steady worker takes most of the time.
CHURN = """\
import os, resource, subprocess, sys, threading
program = open(sys.argv[1], "rb").read()
build_id = program.index(b"GNU\\0", program.index(b"\\x14\\0\\0\\0\\3\\0\\0\\0GNU\\0")) + 4
steady = subprocess.Popen([sys.argv[1], "callers", "1000000"])
while not os.path.exists("stop"):
    name = "./p" + os.urandom(100).hex()
    with open(os.open(name, os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
        file.write(program[:build_id] + os.urandom(20) + program[build_id + 20:])
    subprocess.run([name, "callers", "30"], stdout=subprocess.DEVNULL, check=True)
    os.remove(name)
    for _ in range(4):
        threading.Thread().start()
steady.kill()
steady.wait()
print(1e9 * sum(sum(resource.getrusage(who)[:2])
                for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
"""


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return build_busy(tmp_path_factory)


def files():
    return sorted(Path("out").glob("[!.]*"))


def wait_for_files(more):
    wanted = len(files()) + more
    wait_until(lambda: len(files()) >= wanted)


def merged(*options):
    run("rmerge", "-o", "all.res", "out")
    return {row.get("function") or row.get("thread") or row["event"]: row
            for row in hotspots("all.res", "--sum", *options)}


def test_no_sample_is_lost_or_doubled(busy):
    run("rcollect", *ROTATING, "-e", "page-faults:u", "-c", 1, "--stacks", "none", busy, "faults",
        100)
    faults = merged("--by", "event")["page-faults:u"]
    lost = sum(map(int, fields("lost_samples", "all.res")))
    assert len(files()) > 1 and int(faults["samples"]) > 10_000
    assert int(faults["samples"]) + lost == int(faults["counted"])


@pytest.mark.parametrize("sampler", ["perf", "user"])
def test_files_stand_alone_and_follow_each_other(busy, sampler):
    program = shutil.copy(busy, "./gone")
    with started(RCOLLECT, *ROTATING, "--sampler", sampler, program, "steps", 200) as rcollect:
        rcollect.stdout.readline()
        wait_for_files(2)
        os.remove(program)
        wait_for_files(5)
        go_on(rcollect)
        go_on(rcollect)
        said = finish(rcollect)[1]
    assert f"wrote out: {len(files())} files" in said and len(os.listdir("out")) == len(files())
    assert all(re.fullmatch(r"[\w.-]+-\d{8}T\d{6}\.\d{3}Z\.res", path.name) for path in files())
    rows = merged()
    assert float(rows["run_callers"]["total"]) == approx(200 * MS, rel=0.25)
    assert rows["heavy_caller"]["module"] == "gone"
    origins, lengths = ([int(value) for value in fields(name, "all.res")]
                        for name in ("origin_ns", "elapsed_ns"))
    assert [origin + length for origin, length in zip(origins, lengths)][:-1] == origins[1:]
    cpu_time = sum(map(int, fields("user_ns", "all.res") + fields("system_ns", "all.res")))
    if sampler == "perf":
        assert cpu_time >= 0.95 * float(rows["run_callers"]["total"])
    else:
        assert cpu_time == 0 and "of system time in all" in said


@pytest.mark.parametrize("target", ["-p", pytest.param("-a", marks=pytest.mark.full)])
def test_an_attached_recorder_ends_on_a_signal(busy, target):
    if target == "-a" and os.geteuid() != 0:
        pytest.skip("this user may not record the whole machine")
    with started(busy, "server", 60) as server:
        pid = server.stdout.readline().strip()
        with started(RCOLLECT, *ROTATING, "-F", 500, target, *[pid][:target == "-p"]) as rcollect:
            wait_for_files(2)
            go_on(server)
            rcollect.send_signal(signal.SIGTERM)
            finish(rcollect)
    threads = merged("--by", "thread", "--process", pid, "--function", "in_thread")
    assert {name: float(row["self"]) for name, row in threads.items()} == {
        name: approx(60 * MS, rel=0.35) for name in ("early", "worker-a", "worker-b", "worker-c")}


def test_a_group_is_not_read_from_zero_in_each_file(busy):
    run("rcollect", *ROTATING, "-e", "{cpu-clock,page-faults}", *SMALL_STACKS, busy, "faults", 100)
    [faults] = merged("--by", "event", "--event", "page-faults").values()
    assert float(faults["self"]) == approx(float(faults["counted"]), rel=0.1)


@pytest.mark.parametrize("options", [[], pytest.param(["--count"], marks=pytest.mark.full)],
                         ids=["samples", "counts"])
def test_tasks_count_once(options):
    run("rcollect", *ROTATING, *options, build_marked(), "flood")
    run("rmerge", "-o", "all.res", "out")
    assert len(files()) > 1
    assert {row["task"]: int(row["count"]) for row in table("tasks", "all.res", "--sum")} == {
        "tiny": 2_000_000, "outer": 3, "inner": 3}
    if not options:
        assert "in_inner" in merged("--label", "task=inner")
        assert "in_outer" not in merged("--label", "task=inner")


def test_keep_removes_only_this_hosts_oldest_files():
    Path("o[u]t*").mkdir()
    os.symlink("o[u]t*", "out")
    others = [Path("out", name) for name in ("other-20200101T000000.000Z.res", "notes.txt")]
    for path in others:
        path.touch()
    seen = set()
    with started(RCOLLECT, "--rotate", "10ms", "--keep", 2, "-o", "o[u]t*", "cat") as rcollect:
        wait_until(lambda: seen.update(files()) or len(seen) > 7)
        finish(rcollect)
    kept = set(files()) - set(others)
    assert len(kept) == 2 and all(path.exists() for path in others)
    assert max(seen - kept - set(others)) < min(kept)


def test_a_killed_recorder_leaves_whole_files_and_its_last_is_kept():
    with started(RCOLLECT, *ROTATING, "cat"):
        wait_for_files(2)
        assert "another rcollect" in fails("rcollect", *ROTATING, "true", status=125)
    run("rmerge", "-o", "all.res", "out")
    shutil.rmtree("out")
    with started(RCOLLECT, "--rotate", 1000, "-o", "out", "cat"):
        wait_until(lambda: any(path.stat().st_size for path in Path("out").glob(".*")))
    assert "left a file unfinished" in run("rcollect", *ROTATING, "true").stderr
    assert len(list(Path("out").glob(".*.res.old"))) == 1


@pytest.mark.parametrize("options, cause", [
    ("--rotate 1", "needs -o FOLDER"), ("--rotate 1 -o -", "needs -o FOLDER"),
    ("--keep 3", "needs --rotate"), ("--rotate 1ms -o out", "at least 10ms"),
    ("--rotate 1 -o out --repeat 2", "does not go with"),
    ("--rotate 1 -o /dev/null", "needs a folder"), ("--rotate 1 -o no/out", "cannot make")])
def test_wrong_usage(options, cause):
    assert cause in fails("rcollect", *options.split(), "true", status=125)


def test_the_example_unit_has_options_that_work():
    unit = (ROOT / "examples" / "rcollect.service").read_text()
    words = re.search("^ExecStart=(.*) /var/lib/rcollect$", unit, re.MULTILINE)[1].split()
    run(*(word for word in words if word != "-a"), "out", "true")
    assert len(files()) == 1


def footprint(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return (int(re.search(r"RssAnon:\s*(\d+)", status)[1]),
            Path(f"/proc/{pid}/maps").read_text().count("\n"), len(os.listdir(f"/proc/{pid}/fd")))


@pytest.mark.full
def test_300_rotations_keep_memory_flat_and_add_up_to_the_cpu_time(busy):
    if not sees_kernel():
        pytest.skip("this user cannot sample all of the CPU time")
    early, late = [], []
    stolen = -stolen_ns()
    with started(RCOLLECT, "--rotate", "50ms", "-o", "out", "-F", 5000, *SMALL_STACKS,
                 sys.executable, "-c", CHURN, busy) as rcollect:
        while (count := len(files())) < 300:
            assert rcollect.poll() is None
            if 50 <= count < 100 or count >= 250:
                (early if count < 100 else late).append(footprint(rcollect.pid))
            time.sleep(0.1)
        Path("stop").touch()
        used = float(finish(rcollect)[0])
    stolen += stolen_ns()
    # The last few binaries stay mapped. Well over a hundred come and go between the two.
    for before, after, slack in zip(zip(*early), zip(*late), (1024, 40, 2)):
        assert statistics.median(after) <= statistics.median(before) + slack
    whole = merged("--by", "event")["cpu-clock"]
    for column in ("self", "counted"):
        assert 0.98 * used <= float(whole[column]) <= 1.02 * used + stolen

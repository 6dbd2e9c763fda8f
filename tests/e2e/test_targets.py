"""rcollect on a tree of processes, a cgroup and chosen CPUs."""

import os
import shutil
import signal
import uuid
from pathlib import Path

import pytest
from pytest import approx

from harness import MS, absent, fails, hotspots, read_csv, run
from recording import (RCOLLECT, build_busy, build_waits, fields, finish, go_on, setting,
                       started, totals, wait_for_recording, wait_until)

pytestmark = pytest.mark.usefixtures("perf_event")


@pytest.fixture
def app(tmp_path_factory):
    """The program under a name that no other process has."""
    return Path(shutil.copy(build_busy(tmp_path_factory), f"a{uuid.uuid4().hex[:12]}")).resolve()


@pytest.fixture
def whole_machine():
    if os.geteuid() != 0 and setting("paranoid") > 0:
        pytest.skip("this user may not record the whole machine")


class Cgroup:
    def __init__(self, mount, path):
        self.path = path
        self.folder = Path(mount + path)

    def join(self):
        (self.folder / "cgroup.procs").write_text("0")


@pytest.fixture
def cgroups(whole_machine):
    """Three new cgroups below our own: a unit, one inside it, and one beside it."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    mount = next((words[1] for words in mounts if words[2] == "cgroup2"), None)
    own = Path("/proc/self/cgroup").read_text()
    if not mount or "perf_event" in own:
        absent("perf events do not follow a hierarchy of version 2 here")
    unit = f"{own.split('0::')[1].strip().rstrip('/')}/test-{uuid.uuid4().hex}"
    made = [Cgroup(mount, path) for path in (unit, f"{unit}/inner", f"{unit}-other")]
    try:
        for cgroup in made:
            cgroup.folder.mkdir()
    except OSError:
        pytest.skip("this user cannot make a cgroup")
    yield made
    for cgroup in reversed(made):
        if cgroup.folder.exists():
            cgroup.folder.rmdir()


def by_key(key, path="result.res"):
    return {row[key.split(":")[0]]: float(row["self"]) for row in hotspots(path, "--by", key)}


def cpu_time_ns():
    return sum(map(int, fields("user_ns") + fields("system_ns")))


def stop(rcollect):
    rcollect.send_signal(signal.SIGINT)
    return finish(rcollect)[1]


def test_a_list_of_processes_until_the_last_ends(app):
    with started(app, "steps", 40) as first, started(app, "steps", 80) as second, \
            started(app, "steps", 120) as third:
        targets = [first, second, third]
        for target in targets:
            target.stdout.readline()
        with started(RCOLLECT, "-p", f"{first.pid},{second.pid}", "-p", third.pid, "-p",
                     first.pid) as rcollect:
            wait_for_recording()
            for target in targets:
                finish(target)
            finish(rcollect)
    values = [totals("result.res", "--process", target.pid)["run_callers"] for target in targets]
    assert values == approx([40 * MS, 80 * MS, 120 * MS], rel=0.25)


@pytest.mark.parametrize("takes_children", [False, True])
def test_a_master_whose_worker_already_runs(app, takes_children):
    master = shutil.copy("/bin/sh", f"{app}-sh")
    with started(master, "-c", f"{app} steps 100; read line") as target:
        worker = int(target.stdout.readline())
        options = ["--process", app.name[1:], "--children"] if takes_children else [
            "-p", target.pid]
        if takes_children:
            assert "add --children" in fails("rcollect", *options[:2], status=125)
        with started(RCOLLECT, *options) as rcollect:
            wait_for_recording()
            go_on(target)
            errors = stop(rcollect)
    quality = run("rreport", "summary", "result.res").stdout.split("Data quality")[1]
    if takes_children:
        assert totals()["run_callers"] == approx(100 * MS, rel=0.25)
        assert "left out 1" not in errors + quality
    else:
        remark = f"left out 1 descendant that already ran, which --children adds: {worker} ("
        assert remark in errors and remark in quality
        assert "none: what was recorded was idle" in quality


def test_rotated_files_of_a_cgroup_name_those_that_come_and_go(app, cgroups):
    unit, inner, _ = cgroups
    inner.folder.rmdir()
    with started(RCOLLECT, "--cgroup", unit.path, "--rotate", "30ms", "-o", "out") as rcollect:
        wait_until(lambda: any(Path("out").glob("[!.]*")))
        inner.folder.mkdir()
        run(app, "callers", 100, preexec_fn=inner.join)
        inner.folder.rmdir()
        run(app, "callers", 100, preexec_fn=unit.join)
        assert "no label" not in stop(rcollect)
    run("rmerge", "-o", "result.res", "out")
    for cgroup in (unit, inner):
        found = totals("result.res", "--sum", "--label", f"cgroup={cgroup.path}")
        assert found["run_callers"] == approx(100 * MS, rel=0.25)


def test_a_cgroup_with_those_below_it_until_it_is_removed(app, cgroups):
    unit, inner, other = cgroups
    inner.folder.rmdir()
    with started(app, "steps", 100) as old:
        old.stdout.readline()
        with started(RCOLLECT, "--cgroup", unit.folder.name) as rcollect:
            wait_for_recording()
            (unit.folder / "cgroup.procs").write_text(str(old.pid))
            go_on(old)
            # A newcomer's maps can be read only while it lives.
            wait_until(lambda: app.name in Path(f"/proc/{rcollect.pid}/maps").read_text())
            finish(old)
            inner.folder.mkdir()
            run(app, "threads", 50, preexec_fn=inner.join)
            run(app, "signal", 50, preexec_fn=other.join)
            inner.folder.rmdir()
            unit.folder.rmdir()
            finish(rcollect)
    assert set(by_key("label:cgroup")) == {unit.path, inner.path}
    assert totals()["run_callers"] == approx(100 * MS, rel=0.25)
    assert totals("result.res", "--label", f"cgroup={inner.path}")["in_thread"] == approx(
        150 * MS, rel=0.25)
    assert "in_handler" not in totals()
    assert cpu_time_ns() == approx(sum(by_key("label:cgroup").values()), rel=0.25)
    assert len(set(fields("pid"))) == 2


@pytest.mark.parametrize("recorder", ["rcollect", "perf"])
def test_samples_of_the_whole_machine_name_their_cgroup(app, cgroups, recorder, request):
    unit, inner, other = cgroups
    script = (f"echo 0 > {inner.folder}/cgroup.procs; {app} callers 100;"
              f"echo 0 > {other.folder}/cgroup.procs; {app} callers 50")
    if recorder == "perf":
        request.getfixturevalue("perf_record")
        run("perf", "record", "--no-bpf-event", "-N", "-a", "--all-cgroups", "-e", "cpu-clock",
            "-F", 1000, "-W", "-d", "--call-graph", "dwarf,512", "-o", "result.res", "sh", "-c",
            script)
        lines = run("perf", "script", "-i", "result.res", "-G", "-F", "period").stdout
        assert sum(by_key("label:cgroup").values()) == sum(map(int, lines.split()))
    else:
        with started(RCOLLECT, "-a") as rcollect:
            wait_for_recording()
            run("sh", "-c", script)
            stop(rcollect)
    values = by_key("label:cgroup")
    assert values[inner.path] == approx(100 * MS, rel=0.25)
    assert values[other.path] == approx(50 * MS, rel=0.25)
    assert unit.path not in values and "" not in values


@pytest.mark.full
def test_wall_clock_time_of_the_whole_machine(whole_machine):
    with started(build_waits(), "idle", 3) as sleepers:
        sleepers.stdout.readline()
        # Few and small samples, lest a busy machine's fill the rings and switches be lost.
        run("rcollect", "--wall", "-a", "-d", 1, "-F", 50, "--stack-size", 2048)
    recorded = totals("result.res", "--event", "wall-clock", "--process", sleepers.pid)
    assert recorded["only_idle"] == approx(3 * int(fields("elapsed_ns")[0]), rel=0.1)


def test_wall_clock_time_of_a_cgroup(cgroups):
    unit, inner, other = cgroups
    with started(build_waits(), "idle", 2, preexec_fn=inner.join) as old:
        old.stdout.readline()
        with started(RCOLLECT, "--wall", "--cgroup", unit.path) as rcollect:
            wait_for_recording()
            run("sleep", 0.01, preexec_fn=other.join)
            own = run(build_waits(), 1, 30_000, preexec_fn=unit.join).stdout.split()
            stop(rcollect)
    rows = hotspots("result.res", "--event", "wall-clock", "--by", "thread")
    assert "sleep" not in {row["thread"] for row in rows}
    in_inner = totals("result.res", "--event", "wall-clock", "--label", f"cgroup={inner.path}")
    in_unit = totals("result.res", "--event", "wall-clock", "--label", f"cgroup={unit.path}")
    assert in_inner["only_idle"] == approx(2 * in_inner["main"]) and "take_lock" not in in_inner
    assert in_unit["take_lock"] == approx(int(own[-1]), rel=0.1)


def test_wall_clock_time_ends_when_a_process_leaves_the_cgroup(cgroups):
    unit, _, other = cgroups
    script = f"read line; echo 0 > {other.folder}/cgroup.procs; echo left; read line"
    with started("sh", "-c", script, preexec_fn=unit.join) as leaver, \
            started(build_waits(), "idle", 1, preexec_fn=unit.join) as stayer:
        stayer.stdout.readline()
        with started(RCOLLECT, "--wall", "--cgroup", unit.path, "--rotate", "100ms", "-o",
                     "out") as rcollect:
            def files():
                return sorted(Path("out").glob("[!.]*"))

            def pids(path):
                rows = hotspots(path, "--event", "wall-clock", "--by", "process")
                return {int(row["pid"]) for row in rows}

            wait_until(files)
            assert pids(files()[0]) == {leaver.pid, stayer.pid}
            go_on(leaver)
            wait_until(lambda: pids(files()[-1]) == {stayer.pid})
            stop(rcollect)


def test_a_cgroup_is_counted(app, cgroups):
    unit, _, other = cgroups
    with started(RCOLLECT, "--count", "-e", "task-clock", "--cgroup", unit.path) as rcollect:
        wait_for_recording()
        run(app, "callers", 100, preexec_fn=unit.join)
        run(app, "callers", 100, preexec_fn=other.join)
        stop(rcollect)
    assert float(hotspots("result.res", "--by", "event")[0]["counted"]) == approx(100 * MS, rel=0.3)


def test_the_name_of_a_cgroup_must_match_one(cgroups):
    unit, _, other = cgroups
    name = uuid.uuid4().hex
    assert f"no cgroup '{name}'" in fails("rcollect", "--cgroup", name, status=125)
    assert "no cgroup '/tmp'" in fails("rcollect", "--cgroup", "/tmp", status=125)
    twins = [cgroup.folder / name for cgroup in (unit, other)]
    for twin in twins:
        twin.mkdir()
    try:
        refusal = fails("rcollect", "--cgroup", name, status=125)
    finally:
        for twin in twins:
            twin.rmdir()
    assert f"{unit.path}/{name}" in refusal and f"{other.path}/{name}" in refusal


def test_chosen_cpus(app, whole_machine):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        absent("there is only one CPU")
    with started(RCOLLECT, "--cpu", cpus[1]) as rcollect:
        wait_for_recording()
        run("taskset", "-c", cpus[1], app, "callers", 100)
        run(app, "signal", 50, preexec_fn=lambda: os.sched_setaffinity(0, cpus[:1]))
        stop(rcollect)
    ours = totals("result.res", "--process", app.name)
    assert ours["run_callers"] == approx(100 * MS, rel=0.25) and "in_handler" not in ours
    assert fields("cpu_count") == ["1"]
    assert cpu_time_ns() <= int(fields("elapsed_ns")[0]) + 50 * MS


@pytest.mark.parametrize("options, cause", [
    (["--cpu", "one"], "a list such as 0,2-5"),
    (["--cpu", "1-0"], "a list such as 0,2-5"),
    (["--cpu", "8000"], "no CPU 8000 online"),
    (["--cpu", "0", "--cpu", "1"], "cannot be repeated"),
    (["--cpu", "0", "true"], "a command does not go with"),
    (["--cgroup", "/", "-p", "1"], "choose one of")])
def test_wrong_targets(options, cause):
    assert cause in run("rcollect", *options, status=125).stderr


def test_processes_of_one_name_are_summed(app):
    run("rcollect", "sh", "-c", f"for i in 1 2 3; do {app} callers 20; done")
    apart = [float(row["self"]) for row in hotspots("result.res", "--by", "process")
             if row["process"] == app.name]
    assert len(apart) == 3 and by_key("program")[app.name] == sum(apart)
    rows = read_csv(run("rdiff", "result.res", "result.res", "--by", "program", "--format",
                        "csv").stdout)
    assert [float(row["new"]) for row in rows if row["program"] == app.name] == [sum(apart)]

"""Processes that nobody waits for, that outlive the command, or that cannot be sampled."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import compile_program, run
from recording import (RCOLLECT, build_busy, fields, finish, started, wait_for_recording,
                       whole)

pytestmark = pytest.mark.usefixtures("perf_event")

MODES = {"perf": [], "timers": ["--sampler", "user"], "count": ["--count"]}


@pytest.fixture
def busy(tmp_path_factory):
    return build_busy(tmp_path_factory)


def times_ns():
    return [sum(map(int, fields(name))) for name in ("user_ns", "system_ns")]


def notes():
    return run("rreport", "summary", "result.res", "--format", "csv").stdout


@pytest.mark.parametrize("mode", MODES)
def test_an_orphan_is_in_the_cpu_time(busy, mode):
    done = run("rcollect", *MODES[mode], "sh", "-c", f"({busy} callers 150 &) | cat")
    user, system = times_ns()
    assert user + system == approx(float(done.stdout), rel=0.2) and user > 3 * system
    assert mode == "perf" or "counts as user time" in done.stderr


@pytest.mark.parametrize("mode", ["perf", "count"])
def test_children_of_an_attached_process_are_in_the_cpu_time(busy, mode):
    """But not one that was left out, although it ends during the recording."""
    script = f"{busy} steps 100; {busy} callers 100; ({busy} callers 100 &) | cat; read line"
    with started("sh", "-c", script) as shell:
        shell.stdout.readline()
        with started(RCOLLECT, *MODES[mode], "-p", shell.pid) as rcollect:
            wait_for_recording()
            shell.stdin.write("\n")
            shell.stdin.flush()
            shell.stdout.readline()
            shell.stdin.close()
            used = [float(shell.stdout.readline()) for _ in range(3)]
            finish(rcollect)
    assert sum(times_ns()) == approx(sum(used[1:]), rel=0.2)
    assert mode == "count" or float(whole()["self"]) == approx(sum(times_ns()), rel=0.2)


@pytest.mark.parametrize("mode, start", [(mode, "setsid") for mode in MODES] + [("perf", "env -i")])
def test_a_daemon_is_named(mode, start):
    done = run("rcollect", *MODES[mode], "sh", "-c",
               f"{start} sh -c 'echo $$; exec sleep 60 >&- 2>&-' > pid 2>&1 &"
               "until [ -s pid ]; do sleep 0.01; done")
    pid = int(Path("pid").read_text())
    os.kill(pid, signal.SIGKILL)
    remark = f"left 1 process still running in the background: {pid} ("
    assert remark in done.stderr and remark in notes()


def test_a_child_that_outlives_an_attached_process_is_named():
    with started("sh", "-c", "read line; sleep 60 >&- 2>&- & echo $!") as shell:
        with started(RCOLLECT, "-p", shell.pid) as rcollect:
            wait_for_recording()
            pid = int(finish(shell)[0])
            errors = finish(rcollect)[1]
    os.kill(pid, signal.SIGKILL)
    assert f"left 1 process still running in the background: {pid} (" in errors


@pytest.mark.parametrize("mode", MODES)
def test_an_ordinary_command_gets_none_of_these_remarks(busy, mode):
    done = run("rcollect", *MODES[mode], "sh", "-c", f"{busy} callers 60 | cat")
    assert not re.search("still running|not sampled|cover only|orphans", done.stderr)


@pytest.mark.parametrize("mode", MODES)
def test_a_set_user_id_program_is_the_cause(busy, mode):
    if os.geteuid() != 0 or os.statvfs(".").f_flag & os.ST_NOSUID or \
            "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("a set-user-ID program of another user cannot be made here")
    os.chown(shutil.copy(busy, "raised"), 65534, -1)
    os.chmod("raised", 0o4700)
    done = run("rcollect", *MODES[mode], "sh", "-c", "./raised callers 300; true")
    cause = "cover only" if mode == "count" else "raised was not sampled"
    assert re.search(f"{cause}.*set-user-ID", done.stderr) and cause in notes()
    assert "very short" not in done.stderr


@pytest.mark.parametrize("start, cause", [
    ("", "a static program"),
    ("unshare --pid --fork --mount-proc", "another PID namespace"),
    ("env -i", "a program that has lost its LD_PRELOAD")])
def test_timers_name_what_they_cannot_enter(busy, start, cause):
    if run(*start.split(), "true", status=None).returncode != 0:
        pytest.skip("this user cannot make a PID namespace")
    program = busy if start else compile_program("busy.c", "busy", "-static")
    done = run("rcollect", *MODES["timers"], "sh", "-c", f"{start} {program} callers 300; true")
    remark = f"busy was not sampled: user-mode sampling cannot enter {cause}"
    assert remark in done.stderr and remark in notes() and "very short" not in done.stderr

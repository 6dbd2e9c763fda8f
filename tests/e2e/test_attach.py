"""rcollect on processes that run without it, and on the whole machine."""

import os
import re
import resource
import shutil
import signal
import uuid
from pathlib import Path

import pytest
from pytest import approx

from harness import MS, absent, fails, hotspots, need_program, run
from recording import (RCOLLECT, SMALL_STACKS, build_busy, fields, finish, go_on, setting, started,
                       totals, wait_for_recording, wait_until, whole)

pytestmark = pytest.mark.usefixtures("perf_event")


@pytest.fixture
def app(tmp_path_factory):
    """The program under a name that no other process has, longer than the kernel keeps."""
    return Path(shutil.copy(build_busy(tmp_path_factory), f"app-{uuid.uuid4().hex}")).resolve()


def by_thread():
    return [(row["thread"], float(row["self"])) for row in hotspots("result.res", "--by", "thread")]


def test_old_and_new_threads_of_a_deleted_binary_until_it_exits(app):
    with started(app, "server", 100) as server:
        server.stdout.readline()
        app.unlink()
        with started(RCOLLECT, "-F", 4000, *SMALL_STACKS, "-p", server.pid) as rcollect:
            wait_for_recording()
            used = float(go_on(server))
            finish(rcollect)
        finish(server)
    threads = dict(by_thread())
    for name in ("early", "worker-a", "worker-b", "worker-c"):
        assert threads[name] == approx(100 * MS, rel=0.15)
    assert totals()["in_thread"] == approx(400 * MS, rel=0.1)
    assert fields("command") == [str(app), "server", "100"]
    assert sum(map(int, fields("user_ns") + fields("system_ns"))) == approx(used, abs=30 * MS)


def test_threads_that_start_while_attaching_count_once(app):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    with started(app, "crowd", 5) as crowd:
        crowd.stdout.readline()
        with started(RCOLLECT, "-F", 5000, "--stacks", "none", "-p", crowd.pid,
                     preexec_fn=few_descriptors) as rcollect:
            go_on(crowd)
            wait_for_recording()
            go_on(crowd)
            finish(rcollect)
    values = [value for name, value in by_thread() if name == "crowd"]
    assert len(values) == 150
    assert sum(values) == approx(150 * 5 * MS, rel=0.15)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_recording_and_not_the_target(app, number):
    with started(app, "steps", 100) as target:
        target.stdout.readline()
        with started(RCOLLECT, "--process", app.name) as rcollect:
            wait_for_recording()
            go_on(target)
            rcollect.send_signal(number)
            finish(rcollect)
        assert float(go_on(target)) > 100 * MS
        finish(target)
    assert totals()["heavy_caller"] == approx(75 * MS, rel=0.15)


def test_duration_delay_and_repeat(app):
    with started(app, "callers", 60_000) as target:
        done = run("rcollect", "--process", app.name[4:].upper(), "--delay", "0.1", "-d", "200ms",
                   "--repeat", 2)
        assert target.poll() is None and f"matches {target.pid}" in done.stderr
    elapsed = list(map(int, fields("elapsed_ns")))
    assert len(elapsed) == 2 and min(elapsed) >= 200 * MS
    assert 0 < totals()["heavy_caller"] <= sum(elapsed) / 2 + MS


def test_a_name_must_match_one_process(app):
    with started(app, "steps", 1) as first, started(app, "steps", 1) as second:
        first.stdout.readline()
        second.stdout.readline()
        refusal = fails("rcollect", "--process", app.name, status=125)
        assert "2 processes match" in refusal
        assert f"{first.pid} (app-" in refusal and f"{second.pid} (app-" in refusal
        refusal = fails("rcollect", "--process", f"{app.name}-x", status=125)
        assert re.search(r"no process is named '.*-x'; .*: \d+ \(", refusal)
        assert not re.search(r"\((kworker/|ksoftirqd/|rcu_)", refusal)
    assert not os.path.exists("result.res")


def test_a_process_in_another_mount_namespace(app):
    if run("unshare", "-m", "true", status=None).returncode != 0:
        pytest.skip("this user cannot make a mount namespace")
    os.mkdir("private")
    script = f"mount -t tmpfs none private && mv {app} private/app && exec private/app steps 100"
    with started("unshare", "-m", "sh", "-c", script) as target:
        target.stdout.readline()
        assert os.listdir("private") == []
        with started(RCOLLECT, "-p", target.pid) as rcollect:
            wait_for_recording()
            go_on(target)
            rcollect.send_signal(signal.SIGINT)
            finish(rcollect)
    assert totals()["heavy_caller"] == approx(75 * MS, rel=0.15)


def test_the_whole_machine(app):
    if os.geteuid() != 0 and setting("paranoid") > 0:
        pytest.skip("this user may not record the whole machine")
    with started(app, "steps", 200) as old:
        old.stdout.readline()
        with started(RCOLLECT, "-a") as rcollect:
            wait_for_recording()
            go_on(old)
            run(app, "threads", 50)
            rcollect.send_signal(signal.SIGINT)
            finish(rcollect)
    ours = {row["function"]: float(row["total"]) for row in hotspots("result.res")
            if row["module"] == app.name}
    assert ours["run_callers"] == approx(200 * MS, rel=0.25)
    assert ours["in_thread"] == approx(150 * MS, rel=0.25)
    assert float(whole()["self"]) <= os.cpu_count() * (int(fields("elapsed_ns")[0]) + MS)


@pytest.mark.full
def test_testpmd_keeps_forwarding(tmp_path):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        absent("testpmd needs two CPUs")
    command = [need_program("stdbuf"), "-oL", need_program("dpdk-testpmd"), "-l",
               f"{cpus[0]},{cpus[1]}", "--no-huge", "-m", 256, "--no-pci", "--no-telemetry",
               "--no-shconf", "--file-prefix=test", "--vdev", "net_null0", "--vdev", "net_null1",
               "--", "--forward-mode=io", "--total-num-mbufs=4096", "--stats-period", 1]
    with started(*command, env={**os.environ, "RUNTIME_DIRECTORY": str(tmp_path)}) as testpmd:
        def forwarded():
            lines = (line for line in testpmd.stdout if "statistics for port 0" in line)
            next(lines)
            counts = (re.search(r"TX-packets: (\d+)", line) for line in testpmd.stdout)
            return int(next(filter(None, counts))[1])

        wait_until(forwarded)
        run("rcollect", "-p", testpmd.pid, "-d", 1, "-e", "cpu-clock,page-faults")
        counts = [forwarded() for _ in range(4)]
        assert counts[-1] > counts[-2]
        testpmd.send_signal(signal.SIGINT)
        finish(testpmd)
    assert "worker" in hotspots("result.res", "--by", "thread", "--event", "cpu-clock")[0]["thread"]
    driver = [row for row in hotspots("result.res", "--event", "cpu-clock")
              if row["module"].startswith("librte_net_null")
              and re.fullmatch(r"func@0x[0-9a-f]+", row["function"])]
    assert sum(float(row["self"]) for row in driver) > 0.3 * float(whole(event="cpu-clock")["self"])

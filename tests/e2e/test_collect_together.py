"""rcollect --versus --together: two commands that take turns."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import MS, hotspots, run, table
from recording import (RCOLLECT, SMALL_STACKS, as_ordinary_user, build_busy, fields, finish,
                       started, wait_until)

pytestmark = pytest.mark.usefixtures("perf_event")

TOGETHER = ("--repeat", 1, "--together", *SMALL_STACKS, "--versus")
SPARE_UID = 64914  # no other test uses up its allowance of locked memory

# A shell with a child in its own group, one in another group and one in another session.
FAMILY = """
sleep 100 & plain=$!
timeout 100 sleep 100 & grouped=$!
setsid sleep 100 & detached=$!
echo $$ $plain $grouped $detached > $1.new && mv $1.new $1
wait
"""


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return build_busy(tmp_path_factory)


@pytest.fixture(params=["as it is", "ordinary"])
def user(request, busy, monkeypatch):
    """The path of rcollect, and the options that run it. The folder has ./busy."""
    if request.param == "ordinary":
        with as_ordinary_user(SPARE_UID, monkeypatch, busy) as options:
            yield Path.cwd() / "rcollect", options
    else:
        Path("busy").symlink_to(busy)
        yield RCOLLECT, {}


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


@contextlib.contextmanager
def families(rcollect=RCOLLECT, **options):
    """The recorder and both sides' processes, once each has been seen stopped and going again."""
    Path("family.sh").write_text(FAMILY)
    with started(rcollect, *TOGETHER, "sh family.sh new", "sh", "family.sh", "base",
                 **options) as recorder:
        wait_until(lambda: Path("base").exists() and Path("new").exists())
        pids = [int(pid) for side in ("base", "new") for pid in Path(side).read_text().split()]
        groups = pids[0], pids[2], pids[3], pids[4], pids[6], pids[7]
        try:
            for pid in pids:
                wait_until(lambda: state(pid) == "T")
                wait_until(lambda: state(pid) == "S")
            yield recorder, pids
        finally:
            for group in groups:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)


def test_threads_and_children_are_recorded_on_their_own_side(user):
    rcollect, options = user
    run(rcollect, *TOGETHER, "./busy fork 60 ./busy", "./busy", "threads", 40, **options)
    base, new = ({row["function"]: float(row["total"])
                  for row in hotspots("result.res", "--where", f"side={side}")}
                 for side in ("base", "new"))
    assert "work" in base and "work" not in new
    assert "run_callers" in new and "run_callers" not in base
    if not any(map(int, fields("lost_samples"))):
        assert new["in_child"] == approx(60 * MS, rel=0.5)


def test_both_sides_get_the_same_one_cpu():
    probe = "grep Cpus_allowed_list /proc/self/status"
    first, second = run("rcollect", *TOGETHER, probe, *probe.split()).stdout.splitlines()
    assert first == second and int(first.split()[1]) in os.sched_getaffinity(0)


def test_runs_have_their_pair_a_higher_rate_and_no_elapsed_time(busy):
    done = run("rcollect", *TOGETHER, f"{busy} callers 20", "--repeat", 2, busy, "callers", 20)
    assert "elapsed times mean nothing" in done.stderr
    assert [row["elapsed_ns"] for row in table("runs", "result.res")] == [""] * 4
    assert min(map(int, fields("frequency_hz"))) > 1000
    assert len(hotspots("result.res", "--by", "event", "--where", "together=on 1 CPU")) == 1
    summary = run("rreport", "summary", "result.res").stdout
    assert "elapsed times mean nothing" in summary and "CPUs busy" not in summary


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGALRM])
def test_nothing_stays_stopped_when_the_recorder_is_killed(user, number):
    with families(user[0], **user[1]) as (recorder, pids):
        recorder.send_signal(number)
        assert recorder.wait() == -number
        wait_until(lambda: all(state(pid) == "S" for pid in pids))


def test_a_request_to_end_reaches_every_process_and_the_result_is_whole():
    with families() as (recorder, pids):
        recorder.terminate()
        assert "stopped after pair 1" in finish(recorder, 128 + signal.SIGTERM)[1]
        wait_until(lambda: all(state(pid) == "Z" for pid in pids))
    assert [row["state"] for row in table("runs", "result.res")] == ["whole"] * 2


def test_a_side_that_fails_ends_the_series_after_its_pair():
    run("rcollect", *TOGETHER, "false", "--repeat", 3, "true", status=1)
    assert len(table("runs", "result.res")) == 2


@pytest.mark.parametrize("arguments, message", [
    (["--together", "true"], "needs --versus"),
    ([*TOGETHER, "true", "--together-cpus", 9000, "true"], "may use only")])
def test_refusals(arguments, message):
    assert message in run("rcollect", *arguments, status=125).stderr

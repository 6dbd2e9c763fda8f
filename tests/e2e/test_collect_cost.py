"""What keeps recording cheap must not change the answers: the symbol cache, and the limit on
thread switches."""

import os
import re
from pathlib import Path

import pytest
from pytest import approx

from harness import MS, hotspots, run
from recording import dump, need_kernel_samples, sees_kernel, whole
from reports import histogram

pytestmark = pytest.mark.usefixtures("perf_event")

STOPPED = "stopped recording thread switches"
EVERY_SWITCH = 16


def ping_pong(rounds):
    """Several pairs get enough of their CPU on a busy machine too."""
    return ("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
            f"for i in 1 2 3 4 5 6 7 8; do perf bench sched pipe -l {rounds} & done; wait")


def test_an_import_is_the_same_with_and_without_the_cache(perf_record, monkeypatch):
    need_kernel_samples()
    monkeypatch.delenv("XDG_CACHE_HOME")
    run("perf", "record", "--no-bpf-event", "-N", "-g", "-e", "cpu-clock", "-F", 10000,
        "-o", "perf.data", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000")
    run("rconvert", "perf.data", "-o", "off.res", env={**os.environ, "RESULT_NO_CACHE": "1"})
    assert not Path(".cache").exists()
    expected = hotspots("off.res", "--by", "line")
    for name in ("cold.res", "warm.res"):
        run("rconvert", "perf.data", "-o", name)
        assert hotspots(name, "--by", "line") == expected
    kept = [path.name for path in Path(".cache/libresult").iterdir()]
    assert any(name.startswith("section-") for name in kept)  # of libc6-dbg
    assert ("kernel.cache" in kept) == any(row["function"] == "vfs_read" for row in expected)


def test_switches_stop_when_they_come_too_fast():
    done = run("rcollect", *ping_pong(10_000))
    assert STOPPED in done.stderr and "estimated from the samples" in done.stderr
    shown = run("rreport", "result.res").stdout
    assert STOPPED in shown
    assert ("lacks the time" in shown) == ("without kernel time" in shown) == (not sees_kernel())
    source, times = histogram("result.res")
    assert source == "estimated"
    assert sum(cpus * ms for cpus, ms in enumerate(times)) == approx(float(whole()["self"]) / MS,
                                                                     rel=0.1)


def test_an_estimate_from_user_mode_says_what_it_lacks():
    done = run("rcollect", "-e", "cpu-clock:u", *ping_pong(10_000))
    assert "estimated from the samples, and lacks the time in the kernel" in done.stderr
    shown = " ".join(run("rreport", "result.res").stdout.split())
    assert "on average, estimated without kernel time" in shown
    assert "Time in kernel mode was not sampled, and counts as idle." in shown


def test_the_next_run_has_its_switches_again():
    run("rcollect", "--repeat", 2, "sh", "-c", '[ -e seen ] || { touch seen; "$@"; }', "-",
        *ping_pong(10_000))
    flags = re.findall(r"run_end {[^}]*?flags: (\d+)", dump())
    assert [int(own) & EVERY_SWITCH for own in flags] == [0, EVERY_SWITCH]


def test_wall_time_has_no_such_limit():
    assert STOPPED not in run("rcollect", "--wall", *ping_pong(5_000)).stderr

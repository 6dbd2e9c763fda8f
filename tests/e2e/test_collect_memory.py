"""The peak resident memory of a recorded command."""

import os
import subprocess
import sys

import pytest
from pytest import approx

from harness import run
from recording import fields

pytestmark = pytest.mark.usefixtures("perf_event")

MIB = 1 << 20
HUNGRY = f"{sys.executable} -c 'bytes([1]) * {200 * MIB}'"


def peaks(path="result.res"):
    return sorted(map(int, fields("max_rss_bytes", path)))


def test_each_run_has_its_own_peak_and_not_that_of_rcollect():
    """rcollect has read Python's and the kernel's symbols by the time that it starts the last."""
    run("rcollect", "--repeat", 2, "--versus", HUNGRY, "true")
    _, _, usage = os.wait4(subprocess.Popen(HUNGRY, shell=True).pid, 0)
    assert max(peaks()[:2]) < 4 * MIB
    assert peaks()[2:] == approx([usage.ru_maxrss * 1024] * 2, abs=4 * MIB)


def test_the_peak_survives_merging_collapsing_and_csv():
    run("rcollect", "--count", "--repeat", 2, "true")
    run("rmerge", "-o", "merged.res", "result.res")
    run("rmerge", "--collapse", "all", "-o", "collapsed.res", "result.res")
    run("rconvert", "result.res", "-o", "table.csv")
    run("rconvert", "table.csv", "-o", "back.res")
    assert len(peaks()) == 2 and peaks("merged.res") == peaks("back.res") == peaks()
    assert peaks("collapsed.res") == [sum(peaks())]


def test_a_part_of_a_run_has_no_peak():
    run("rcollect", "--count", "true")
    run("rconvert", "result.res", "--thread", "true", "-o", "filtered.res")
    run("rcollect", "--count", "--delay", "0.01", "-o", "late.res", "true")
    assert peaks() and peaks("filtered.res") == peaks("late.res") == []

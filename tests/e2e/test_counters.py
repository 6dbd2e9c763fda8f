"""Hardware counters, on the stand-ins of machines.py."""

import pytest

from harness import fails, run, table
from machines import IPC, SHARES, on
from recording import build_busy


@pytest.fixture
def busy(tmp_path_factory, perf_event):
    return build_busy(tmp_path_factory)


def metrics(scope, *options, **key):
    return {row["name"]: float(row["value"]) for row in table("metrics", "result.res", *options)
            if row["kind"] == "metric" and row["scope"] == scope and row["value"]
            and key.items() <= row.items()}


def test_top_down_of_a_stand_in(busy):
    run("rcollect", "--analysis", "uarch", "--count", busy, "callers", 20, env=on("neoverse"))
    assert metrics("counted") == pytest.approx({"ipc": IPC, **SHARES}, rel=0.01)


def test_a_group_must_fit_the_counters(perf_event):
    assert "does not fit in its group" in fails(
        "rcollect", "--count", "-e", "{r1,r2,r3,r4,r5,r6,r7}", "true", env=on("zen4"), status=125)

"""Code that does not stay where it was loaded from keeps its names."""

import os

import pytest

from harness import by_function, compile_program, hotspots, run
from recording import RCOLLECT, started

pytestmark = pytest.mark.usefixtures("perf_event")


def assert_hot_loop_is_named(path, remarks):
    rows = by_function(path)
    assert next(iter(rows)) == "hot_loop" and rows["hot_loop"]["module"] == "app"
    assert float(rows["main"]["total"]) >= float(rows["hot_loop"]["total"])
    assert "[JIT]" not in rows
    assert "app: anonymous memory in the place of its code" in " ".join(remarks.split())


def test_text_that_is_copied_to_huge_pages():
    program = compile_program("huge_text.c", "app", "-no-pie")
    assert_hot_loop_is_named("result.res", run("rcollect", "-e", "cpu-clock:u", program).stderr)
    with started(program, "stay") as process:
        assert process.stdout.readline() == "moved\n"
        done = run("rcollect", "-e", "cpu-clock:u", "-p", process.pid, "-d", 0.5, "-o", "late.res")
    assert_hot_loop_is_named("late.res", done.stderr)


def test_a_program_is_opened_before_the_next_round_is_due():
    """Each program is deleted after 15 ms of work, in a quiet spell, when rounds take 50 ms. They
    take turns with the collector on one CPU and yield to it, so a busy machine changes nothing."""
    count = 8
    for i in range(count):
        run("gcc", "-O1", "-x", "c", "-", "-o", f"p{i}", input=f"""#include <time.h>
            int main(void) {{
                while (clock() < 15000) for (volatile int i = {i}; i < 99999; i++);
            }}""")
    cpu = min(os.sched_getaffinity(0))
    run("taskset", "-c", cpu, RCOLLECT, "-e", "cpu-clock:u", "nice", "-n5", "sh", "-c",
        "for p in p?; do sleep 0.06; ./$p; rm $p; done")
    named = {row["module"] for row in hotspots("result.res") if row["function"] == "main"}
    assert named == {f"p{i}" for i in range(count)}

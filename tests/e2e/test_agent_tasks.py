"""rcollect collects the tasks of programs marked with our header or with Intel's ITT API."""

import os
import re
from pathlib import Path

import pytest

from harness import MS, ROOT, absent, by_function, compile_program, hotspots, run, table
from recording import build_marked, fields

HEADERS = f"-I{ROOT / 'agent' / 'include'}"


@pytest.fixture(scope="module")
def own():
    return build_marked()


@pytest.fixture(scope="module")
def itt(tmp_path_factory):
    prefix = Path(os.environ.get("RESULT_CONDA", "/nonexistent"))
    library = prefix / "lib" / "libittnotify.a"
    if not library.exists():
        absent("ittapi-static is not in $RESULT_CONDA")
    return compile_program("marked.c", tmp_path_factory.mktemp("itt") / "marked", "-DWITH_ITT",
                           f"-I{prefix / 'include'}", library, "-ldl")


@pytest.fixture(params=["own", pytest.param("itt", marks=pytest.mark.full)])
def marked(request):
    return request.getfixturevalue(request.param)


def tasks(*options):
    return table("tasks", "result.res", *options)


def counts(*options):
    return {row["task"]: int(row["count"]) for row in tasks(*options)}


def workers(*options):
    return {name for name in by_function("result.res", *options) if name.startswith("in_")}


@pytest.mark.parametrize("sampler", ["perf", "user"])
def test_samples_carry_the_innermost_task(marked, sampler):
    run("rcollect", "--sampler", sampler, marked, "nested")
    assert counts() == {"outer": 3, "inner": 3}
    times = {row["task"]: int(row["total_ns"]) for row in tasks()}
    assert times["inner"] > 55 * MS and times["outer"] > times["inner"] + 55 * MS
    assert workers("--label", "task=outer") == {"in_outer"}
    assert workers("--label", "task=inner") == {"in_inner"}
    assert workers("--label", "domain=app") == {"in_outer", "in_inner"}
    # The thread was observed from its start, before its first task.
    assert min(map(int, fields("thread_ns"))) > times["outer"] + 55 * MS


def test_samples_are_shared_out_as_the_cpu_time_was(own):
    run("rcollect", own, "shares")
    inside = {row["task"]: int(row["self"]) for row in hotspots("result.res", "--by", "task")}
    assert inside["inner"] / sum(inside.values()) == pytest.approx(0.75, abs=0.1)


def test_filters_apply_to_task_totals(own):
    run("rcollect", own, "nested")
    assert counts("--label", "task=inner") == {"inner": 3}
    assert counts("--label", "domain=app") == {"outer": 3, "inner": 3}
    assert counts("--function", "in_inner") == counts("--time", ":0.01") == {}


def test_tasks_in_a_signal_handler_are_counted_or_named(own):
    done = run("rcollect", own, "handlers")
    left_out = int(re.search(r"in a signal handler during a mark: (\d+)", done.stderr)[1])
    assert counts().get("handler", 0) + left_out == int(done.stdout)


def test_a_flood_is_counted_exactly_and_thinned_on_the_time_line(own):
    remarks = run("rcollect", own, "flood").stderr
    assert counts() == {"tiny": 2_000_000, "outer": 3, "inner": 3}
    assert re.search(r"the time line shows [\d,]+ of 2,000,006 tasks", remarks)
    assert os.path.getsize("result.res") < 500_000
    assert workers("--label", "task=inner") == {"in_inner"}


def test_threads_and_children_are_counted(marked):
    remarks = run("rcollect", marked, "family").stderr
    assert counts() == {"threaded": 450_000, "parent": 1, "child": 7}
    assert "ends of tasks that had no beginning: 1\n" in remarks


@pytest.mark.parametrize("options", [[], ["--count"]])
def test_a_killed_program_loses_nothing_that_it_finished(marked, options):
    remarks = run("rcollect", *options, marked, "crash", status=137).stderr
    assert counts() == {"done": 5}
    assert "tasks that never ended, and are not counted: 1\n" in remarks


def test_pauses_apply_to_tasks_and_samples(marked):
    assert "was paused" in run("rcollect", marked, "pauses").stderr
    assert counts() == {"early": 2, "wanted": 3} and workers() == {"in_outer", "in_inner"}
    run("rcollect", "--start-paused", marked, "pauses")
    assert counts() == {"wanted": 3} and workers() == {"in_inner"}


def test_a_pause_without_end_is_named():
    assert "never resumed" in run("rcollect", "--start-paused", "true").stderr


def test_limits_are_named(own):
    remarks = run("rcollect", own, "limits").stderr
    found = counts()
    assert (found["deep"], found["[other]"], found["name 1021"], len(found)) == (256, 78, 1, 1024)
    assert "256 deep: 44\n" in remarks and "names on a thread: 78\n" in remarks


def test_overwritten_memory_marks_the_run(own):
    assert "overwrote the agent's memory" in run("rcollect", own, "scribble").stderr
    run("rreport", "summary", "result.res", status=3)


@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-xc++"]])
def test_the_header_needs_no_library_and_no_recorder(compiler):
    Path("app.c").write_text('#include <result/task.h>\n'
                             'int main(void) { res_task_begin("a", "b"); res_task_end(); }\n')
    run(*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", HEADERS, "app.c", "-o", "app")
    run("./app")
    run("rcollect", "./app")
    assert counts() == {"b": 1}


@pytest.mark.full
def test_itt_domains_frames_names_and_detach(itt):
    run("rcollect", itt, "itt")
    assert {(row["domain"], row["task"]): int(row["count"]) for row in tasks()} == \
        {("app", "early"): 1, ("late", "early"): 1, ("late", "[frame]"): 4}
    assert workers("--label", "domain=late") == {"in_inner"}
    assert hotspots("result.res", "--by", "thread")[0]["thread"] == "a name of 25 characters.."
    assert hotspots("result.res", "--by", "process")[0]["process"] == "marked"


@pytest.mark.full
def test_itt_regions_and_events_are_tasks_and_the_rest_is_counted(itt):
    said = run("rcollect", itt, "regions").stderr
    rows = {(row["domain"], row["task"], row["count"]): int(row["total_ns"]) for row in tasks()}
    assert rows.pop(("app", "phase", "1")) >= rows.pop(("[events]", "load", "1")) >= 5 * MS
    assert rows == {("[events]", "tick", "3"): 0}
    for note in ("never ended, and are not counted: 1", "never created or past 1,024 names: 1",
                 "counters, which are not recorded: 2"):
        assert note in said


@pytest.mark.full
def test_itt_names_outlive_the_resources_of_their_library(itt):
    run("rcollect", itt, "release")
    assert [(row["domain"], row["task"], row["count"]) for row in tasks()] \
        == [("app", "early", "2")]

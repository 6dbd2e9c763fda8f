"""Release 1.0, built from its commit, beside today's files and today's libraries."""

import os
from collections import Counter
from pathlib import Path

import pytest

import test_callgrind as callgrind
import test_cpuprofile as cpuprofile
import test_gbench as gbench
import test_heapprofile as heapprofile
import test_hyperfine as hyperfine
import test_jfr as jfr
import test_jit as jit
import test_memory_loads as memory
import test_perfscript as perfscript
import test_speedscope as speedscope
import test_trace_fields as tracepoints
import test_vtune_result as vtune
from harness import BUILD, ROOT, SANITIZERS, fails, read_csv, run
from json_files import save_json
from machines import on
from recording import SMALL_STACKS, build_busy
from tables import save
from test_counters import on_each_kind

pytestmark = pytest.mark.full

COMMIT = "b36bf62"


@pytest.fixture(scope="module")
def old():
    """The folder of its programs, which is kept from one run of the tests to the next."""
    folder = BUILD / "release-1.0"
    if not (folder / "build" / "build.ninja").exists():
        archive = run("git", "-C", ROOT, "archive", COMMIT, text=False, status=None)
        if archive.returncode:
            pytest.skip(f"the git history lacks {COMMIT}")
        folder.mkdir(exist_ok=True)
        run("tar", "-x", "-C", folder, input=archive.stdout, text=False)
        run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja",
            "-DCMAKE_BUILD_TYPE=None")
    run("ninja", "-C", folder / "build", "rcollect", "rconvert", "rmerge", "rreport", "rdiff",
        timeout=1800)
    return folder / "build" / "bin"


@pytest.fixture
def busy(tmp_path_factory, perf_event):
    return build_busy(tmp_path_factory)


VIEWS = ["top-down --threshold 0", "bottom-up --threshold 0", "runs", "tasks", "metrics",
         "metrics --by module", "metrics --analysis snapshot", "summary", "hotspots --sum",
         *(f"hotspots --by {key}" for key in ("function", "module", "line", "thread", "event"))]
UTILIZATION = {"self_poor", "self_ok", "self_ideal", "utilization", "busy_cpus"}


def rows_in(done):
    """The last digits of an interval depend on the order in which its terms are added."""
    return [{name: f"{float(cell):.8g}" if cell and name.endswith("_ci95") else cell
             for name, cell in row.items()} for row in read_csv(done.stdout)]


def assert_read_alike(old, path, unlike=frozenset(), more_events=frozenset()):
    """Both releases give the same rows, but for the columns and the summary's parts in `unlike`.
    Only today's has the rows of `more_events`, and its summary may say more."""
    def rows_of(rows, columns):
        return Counter(tuple(row[column] for column in columns) for row in rows
                       if row.get("event") not in more_events and row.get("value") != ""
                       and not unlike & {row.get("section"), row.get("key")})

    run(old / "rreport", "verify", path)
    for view in VIEWS:
        done = [run(program, *view.split(), path, "--format", "csv", status=None)
                for program in (old / "rreport", "rreport")]
        assert done[0].returncode == done[1].returncode, view
        then, now = map(rows_in, done)
        assert then or not now, view
        assert then or view != "hotspots --by event"
        columns = [name for name in then[0] if name not in unlike | {"text"}] if then else []
        if view == "summary":
            assert rows_of(then, columns) - rows_of(now, columns) == Counter()
        else:
            assert rows_of(then, columns) == rows_of(now, columns), view


def assert_refused(old, path, feature):
    run("rreport", "verify", path)
    run("rconvert", path, "-o", "copy.csv")
    run("rmerge", "-o", "merged.res", "copy.csv")
    for source in (path, "merged.res"):
        assert f"needs format feature {feature}; upgrade" in fails(old / "rreport", source)


# ---- Recordings ----

@pytest.mark.parametrize("options", ["--wall", "--embed-code", "--runtimes", "--count",
                                     "--repeat 2 --versus true"])
def test_recordings(old, busy, options):
    run("rcollect", *options.split(), busy, "threads", 30)
    assert_read_alike(old, "result.res")


def test_runs_that_took_turns_disown_their_utilization(old, busy):
    run("rcollect", *SMALL_STACKS, "--repeat", 2, "--together", "--versus", "true", busy, "threads",
        30)
    assert_read_alike(old, "result.res", UTILIZATION)
    assert "nor does CPU utilization" in run(old / "rreport", "result.res").stdout


@pytest.mark.parametrize("collapse", ["", "--collapse all"])
def test_rotated_files_and_their_merger(old, busy, collapse):
    run("rcollect", "--wall", "--rotate", "40ms", "-o", "out", busy, "threads", 60)
    run("rmerge", "-o", "all.res", *collapse.split(), "out")
    assert_read_alike(old, min(Path("out").glob("*.res")))
    assert_read_alike(old, "all.res")


@pytest.mark.parametrize("options", ["uarch", "uarch --count", "snapshot", "memory"])
def test_counters(old, busy, options):
    run("rcollect", "--analysis", *options.split(), busy, "callers", 50, env=on("skylake-smt"))
    assert_read_alike(old, "result.res")


@pytest.mark.parametrize("options", ["--analysis uarch", "--analysis uarch --count", "-e cycles"])
def test_hybrid_counters_lack_only_their_sums(old, busy, options):
    run("rcollect", *options.split(), *on_each_kind(busy, 50), env=on("alderlake"))
    assert_read_alike(old, "result.res", {"hotspots"}, {"cycles", "instructions"})


@pytest.mark.parametrize("options", ["--analysis snapshot", "-e cpu-clock,cycles"])
def test_hybrid_counters_beside_a_clock_are_refused(old, busy, options):
    """It would divide the cycles of one kind of core by the time on all."""
    run("rcollect", *options.split(), *on_each_kind(busy, 20), env=on("alderlake"))
    assert_refused(old, "result.res", 2)


# ---- Imports ----

IMPORTS = {
    "callgrind": lambda: [save(callgrind.PROFILE, "callgrind.out")],
    "cpuprofile": lambda: [save_json(cpuprofile.profile(), "a.json")],
    "heapprofile": lambda: [save_json(heapprofile.PROFILE, "a.json")],
    "speedscope": lambda: [save_json(speedscope.file_of(speedscope.sampled()), "a.json")],
    "hyperfine": lambda: [save_json(hyperfine.version_1({"a": [1, 2], "b": [7, 9]}), "a.json")],
    "gbench": lambda: [save_json(gbench.suite(*gbench.repeated(a=5, b=70)), "a.json")],
    "jfr": lambda: [jfr.file_of(jfr.Chunk().sample("a/Util min 3 Inlined", "a/Main run 12 JIT"))],
    "perfscript": lambda: [save(perfscript.SAMPLE, "a.txt")],
    "vtune": lambda: [vtune.folder()],
    "scripts": lambda: [jit.write_scripts("a.res", "JS:~run /a.js:2:5", "JS:*run /a.js:2:5",
                                          "py::solve:/app/main.py", "JS:*moves /a.js:30:1")],
    "unnamed jit": lambda: [jit.recording((20, 0)).write("a.data")],
    "hidden frames": lambda: [save("main;a;b 3\nmain;b 4\n", "a.folded"), "--hide", "b"],
    "fields": lambda: [tracepoints.writes((1, 10), (2, 300), (1, 5)).write("a.data"),
                       "--fields", "fd", "--weight", "count:bytes"],
    "loads": lambda: [memory.loads((memory.LOAD | memory.HIT | memory.L1, 4),
                                   (memory.LOAD | memory.HIT | memory.L2, 14)).write("a.data")],
}


@pytest.mark.parametrize("kind", IMPORTS)
def test_imports(old, kind):
    run("rconvert", *IMPORTS[kind](), "-o", "new.res")
    assert_read_alike(old, "new.res")


def test_benchmarks_that_ran_unequally_often_are_refused(old):
    """It would take the means that fill the runs for measurements."""
    run("rconvert", save_json(hyperfine.version_1(hyperfine.UNEVEN)), "-o", "new.res")
    assert_refused(old, "new.res", 1)


# ---- Programs that were built against it ----

@pytest.mark.skipif(bool(SANITIZERS), reason="its programs lack the sanitizers' runtime")
def test_its_programs_work_with_todays_libraries(old, busy):
    todays = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "lib")}
    assert str(BUILD / "lib/libresult.so") in run("ldd", old / "rreport", env=todays).stdout
    run(old / "rcollect", "--repeat", 3, "--versus", "true", busy, "threads", 20, env=todays)
    run(old / "rmerge", "--collapse", "all", "-o", "all.res", "result.res", env=todays)
    for path in ("result.res", "all.res", ROOT / "tests/golden/v1.0-timelines.res"):
        for tool, *words in [("rconvert", "--to", "csv", "-o", "-"),
                             *(("rreport", *view.split(), "--format", "csv") for view in VIEWS)]:
            own = run(old / tool, *words, path, status=None)
            assert rows_in(run(old / tool, *words, path, env=todays, status=own.returncode)) \
                == rows_in(own), words
    assert "[total]" in run(old / "rdiff", "result.res", "--format", "csv", env=todays).stdout

"""User-mode sampling: right figures without perf_event_open, and an undisturbed program."""

import os
import re
import subprocess

import pytest

from harness import MS, PROGRAMS, compile_program, fails, hotspots, run
from recording import AGENT, RCOLLECT, build_busy, dump, totals, whole

USER = ("rcollect", "--sampler", "user")


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return build_busy(tmp_path_factory)


@pytest.fixture(scope="module")
def deny(tmp_path_factory):
    return compile_program("deny_perf_event.c", tmp_path_factory.mktemp("deny") / "deny")


@pytest.fixture(scope="module")
def touchy(tmp_path_factory):
    return compile_program("touchy.c", tmp_path_factory.mktemp("touchy") / "touchy", "-Wl,-z,now")


def test_under_seccomp_callers_and_cpu_time_are_right(deny, busy):
    done = run(deny, RCOLLECT, "-o", "run1.res", busy, "callers", 800)
    assert "fell back to user-mode sampling: perf_event_open is denied by a seccomp" in done.stderr
    found = totals("run1.res")
    share = found["heavy_caller"] / (found["heavy_caller"] + found["light_caller"])
    assert share == pytest.approx(0.75, abs=0.05)
    assert found["_start"] > 0.98 * float(whole("run1.res")["self"])
    assert float(whole("run1.res")["self"]) == pytest.approx(float(done.stdout), rel=0.1)
    rate = float(re.search(r'"delivered rate"\s+value: "(\d+) Hz"', dump("run1.res"))[1])
    assert rate == pytest.approx(int(whole("run1.res")["samples"]) / 0.8, rel=0.1)


def test_threads_are_sampled_under_their_names(busy):
    run(*USER, busy, "threads", 200)
    rows = hotspots("result.res", "--by", "thread")
    threads = {row["thread"]: float(row["self"]) for row in rows}
    for name in ("worker-a", "worker-b", "worker-c"):
        assert threads[name] == pytest.approx(200 * MS, rel=0.25)
    assert AGENT.name not in {row["module"] for row in hotspots("result.res")
                              if float(row["total"]) > 100 * MS}


def test_fork_and_exec_are_followed(busy):
    run(*USER, "--analysis", "hotspots", busy, "fork", 200, busy)
    found = totals()
    assert found["in_child"] == pytest.approx(200 * MS, rel=0.25)
    assert found["run_callers"] == pytest.approx(200 * MS, rel=0.25)


def test_stacks_pass_through_a_plugin(busy):
    plugin = compile_program("busy_plugin.c", "plugin.so", "-shared", "-fPIC")
    run(*USER, busy, "dlopen", 200, plugin)
    found = totals()
    assert found["run_dlopen"] >= found["in_plugin"] >= found["leaf"] > 150 * MS


@pytest.mark.parametrize("mode", ["signals", "masks", "sleeps", "altstack", "coroutine", "threads",
                                  "traps", "spawn"])
def test_the_program_is_sampled_and_not_disturbed(touchy, mode):
    run(*USER, touchy, mode)
    assert totals()["work"] > 50 * MS


@pytest.mark.parametrize("sanitizer", ["address", pytest.param("thread", marks=pytest.mark.full)])
def test_a_sanitizer_finds_no_fault(sanitizer):
    program = compile_program("confined.c", "sanitized", f"-fsanitize={sanitizer}")
    if run(program, "free", status=None).returncode:
        pytest.skip("this kernel's address space does not suit the sanitizer")
    assert "Sanitizer" not in run(*USER, program, "free").stderr
    assert totals()["work"] > 50 * MS


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    return compile_program("confined.c", tmp_path_factory.mktemp("confined") / "confined")


@pytest.mark.parametrize("mode", ["prctl", "all-threads", "strict"])
def test_sampling_stops_at_an_allow_list(confined, mode):
    assert "once they installed a seccomp filter" in run(*USER, confined, mode).stderr
    assert totals()["before"] > 20 * MS and "work" not in totals()


def test_a_filter_is_heeded_after_exec(confined):
    assert "began under a seccomp filter" in run(*USER, confined, "exec").stderr


def test_a_harmless_filter_stops_nothing(deny, confined):
    assert "seccomp" not in run(*USER, deny, confined, "free").stderr
    assert totals()["work"] > 50 * MS


def test_a_limit_on_the_address_space_is_left_to_the_program(confined):
    assert "under ulimit -v" in run(*USER, confined, "limit").stderr
    assert totals()["work"] > 50 * MS


x86_64 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="only done on x86-64")


@x86_64
def test_a_handler_that_is_due_at_the_same_tick_is_not_charged(confined):
    run(*USER, confined, "profiled")
    assert totals().get("tick", 0) < 0.1 * totals()["work"]


@x86_64
@pytest.mark.full
def test_preemption_of_go_is_not_charged_on_a_crowded_cpu():
    run("go", "build", "-ldflags=-linkmode=external", "-o", "crunch", PROGRAMS / "crunch.go")
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    crowd = [subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) for _ in range(4)]
    try:
        run(*USER, *pinned, "./crunch")
    finally:
        for process in crowd:
            process.kill()
            process.wait()
    rows = {row["function"]: float(row["self"]) for row in hotspots("result.res")}
    assert rows["main.crunch"] > 0.9 * sum(rows.values())


def test_its_own_preload_and_descriptors_stay():
    shown = run(*USER, "printenv", "LD_PRELOAD", env={
        **os.environ, "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert shown.stdout == f"libm.so.6:{AGENT}\n"
    assert run(*USER, "ls", "/proc/self/fd").stdout == run("ls", "/proc/self/fd").stdout


def test_a_static_program_is_named():
    static = compile_program("touchy.c", "static", "-static")
    assert "cannot enter a static" in run(*USER, static, "masks").stderr


@pytest.mark.parametrize("options, cause", [
    (["-e", "page-faults", "true"], "has no event but cpu-clock"),
    (["--count", "true"], "cannot count"),
    (["--analysis", "memory", "true"], "has no analysis but hotspots"),
    (["-p", os.getpid()], "cannot attach")], ids=["event", "count", "analysis", "attach"])
def test_what_it_cannot_do_is_refused(deny, options, cause):
    assert cause in fails(*USER, *options, status=125)
    message = fails(deny, RCOLLECT, *options, status=125)
    assert cause in message and "seccomp" in message

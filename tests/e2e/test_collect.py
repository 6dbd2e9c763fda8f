"""What rcollect records: samples, stacks, events and runs."""

import functools
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from harness import (KEPT, MS, PROGRAMS, ROOT, SHARED, by_function, compile_program, fails,
                     hotspots, need_program, need_shared, pprof_top, run)
from recording import (RCOLLECT, SMALL_STACKS, build_busy, dump, fields, finish, go_on,
                       need_kernel_samples, recorded_ns, sees_kernel, started, stolen_ns, totals,
                       visible_ns, wait_until, whole)

pytestmark = pytest.mark.usefixtures("perf_event")


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return build_busy(tmp_path_factory)


def test_callers_keep_their_ratio_after_the_binary_is_gone(busy):
    shutil.copy(busy, "app")
    stolen = -stolen_ns()
    done = run("rcollect", "-o", "run1.res", "./app", "callers", 800)
    stolen += stolen_ns()
    os.remove("app")
    total = totals("run1.res")
    assert total["heavy_caller"] / total["light_caller"] == approx(3, rel=0.1)
    assert float(whole("run1.res")["self"]) == approx(visible_ns(done.stdout, 800), rel=0.05)
    used = float(done.stdout)
    assert 0.95 * used <= float(whole("run1.res")["counted"]) <= 1.05 * used + stolen
    run("rconvert", "run1.res", "--to", "pprof")
    judged = pprof_top("run1.pb.gz", "cpu")
    for name in ("heavy_caller", "light_caller", "leaf"):
        assert judged[name][1] == total[name]
    samples = int(whole("run1.res")["samples"])
    assert re.match(rf"rcollect: wrote run1.res \(.*iB\): {samples:,} samples, .* of CPU time",
                    done.stderr)
    assert re.search(r"% +leaf +app\n", done.stderr)
    assert "lost" not in done.stderr and "only" not in done.stderr


def test_the_run_is_described(busy):
    done = run("rcollect", "-q", "--label", "build=a=1", busy, "threads", 80)
    assert done.stderr == ""
    assert fields("command") == [str(busy), "threads", "80"]
    assert fields("host") == [os.uname().nodename]
    assert fields("kernel") == [os.uname().release]
    assert fields("cpu_count") == [str(os.cpu_count())]
    assert fields("frequency_hz") == ["1000"]
    assert fields("thread_count") == ["4"]
    assert re.search(r'key: "build"\s+value: "a=1"', dump())
    used = sum(map(int, fields("user_ns") + fields("system_ns")))
    assert used == approx(float(done.stdout), rel=0.1)
    assert int(fields("elapsed_ns")[0]) >= 80 * MS


def test_threads(busy):
    """Threads that take turns on a CPU share a period, so each turn may move up to one sample."""
    run("rcollect", "-F", 4000, *SMALL_STACKS, busy, "threads", 100)
    rows = {row["thread"]: float(row["self"]) for row in hotspots("result.res", "--by", "thread")}
    for name in ("worker-a", "worker-b", "worker-c"):
        assert rows[name] == approx(100 * MS, rel=0.15)
    assert totals()["in_thread"] == approx(300 * MS, rel=0.1)


def test_fork_and_exec(busy):
    shutil.copy(busy, "other")
    run("rcollect", busy, "fork", 150, "./other")
    rows = {(row["function"], row["module"]): float(row["total"]) for row in hotspots("result.res")}
    assert rows["in_child", "busy"] == approx(150 * MS, rel=0.1)
    assert rows["run_callers", "other"] == approx(150 * MS, rel=0.1)


def test_dlopen(busy):
    plugin = compile_program("busy_plugin.c", "plugin.so", "-shared", "-fPIC")
    run("rcollect", busy, "dlopen", 150, plugin)
    assert by_function("result.res")["in_plugin"]["module"] == "plugin.so"
    assert totals()["run_dlopen"] >= totals()["in_plugin"] == approx(150 * MS, rel=0.1)


def test_stacks_pass_through_a_signal_frame(busy):
    run("rcollect", busy, "signal", 150)
    assert totals()["run_signal"] >= totals()["in_handler"] == approx(150 * MS, rel=0.1)


def test_stacks_pass_through_the_vdso(busy):
    run("rcollect", busy, "vdso", 150)
    modules = {row["module"]: row for row in hotspots("result.res", "--by", "module")}
    assert float(modules["[vdso]"]["total"]) > 75 * MS
    assert totals()["run_vdso"] > 0.95 * float(modules["[vdso]"]["total"])


def test_frame_pointers_and_no_stacks():
    app = compile_program("busy.c", "app", "-ldl", "-fno-omit-frame-pointer")
    run("rcollect", "--stacks", "fp", app, "callers", 200)
    assert totals()["heavy_caller"] == approx(150 * MS, rel=0.1)
    run("rcollect", "--stacks", "none", app, "callers", 100)
    assert {row["self"] == row["total"] for row in hotspots("result.res", "--no-inline")} == {True}
    assert totals()["leaf"] == approx(100 * MS, rel=0.15)


def test_cut_stacks_are_counted(busy):
    done = run("rcollect", "--stack-size", "8K", busy, "deep", 100)
    assert int(fields("cut_stacks")[0]) >= int(by_function("result.res")["leaf"]["samples"]) > 0
    assert "stacks were cut" in done.stderr
    run("rcollect", "--stack-size", "65536", "-F", 500, busy, "deep", 200)
    assert totals()["main"] == approx(200 * MS, rel=0.15)


@pytest.mark.parametrize("rate, period", [
    (["-F", 250], 4 * MS), (["-c", 500_000], MS / 2), (["-e", "task-clock/period=2000000/"], 2 * MS)
])
def test_rates(busy, rate, period):
    run("rcollect", *rate, *SMALL_STACKS, busy, "callers", int(200 * period / MS))
    assert float(whole()["self"]) == int(whole()["samples"]) * period
    assert float(whole()["self"]) == approx(200 * period, rel=0.1)


def test_a_fixed_period_of_a_software_event(busy):
    run("rcollect", "-e", "cpu-clock,page-faults/period=100/", *SMALL_STACKS, busy, "faults", 50)
    faults = by_function("result.res", "--event", "page-faults")["touch_pages"]
    assert int(faults["samples"]) == approx(200, abs=os.cpu_count() + 1)
    assert int(faults["self"]) == 100 * int(faults["samples"])


def test_a_group_gives_the_faults_to_their_function(busy):
    need_kernel_samples()
    run("rcollect", "--count", "-o", "count.res", "-e", "page-faults", busy, "faults", 50)
    counted = float(whole("count.res")["counted"])
    assert counted == approx(20_100, abs=100)
    run("rcollect", "-F", 4000, "-e", "{cpu-clock,page-faults}", *SMALL_STACKS, busy, "faults", 50)
    assert totals("result.res", "--event", "page-faults")["touch_pages"] == approx(counted,
                                                                                   rel=0.05)
    assert float(whole(event="page-faults")["counted"]) == approx(counted, abs=20)


def test_an_older_kernel(busy):
    shim = compile_program("older_kernel.c", "older.so", "-shared", "-fPIC", "-ldl")
    done = run("rcollect", "-e", "{cpu-clock,page-faults/period=100/}", *SMALL_STACKS, busy,
               "faults", 100,
               env={**os.environ, "LD_PRELOAD": shim, "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert "each event of a group took its own samples" in done.stderr
    times = totals("result.res", "--event", "cpu-clock")
    assert times["light_caller"] == approx(100 * MS, rel=0.15)
    assert float(whole(event="page-faults")["counted"]) == approx(20_100, abs=100)
    assert totals("result.res", "--event", "page-faults")["touch_pages"] > 0


def test_count_takes_totals_over_all_threads(busy):
    stolen = -stolen_ns()
    done = run("rcollect", "--count", busy, "threads", 50)
    stolen += stolen_ns()
    clock = whole(event="cpu-clock")
    assert clock["self"] == clock["counted"]
    assert 0.9 * float(done.stdout) <= float(clock["counted"]) <= 1.1 * float(done.stdout) + stolen
    assert re.search(rf" {int(whole(event='page-faults')['counted']):,} +page-faults", done.stderr)
    assert "samples {" not in dump()


def test_every_generic_event_that_is_listed_can_be_counted():
    rows = [line.split() for line in run("rcollect", "--list").stdout.splitlines()[1:]]
    names = [name for name, kind in rows if kind in ("software", "hardware", "cache")]
    assert {"cpu-clock", "page-faults"} <= set(names)
    run("rcollect", "--count", "-e", ",".join(names), "true")
    assert sorted(row["event"] for row in hotspots("result.res", "--by", "event")) == sorted(names)


def test_hardware_events(busy):
    if "instructions" not in run("rcollect", "--list").stdout.split():
        pytest.skip("this machine has no PMU")
    run("rcollect", "-e", "{cycles,instructions}", busy, "callers", 400)
    total = totals("result.res", "--event", "instructions")
    assert total["leaf"] == approx(float(whole(event="instructions")["counted"]), rel=0.2)


def test_samples_lost_at_the_very_end_are_counted(busy):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
        pytest.skip("the kernel counts them since Linux 6.0")
    with started(RCOLLECT, "--no-switches", busy, "steps", 600) as rcollect:
        command = int(rcollect.stdout.readline())
        os.sched_setaffinity(command, {min(os.sched_getaffinity(0))})  # fills one ring
        rcollect.send_signal(signal.SIGSTOP)
        go_on(rcollect)
        used = float(go_on(rcollect))
        wait_until(lambda: Path(f"/proc/{command}/stat").read_text().split()[2] == "Z")
        rcollect.send_signal(signal.SIGCONT)
        _, errors = finish(rcollect)
    lost = int(fields("lost_samples")[0])
    assert lost > 200 and f"{lost:,} samples or other records were lost" in errors
    assert (lost + int(whole()["samples"])) * MS == approx(visible_ns(used, 600), rel=0.05)


def test_short_processes_get_a_remark():
    done = run("rcollect", "-F", 100, "sh", "-c", "for i in $(seq 100); do /bin/true; done")
    assert re.search(r"only .*% of the (CPU|user) time was sampled: very short", done.stderr)


def test_repeat(busy):
    done = run("rcollect", "--repeat", 3, busy, "callers", 100)
    assert len(hotspots("result.res", "--by", "run")) == 3 and "3 runs" in done.stderr
    mean = sum(map(float, done.stdout.split())) / 3
    assert float(whole()["self"]) == approx(visible_ns(mean, 100), rel=0.1)


def test_repeat_stops_at_the_first_failure():
    done = run("rcollect", "--repeat", 5, "sh", "-c", "echo; [ ! -e seen ] && touch seen", status=1)
    assert done.stdout == "\n\n" and "stopped after run 2 of 5" in done.stderr
    assert whole()["runs"] == "2"


def test_a_run_that_cannot_start_leaves_the_earlier_ones_whole():
    shutil.copy(need_program("rm"), "rm")
    assert "./rm: command not found" in fails("rcollect", "--repeat", 3, "./rm", "rm", status=127)
    assert whole()["runs"] == "1"


def test_versus_interleaves_in_random_order():
    order = run("rcollect", "--count", "--repeat", 24, "--versus", "echo  new", "echo",
                "base").stdout.split()
    assert set(zip(order[::2], order[1::2])) == {("base", "new"), ("new", "base")}
    assert re.findall(r'key: "side"\s+value: "(.*)"', dump()) == order and len(order) == 48
    assert fields("command") == [word for side in order for word in ("echo", side)]


def test_versus_points_to_rdiff_and_shows_no_mean_of_both_sides(busy):
    done = run("rcollect", "--repeat", 1, "--versus", "true", busy, "callers", 50)
    assert "rdiff result.res compares the two commands" in done.stderr
    assert "leaf" in totals() and "leaf" not in done.stderr


@pytest.mark.parametrize("versus, has_shell", [("./app callers 1", False),
                                               ("./app 'callers' 1 </dev/null", True)])
def test_versus_starts_both_sides_alike(busy, versus, has_shell):
    shutil.copy(busy, "app")
    run("rcollect", "-e", "page-faults", "-c", 1, *SMALL_STACKS, "--repeat", 1, "--versus", versus,
        "./app", "callers", 1)
    for side in ("base", "new"):
        rows = hotspots("result.res", "--by", "process", "--where", f"side={side}")
        assert {row["process"] for row in rows} - {"rcollect"} == {"app"} | (
            {"sh"} if has_shell else set())


def test_duration_ends_the_sampling_and_waits_for_the_command(busy):
    done = run("rcollect", "-d", "0.1", busy, "callers", 400)
    assert float(done.stdout) >= 400 * MS and "only part of the command" in done.stderr
    assert float(whole()["self"]) <= int(fields("elapsed_ns")[0]) + MS
    assert "light_caller" not in totals()


def test_delay_skips_the_warm_up(busy):
    script = f"{busy} callers 600000 & read line; kill $!; wait; exec {busy} deep 200"
    start_ns = time.monotonic_ns()
    with started(RCOLLECT, "--delay", "0.3", "sh", "-c", script) as rcollect:
        wait_until(lambda: recorded_ns("heavy_caller"))
        go_on(rcollect)
        finish(rcollect)
    elapsed = int(fields("elapsed_ns")[0])
    assert totals()["leaf"] - MS <= elapsed <= time.monotonic_ns() - start_ns - 300 * MS
    assert totals()["run_deep"] == approx(200 * MS, rel=0.1)
    done = run("rcollect", "--delay", "1h", busy, "callers", 20)
    assert "before the delay was over" in done.stderr and whole()["self"] == "0"


def test_embedded_source(busy):
    run("rcollect", "--embed-source", busy, "callers", 50)
    assert str(PROGRAMS / "busy.c") in fields("name")
    assert "spends known amounts of CPU time" in dump()
    run("rcollect", busy, "callers", 50)
    assert "spends known amounts of CPU time" not in dump()


def test_cpython_agrees_with_perf(perf_record):
    need_shared()
    workload = [sys.executable, SHARED / "workloads" / "cpython.py", 2]
    # Both watch the same run.
    run("perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock", "-F", 997, "-o", "perf.data",
        "--", RCOLLECT, *workload)
    assert fields("lost_samples") == []
    total = totals("result.res", "--no-inline")
    assert total["_start"] >= 0.99 * float(whole()["self"])
    report = run("perf", "report", "--stdio", "-F", "period,dso,sym", "-t", "\t", "--comms",
                 Path(sys.executable).name).stdout
    judged = [re.split(r"\s*\t(?:\[.\] )?", line.strip()) for line in report.splitlines()
              if line.strip() and not line.startswith("#")]
    # In libc, perf picks other aliases than we do, and adds their versions.
    named = sorted(((int(period), name) for period, module, name in judged
                    if "python" in module and name[:2] != "0x"), reverse=True)
    assert len(named) >= 5
    ours = by_function("result.res", "--no-inline")
    for period, name in named[:5]:
        noise = 5 * (2 * period * MS) ** 0.5
        assert float(ours[name.split(".")[0]]["self"]) == approx(period, abs=noise)


def test_a_build_of_many_short_processes():
    sources = [PROGRAMS / "busy.c", PROGRAMS / "deny_perf_event.c", ROOT / "examples" / "matrix.c"]
    run("rcollect", need_program("gcc"), "-O2", "-D_GNU_SOURCE", "-c", *sources)
    processes = [row["process"] for row in hotspots("result.res", "--by", "process")]
    assert processes.count("cc1") == 3 and fields("lost_samples") == []
    used = fields("user_ns") + (fields("system_ns") if sees_kernel() else [])
    assert float(whole()["self"]) == approx(sum(map(int, used)), rel=0.2)
    entries = [float(row["total"]) for row in hotspots("result.res") if row["function"] == "_start"]
    assert sum(entries) > 0.9 * float(whole()["self"])


def test_node_names_its_compiled_code():
    Path("hot.js").write_text("""
        function hotLoop(n) {
            let sum = 0;
            for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
            return sum;
        }
        const start = process.cpuUsage();
        while (process.cpuUsage(start).user < 400000) hotLoop(2000000);
        console.log(process.pid);""")
    # A compiler on a thread of its own may be kept waiting, while the interpreter does the work.
    pid = int(run("rcollect", need_program("node"), "--perf-basic-prof", "--single-threaded",
                  "hot.js").stdout)
    os.remove(f"/tmp/perf-{pid}.map")
    hot = int(by_function("result.res")["hotLoop"]["self"])
    assert hot > 250 * MS


def test_repeat_reads_a_binary_once(busy):
    run("strace", "--seccomp-bpf", "-f", "-qq", "-e", "trace=openat", "-o", "calls", RCOLLECT,
        "--repeat", 4, "--versus", "true", busy, "callers", 30,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})  # it cannot run under a tracer
    assert Path("calls").read_text().count(f'"{busy}"') == 1
    runs = hotspots("result.res", "--by", "run", "--where", "side=base", "--function", "leaf")
    assert len(runs) == 4 and all(float(row["self"]) > 20 * MS for row in runs)


@functools.cache
def edition(name, build_id):
    return compile_program("busy.c", KEPT / f"{name}-{build_id}", "-ldl", f"-Dleaf={name}",
                           f"-Wl,--build-id={build_id}")


def build_two_editions(build_id):
    """Programs called first and second, whose busy function has the same name as they."""
    for name in ("first", "second"):
        shutil.copy(edition(name, build_id), name)


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_repeat_sees_a_program_that_changed_between_runs(build_id):
    """cp writes into the old file, which keeps its inode."""
    build_two_editions(build_id)
    shutil.copy("first", "app")
    run("rcollect", "--repeat", 2, "sh", "-c",
        "[ ! -e seen ] || cp second app; touch seen; ./app callers 200")
    names = totals("result.res", "--sum")
    assert names["first"] == approx(names["second"], rel=0.2)


@pytest.mark.parametrize("sampler, build_id", [("perf", "none"), ("user", "sha1")])
def test_repeat_sees_a_program_that_each_run_puts_in_place(sampler, build_id):
    """It keeps its inode and its date, and the maps have no build id."""
    build_two_editions(build_id)
    shutil.copystat("first", "second")
    run("rcollect", "--sampler", sampler, "--repeat", 2, "sh", "-c",
        "sleep 0.05; [ -e app ] && cp -p second app || cp -p first app; ./app callers 400")
    names = totals("result.res", "--sum")
    assert names["first"] == approx(names["second"], rel=0.3)


@pytest.mark.parametrize("sampler, build_id", [("perf", "none"), ("user", "sha1")])
def test_a_program_is_overwritten_within_a_run(sampler, build_id):
    build_two_editions(build_id)
    shutil.copy("first", "app")
    script = "./app callers 100; read line; ./app callers 300; cp second app; ./app callers 400"
    with started(RCOLLECT, "--sampler", sampler, "sh", "-c", script) as rcollect:
        # It can keep the first edition only if it has had its turn before that is overwritten.
        wait_until(lambda: recorded_ns("first"))
        go_on(rcollect)
        finish(rcollect)
    names = totals()
    assert names["first"] == approx(names["second"], rel=0.3)


@pytest.mark.parametrize("cut", [": > app", "mv app moved; : > moved"])
def test_a_new_program_is_cut_short_as_soon_as_it_ends(cut):
    """Its last samples are unwound after that, and without CFI that means reading its code."""
    Path("late.c").write_text("""
        #include <time.h>
        volatile long sink;
        #define UNTIL(ms) while (clock() < ms * 1000) for (int i = 0; i < 100000; i++) sink++
        void late(void) { UNTIL(305); }
        int main(void) { UNTIL(300); late(); }""")
    run("gcc", "-fno-asynchronous-unwind-tables", "-Wl,--build-id=none", "late.c", "-o", "built")
    run("rcollect", "sh", "-c", f"sleep 0.05; cp built app; ./app; {cut}; sleep 0.3")
    hottest = hotspots("result.res", "--by", "module")[0]
    assert hottest["module"] == "app" and float(hottest["self"]) > 200 * MS

"""rcollect leaves the command as it would be without it, and fails plainly."""

import fcntl
import os
import pty
import pwd
import re
import resource
import signal
import sys
import termios
from pathlib import Path

import pytest
from pytest import approx

from harness import MS, compile_program, fails, hotspots, run
from recording import (RCOLLECT, SMALL_STACKS, as_ordinary_user, build_busy, fields, finish,
                       go_on, recorded_ns, setting, started, totals, visible_ns,
                       wait_for_recording, wait_until, whole)

pytestmark = pytest.mark.usefixtures("perf_event")

# Reports each signal that it takes, and exits with 7 after SIGUSR2.
LISTENER = [sys.executable, "-c", """
import signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(number.name, flush=True)
sys.exit(7)
"""]


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return build_busy(tmp_path_factory)


def limit(which, soft, hard=None):
    return lambda: resource.setrlimit(which, (soft, hard or resource.getrlimit(which)[1]))


def test_input_output_and_options_belong_to_the_command():
    done = run("rcollect", "-q", "sh", "-c", 'cat; echo "$@" >&2', "sh", "-o", "--help", input="in")
    assert (done.stdout, done.stderr) == ("in", "-o --help\n")


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 3", 3), ("kill -KILL $$", 137)])
def test_exit_status(script, status):
    run("rcollect", "sh", "-c", script, status=status)
    assert fields("exit_status") in ([str(status)], [] if status == 0 else None)
    assert whole()["runs"] == "1"


@pytest.mark.parametrize("probe", [
    ["grep", "-E", "^(Sig(Blk|Ign)|Umask|Cpus_allowed:)", "/proc/self/status"],
    ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"],
    ["env", "-uRESULT_AGENT", "-uRESULT_AGENT_MEMORY", "-uINTEL_LIBITTNOTIFY64"]])
def test_the_command_inherits_what_we_got_and_nothing_of_ours(probe):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGALRM})
        limit(resource.RLIMIT_NOFILE, 200)()
        limit(resource.RLIMIT_MEMLOCK, 65536)()
        os.close(0)

    with open(__file__) as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()]}
        alone = run(*probe, **options).stdout
        assert run("rcollect", "--repeat", 2, *probe, **options).stdout == 2 * alone


def end_listener(rcollect):
    """SIGUSR2 is passed on after all that came before it, so a repeated signal would show."""
    rcollect.send_signal(signal.SIGUSR2)
    assert finish(rcollect, 7)[0] == ""
    assert fields("exit_status") == ["7"] and whole()["runs"] == "1"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_command_once(send):
    with started(RCOLLECT, *LISTENER) as rcollect:
        rcollect.stdout.readline()
        for number in 10 * (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            send(rcollect.pid, number)
            assert rcollect.stdout.readline() == number.name + "\n"
        end_listener(rcollect)


def test_ctrl_c_at_a_terminal_finishes_the_file(busy):
    keyboard, terminal = pty.openpty()
    with started(RCOLLECT, "--repeat", 3, busy, "steps", 100,
                 preexec_fn=lambda: (fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
                                     signal.signal(signal.SIGINT, signal.SIG_DFL))) as rcollect:
        rcollect.stdout.readline()
        go_on(rcollect)
        os.write(keyboard, b"\x03")
        rcollect.wait(60)
        finish(rcollect, 130)
    os.close(keyboard)
    os.close(terminal)
    assert totals()["run_callers"] == approx(100 * MS, rel=0.15) and whole()["runs"] == "1"


def test_killing_us_leaves_a_readable_file_and_a_running_command(busy):
    with started(RCOLLECT, busy, "steps", 100) as rcollect:
        rcollect.stdout.readline()
        go_on(rcollect)
        wait_until(lambda: recorded_ns("light_caller"))
        rcollect.kill()
        assert float(go_on(rcollect)) > 100 * MS
        finish(rcollect, -signal.SIGKILL)
    rows = {row["function"]: row for row in hotspots("result.res", status=3)}
    assert float(rows["heavy_caller"]["total"]) == approx(75 * MS, rel=0.15)


def test_the_previous_result_is_kept():
    run("rcollect", "true")
    first = Path("result.res").read_bytes()
    os.symlink("result.res", "link.res")
    run("rcollect", "-o", "link.res", "true")
    assert Path("result.res.old").read_bytes() == first != Path("result.res").read_bytes()
    run("rcollect", "true")
    assert Path("result.res.old").read_bytes() != first
    assert sorted(os.listdir()) == ["link.res", "result.res", "result.res.old"]


def test_streams_as_output(busy):
    assert "wrote /dev/null" in run("rcollect", "-o", "/dev/null", "true").stderr
    done = run("rcollect", "-q", "-o", "-", busy, "callers", 100, text=False)
    Path("piped.res").write_bytes(done.stdout)
    assert float(whole("piped.res")["self"]) == approx(visible_ns(done.stderr, 100), rel=0.15)


def test_the_summary_counts_samples_that_cannot_be_read_back(busy):
    done = run("rcollect", "--repeat", 2, "-o", "-", busy, "callers", 20, text=False)
    Path("piped.res").write_bytes(done.stdout)
    assert f"2 runs, {whole('piped.res')['samples']} samples".encode() in done.stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["no-such-program"], 127, "no-such-program: command not found"),
    (["./result.res"], 126, "./result.res: cannot run: Permission denied"),
    (["--repeat", 2, "--versus", "no-such-program 1", "true"], 127, "no-such-program: command not"),
    (["-e", "cycels", "true"], 125, "cycels: unknown event"),
    (["-e", "{cpu-clock", "true"], 125, "{cpu-clock: expected"),
    (["-F", 10 ** 9, "true"], 125, "kernel.perf_event_max_sample_rate is"),
    (["-c", 100, "true"], 125, "cpu-clock: its period is in nanoseconds"),
    (["-F", 10, "-c", 10, "true"], 125, "-F does not go with -c"),
    (["--stack-size", "1M", "true"], 125, "--stack-size takes"),
    (["--versus", "true", "true"], 125, "--versus needs --repeat"),
    (["-p", 2 ** 31 - 1], 125, "there is no process 2147483647"),
    (["-a", "true"], 125, "a command does not go with"),
    ([], 125, "nothing to record")])
def test_a_failed_start_touches_nothing(arguments, status, message, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)  # a folder that may not be searched makes 127 a 126
    Path("result.res").write_text("precious")
    assert message in fails("rcollect", *arguments, status=status)
    assert message in fails("rcollect", "-o", "new.res", *arguments, status=status)
    assert os.listdir() == ["result.res"] and Path("result.res").read_text() == "precious"


@pytest.mark.parametrize("output", ["missing/result.res", "."])
def test_an_unwritable_output_is_refused_before_the_command_runs(output):
    assert f"{output}: cannot write" in fails("rcollect", "-o", output, "echo", status=125)


def test_a_missing_pmu_is_named():
    if "cycles" in run("rcollect", "--list").stdout.split():
        run("rcollect", "-e", "cycles", "true")
    else:
        assert "cycles: this machine has no hardware counters" in fails(
            "rcollect", "-e", "cycles", "true", status=125)


def test_a_file_size_limit_ends_the_recording_but_not_the_command(busy):
    with started(RCOLLECT, "-F", 10000, *SMALL_STACKS, "-o", "cut.res", "sh", "-c",
                 f"{busy} steps 200; read line; {busy} callers 500; read line; echo end",
                 preexec_fn=limit(resource.RLIMIT_FSIZE, 1 << 20)) as rcollect:
        rcollect.stdout.readline()
        go_on(rcollect)
        go_on(rcollect)
        wait_until(lambda: recorded_ns("light_caller", "cut.res"))
        size = os.path.getsize("cut.res") + 2000
        resource.prlimit(rcollect.pid, resource.RLIMIT_FSIZE, (size, size))
        go_on(rcollect)
        assert "cut.res: cannot write: File too large" in rcollect.stderr.readline()
        assert go_on(rcollect) == "end\n"
        assert finish(rcollect, 125) == ("", "")
    assert float(whole("cut.res", status=3)["self"]) > 90 * MS


def test_a_seccomp_filter_is_named():
    deny = compile_program("deny_perf_event.c", "deny")
    assert "denied by a seccomp filter" in fails(deny, RCOLLECT, "--sampler", "perf", "true",
                                                 status=125)
    assert not os.path.exists("result.res")


@pytest.fixture
def ordinary_user(busy, monkeypatch):
    # So little locked memory does only for a user who records nothing else meanwhile.
    with as_ordinary_user(pwd.getpwnam("nobody").pw_uid, monkeypatch, busy) as options:
        if os.geteuid() == 0:
            options.update(preexec_fn=limit(resource.RLIMIT_MEMLOCK, 65536, 65536))
        yield options


def test_an_ordinary_user_is_told_that_kernel_time_is_left_out(ordinary_user):
    done = run(Path.cwd() / "rcollect", "-F", 250, "./busy", "callers", 400, **ordinary_user)
    amount = ".*s, .*% of the CPU time" if fields("system_ns") else "too little to measure"
    assert re.search(rf"kernel time is left out \({amount}\): kernel.perf_event_paranoid is 2",
                     done.stderr)
    assert "[kernel.kallsyms]" not in {row["module"] for row in hotspots("result.res")}
    # The busier the machine, the more of the 400 ms is spent in the kernel. What is left must be
    # the program's own code, at the rate that was asked for.
    [whole] = hotspots("result.res", "--by", "event")
    assert int(whole["self"]) == int(whole["samples"]) * 4 * MS <= 440 * MS
    assert totals()["run_callers"] == approx(int(whole["self"]), rel=0.1)
    assert totals()["heavy_caller"] > totals()["light_caller"]


@pytest.mark.parametrize("arguments, message", [
    (["-e", "cpu-clock:k", "true"], "kernel.perf_event_paranoid is 2, and it takes 1"),
    (["-e", "context-switches", "true"], "kernel.perf_event_paranoid is 2, and it takes 1"),
    (["-a", "-d", "0.1"], "kernel.perf_event_paranoid is 2, and it takes 0")])
def test_refusals_name_their_setting(ordinary_user, arguments, message):
    assert message in fails(Path.cwd() / "rcollect", *arguments, status=125, **ordinary_user)


def test_an_analysis_names_the_right_cause_for_an_event_of_the_kernel(ordinary_user):
    done = run(Path.cwd() / "rcollect", "--analysis", "snapshot", "true", **ordinary_user)
    assert "goes without context-switches: recording kernel mode is not permitted" in done.stderr
    assert "counts other than clocks leave the kernel out" in done.stderr


def test_a_process_of_another_user_is_refused(ordinary_user):
    if "user" not in ordinary_user:
        pytest.skip("only root can be two users")
    with started("cat") as ours:
        assert f"attaching to {ours.pid} is not permitted" in fails(
            Path.cwd() / "rcollect", "-p", ours.pid, status=125, **ordinary_user)
    assert not os.path.exists("result.res")


def test_the_limit_on_locked_memory_is_named(ordinary_user):
    if "user" not in ordinary_user:
        pytest.skip("this user's other recordings share the limit")
    if setting("mlock_kb") != 516:
        pytest.skip("kernel.perf_event_mlock_kb is not at its default")
    with started(Path.cwd() / "rcollect", "-o", "first.res", "cat", **ordinary_user) as first:
        wait_for_recording("first.res")
        refusal = fails(Path.cwd() / "rcollect", "true", status=125, **ordinary_user)
        finish(first)
    assert "kernel.perf_event_mlock_kb is 516" in refusal and "ulimit -l is 64" in refusal

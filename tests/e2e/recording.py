"""What the tests of rcollect share."""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BUILD, KEPT, MS, ROOT, by_function, compile_program, hotspots, read_csv, run

RCOLLECT = BUILD / "bin" / "rcollect"
AGENT = BUILD / "lib" / "libresult-agent.so"

# A sample takes its whole stack size in a ring. At a high rate, the default size fills an ordinary
# user's rings within the few milliseconds for which a busy machine keeps rcollect waiting.
SMALL_STACKS = ("--stack-size", "2K")

_built = {}


def build_busy(tmp_path_factory):
    if "busy" not in _built:
        _built["busy"] = compile_program("busy.c", tmp_path_factory.mktemp("busy") / "busy", "-ldl")
    return _built["busy"]


@functools.cache
def build_marked():
    return compile_program("marked.c", KEPT / "marked", f"-I{ROOT}/agent/include")


@functools.cache
def build_waits(kind="plain"):
    flags = {"plain": (), "frame_pointers": ("-fno-omit-frame-pointer",),
             "unoptimised": ("-fno-omit-frame-pointer", "-O0")}
    return compile_program("waits.c", KEPT / f"waits_{kind}", *flags[kind])


def setting(name):
    return int(Path(f"/proc/sys/kernel/perf_event_{name}").read_text())


def sees_kernel():
    return os.geteuid() == 0 or setting("paranoid") <= 1


def visible_ns(used_ns, work_ms):
    """The CPU time that this user can sample, of a program that used `used_ns` in all and spent
    `work_ms` in user mode. Its start and its exit are kernel time, which grows with the load."""
    return float(used_ns) if sees_kernel() else work_ms * MS


def stolen_ns():
    """How long a hypervisor has held the CPUs back. perf's clocks count that; a thread's don't."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1000 * MS // os.sysconf("SC_CLK_TCK")


def need_kernel_samples():
    if not sees_kernel():
        pytest.skip("this user may not sample the kernel")


def totals(path="result.res", *options):
    """Each function's value with its callees."""
    return {name: float(row["total"]) for name, row in by_function(path, *options).items()}


def whole(path="result.res", event=None, status=0):
    rows = hotspots(path, "--by", "event", status=status)
    return next(row for row in rows if event in (None, row["event"]))


def dump(path="result.res"):
    """The file as zstd and protoc read it."""
    chunks = run("zstd", "-dc", path, text=False).stdout
    return run("protoc", "--decode=result.v1.Chunk", "-I", ROOT / "proto", "result.proto",
               input=chunks, text=False).stdout.decode()


def fields(name, path="result.res"):
    """Every value of a field in the file."""
    return [value.strip('"') for value in re.findall(rf"^ *{name}: (.*)$", dump(path), re.M)]


@contextlib.contextmanager
def started(*command, **options):
    """A process in a group of its own, none of which outlives the test."""
    process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                               start_new_session=True, **options)
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def as_ordinary_user(uid, monkeypatch, *programs):
    """Enters a folder with copies of rcollect and the programs, and gives the options that run
    them as an ordinary user. Root becomes `uid`."""
    if setting("paranoid") != 2:
        pytest.skip("kernel.perf_event_paranoid is not at the kernel's default of 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in (RCOLLECT, AGENT, *programs, *(BUILD / "lib").glob("*.so.?")):
            shutil.copy(path, folder)
        monkeypatch.chdir(folder)
        options = {"env": {**os.environ, "LD_LIBRARY_PATH": folder}}
        if os.geteuid() == 0:
            options.update(user=uid, group=uid, extra_groups=[])
        yield options


def go_on(process):
    """Lets a program past the point at which it waits for the test, and gives its next line."""
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.readline()


def finish(process, status=0):
    out, errors = process.communicate(timeout=120)
    assert process.returncode == status, errors
    return out, errors


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def recorded_ns(function, path="result.res"):
    """The function's total in a recording that goes on, and may not be readable yet."""
    done = run("rreport", "hotspots", path, "--format", "csv", status=None)
    return sum(float(row["total"]) for row in read_csv(done.stdout) if row["function"] == function)


def wait_for_recording(path="result.res"):
    wait_until(lambda: os.path.exists(path) and os.path.getsize(path) > 0)

"""Tools that are killed or run out of room, and files that were damaged."""

import contextlib
import os
import resource
import signal
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, MS, hotspots, need_program, run
from recording import (RCOLLECT, SMALL_STACKS, build_busy, finish, go_on, recorded_ns, started,
                       wait_until, whole)
from scene import scene

FORMATS = ["res", "perf", "pprof", "csv", "folded", "firefox", "svg"]
VIEWS = ["summary", "hotspots", "top-down", "bottom-up", "source", "runs", "html", "verify"]
WRITERS = [["rconvert", "in"], ["rconvert", "in", "--to", "csv"], ["rmerge", "in"],
           ["rreport", "hotspots", "in", "--format", "csv"],
           ["rdiff", "in", "in", "--format", "csv"]]
writers = pytest.mark.parametrize("command", WRITERS, ids=" ".join)


@pytest.fixture(scope="module")
def busy(perf_event, tmp_path_factory):
    return build_busy(tmp_path_factory)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


# ---- rcollect ----

def read_with_every_tool(path):
    for view in VIEWS:
        shown = run("rreport", view, path, status=3).stdout
        assert view in ("runs", "verify") or "leaf" in shown, view
    for name in FORMATS:
        run("rconvert", path, "--to", name, "-o", "converted", status=3)
    run("rmerge", "-o", "merged.res", path, status=3)
    assert "leaf" in run("rdiff", "merged.res", path, status=3).stdout


def test_every_tool_reads_a_recording_that_goes_on_or_was_killed(busy):
    with started(RCOLLECT, busy, "callers", 600_000) as rcollect:
        wait_until(lambda: recorded_ns("leaf") > 20 * MS)
        read_with_every_tool("result.res")
    assert rcollect.returncode == -signal.SIGKILL
    read_with_every_tool("result.res")


@pytest.mark.full
def test_a_kill_loses_at_most_a_second_of_a_busy_program(busy):
    """CPU time cannot outrun the clock, so the file may lack at most a second of it."""
    with started(RCOLLECT, busy, "callers", 600_000) as rcollect:
        children = Path(f"/proc/{rcollect.pid}/task/{rcollect.pid}/children")

        def used_ns():
            return max([int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
                        for pid in children.read_text().split()], default=0)

        wait_until(lambda: used_ns() > 2400 * MS)
        used = used_ns()
    rows = {row["function"]: float(row["total"]) for row in hotspots("result.res", status=3)}
    assert rows["main"] > used - 1000 * MS


def test_a_kill_leaves_an_attached_process_running(busy):
    with started(busy, "steps", 100) as program:
        program.stdout.readline()
        with started(RCOLLECT, "-p", program.pid):
            wait_until(lambda: os.path.exists("result.res") and os.path.getsize("result.res"))
        assert state_of(program.pid) not in "TtZ"
        go_on(program)
        assert float(go_on(program)) > 100 * MS
        finish(program)


def test_a_kill_at_the_start_leaves_no_child_waiting(busy):
    """The command waits for its events to be opened. If they never are, it must not hang."""
    with started(need_program("strace"), "-o", "/dev/null", "-P", "result.res",
                 "--inject=openat:signal=KILL", RCOLLECT, busy, "callers", 1) as tracer:
        finish(tracer, -signal.SIGKILL)  # returns once nobody holds the pipes


@contextlib.contextmanager
def small_disk(kilobytes):
    """The path of a file system that lives in a mount namespace of its own."""
    os.mkdir("disk")
    with started("unshare", "--map-root-user", "--mount", "sh", "-c",
                 f"mount -t tmpfs -o size={kilobytes}k none disk && echo && read line") as holder:
        if not holder.stdout.readline():
            pytest.skip("mount namespaces are not permitted here")
        yield Path(f"/proc/{holder.pid}/cwd/disk")


def test_a_full_disk_ends_the_recording_but_not_the_command(busy):
    with small_disk(256) as disk, started(
            RCOLLECT, "-F", 10000, *SMALL_STACKS, "-o", "result.res", "sh", "-c",
            f"{busy} callers 100; read line; {busy} callers 600; read line; echo end",
            cwd=disk) as rcollect:
        path = disk / "result.res"
        rcollect.stdout.readline()
        wait_until(lambda: recorded_ns("leaf", path) > 10 * MS)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(1 << 20))
        go_on(rcollect)
        assert "result.res: cannot write: No space left" in rcollect.stderr.readline()
        assert go_on(rcollect) == "end\n"
        finish(rcollect, 125)
        assert float(whole(path, status=3)["self"]) > 10 * MS


# ---- The other tools ----

@pytest.fixture
def large_input():
    """Every tool's output for it is far larger than a pipe or a page."""
    Path("in").write_text("".join(f"main;{os.urandom(20).hex()} {i + 1}\n" for i in range(10_000)))
    Path("out").write_text("precious")


def assert_untouched(folder=Path()):
    assert (folder / "out").read_text() == "precious"
    assert set(os.listdir(folder)) <= {"in", "out"}


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))


@writers
def test_a_file_size_limit_leaves_the_output_as_it_was(command, large_input):
    done = run(*command, "-o", "out", status=1, preexec_fn=limit_file_size)
    assert "out: cannot write: File too large" in done.stderr
    assert_untouched()


@writers
def test_a_full_disk_leaves_the_output_as_it_was(command, large_input):
    words = [os.path.abspath(word) if word == "in" else word for word in command]
    with small_disk(16) as disk:
        (disk / "out").write_text("precious")
        done = run("nsenter", "--preserve-credentials", "--user", "--mount", "--target",
                   disk.parts[2], BUILD / "bin" / words[0], *words[1:], "-o",
                   os.path.abspath("disk/out"), status=1)
        assert "out: cannot write: No space left" in done.stderr
        assert_untouched(disk)


@writers
def test_a_kill_while_writing_leaves_the_output_as_it_was(command, large_input):
    run("strace", "-f", "-o", "/dev/null", "--inject=linkat:signal=KILL",
        BUILD / "bin" / command[0], *command[1:], "-o", "out", status=-signal.SIGKILL)
    assert_untouched()


@writers
def test_pipes_and_devices_as_outputs(command, large_input):
    os.mkfifo("fifo")
    with open("copy", "wb") as copy, subprocess.Popen(["cat", "fifo"], stdout=copy):
        run(*command, "-o", "fifo")
    run(*command, "-o", "out")
    if command[-1] == "csv":
        assert Path("copy").read_bytes() == Path("out").read_bytes()
    else:
        assert hotspots("copy") == hotspots("out")
    run(*command, "-o", "/dev/null")
    assert stat.S_ISFIFO(os.stat("fifo").st_mode) and stat.S_ISCHR(os.stat("/dev/null").st_mode)


@writers
def test_a_reader_that_leaves_early_is_no_success(command, large_input):
    with started(BUILD / "bin" / command[0], *command[1:], "-o", "-") as tool:
        tool.stdout.close()
        assert tool.wait() in (1, -signal.SIGPIPE)


# ---- Salvage ----

def test_rconvert_salvages_what_follows_the_damage_and_records_the_loss():
    file = bytearray(scene("three.res").read_bytes())
    before = hotspots(scene("three.res"), "--by", "run")
    count, = struct.unpack("<I", file[-8:-4])
    entries = list(struct.iter_unpack("<4I", file[-8 - 16 * count:-8]))
    last_of_first_run = max(i for i, entry in enumerate(entries) if entry[2] == 1)
    file[32 + sum(entry[0] for entry in entries[:last_of_first_run]) + 20] ^= 1
    Path("broken.res").write_bytes(file)

    assert "damaged" in run("rconvert", "broken.res", "--to", "res", "-o", "saved.res",
                            status=3).stderr
    after = hotspots("saved.res", "--by", "run", status=3)
    assert len({row["run"] for row in after}) == 2 and all(row in before for row in after)
    again = run("rmerge", "-o", "merged.res", "saved.res", status=3)
    assert "damaged" in again.stderr

"""rcollect --wall on Redis and PostgreSQL under load. They listen on unix sockets alone."""

import os
import pwd
import signal
from pathlib import Path

import pytest

from harness import absent, hotspots, need_program, run, table
from recording import as_ordinary_user, finish, started, wait_until

pytestmark = [pytest.mark.usefixtures("perf_event"), pytest.mark.full]

BACKENDS = 6
FOR_BOTH_USERS = pytest.mark.parametrize("is_ordinary", [False, True])


@pytest.fixture
def as_server(monkeypatch):
    """PostgreSQL refuses to run as root."""
    with as_ordinary_user(pwd.getpwnam("nobody").pw_uid, monkeypatch) as options:
        yield options


def record(as_server, is_ordinary, *target):
    run("./rcollect", "--wall", "-d", 3, *target,
        **(as_server if is_ordinary else {"env": as_server["env"]}))
    return table("summary", "result.res")


@FOR_BOTH_USERS
def test_redis_waits_for_its_log_to_reach_the_disk(as_server, is_ordinary):
    if run("stat", "-f", "-c", "%T", ".").stdout.strip() in ("tmpfs", "ramfs"):
        absent("the temporary folder is in memory, where fdatasync does not wait")
    socket = Path("redis.sock").resolve()
    with started(need_program("redis-server"), "--port", 0, "--unixsocket", socket, "--save", "",
                 "--appendonly", "yes", "--appendfsync", "always", "--logfile", "log",
                 "--auto-aof-rewrite-percentage", 0, **as_server) as server:
        wait_until(socket.exists)
        # A deep pipeline keeps Redis at work while a busy machine holds the client up.
        with started(need_program("redis-benchmark"), "-s", socket, "-t", "set", "-n", 10**9,
                     "-q", "-c", 1, "-P", 400, "-d", 1000):
            summary = record(as_server, is_ordinary, "-p", server.pid)
    top = next(row for row in summary if row["section"] == "waits")
    assert (top["key"], top["name"]) == ("fdatasync", "flushAppendOnlyFile")
    assert "aeMain" in top["text"]
    assert any(row["section"] == "idle_waits" and row["name"] == "bioProcessBackgroundJobs"
               for row in summary)


@FOR_BOTH_USERS
def test_backends_that_update_one_row_wait_for_its_lock(as_server, is_ordinary):
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin/pgbench"))
    programs = folders[-1].parent if folders else absent("postgresql is not installed")
    client = ("-h", Path.cwd(), "-U", "tester")
    run(programs / "initdb", "-D", "data", "-U", "tester", "--no-sync", "--locale", "C",
        **as_server)
    Path("one_row.sql").write_text("BEGIN;\nUPDATE counter SET n = n + 1;\n\\sleep 2 ms\nEND;\n")
    with started(programs / "postgres", "-D", "data", "-k", Path.cwd(), "-c", "listen_addresses=",
                 "-c", "synchronous_commit=off", **as_server) as postmaster:
        def ask(query, status=0):
            return run(programs / "psql", *client, "-XAtc", query, "postgres", status=status)

        try:
            wait_until(lambda: ask("SELECT 1", status=None).returncode == 0)
            ask("CREATE TABLE counter AS SELECT 0 AS n")
            with started(programs / "pgbench", *client, "-n", "-c", BACKENDS, "-T", 600, "-f",
                         "one_row.sql", "postgres"):
                query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'pgbench'"
                wait_until(lambda: len(ask(query).stdout.split()) == BACKENDS)
                backends = set(ask(query).stdout.split())
                summary = record(as_server, is_ordinary, "-p", postmaster.pid, "--children")
        finally:
            # Its children leave its process group, and it alone removes its shared memory.
            os.kill(postmaster.pid, signal.SIGINT)
            finish(postmaster)

    # One backend holds the row at any time, so the others spend nearly all of theirs on its lock.
    top = next(row for row in summary if row["section"] == "waits")
    assert "ProcSleep" in top["text"]
    waits = {row["pid"]: float(row["self"]) for row in hotspots(
        "result.res", "--event", "wall-clock", "--by", "process", "--label", "state=waiting",
        "--function", "LockAcquireExtended")}
    assert backends <= set(waits)
    assert sum(waits.values()) == pytest.approx((BACKENDS - 1) * 3e9, rel=0.2)

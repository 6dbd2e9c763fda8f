"""What the tests of rreport share: a run with known figures, and a terminal."""

import errno
import fcntl
import os
import pty
import struct
import subprocess
import termios

from harness import BUILD, MS, library_client, run, table


def phases(*words, name="phases.res"):
    """Writes the run that tests/programs/write_phases.c describes."""
    run(library_client("write_phases.c"), name, *words)
    return name


def text(*words, status=0):
    return run("rreport", *words, status=status).stdout


def facts(path, *options, status=0):
    """The summary's entries by key: the number where there is one, else the text."""
    return {row["key"]: float(row["value"]) if row["value"] else row["text"]
            for row in table("summary", path, *options, status=status)}


def histogram(path, *options):
    """Where it comes from, and the milliseconds with 0, 1, 2... CPUs busy."""
    rows = [row for row in table("summary", path, *options) if row["section"] == "utilization"]
    return rows[0]["name"], [float(row["value"]) / MS for row in rows if row["key"] == "histogram"]


def on_terminal(columns, *words, tool="rreport", status=0, **environment):
    """What a tool shows on a terminal of this width, remarks included."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    shown = b""
    with subprocess.Popen([BUILD / "bin" / tool, *words], stdin=subprocess.DEVNULL,
                          stdout=theirs, stderr=theirs,
                          env={**os.environ, "TERM": "xterm", **environment}) as process:
        os.close(theirs)
        try:
            while part := os.read(ours, 1 << 16):
                shown += part
        except OSError as error:
            assert error.errno == errno.EIO  # how a terminal says that it was closed
        os.close(ours)
    assert process.returncode == status, shown
    return shown.decode().replace("\r\n", "\n")

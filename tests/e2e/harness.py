"""Runs the built tools and the independent judges for the end-to-end tests."""

import csv
import functools
import io
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RESULT_BUILD", ROOT / "build")).resolve()
PROGRAMS = ROOT / "tests" / "programs"
SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus"
SANITIZERS = "".join(re.findall("^RESULT_SANITIZE:STRING=(.*)",
                                (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
MS = 1_000_000

_kept = tempfile.TemporaryDirectory()
KEPT = Path(_kept.name)  # for what several tests share

csv.field_size_limit(1 << 30)


def absent(reason):
    """Skips for something that this machine lacks. CI must lack nothing but a PMU."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must not skip: {reason}")
    pytest.skip(reason)


def need_program(name):
    return shutil.which(name) or absent(f"{name} is not installed")


def need_shared():
    if not CORPUS.is_dir():
        absent("../shared is not beside the checkout")


def run(*command, status=0, **options):
    """Runs a command, ours if we build one of that name, and checks its status unless None."""
    words = [str(word) for word in command]
    if (BUILD / "bin" / words[0]).is_file():
        words[0] = str(BUILD / "bin" / words[0])
    elif "/" not in words[0]:
        need_program(words[0])
    if options.setdefault("text", True):
        options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", 300)
    done = subprocess.run(words, capture_output=True, **options)
    assert status is None or done.returncode == status, \
        f"{words} exited with {done.returncode}:\n{done.stderr}"
    return done


def fails(*command, status=1, **options):
    """The one line with which a tool refuses."""
    done = run(*command, status=status, **options)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def read_tsv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def table(view, path, *options, status=0):
    return read_csv(run("rreport", view, path, "--format", "csv", *options, status=status).stdout)


def hotspots(path, *options, status=0):
    return table("hotspots", path, *options, status=status)


def by_function(path, *options):
    return {row["function"]: row for row in hotspots(path, *options)}


def compile_program(source, output, *flags, compiler="gcc"):
    """Builds a file of tests/programs as optimised code without frame pointers."""
    run(compiler, "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE",
        PROGRAMS / source, "-o", output, *flags)
    return Path(output).resolve()


@functools.cache
def library_client(source):
    """Builds a file of tests/programs against the libraries under test, once."""
    return compile_program(source, KEPT / Path(source).stem, f"-I{ROOT}/libresult/include",
                           f"-I{ROOT}/libconvert/include", f"-L{BUILD}/lib",
                           f"-Wl,-rpath,{BUILD}/lib", "-Wl,--as-needed", "-lresult-convert",
                           "-lresult",
                           *([f"-fsanitize={SANITIZERS}"] if SANITIZERS else []))


def pprof(*arguments):
    return run("go", "tool", "pprof", *arguments).stdout


def pprof_top(path, sample_type, *options):
    """pprof's own flat and cumulative value of each function, in the profile's smallest unit."""
    text = pprof("-top", "-nodefraction=0", "-nodecount=1000000", f"-sample_index={sample_type}",
                 *(options or ["-unit=ns"]), path)
    rows = {}
    for line in text.split("cum%\n", 1)[1].splitlines():
        flat, _, _, cumulative, _, name = line.split(None, 5)
        name = name.removesuffix(" (inline)").removesuffix(" (partial-inline)")
        rows[name] = tuple(int(figure.rstrip("nsuB")) for figure in (flat, cumulative))
    return rows

"""The parts that use threads, under ThreadSanitizer."""

import os
import shutil
import sys

import pytest

from harness import BUILD, ROOT, by_function, hotspots, run
from recording import build_busy

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def watched(perf_event):
    """Runs a tool of a build with ThreadSanitizer, which fails on any report."""
    folder = BUILD / "tsan"
    run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DRESULT_SANITIZE=thread",
        "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-g1")
    run("cmake", "--build", folder, "--target", "rcollect", "rconvert", "rmerge", timeout=900)
    # Older runtimes cannot cope with the wider address randomisation of newer kernels.
    return lambda tool, *words: run("setarch", "-R", folder / "bin" / tool, *words,
                                    env={**os.environ, "TSAN_OPTIONS": "exitcode=66"})


def test_recording(watched, tmp_path_factory):
    watched("rcollect", "--repeat", 2, build_busy(tmp_path_factory), "threads", 300)
    assert "leaf" in by_function("result.res")
    many_libraries = "import ssl, sqlite3, decimal, lzma, ctypes; sum(range(10**7))"
    watched("rcollect", "--repeat", 5, sys.executable, "-c", many_libraries)


def test_importing(watched, perf_record, tmp_path_factory):
    run("perf", "record", "-o", "perf.data", "-e", "cpu-clock", "-F", 1000, "--call-graph", "dwarf",
        build_busy(tmp_path_factory), "threads", 300)
    watched("rconvert", "perf.data")
    assert "leaf" in by_function("perf.res")


def test_merging(watched):
    for number in range(100):
        with open(f"{number}.folded", "w") as file:
            file.write(f"main;f{number} 1\n")
        run("rconvert", f"{number}.folded")
    shutil.copy("0.res", "again.res")
    watched("rmerge", "-o", "merged", *os.listdir())
    assert hotspots("merged", "--by", "event")[0]["runs"] == "100"

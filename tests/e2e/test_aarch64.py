"""The build that `./dev cross` makes for AArch64, under qemu-user."""

import os
import re
import shutil

import pytest

from harness import BUILD, ROOT, absent, hotspots, run, table

pytestmark = pytest.mark.full

CROSS = BUILD / "aarch64"
QEMU = ["qemu-aarch64", "-L", BUILD / "aarch64-sysroot"]
FORMAT_TESTS = {"test_file", "test_versions", "test_damage", "test_merge", "test_round_trips"}
# The first four open binaries, whose mappings qemu-user cannot duplicate (mremap from size 0).
# The last would take minutes with emulated floating point.
LEFT_OUT = "^test_(symbols|symbols_search|symbol_cache|unwind|compare_rates)$"


@pytest.fixture(scope="module", autouse=True)
def cross_build():
    if not (CROSS / "build.ninja").exists():
        absent("./dev cross has not been run")
    run("cmake", "--build", CROSS, timeout=1800)
    assert "AArch64" in run("readelf", "-h", CROSS / "lib" / "libresult-agent.so").stdout


def emulated(program, *words, **options):
    folder = "bin" if (CROSS / "bin" / program).exists() else "examples"
    return run(*QEMU, CROSS / folder / program, *words, **options)


def assert_both_read_the_same(*paths):
    for path in paths:
        for tool, *words in [("rconvert", "--to", "csv", "-o", "-"),
                             ("rreport", "hotspots", "--format", "csv"),
                             ("rreport", "summary", "--format", "json")]:
            native = run(tool, *words, path, status=None)
            assert native.returncode in (0, 3) and native.stdout
            assert emulated(tool, *words, path, status=native.returncode).stdout == native.stdout


def test_the_unit_tests_pass():
    # Flipping every bit of a file takes too long under emulation.
    environment = {name: value for name, value in os.environ.items() if name != "RESULT_FULL"}
    done = run("ctest", "--test-dir", CROSS, "--output-on-failure", "-j2", "-E", LEFT_OUT,
               env=environment, timeout=1800, status=None)
    assert done.returncode == 0, done.stdout
    assert FORMAT_TESTS < set(re.findall(r"(\w+) \.+ +Passed", done.stdout))


def test_files_written_there_read_the_same_here():
    emulated("write_profile", "written.res")
    golden = [shutil.copy(path, ".") for path in ROOT.glob("tests/golden/*-timelines.res")]
    emulated("rmerge", "-o", "merged.res", "written.res", *golden)
    emulated("rconvert", "written.res", "--to", "pprof")
    assert_both_read_the_same("written.res", "merged.res", "written.pb.gz")
    assert "75000000 nanoseconds  parse" in run(BUILD / "examples/top_ten", "written.res").stdout
    run("rreport", "verify", "merged.res")


def test_files_written_here_read_the_same_there(perf_event):
    run("rcollect", "--repeat", 3, BUILD / "examples" / "matrix", 300)
    assert_both_read_the_same("result.res", *ROOT.glob("tests/golden/*.res"))


def test_the_agent_counts_tasks_and_samples():
    """The emulator has no perf_event, and needs to be named again for the command."""
    emulated("rcollect", "--sampler", "user", *QEMU, CROSS / "examples" / "polling", 3000)
    assert [row["count"] for row in table("tasks", "result.res")] == ["3000"]
    assert int(hotspots("result.res", "--by", "event")[0]["samples"]) > 0

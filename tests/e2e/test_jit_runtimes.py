"""Python, Node and Java, each with the switches by which it tells profilers of its code."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, MS, PROGRAMS, absent, by_function, hotspots, read_csv, run
from recording import started

pytestmark = pytest.mark.full

PERF = ["perf", "record", "--no-bpf-event", "-N", "-o", "perf.data"]
NODE = ["node", "--interpreted-frames-native-stack"]
JAVA = ["java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit", "-XX:CompileCommand=dontinline,Callers::*"]
JAVA_NAMES = "int Callers.heavy()", "int Callers.light()", "int Callers.leaf(int)"
NAMES = "heavy", "light", "leaf"
COMMANDS = {
    "python3.12": ["python3.12", "-X", "perf", "callers.py"],
    "python3.13": ["python3.13", "-X", "perf", "callers.py"],
    "python3.13-jitdump": ["python3.13", "-X", "perf_jit", "callers.py"],
    "node": [*NODE, "--perf-basic-prof", "callers.js"],
    "node-jitdump": [*NODE, "--perf-prof", "callers.js"],
    "java": [*JAVA, "-cp", ".", "Callers"],
}
WITHOUT_SWITCHES = {
    "python3.12": ["python3.12", "callers.py"],
    "python3.13": ["python3.13", "callers.py"],
    "node": ["node", "callers.js"],
    "java": ["java", JAVA[-1], "-cp", ".", "Callers"],
}


@pytest.fixture(autouse=True)
def remove_runtimes_files(tmp_path):
    yield
    pids = tmp_path / "pids"
    for pid in pids.read_text().split() if pids.exists() else []:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        Path(f"/tmp/jit-{pid}.dump").unlink(missing_ok=True)


def find_python(name):
    program = Path(f"{os.environ.get('RESULT_CONDA', BUILD / 'conda')}-{name}", "bin", name)
    return program if program.exists() else absent(f"{name} is not installed")


def record(recorder, program, *arguments, folder="."):
    """Runs a program of tests/programs/jit in a folder, and notes its pid."""
    shutil.copytree(PROGRAMS / "jit", folder, dirs_exist_ok=True)
    if program == "java":
        run("javac", "Callers.java", cwd=folder)
    if program.startswith("python"):
        program = find_python(program)
    run(*recorder, "sh", "-c", 'echo $$ >> "$0" && exec "$@"', Path("pids").resolve(), program,
        *arguments, cwd=folder)


def check_callers(path, names):
    heavy, light, leaf = names
    rows = by_function(path)
    total = {name: float(rows[name]["total"]) for name in names}
    assert total[heavy] / total[light] == pytest.approx(3, rel=0.25)
    assert total[heavy] + total[light] == pytest.approx(total[leaf], rel=0.1)
    stacks = read_csv(run("rconvert", path, "--to", "csv", "-o", "-").stdout)
    in_leaf = [row for row in stacks if leaf in row["stack"].split(";")]
    whole = [row for row in in_leaf if row["stack"].split(";")[0] in ("_start", "clone3", "clone")]
    assert sum(int(row["samples"]) for row in whole) >= 0.95 * sum(
        int(row["samples"]) for row in in_leaf)
    cut = re.search(r"Cut stacks +(none|.*\((.*)%\))", run("rreport", path).stdout)
    assert float(cut[2] or 0) <= 5


@pytest.mark.parametrize("runtime", COMMANDS)
def test_callers_keep_their_shares_across_folders(perf_event, runtime):
    names = JAVA_NAMES if runtime == "java" else NAMES
    for folder in "here", "some where/else":
        if runtime in WITHOUT_SWITCHES:
            record(["rcollect", "--runtimes"], *WITHOUT_SWITCHES[runtime], folder=folder)
            assert not list(Path(folder).glob("*.log"))
        else:
            record(["rcollect"], *COMMANDS[runtime], folder=folder)
        check_callers(f"{folder}/result.res", names)
        assert hotspots(f"{folder}/result.res", "--scripts")[0]["function"] == names[2]
    run("rmerge", "-o", "both.res", "here/result.res", "some where/else/result.res")
    merged = [row for row in hotspots("both.res", "--sum") if row["function"] in names]
    assert sorted(row["function"] for row in merged) == sorted(names)
    for row in merged:
        assert int(row["total"]) == sum(
            int(by_function(f"{folder}/result.res")[row["function"]]["total"])
            for folder in ("here", "some where/else"))


@pytest.mark.parametrize("runtime", WITHOUT_SWITCHES)
def test_a_bare_runtime_gets_advice_and_with_runtimes_leaves_no_map(perf_event, runtime):
    record(["rcollect"], *WITHOUT_SWITCHES[runtime])
    assert "record with rcollect --runtimes" in run("rreport", "result.res").stdout
    older = set(Path("/tmp").glob("perf-*.map"))
    record(["rcollect", "--runtimes"], *WITHOUT_SWITCHES[runtime])
    assert "no names" not in run("rreport", "result.res").stdout
    its_map = Path(f"/tmp/perf-{Path('pids').read_text().split()[-1]}.map")
    assert its_map in older or not its_map.exists()


@pytest.mark.parametrize("option", ["-XX:+UseG1GCC", "-XX:+DebugNonSafepoints"])
def test_a_jvm_refuses_the_same_options_with_runtimes(option):
    assert run("rcollect", "--runtimes", "java", option, "-version", status=None).returncode == 1


@pytest.mark.parametrize("runtime", ["python3.12", "python3.13-jitdump", "node-jitdump"])
def test_perf_data_needs_no_injection(perf_record, runtime):
    record([*PERF, "-k", "mono", "-e", "cpu-clock", "-F", "1000",
            "--call-graph", "dwarf,16384", "-m", "2048" if os.geteuid() == 0 else "128"],
           *COMMANDS[runtime])
    check_callers("perf.data", NAMES)


def check_turns(path):
    rows = by_function(path, "--sum")
    assert [int(rows[f"turn{turn}"]["total"]) / MS for turn in range(24)] == pytest.approx(
        [150] * 24, rel=0.25)


@pytest.mark.parametrize("switch", ["--perf-basic-prof", "--perf-prof"])
def test_node_functions_that_take_turns_each_get_their_time(perf_event, switch):
    record(["rcollect"], *NODE, "--expose-gc", switch, "turns.js")
    check_turns("result.res")


def test_a_map_makes_up_for_a_jitdumps_buffer_when_files_rotate(perf_event):
    record(["rcollect", "--rotate", 1, "-o", "files"], *NODE, "--expose-gc", "--perf-prof",
           "--perf-basic-prof", "turns.js")
    run("rmerge", "-o", "all.res", *Path("files").glob("*.res"))
    check_turns("all.res")


@pytest.mark.parametrize("tiers", [[], ["--no-opt", "--no-sparkplug"]])
def test_v8s_builtins_keep_the_function_that_called_them(perf_event, tiers):
    record(["rcollect"], *NODE, "--perf-basic-prof", *tiers, "builtins.js")
    rows = by_function("result.res")
    assert int(rows["inner"]["total"]) >= 0.9 * int(rows["outer"]["total"])


def test_a_jvm_is_named_by_a_map_that_it_writes_afterwards(perf_event):
    shutil.copy(PROGRAMS / "jit" / "Callers.java", ".")
    run("javac", "Callers.java")
    with started(*JAVA, "Callers", "1000000") as jvm:
        Path("pids").write_text(str(jvm.pid))
        run("rcollect", "-p", jvm.pid, "--delay", 2, "-d", 2)
        assert not by_function("result.res").keys() & JAVA_NAMES
        run("jcmd", jvm.pid, "Compiler.perfmap")
    run("rconvert", "result.res", "--symfs", "/", "-o", "named.res")
    assert by_function("named.res").keys() >= set(JAVA_NAMES)


def test_perf_data_finds_the_map_of_a_running_container(perf_record):
    container = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    if run(*container, "true", status=None).returncode:
        pytest.skip("this user cannot make namespaces")
    script = (PROGRAMS / "jit" / "callers.js").read_text() + "console.log(); for (;;) main();"
    with started(*container, "sh", "-c", 'mount -t tmpfs none /tmp && exec "$@"', "sh", *NODE,
                 "--perf-basic-prof", "-e", script) as outside:
        outside.stdout.readline()
        pid = Path(f"/proc/{outside.pid}/task/{outside.pid}/children").read_text().strip()
        run(*PERF, "-e", "cpu-clock", "-p", pid, "sleep", "0.5")
        assert hotspots("perf.data")[0]["module"] == "[JIT]"
        assert hotspots("perf.data")[0]["function"] in {"main", *NAMES}

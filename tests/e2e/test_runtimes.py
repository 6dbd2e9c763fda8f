"""rcollect --runtimes, and the advice without it. Shell scripts stand in for the runtimes here;
test_jit_runtimes.py has the real ones."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import by_function, run, table

VARIABLES = "PYTHONPERFSUPPORT", "NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "DOTNET_PerfMapEnabled"
MAPS = {
    "python": "7f00 b py::f:/a.py",
    "node": "7f00 300 Builtin:RecordWrite",
    "jvm": "0x00007f0000000000 0x0000000000000100 Interpreter",
    "dotnet": "0x7F00 10 void [System.Private.CoreLib] System.A::B()[PreJIT]",
    "luajit": "7f00 10 TRACE_1::a.lua:3",
}
# Writes the map of the runtime $1, and outlasts the look that rcollect takes at it if $2 is given.
RUNTIME = """#!/bin/sh
echo $$ > "$PIDS/$1"
cat "$PIDS/../$1.txt" > /tmp/perf-$$.map
[ $1 != node ] || : > isolate-0x1234-$$-v8.log
[ $# = 1 ] || sleep 1
"""


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path):
    for name in *VARIABLES, "PYTHON_PERF_JIT_SUPPORT", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    Path("pids").mkdir()
    for name, line in MAPS.items():
        Path(f"{name}.txt").write_text(line + "\n")
    # A map of an earlier process with the same pid would rightly be left alone.
    Path("runtime").write_text(RUNTIME.replace("\n", "\nrm -f /tmp/perf-$$.map\n", 1))
    Path("runtime").chmod(0o755)
    yield
    for pid in (tmp_path / "pids").iterdir():
        Path(f"/tmp/perf-{int(pid.read_text())}.map").unlink(missing_ok=True)


def maps_left():
    return {pid.name for pid in Path("pids").iterdir()
            if Path(f"/tmp/perf-{int(pid.read_text())}.map").exists()}


def environment(*options):
    lines = run("rcollect", *options, "sh", "-c", "env").stdout.splitlines()
    return {name: value for name, _, value in (line.partition("=") for line in lines)
            if name in VARIABLES}


def test_switches_add_to_the_users(monkeypatch):
    assert environment() == {}
    ours = environment("--runtimes")
    assert (ours["PYTHONPERFSUPPORT"], ours["DOTNET_PerfMapEnabled"]) == ("01", "03")
    assert "--perf-basic-prof" in ours["NODE_OPTIONS"].replace("_", "-").split()
    assert "-XX:+DumpPerfMapAtExit" in ours["JAVA_TOOL_OPTIONS"].split()
    for name, value in zip(VARIABLES, ["0", "--perf-prof", '-Da="b c"', "1"]):
        monkeypatch.setenv(name, value)
    assert environment("--runtimes") == {
        "PYTHONPERFSUPPORT": "0", "DOTNET_PerfMapEnabled": "1",
        "NODE_OPTIONS": "--interpreted-frames-native-stack --perf-prof",
        "JAVA_TOOL_OPTIONS": ours["JAVA_TOOL_OPTIONS"] + ' -Da="b c"'}


def test_node_is_left_alone_where_its_log_would_go_to_standard_output():
    done = run("rcollect", "--runtimes", "-o", Path("result.res").resolve(), "env", cwd="/proc/sys")
    assert "PYTHONPERFSUPPORT=" in done.stdout and "NODE_OPTIONS=" not in done.stdout


ALL = "; ".join(f"./runtime {name}" for name in MAPS)


@pytest.mark.parametrize("options", [[], ["--sampler", "user"], ["--rotate", "20ms", "-o", "out"]])
def test_only_the_files_of_its_switches_are_removed(options):
    Path("isolate-0x1234-1-v8.log").touch()
    run("rcollect", "--runtimes", *options, "sh", "-c", ALL)
    assert maps_left() == {"luajit"}
    assert [path.name for path in Path().glob("*.log")] == ["isolate-0x1234-1-v8.log"]


def test_files_that_the_user_asked_for_stay(monkeypatch):
    monkeypatch.setenv("PYTHONPERFSUPPORT", "1")
    monkeypatch.setenv("NODE_OPTIONS", "--perf-basic-prof")
    run("rcollect", "--runtimes", "sh", "-c", ALL, "-XX:+DumpPerfMapAtExit")
    assert maps_left() == set(MAPS) - {"dotnet"}
    assert list(Path().glob("*.log"))


def test_a_child_has_its_own_folder_and_switches_and_a_stranger_its_files():
    Path("script").write_text("""mkdir sub; echo > started; read -r _ < written
        (cd sub && ../runtime node slowly) & ./runtime python -X perf; wait""")
    os.mkfifo("started")
    os.mkfifo("written")
    stranger = "read -r _ < started; ./runtime jvm; echo > written"
    with subprocess.Popen(["sh", "-c", stranger]) as other:
        try:
            run("rcollect", "--runtimes", "sh", "script")
        finally:
            other.kill()
    assert maps_left() == {"python", "jvm"}
    assert not list(Path("sub").iterdir())


def test_a_childs_own_variables_are_told_from_ours():
    Path("script").write_text("""PYTHONPERFSUPPORT=1 ./runtime python slowly &
        DOTNET_PerfMapEnabled=3 ./runtime dotnet slowly &
        JAVA_TOOL_OPTIONS=-XX:Flags=mine ./runtime jvm slowly &
        NODE_OPTIONS="--require hook $NODE_OPTIONS" ./runtime node slowly; wait""")
    run("rcollect", "--runtimes", "sh", "script")
    assert maps_left() == {"python", "dotnet", "jvm"}
    assert not list(Path().glob("*.log"))


def test_a_remark_tells_of_a_node_that_could_not_write_its_log():
    Path("runtime").write_text(Path("runtime").read_text().replace(": >", "true"))
    done = run("rcollect", "--runtimes", "sh", "-c", 'cd /proc/sys; "$0" node slowly',
               Path("runtime").resolve())
    assert "V8's log to its standard output" in done.stderr and "/proc/sys" in done.stderr


@pytest.mark.parametrize("version, is_strict", [("1.8.0_412", False), ("11.0.2", False),
                                                ("17.0.15", True), ("21", True)])
def test_only_a_jvm_that_may_be_old_passes_over_unknown_options(version, is_strict):
    Path("jdk/bin").mkdir(parents=True)
    Path("jdk/release").write_text(f'IMPLEMENTOR="a"\nJAVA_VERSION="{version}"\n')
    Path("jdk/bin/java").write_text('#!/bin/sh\necho "$JAVA_TOOL_OPTIONS"\n')
    Path("jdk/bin/java").chmod(0o755)
    Path("java").symlink_to("jdk/bin/java")
    options = run("rcollect", "--runtimes", "./java").stdout
    assert "+DumpPerfMapAtExit" in options and ("IgnoreUnrecognized" not in options) == is_strict


def test_a_daemon_keeps_its_map():
    os.mkfifo("written")
    Path("daemon").write_text("""echo $$ > pids/python; rm -f /tmp/perf-$$.map
        cat python.txt > /tmp/perf-$$.map; echo > written; exec sleep 300""")
    done = run("rcollect", "--runtimes", "sh", "-c", "sh daemon >&- 2>&- & read -r _ < written")
    pid = int(Path("pids/python").read_text())
    os.kill(pid, signal.SIGKILL)
    assert maps_left() == {"python"}
    assert f"the files of 1 running process, such as /tmp/perf-{pid}.map" in done.stderr


@pytest.mark.parametrize("options", [["--process", "absent"], ["--count", "true"]])
def test_it_needs_a_command_and_samples(options):
    said = run("rcollect", "--runtimes", *options, status=125).stderr
    assert "--runtimes does not go with" in said


def advice(rows, *options):
    Path("in.csv").write_text("function,module,value\n" + "\n".join(rows) + "\n")
    return [row["text"] for row in table("summary", "in.csv", *options) if row["key"] == "advice"]


@pytest.mark.parametrize("rows, words", [
    (["_PyEval_EvalFrameDefault,libpython3.12.so.1.0,1"], "or start it with -X perf"),
    (["_PyEval_EvalFrameDefault,python3.9,1"], "Python 3.9 does not"),
    (["PyEval_EvalFrameEx,python2.7,1"], "py-spy record -f speedscope"),
    (["_PyEval_EvalFrameDefault,gdb,1"], "-X perf. Before Python 3.12, `py-spy"),
    (["_PyEval_EvalFrameDefault,python3.13,9", "py::f:/a.py,[JIT],1"], "--scripts"),
    (["[JIT],[JIT],9", "main,node,1"], "--perf-basic-prof"),
    (["[JIT],[JIT],9", "f,libjvm.so,1"], "jcmd PID Compiler.perfmap"),
    (["[JIT],[JIT],9", "f,libcoreclr.so,1"], "DOTNET_PerfMapEnabled=3"),
    (["[JIT],[JIT],9", "f,luajit,1"], "must write a perf map"),
])
def test_the_summary_names_the_switch_that_would_help(rows, words):
    [text] = advice(rows)
    assert words in text


def test_there_is_no_advice_where_none_would_help():
    assert not advice(["_PyEval_EvalFrameDefault,python3.12,1", "work,app,99"])
    assert not advice(["[JIT],[JIT],1", "int A.f(),[JIT],9", "f,libjvm.so,1"])
    assert not advice(["_PyEval_EvalFrameDefault,python3.12,1"], "--hide", "[JIT]")


def test_rcollect_advises_on_a_bare_interpreter_and_hides_frames_only_in_its_summary():
    busy = "/usr/bin/python3", "-c", "for i in range(3000000): pass"
    said = run("rcollect", *busy).stderr
    assert "py-spy" in said or "--runtimes" in said
    said = run("rcollect", "--hide", "PyEval_EvalFrame", *busy).stderr
    assert "Function" in said and "PyEval_EvalFrame" not in said
    assert "_PyEval_EvalFrameDefault" in by_function("result.res")

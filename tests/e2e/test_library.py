"""The libraries as an outsider meets them: their headers, their symbols and the examples."""

import re
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZERS, by_function, fails, hotspots, pprof_top, run

FOLDERS = {"result": ROOT / "libresult/include", "result-convert": ROOT / "libconvert/include",
           "task": ROOT / "agent/include"}
HEADERS = {path.name: path for folder in FOLDERS.values()
           for path in sorted(folder.glob("result/*.h"))}
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", *(f"-I{path}" for path in FOLDERS.values())]
DIALECTS = [("gcc", "c99"), ("clang", "c99"), ("g++", "c++11"), ("clang++", "c++11"),
            ("g++", "c++20"), ("clang++", "c++20")]
GOLDEN = ROOT / "tests" / "golden"
TOP_TEN = BUILD / "examples" / "top_ten"
WRITE_PROFILE = BUILD / "examples" / "write_profile"


def check_syntax(compiler, standard, sources, *flags):
    ending = "cpp" if "+" in compiler else "c"
    paths = [Path(f"{number}.{ending}") for number in range(len(sources))]
    for path, source in zip(paths, sources):
        path.write_text(source)
    run(compiler, f"-std={standard}", "-fsyntax-only", *STRICT, *flags, *paths)


def includes(*names):
    return "".join(f"#include <{name}>\n" for name in names)


# ---- Headers ----

@pytest.mark.parametrize("compiler, standard", DIALECTS)
def test_each_header_compiles_alone_twice_and_without_padding(compiler, standard):
    assert {"result.h", "convert.h", "task.h"} < set(HEADERS)
    check_syntax(compiler, standard, [includes(f"result/{name}") * 2 for name in HEADERS],
                 "-Wpadded", "-Wconversion", "-Wundef")


def test_result_h_brings_in_all_of_its_library():
    umbrella = HEADERS["result.h"].read_text()
    for path in FOLDERS["result"].glob("result/*.h"):
        assert path.name == "result.h" or f"<result/{path.name}>" in umbrella


def test_no_name_clashes_with_the_resolver():
    """glibc's has our prefix, for functions and for macros."""
    names = ["resolv.h", "netdb.h", "result/convert.h", "result/task.h"]
    check_syntax("gcc", "gnu11", [includes(*names), includes(*reversed(names))], "-Wsystem-headers",
                 "-Wno-pedantic")


def test_a_cxx_program_links_and_runs():
    Path("client.cpp").write_text(includes("result/convert.h", "result/task.h", "cstdio") + r"""
        int main(int, char **argv)
        {
            res_task_scope task("client", "open");
            res_import_opts opts = {};
            opts.struct_size = sizeof opts;
            opts.format = "res";
            res_result *result = nullptr;
            if (res_import_open(argv[1], &opts, &result, nullptr) != RES_OK)
                return 1;
            std::printf("%s %d.%d.%d %s\n", res_version(), RES_VERSION_MAJOR, RES_VERSION_MINOR,
                        RES_VERSION_PATCH, res_run_get_info(res_result_run(result, 0))->tool);
            res_result_close(result);
        }""")
    run("g++", "-std=c++11", *STRICT, "client.cpp", "-o", "client", f"-L{BUILD}/lib",
        f"-Wl,-rpath,{BUILD}/lib", "-lresult-convert", "-lresult",
        *([f"-fsanitize={SANITIZERS}"] if SANITIZERS else []))
    library, headers, tool = run("./client", GOLDEN / "v1.0-timelines.res").stdout.split()
    assert library == headers and tool == "fixture"


# ---- Symbols ----

@pytest.mark.parametrize("library", ["result", "result-convert"])
def test_a_library_exports_what_its_headers_declare_and_no_more(library):
    declared = {name for path in FOLDERS[library].glob("result/*.h")
                for name in re.findall(r"^RES_API [^(;]*?(\w+)\(", path.read_text(), re.MULTILINE)}
    symbols = run("nm", "--dynamic", "--defined-only", BUILD / "lib" / f"lib{library}.so").stdout
    # Each version of the version script is an absolute symbol.
    exported = {name.partition("@")[0] for _, kind, name in map(str.split, symbols.splitlines())
                if kind != "A"}
    assert declared and exported == declared


def test_the_core_needs_only_zstd_and_protobuf_c():
    section = run("readelf", "--dynamic", BUILD / "lib" / "libresult.so").stdout
    needed = set(re.findall(r"\(NEEDED\).*\[lib([\w-]+)\.so", section))
    assert needed - ({"asan", "ubsan", "tsan"} if SANITIZERS else set()) \
        == {"zstd", "protobuf-c", "m", "c"}


# ---- The examples ----

def top_ten(path):
    return [tuple(line.split(None, 2)) for line in run(TOP_TEN, path).stdout.splitlines()]


def test_the_written_profile_is_what_rreport_and_pprof_read():
    run(WRITE_PROFILE, "demo.res")
    expected = {"parse": (75_000_000, 75_000_000), "main": (25_000_000, 100_000_000)}
    run("rreport", "verify", "demo.res")
    assert {name: (int(row["self"]), int(row["total"]))
            for name, row in by_function("demo.res").items()} == expected
    assert [(row["file"], row["line"], row["module"], row["samples"])
            for row in hotspots("demo.res", "--by", "line")] \
        == [("parse.c", "40", "demo", "75"), ("main.c", "12", "demo", "25")]
    run("rconvert", "demo.res", "-o", "demo.pb.gz")
    assert pprof_top("demo.pb.gz", 1) == expected
    assert top_ten("demo.pb.gz") == [("75000000", "nanoseconds", "parse"),
                                     ("25000000", "nanoseconds", "main")]


def test_top_ten_gives_means_in_the_scale_of_the_source():
    Path("runs.csv").write_text("run,function,cpu_ms\n" + "".join(
        f"{name},f{number},{number}.25\n" for name in "ab" for number in range(12)) + "c,f11,0.5\n")
    rows = top_ten("runs.csv")
    assert rows == [(row["self"], row["unit"], row["function"])
                    for row in hotspots("runs.csv")[:10]]
    assert len(rows) == 10 and Decimal(rows[0][0]) == Decimal("7.666667")


def test_list_sums_gives_every_run_in_one_unit():
    Path("a.csv").write_text("thread,function,cpu_ms\nmain,f,1.5\n")
    Path("b.csv").write_text("thread,function,cpu_us\nworker,g,7\n")
    run("rmerge", "-o", "both.res", "a.csv", "b.csv")
    assert run(BUILD / "examples" / "list_sums", "both.res").stdout.splitlines() == [
        "0\tmain\t1500 microseconds\tf", "1\tworker\t7 microseconds\tg"]


def test_convert_in_memory_sends_what_pprof_reads():
    example = BUILD / "examples" / "convert_in_memory"
    Path("sent.pb.gz").write_bytes(run(example, "pprof", text=False).stdout)
    assert pprof_top("sent.pb.gz", 0, "-unit=count") == {"parse": (75, 75), "main": (25, 100)}
    assert "no-such" in fails(example, "no-such")


def test_cancel_import_stops_at_an_interrupt_and_keeps_the_old_file():
    example = BUILD / "examples" / "cancel_import"
    run(example, "-", "out.res", input="main;f 7\n")
    with subprocess.Popen([example, "-", "out.res"], stdin=subprocess.PIPE,
                          stderr=subprocess.PIPE) as job:
        # More than a pipe holds, so the import is under way once it is written.
        job.stdin.write(b"main;g 1\n" * 200_000)
        job.stdin.flush()
        job.send_signal(signal.SIGINT)
        assert b"cancelled" in job.communicate()[1] and job.returncode == 130
    assert [path.name for path in Path().iterdir()] == ["out.res"]
    assert top_ten("out.res")[0][::2] == ("7", "f")


def test_name_addresses_finds_its_own_functions():
    run(BUILD / "examples" / "name_addresses", "own.res")
    totals = {name: int(row["total"]) for name, row in by_function("own.res").items()}
    assert (totals["main"], totals["note_allocation"], totals["parse"]) == (4000, 4000, 3000)


def test_the_examples_tell_of_failure_and_damage():
    assert "usage" in fails(TOP_TEN) and "usage" in fails(WRITE_PROFILE)
    assert "none: cannot open" in fails(TOP_TEN, "none")
    assert "none/x.res: cannot write" in fails(WRITE_PROFILE, "none/x.res")
    done = run(TOP_TEN, GOLDEN / "v1.0-unfinished.res")
    assert "unfinished" in done.stderr and done.stdout


@pytest.mark.parametrize("name", ["top_ten.c", "list_sums.c", "write_profile.c",
                                  "convert_in_memory.c", "cancel_import.c"])
def test_the_manual_shows_the_example_as_it_is(name):
    source = (ROOT / "examples" / "library" / name).read_text()
    assert f"```c\n{source}```" in (ROOT / "docs" / "library.md").read_text()
    check_syntax("gcc", "c99", [source])


# ---- Messages ----

def test_no_message_of_the_libraries_names_a_tool_or_its_flags():
    tools = ["rcollect", "rconvert", "rmerge", "rreport", "rdiff"]
    flags = {flag for tool in tools
             for flag in re.findall(r"--[a-z][\w-]+", run(tool, "--help").stdout)}
    assert {"--event", "--symfs"} <= flags
    folders = ["support", "libresult", "capture", "format_support", "importers", "exporters",
               "libconvert"]
    # Comments and characters are matched only so that their quotes start no text.
    token = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])+'|((?:"(?:\\.|[^"\\])*"\s*)+)""", re.DOTALL)
    texts = [(path, re.sub(r'"\s*"', "", text))
             for folder in folders for path in (ROOT / folder).rglob("*.[ch]")
             for text in token.findall(path.read_text()) if text]
    assert any("cannot open" in text for _, text in texts)

    def names_ours(text):
        # Another profiler's command may well have a flag that ours have too.
        text = re.sub(r"\b(perf|py-spy|jfr|node|valgrind|dotnet-trace|go tool) [^;]*", "", text)
        return set(re.findall(r"[\w-]+", text)) & {*tools, *flags}

    assert [(path.name, text) for path, text in texts if names_ours(text)] == []


def test_the_tools_say_how_to_follow_the_advice_of_the_libraries():
    assert fails(TOP_TEN, TOP_TEN).strip().endswith("record it first")
    assert "record it first with rcollect" in fails("rreport", TOP_TEN)
    run(WRITE_PROFILE, "one.res")
    Path("two.res").write_bytes(Path("one.res").read_bytes() * 2)
    assert "merge them with rmerge" in run("rreport", "two.res", status=3).stderr
    Path("events.csv").write_text("function,cycles,instructions\nf,1,2\n")
    assert "picked with --event" in run("rconvert", "events.csv", "-o", "out.json").stderr
    Path("counts.csv").write_text("12,,page-faults,1000,100.00,,\n")
    assert "(rreport hotspots --by event)" in fails("rconvert", "counts.csv", "-o", "out.pb.gz")

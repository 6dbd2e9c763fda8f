"""What scripts written against a release rely on: flags, their words, columns, keys and statuses.

Every check lets more be there. So add to these lists with each release, and never take from them.
"""

import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from comparing import PROGRAM, diff_rows, recorded, sides
from harness import ROOT, run, table
from machine_code import assemble, sampled, symbols_of
from reports import phases, text
from scene import scene
from tables import save

ADDITIONS = ROOT / "tests/golden/v1.1-additions.res"

# ---- Flags. One that takes a value ends in =. ----

FRAME_FLAGS = "--show= --hide= --scripts"
INPUT_FLAGS = f"""--from= --symfs= --kallsyms= --debuginfod --where= --process= --thread= --time=
                  --label= --function= --fields= --weight= --started= {FRAME_FLAGS}"""
FLAGS = {
    "rcollect": f"""-p,--pid= --process= -a,--all --delay= -d,--duration= --start-paused --repeat=
                    --versus= -e,--event= --analysis= --spread --list -F,--frequency= -c,--period=
                    --count --sampler= --stacks= --stack-size= --no-switches --label=
                    --embed-source -q,--quiet --children --cgroup= --cpu= --together
                    --together-cpus= --fields= --weight= --wall --check --runtimes --rotate= --keep=
                    --embed-code {FRAME_FLAGS}""",
    "rconvert": f"--to= --sum --event= --no-inline --embed-code {INPUT_FLAGS}",
    "rmerge": f"--files-from= --collapse= --skip-bad --list= {INPUT_FLAGS}",
    "rreport": f"""--event= --sum --no-inline --format= --by= -n,--top= --threshold= --depth=
                   --analysis= --variant= --total --source-dir= --embed-source --sort= --core=
                   {INPUT_FLAGS}""",
    "rdiff": f"""--split= --base= --by= --event= --total --normalize --no-inline --fail-above=
                 -n,--top= --format= --series --gate= {INPUT_FLAGS}""",
}


@pytest.mark.parametrize("tool", FLAGS)
def test_flags(tool):
    found = set()
    for letter, name, value in re.findall(r"^  (?:(-\w), |    )(--[\w-]+)( \S)?",
                                          run(tool, "--help").stdout, re.MULTILINE):
        flag = name + "=" * bool(value)
        found |= {flag, f"{letter},{flag}"}
    assert {*FLAGS[tool].split(), "-o,--output=", "-h,--help", "--version"} - found == set()


KEYS = "function module line thread process program run host event task label:KEY"
IMPORTS = """res perf pprof csv folded vtune perfstat jfr heapprofile cpuprofile speedscope
             hyperfine gbench callgrind perfscript"""


@pytest.mark.parametrize("tool, flag, words", [
    ("rcollect", "--stacks", "dwarf fp none"), ("rcollect", "--sampler", "auto perf user"),
    ("rmerge", "--list", "files runs"),
    ("rconvert", "--to", "res perf pprof csv folded firefox svg speedscope"),
    ("rreport", "--sort", "self total"), ("rdiff", "--gate", "rows memory"),
    ("rreport", "--format", "text csv json xml"), ("rreport", "--by", KEYS),
    ("rdiff", "--format", "text csv json markdown html"), ("rdiff", "--by", KEYS),
    *[(tool, "--from", IMPORTS) for tool in ("rconvert", "rmerge", "rreport", "rdiff")]])
def test_words_that_flags_take(tool, flag, words):
    """A flag's value is checked before --version is answered."""
    assert run(tool, flag, "no-such-word", "--version", status=None).returncode != 0
    for word in words.split():
        run(tool, flag, word, "--version")


FILTERS = "--where=host=alpha --process=app --thread=worker --time=0:1 --label=phase=solve"
COMMON = f"--from=res --sum --symfs=. --function=solve {FILTERS}"
SAMPLED = f"{COMMON} --event=cpu-clock --no-inline"


@pytest.mark.parametrize("view, flags", [
    ("summary", f"{SAMPLED} --top=1"), ("hotspots", f"{SAMPLED} --top=1 --by=line --sort=self"),
    ("callers", f"{SAMPLED} --top=1 --by=line --sort=self"),
    ("callees", f"{SAMPLED} --top=1 --by=line --sort=self"),
    ("hotspots", "--show=app --hide=main"),
    ("top-down", f"{SAMPLED} --threshold=1 --depth=2"),
    ("bottom-up", f"{SAMPLED} --threshold=1 --depth=2"), ("source", f"{SAMPLED} --source-dir=."),
    ("metrics", f"{COMMON} --no-inline --top=1 --by=line --total --analysis=hotspots "
                "--variant=generic"),
    ("tasks", f"--from=res --sum {FILTERS} --top=1 --by=thread"),
    ("runs", f"{COMMON} --event=cpu-clock"), ("html", f"{SAMPLED} --source-dir=. --embed-source"),
    ("verify", "--from=res")])
def test_flags_that_views_take(view, flags):
    run("rreport", view, phases(), *flags.split())


# ---- Columns. One that is a number in JSON ends in #. ----

KEY_COLUMNS = {
    "function": "function module", "module": "module", "line": "file line# function module",
    "thread": "thread tid#", "process": "process pid#", "run": "run", "host": "host", "event": "",
    "task": "task", "label:phase": "label", "program": "program"}
HOTSPOTS = "event unit runs# samples# self# total# self_ci95#"
SPLIT = "self_poor# self_ok# self_ideal# utilization"
METRICS = "analysis variant scope kind name unit value# samples# reliable# note core"
TREE = "event unit id# parent# depth# function module runs# samples# self# total#"
TASKS = """domain task count# total_ns# mean_ns# max_ns# p50_ns# p90_ns# p99_ns# thread_percent#
           runs#"""
VIEW_COLUMNS = {
    "summary": "section key name module value# unit text", "top-down": TREE, "bottom-up": TREE,
    "source": "event unit function module file line# runs# samples# self# total# hottest# text",
    "tasks": TASKS, "tasks --by thread": f"{TASKS} thread",
    "runs": """run host start labels command state elapsed_ns# event unit runs# samples# value#
               outlier#""",
    "verify": "item text",
    **{f"hotspots --by {key}": f"{HOTSPOTS} {columns} {'counted#' if key == 'event' else SPLIT}"
       for key, columns in KEY_COLUMNS.items()},
    **{f"metrics --by {key}": f"{METRICS} {columns}" for key, columns in KEY_COLUMNS.items()},
}
CHANGES = """event unit base# new# change_percent# p_adjusted# verdict presence difference#
             difference_ci95# change_percent_ci95# p# detectable_percent# runs_needed# base_runs#
             new_runs# pairs# withheld group"""
EXPORT = """run host process thread event unit stack function module file line samples value counted
            pid tid labels sample_labels partial run_count event_index stack_modules stack_symbols
            stack_files stack_inlined event_details run_details run_modules"""


def check_header(columns, *command):
    header = next(csv.reader(run(*command).stdout.splitlines()))
    assert [name for name in columns.replace("#", "").split() if header.count(name) != 1] == []


def check_columns(columns, *command):
    check_header(columns, *command, "--format", "csv")
    rows = json.loads(run(*command, "--format", "json").stdout)
    assert isinstance(rows, list) and rows
    for column in columns.split():
        kinds = {int, float, type(None)} if column.endswith("#") else {str}
        assert {type(row[column.rstrip("#")]) for row in rows} <= kinds, column


@pytest.mark.parametrize("view", VIEW_COLUMNS)
def test_columns_of_rreport(view):
    check_columns(VIEW_COLUMNS[view], "rreport", *view.split(), scene("three.res"))


@pytest.mark.parametrize("key", [key for key in KEY_COLUMNS if key not in ("run", "host")])
def test_columns_of_rdiff(key):
    check_columns(f"{CHANGES} {KEY_COLUMNS[key]}", "rdiff", *sides(), "--by", key)


@pytest.mark.parametrize("view, function", [("callers", "solve"), ("callees", "main")])
def test_columns_of_calls(view, function):
    check_columns(f"{HOTSPOTS} function module {SPLIT}", "rreport", view, ADDITIONS, "--function",
                  function)


def test_columns_of_loads():
    check_columns("function module level runs# samples# loads# latency# mean_latency#",
                  "rreport", "memory", ADDITIONS)


def test_columns_of_assembly():
    binary = assemble("aarch64")
    path = sampled(binary, (symbols_of(binary)["again"][0], 5), options=["--symfs", "/"])
    check_columns("""event unit function module build_id address instruction file line# inlined
                     runs# samples# self# target hottest_loop#""", "rreport", "assembly", path,
                  "--symfs", "/")


def test_columns_of_the_export():
    check_header(EXPORT, "rconvert", scene("one.res"), "--to", "csv", "-o", "-")


@pytest.mark.parametrize("what, columns", [("files", "path"),
                                           ("runs", "path state run member event unit cause")])
def test_columns_of_rmerge(what, columns):
    check_header(columns, "rmerge", "--list", what, scene("one.res"))


# ---- The summary's keys, and the words that stand in cells ----

SUMMARY = {
    "overview": "elapsed_time# cpu_time# user_time# system_time# busy_cpus# threads# runs#",
    "events": "event#", "hotspots": "self#", "utilization": "source histogram# usage#",
    "quality": """partial_runs# lost_samples# throttles# cut_stacks# unresolved_share#
                  excluded_kernel_time# sampled_share# note""",
    "collection": "command attached_to exit_status# tool recorder sampling stacks labels start",
    "platform": "host cpu_model cpu_count# architecture kernel memory", "details": "anything",
}


def a_run_that_knows_everything():
    details = """tool=t start_unix_ns=1 architecture=a cpu_model=c cpu_count=1 kernel=k flags=28
                 elapsed_ns=9 user_ns=4 system_ns=1 threads=1 command=app busy_ns=4 busy_ns=5"""
    properties = ["note", "attached to", "recorder", "stacks", "memory", "anything"]
    details = ";".join([*details.split(), *(f"property={key}=x" for key in properties)])
    return save("run,host,labels,function,event,unit,samples,value,counted,partial,"
                "event_details,run_details\n"
                f"1,h,a=b,f,cpu-clock,nanoseconds,1,5,5,,flags=32;period=5,{details}\n"
                "2,h,a=b,f,cpu-clock,nanoseconds,1,5,,unfinished,,\n")


def test_keys_of_the_summary():
    path = a_run_that_knows_everything()
    released = {(section, key) for section, keys in SUMMARY.items() for key in keys.split()}
    assert released - {(row["section"], row["key"] + "#" * bool(row["value"]))
                       for row in table("summary", path, status=3)} == set()
    root = ElementTree.fromstring(text(path, "--format", "xml", status=3))
    assert root.tag == "summary"
    assert released - {(section.tag, entry.get("key") + "#" * ("value" in entry.attrib))
                       for section in root for entry in section.findall("entry")} == set()
    assert {"key", "name", "module", "value", "unit"} <= root.find("hotspots/entry").attrib.keys()


def test_keys_of_a_summary_of_waits():
    assert ("waits", "futex") in {(row["section"], row["key"])
                                  for row in table("summary", ADDITIONS, "--event", "wall-clock")}
    assert {row["label"] for row in table("hotspots", ADDITIONS, "--by", "label:state", "--event",
                                          "wall-clock")} == {"running", "waiting"}


def test_words_in_the_cells_of_metrics():
    path = a_run_that_knows_everything()
    rows = table("metrics", path, status=3) + table("metrics", path, "--total", status=3)
    assert {row["scope"] for row in rows} >= {"counted", "sampled", "self", "total"}
    assert {row["kind"] for row in rows} >= {"metric", "event", "coverage"}
    assert {row["unit"] for row in rows} >= {"nanoseconds", "ratio", "percent"}


@pytest.mark.parametrize("analysis, metrics, variants", [
    ("hotspots", "time cpus", ""),
    ("snapshot", "cpus faults_per_ms switches_per_ms ghz ipc mispredicted cache_mpki", ""),
    ("memory", "page_faults faults_per_ms l1_mpki l2_mpki l3_mpki ll_mpki cache_mpki dram_pki",
     "intel zen neoverse generic"),
    ("uarch", """ipc retiring front_end_bound bad_speculation back_end_bound smt_contention
                 front_end_stalls back_end_stalls""",
     """skylake skylake-smt icelake sapphirerapids lunarlake zen4 zen5 neoverse-n1 neoverse-n2
        neoverse-n2-r0p2 neoverse-v1 neoverse-v2 neoverse-v3 generic skylake-smt-thread
        icelake-general sapphirerapids-general lunarlake-general gracemont crestmont skymont""")],
    ids=["hotspots", "snapshot", "memory", "uarch"])
def test_names_in_the_shipped_analyses(analysis, metrics, variants):
    root = ElementTree.parse(ROOT / "analyses" / f"{analysis}.xml")
    for tag, names in (("metric", metrics), ("variant", variants)):
        assert set(names.split()) <= {element.get("name") for element in root.iter(tag)}


# ---- Exit statuses ----

def test_statuses_of_the_tools_that_read():
    partial = ROOT / "tests/golden/v1.0-unfinished.res"
    for tool, *words in [("rreport",), ("rconvert", "-o", "a.csv"), ("rmerge", "-o", "a.res")]:
        for status, last in enumerate([scene("one.res"), "missing.res", "--no-such-flag", partial]):
            run(tool, *words, last, status=status)


def test_statuses_of_the_gate_and_names_of_measures():
    base, heavy = recorded("base.csv", 1), recorded("heavy.csv", 2, mib=200)
    moved = recorded("moved.csv", 3, PROGRAM | {"parse": 200, "render": 450})
    for new, gate in (heavy, "memory"), (moved, "rows"):
        run("rdiff", base, new, "--fail-above", 5)
        run("rdiff", base, new, "--fail-above", 5, "--gate", gate, status=4)
    for measure in ("elapsed", "cpu-time", "max-rss"):
        assert {row["event"] for row in diff_rows(base, heavy, "--event", measure)} == {measure}


def test_statuses_of_rcollect(perf_event):
    Path("text").touch()
    for status, *words in [(7, "sh", "-c", "exit 7"), (143, "sh", "-c", "kill $$"),
                           (125, "--keep", 2, "true"), (126, "./text"), (127, "./missing")]:
        run("rcollect", "--count", *words, status=status)


# ---- The agent ----

def test_a_program_built_with_the_released_task_header():
    """The header is compiled into programs, so they go on finding the agent in just this way."""
    Path("app.c").write_text("""
        #include <dlfcn.h>
        #include <stdlib.h>
        struct hooks {
            void (*begin)(const char *, const char *);
            void (*end)(void), (*pause)(void), (*resume)(void);
        };
        int main(void) {
            struct hooks *h = dlsym(dlopen(getenv("RESULT_AGENT"), RTLD_NOW), "res_task_hooks_v1");
            h->pause(), h->begin("app", "paused"), h->end();
            h->resume(), h->begin("app", "wanted"), h->end();
        }""")
    run("gcc", "app.c", "-o", "app", "-ldl")
    run("rcollect", "./app")
    assert [(row["domain"], row["task"]) for row in table("tasks", "result.res")] \
        == [("app", "wanted")]

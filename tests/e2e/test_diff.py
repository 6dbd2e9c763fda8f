"""rdiff's inputs, outputs and exit statuses."""

import json
import os
import re
from pathlib import Path

import pytest
from pytest import approx

from comparing import PROGRAM, diff, diff_rows, noisy, sides, table, verdicts
from harness import by_function, fails, run
from reports import on_terminal
from tables import exported, save
from test_pprof import write_profile

SLOWER = {"parse": 440}


def folder(name, contents, extension):
    Path(name).mkdir()
    for number, content in enumerate(contents):
        save(content, f"{name}/{number}.{extension}")
    return name


def unfinished(name, runs):
    rows = [row | {"partial": "unfinished"} for row in exported(table("typed.csv", runs))]
    return save("".join(",".join(line) + "\n" for line in [rows[0], *map(dict.values, rows)]), name)


# ---- Rows ----

def test_the_contracts_columns_come_first_and_rows_by_absolute_difference():
    paths = sides({"parse": 440, "solve": 900, "load": 75})
    rows = diff_rows(*paths)
    assert list(rows[0])[:9] == ["event", "unit", "function", "module", "base", "new",
                                 "change_percent", "p_adjusted", "verdict"]
    assert [(row["function"], row["verdict"]) for row in rows[:4]] == [
        ("[total]", "faster"), ("solve", "faster"), ("parse", "slower"), ("load", "slower")]
    for side, path in zip(("base", "new"), paths):
        assert {row["function"]: row[side] for row in rows[1:]} == {
            name: row["self"] for name, row in by_function(path).items()}
    assert diff_rows(*paths, "--top", "2") == rows[:3]


def test_json_has_the_figures_of_csv():
    paths = sides({"fresh": 50})
    objects = json.loads(run("rdiff", *paths, "--format", "json").stdout, parse_float=str,
                         parse_int=str)
    assert [{key: value or "" for key, value in each.items()} for each in objects] == \
        diff_rows(*paths)


def test_functions_appear_and_vanish():
    paths = (table("base.csv", noisy(PROGRAM | {"gone": 90}, 5, 1)),
             table("new.csv", noisy(PROGRAM | {"fresh": 80}, 5, 2)))
    rows = diff(*paths, "--fail-above", "1000", "--gate", "rows", status=4)
    assert [[rows[name][key] for key in ("presence", "change_percent", "verdict")]
            for name in ("fresh", "gone")] == [["appeared", "", "slower"],
                                               ["vanished", "-100", "faster"]]
    text = run("rdiff", *paths).stdout
    assert re.search(r"appeared .* fresh", text) and re.search(r"vanished .* gone", text)


def stacks(name, work, module="app"):
    return save("run,stack,module,file,line,thread,cpu_ms,samples\n" + "".join(
        f"r{i},main;{stack},{where},a.c,{line},{thread},{ms + i},{ms + i}\n" for i in range(5)
        for stack, where, line, thread, ms in [("step;work", module, 10, "worker", work),
                                               ("step;work", module, 11, "worker", 300),
                                               ("idle", "libc.so.6", 20, "boss", 500)]), name)


def test_total_compares_callers_too():
    paths = stacks("base.csv", 400), stacks("new.csv", 480)
    assert diff(*paths)["step"]["p_adjusted"] == ""
    step = diff(*paths, "--total")["step"]
    assert (step["base"], step["new"], step["verdict"]) == ("704", "784", "slower")


@pytest.mark.parametrize("by, column, name", [
    ("module", "module", "app"), ("line", "line", "10"), ("thread", "thread", "worker")])
def test_other_keys(by, column, name):
    rows = diff_rows(stacks("base.csv", 400), stacks("new.csv", 480), "--by", by)
    assert "[total]" in rows[0].values()
    assert [row[column] for row in rows[1:] if row["verdict"] == "slower"] == [name]


def test_filters_apply_to_both_sides():
    rows = diff(stacks("base.csv", 400), stacks("new.csv", 480), "--thread", "boss")
    assert (rows["[total]"]["base"], rows["[total]"]["new"]) == ("502", "502")


# ---- Sides ----

def test_a_side_is_a_folder_of_any_format():
    base, new = (folder(name, [f"main;f {work + i}\nmain;g {500 - i}\n" for i in range(4)], "txt")
                 for name, work in (("base", 1000), ("new", 1200)))
    run("rmerge", "-o", "new.res", new)
    assert diff(base, new) == diff(base, "new.res")
    assert verdicts(base, new)["f"] == "slower"


def test_the_same_file_on_both_sides():
    path, _ = sides()
    rows = diff(path, path, "--fail-above", "0").values()
    assert {(row["change_percent"], row["verdict"], row["base_runs"]) for row in rows} == {
        ("0", "same", "8")}
    assert "8 runs in common" in run("rdiff", path, path).stderr


def test_standard_input_is_a_side():
    base, new = sides(SLOWER)
    done = run("rdiff", "-", new, "--format", "csv", input=Path(base).read_text())
    assert done.stdout == run("rdiff", base, new, "--format", "csv").stdout


def labelled(key, *values):
    """A folder with a file for each value, and more work in each than in the one before."""
    Path("all").mkdir()
    for number, value in enumerate(values):
        table(f"all/{9 - number}.csv", noisy(PROGRAM | {"parse": 400 + 50 * number}, 5, number),
              **{key: value})
    return "all"


@pytest.mark.parametrize("values", [("a", "b"), ("v1.9", "v1.10"), ("old", "new"),
                                    ("before", "after"), ("main", "feature")])
def test_split_says_which_group_is_the_base(values):
    path = labelled("build", *values)
    assert verdicts(path, "--split", "build")["parse"] == "slower"
    assert verdicts(path, "--split", "build", "--base", values[1])["parse"] == "faster"
    assert f"the base is build={values[0]} " in run("rdiff", path, "--split", "build").stderr


def test_sides_from_versus_need_no_split():
    run("rmerge", "-o", "ab.res", labelled("side", "base", "new"))
    assert verdicts("ab.res")["parse"] == "slower"
    assert run("rdiff", "ab.res").stderr == ""
    assert "mix side=base and side=new" in run("rreport", "ab.res").stderr
    for words in (["runs"], ["--where", "side=new"], ["hotspots", "--by", "run"]):
        assert run("rreport", *words, "ab.res").stderr == ""


def test_split_needs_two_groups():
    path = labelled("build", "x", "y", "z")
    assert "1: 'a'" in fails("rdiff", path, "--split", "host")
    assert "no run has a value for 'tag'" in fails("rdiff", path, "--split", "tag")
    assert "build" in fails("rdiff", path, "--split", "build", "--where", "build=w")
    two = [path, "--split", "build", "--where", "build=x", "--where", "build=z"]
    assert float(diff(*two)["parse"]["new"]) == approx(500, rel=0.02)
    assert "never 'y'" in fails("rdiff", *two, "--base", "y")


def test_sides_on_different_hosts_get_a_warning():
    path = table("all.csv", noisy(PROGRAM, 4, 1) + noisy(PROGRAM, 4, 2, host="b"))
    assert "share no host" in run("rdiff", path, "--split", "host").stderr
    assert run("rdiff", *sides()).stderr == ""


def test_other_privilege_cpu_model_and_failed_commands_get_warnings():
    def variant(name, event, details):
        return save("function,event,unit,value,run_details\n"
                    f"f,{event},nanoseconds,100,{details}\n", name)

    remarks = run("rdiff", variant("a.csv", "cpu-clock", "cpu_model=Alpha"),
                  variant("b.csv", "cpu-clock:u", "cpu_model=Beta;flags=4;exit_status=1")).stderr
    assert "privilege" in remarks and "CPU model" in remarks
    assert "b.csv: the command failed in 1 run" in remarks


# ---- No claim ----

def test_one_run_a_side_gets_differences_and_no_gate():
    base, _ = sides()
    new = table("one.csv", noisy(PROGRAM | {"parse": 800}, 1, 2))
    rows = diff(base, new)
    assert float(rows["parse"]["change_percent"]) == approx(100, abs=5)
    assert {(row["p_adjusted"], row["verdict"]) for row in rows.values()} == {("", "inconclusive")}
    assert "no claim" in run("rdiff", base, new).stdout
    assert "only one run" in fails("rdiff", base, new, "--fail-above", "5")


def test_collapsed_runs_keep_their_means_and_get_no_test():
    base, new = sides(SLOWER)
    run("rmerge", "--collapse", "all", "-o", "new.res", new)
    assert [(row["new"], "", "8") for row in diff_rows(base, new)] == [
        (row["new"], row["p_adjusted"], row["new_runs"]) for row in diff_rows(base, "new.res")]
    assert "no spread" in run("rdiff", base, "new.res").stderr
    assert "no spread" in fails("rdiff", base, "new.res", "--fail-above", "5")


def test_partial_runs_are_left_out_of_a_side_that_has_whole_ones():
    base, new = sides(SLOWER)
    Path("mixed").mkdir()
    os.link(new, "mixed/whole.csv")
    unfinished("mixed/cut.csv", [("a", {"parse": 7})])
    assert diff(base, "mixed", status=3) == diff(base, new)
    assert "mixed: left out 1 damaged" in run("rdiff", base, "mixed", status=3).stderr
    run("rdiff", base, "mixed", "--fail-above", "5", status=4)
    run("rdiff", base, "mixed", "--fail-above", "50", status=3)


def test_a_side_of_partial_runs_is_compared_with_a_warning():
    base, _ = sides()
    cut = unfinished("cut.csv", [("a", {"parse": 7})])
    assert diff(base, cut, status=3)["parse"]["new"] == "7"
    assert "cut.csv has only damaged" in run("rdiff", base, cut, status=3).stderr
    fails("rdiff", base, cut, "--fail-above", "5")


# ---- Events ----

def two_events(name, ms, allocated):
    return save("run,function,cpu_ms,alloc_bytes\n" + "".join(
        f"r{i},f,{ms + i},{allocated + i}\nr{i},g,{500 - i},{9000 + i}\n" for i in range(5)), name)


def test_every_event_is_listed_and_the_first_is_gated():
    paths = two_events("base.csv", 1000, 4000), two_events("new.csv", 1000, 6000)
    rows = diff_rows(*paths, "--fail-above", "5")
    assert [(row["event"], row["verdict"]) for row in rows if row["function"] == "[total]"] == [
        ("cpu_ms", "same"), ("alloc_bytes", "slower")]
    assert re.search(r"slower +alloc_bytes", run("rdiff", *paths).stdout)
    alone = diff_rows(*paths, "--event", "alloc_bytes", "--fail-above", "5", status=4)
    assert [(row["p"], row["verdict"]) for row in alone] == [
        (row["p"], row["verdict"]) for row in rows[3:]]
    assert "cpu_ms, alloc_bytes" in fails("rdiff", *paths, "--event", "cycles")


def test_an_event_of_one_side_is_named_and_left_out():
    base, _ = sides()
    new = two_events("both.csv", 1000, 4000)
    assert {row["event"] for row in diff_rows(base, new)} == {"cpu_ms"}
    assert "only the new side has figures for 'alloc_bytes'" in run("rdiff", base, new).stderr
    assert "only the new side" in fails("rdiff", base, new, "--event", "alloc_bytes")
    assert "no event in common" in fails("rdiff", base, save("main;f 1\n", "f.txt"))


def counts(name, ms, instructions):
    return folder(name, [f"{ms + i}.00,msec,task-clock,1000,100.00,,\n"
                         f"{instructions},,instructions,1000,100.00,,\n"
                         "0,,major-faults,1000,100.00,,\n"
                         "<not supported>,,cycles,0,100.00,,\n" for i in range(4)], "csv")


def test_counted_events_have_the_programs_row_alone():
    paths = counts("base", 1828, 5000000), counts("new", 2100, 5000000)
    rows = diff_rows(*paths, "--fail-above", "5", status=4)
    assert [(row["event"], row["function"], row["verdict"]) for row in rows] == [
        ("task-clock", "[total]", "slower"), ("instructions", "[total]", "same"),
        ("major-faults", "[total]", "same")]
    assert re.search(r"slower +task-clock\n.* same +instructions\n", run("rdiff", *paths).stdout)
    assert verdicts(paths[0], sides()[0]) == {"[total]": "same"}


def test_pprof_at_two_rates_is_judged_by_time():
    for name, period in (("base", 2_000_000), ("new", 1_000_000)):
        Path(name).mkdir()
        for i in range(4):
            samples = [([function], [(ms + 2 * i) * 1_000_000 // period, (ms + 2 * i) * 1_000_000])
                       for function, ms in PROGRAM.items()]
            write_profile(f"{name}/{i}.pb", samples, types=("samples/count", "cpu/nanoseconds"))
    rows = diff_rows("base", "new", "--fail-above", "5")
    assert [(row["event"], row["change_percent"], row["verdict"]) for row in rows
            if row["function"] == "[total]"] == [("cpu", "0", "same"),
                                                 ("samples", "100", "inconclusive")]
    assert "different rates" in fails("rdiff", "base", "new", "--event", "samples",
                                      "--fail-above", "5")


# ---- The gate and the command line ----

@pytest.mark.parametrize("changes, percent, status", [
    (SLOWER, "5", 4), (SLOWER, "5%", 4), (SLOWER, "15", 0), ({"parse": 300}, "0", 0), ({}, "0", 0)])
def test_the_gate(changes, percent, status):
    done = run("rdiff", *sides(changes), "--fail-above", percent, "-o", "out.txt", status=status)
    assert ("of parse grew by" in done.stderr) == (status == 4)
    assert ("gate fails" in Path("out.txt").read_text()) == (status == 4)


@pytest.mark.parametrize("grown, status", [(15, 0), (20, 4)])
def test_the_gate_minds_rows_that_hold_a_percent_of_either_side(grown, status):
    paths = [table(f"{seed}.csv", noisy(PROGRAM | {"small": ms}, 8, seed), ms_a_sample=0.1)
             for seed, ms in ((1, 10), (2, grown))]
    assert verdicts(*paths, "--fail-above", "5", status=status)["small"] == "slower"


def test_the_gate_sees_rows_that_are_not_shown():
    run("rdiff", *sides({"solve": 1040, "load": 80}), "--top", "1", "--fail-above", "5", status=4)


def test_a_gate_without_samples_does_not_pass():
    done = run("rdiff", *sides(), "--function", "absent", "--fail-above", 5, status=1)
    *remarks, refusal = done.stderr.splitlines()
    assert done.stdout == "" and "too few samples" in refusal
    assert len(remarks) == 2 and all("no sample passes the filter" in line for line in remarks)


@pytest.mark.parametrize("arguments", [
    [], ["base.csv"], ["base.csv", "new.csv", "new.csv"], ["-", "-"],
    ["base.csv", "new.csv", "--split", "host"], ["base.csv", "new.csv", "--by", "run"],
    ["base.csv", "absent.csv", "--fail-above", "much"], ["base.csv", "new.csv", "--format", "xml"],
    ["base.csv", "new.csv", "--gate", "rows"],
    ["base.csv", "new.csv", "--fail-above", "5", "--gate", "rows,all"]])
def test_wrong_usage(arguments):
    sides()
    fails("rdiff", *arguments, status=2)


def test_bad_inputs_are_named_and_no_input_is_overwritten():
    base, new = sides()
    assert "absent.res" in fails("rdiff", base, "absent.res")
    assert "never overwritten" in fails("rdiff", base, new, "-o", new)


# ---- For people ----

@pytest.mark.parametrize("width", [80, 120])
def test_text_fits_and_says_what_an_inconclusive_row_needs(width):
    name = "a_long_name_" * 12
    paths = [table(f"{seed}.csv", [(host, values | {name: 100 + 30 * (i % 3)}) for i, (host, values)
                                   in enumerate(noisy(PROGRAM, 5, seed))]) for seed in (1, 2)]
    row = diff(*paths)[name]
    text = run("rdiff", *paths, "--fail-above", "5",
               env=os.environ | {"COLUMNS": str(width)}).stdout
    assert max(map(len, text.splitlines())) <= width
    assert f"{float(row['detectable_percent']):.1f}%  {row['runs_needed']} runs  a_long" in text
    assert "noise could hide more than 5%" in text


def test_text_never_cuts_a_significant_row_off():
    means = {f"noisy{i}": 10000 for i in range(40)}
    paths = [table(f"{seed}.csv", noisy(means | {"small": ms}, 20, seed, 0.03), ms_a_sample=0.1)
             for seed, ms in ((1, 5), (2, 15))]
    assert list(diff(*paths)).index("small") > 20
    assert re.search(r"slower .*small", run("rdiff", *paths).stdout)


@pytest.mark.parametrize("ms, shown", [(15, 5), (1, 0)])
def test_text_shows_few_of_the_rows_that_are_too_small_to_test(ms, shown):
    paths = sides({f"tiny{i}": ms for i in range(12)}, ms_a_sample=3)
    text = run("rdiff", *paths).stdout
    assert text.count("tiny") == shown and f"{12 - shown} more rows" in text
    assert all(map(text.count, PROGRAM))
    assert run("rdiff", *paths, "--top", "100").stdout.count("tiny") == 12


def test_a_page_does_not_go_to_a_terminal():
    assert "name a file" in on_terminal(80, *sides(), "--format", "html", tool="rdiff", status=2)


def test_names_stay_text():
    name = "=<b>|`x`\x1b[2J"
    paths = (table("*base*.csv", noisy(PROGRAM, 5, 1)),
             table("new.csv", noisy(PROGRAM | {name: 90}, 5, 2, host="b")))
    markdown = run("rdiff", *paths, "--format", "markdown").stdout
    assert markdown.startswith("### Profile comparison: 2 slower")
    assert r"=\<b\>\|\`x\`" in markdown and r"\*base\*.csv" in markdown
    assert "share no host" in markdown
    done = run("rdiff", *paths, "--fail-above", "5", status=4)
    assert "\x1b" not in markdown + done.stdout + done.stderr
    assert "'" + name in diff(*paths)

"""rdiff with more than two groups: the steps of a series, and the odd one out."""

import json
import re

import pytest
from pytest import approx

from comparing import PROGRAM, diff, diff_rows, noisy
from harness import absent, fails, run
from pages import data_of, diff_page
from tables import save


def groups(changes, key="build", count=4):
    """`changes` has, for each group in turn, the means that differ from the program's."""
    return save(f"run,{key},function,cpu_ms\n" + "".join(
        f"r{seed}-{number},{group},{function},{value}\n"
        for seed, (group, changed) in enumerate(changes.items())
        for number, (_, values) in enumerate(noisy(PROGRAM | changed, count, seed))
        for function, value in values.items()), "groups.csv")


def builds(*parse_ms, count=4):
    """They are saved newest first, and v1.10 sorts before v1.9 as text."""
    changes = {f"v1.{5 + i}": {"parse": ms} for i, ms in enumerate(parse_ms)}
    return [groups(dict(reversed(changes.items())), count=count), "--split", "build", "--series"]


def findings(*arguments, function="parse"):
    return sorted((row["group"], row["verdict"], round(float(row["new"]), -1))
                  for row in diff_rows(*arguments) if row["function"] == function)


@pytest.mark.parametrize("days", [
    "28/12/2025 30/12/2025 02/01/2026 05/01/2026", "12/28/25 12/30/25 1/2/26 1/5/26",
    "28.12.2025 30.12.2025 2.1.2026 5.1.2026", "n-12-28-2025 n-12-30-2025 n-1-2-2026 n-1-5-2026"])
def test_dates_with_the_year_last_are_not_sorted_as_versions(days):
    path = groups({day: {"parse": ms} for day, ms in zip(days.split(), [400, 400, 600, 600])})
    assert findings(path, "--split", "build", "--series") == [(days.split()[2], "slower", 600)]


@pytest.mark.parametrize("count", [1, 3])
def test_builds_without_a_row_do_not_make_its_noise_look_like_steps(count):
    removed = {f"old{i}": 200 for i in range(30)}
    path = groups({build: removed if build < 5 else {} for build in range(40)}, count=count)
    rows = diff_rows(path, "--split", "build", "--series")
    assert sorted((row["function"], row["group"]) for row in rows if row["function"] in removed) \
        == sorted((name, "5") for name in removed)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_series_names_the_build_at_which_a_row_stepped(count):
    rows = diff(*builds(*[400] * 5, *[600] * 3, count=count))
    for name in ("[total]", "parse"):
        assert (rows[name]["group"], rows[name]["verdict"]) == ("v1.10", "slower")
    assert int(rows["parse"]["base_runs"]) == 5 * count
    assert int(rows["parse"]["new_runs"]) == 3 * count
    assert float(rows["parse"]["change_percent"]) == approx(50, abs=3)
    assert (rows["solve"]["group"], rows["solve"]["verdict"]) == ("", "same")


def test_each_step_of_a_row_is_set_against_the_level_before_it():
    assert findings(*builds(400, 400, 400, 500, 500, 400, 400, 400)) == [
        ("v1.10", "faster", 400), ("v1.8", "slower", 500)]
    assert findings(*builds(400, 500, 600)) == [("v1.6", "slower", 500), ("v1.7", "slower", 600)]


def test_a_series_of_two_is_a_plain_comparison():
    assert findings(*builds(400, 500)) == [("v1.6", "slower", 500)]


def test_builds_without_numbers_keep_their_order():
    path = groups({"f00d1": {}, "1dea5": {}, "9b0b2": {"parse": 500}, "0ff1c": {"parse": 500}})
    assert findings(path, "--split", "build", "--series") == [("9b0b2", "slower", 500)]
    assert "order of the input" in run("rdiff", path, "--split", "build", "--series").stderr


def test_recorded_builds_without_numbers_go_by_time():
    names = ["new", "old", "mid"]
    for name in names:
        run("rcollect", "--count", "--label", f"build={name}", "-o", f"{name}.res", "true")
    run("rmerge", "-o", "all.res", "old.res", "mid.res", "new.res")
    assert data_of(diff_page("all.res", "--split", "build", "--series"))["groups"]["names"] == names


def test_the_odd_hosts_are_found_and_the_others_are_not_called_faster():
    hosts = {f"web{i}": {} for i in range(7)} | {"web2": {"parse": 600}, "web5": {"parse": 480}}
    arguments = groups(hosts, "host"), "--split", "host"
    assert findings(*arguments) == [("web2", "slower", 600), ("web5", "slower", 480)]
    assert float(diff(*arguments)["parse"]["base"]) == approx(400, rel=0.01)
    assert json.loads(run("rdiff", *arguments, "--format", "json").stdout)[0]["group"] == "web2"


def test_a_contrast_has_the_p_value_of_an_analysis_of_variance():
    try:
        import scipy.stats
    except ImportError:
        absent("python3-scipy is not installed")
    changes = {"a": {}, "b": {"parse": 407}, "c": {}}
    a, b, c = ([values["parse"] for _, values in noisy(PROGRAM | changed, 4, seed)]
               for seed, changed in enumerate(changes.values()))
    variance = sum(scipy.stats.tvar(group) for group in (a, b, c)) / 3
    t = (sum(b) / 4 - sum(a + c) / 8) / (variance * (1 / 4 + 1 / 8)) ** 0.5
    row = diff(groups(changes), "--split", "build")["parse"]
    assert float(row["p"]) == approx(2 * scipy.stats.t.sf(t, 9), abs=1e-6)
    assert float(row["p_adjusted"]) > 3 * float(row["p"])


def test_groups_that_all_scatter_have_no_odd_one():
    hosts = {f"web{i}": {"parse": ms} for i, ms in enumerate([380, 420, 440, 360, 400, 390, 430])}
    assert diff(groups(hosts, "host"), "--split", "host")["parse"]["verdict"] == "inconclusive"


def test_a_row_too_small_to_test_names_no_group():
    arguments = groups({"a": {"load": 1}, "b": {"load": 2}, "c": {"load": 1}}), "--split", "build"
    assert diff(*arguments)["load"]["group"] == ""
    assert re.search(r"untested +b\? ", run("rdiff", *arguments, "--top", "9").stdout)


def test_collapsed_groups_show_their_clearest_difference():
    path = groups({"a": {}, "b": {"parse": 600}, "c": {}}, "host")
    run("rmerge", "--collapse", "host", "-o", "hosts.res", path)
    row = diff("hosts.res", "--split", "host")["parse"]
    assert (row["group"], row["p"], row["base_runs"]) == ("b", "", "8")
    assert float(row["new"]) == approx(600, rel=0.02)


def test_text_and_the_page_chart_each_row():
    arguments = builds(400, 400, 400, 800, 800)
    for options in ([], ["--format", "markdown"]):
        text = run("rdiff", *arguments, *options).stdout
        assert re.search(r"slower[ |*]+v1\.8[ |*]+▁▁▁██[ |*]+parse", text), text
        assert re.search(r"same[ |]+[▁▂]{5}[ |]+solve", text)
    data = data_of(diff_page(*arguments))
    row = next(row for row in data["events"][0]["changes"] if row["name"] == "parse")
    assert data["groups"]["names"][row["chart"]["groups"][3]] == row["group"] == "v1.8"
    assert list(map(float, row["chart"]["means"])) == approx([400, 400, 400, 800, 800], rel=0.02)


def test_a_chart_of_many_groups_keeps_the_odd_one():
    hosts = {f"web{i}": {} for i in range(150)} | {"web77": {"parse": 800}}
    text = run("rdiff", groups(hosts, "host", 1), "--split", "host").stdout
    assert re.search(r"slower +web77 +▁{10}█▁{9} +parse", text), text


def test_a_step_up_fails_the_gate_unless_the_work_only_moved():
    done = run("rdiff", *builds(400, 400, 440, 440), "--fail-above", "5", status=4)
    assert re.search(r"parse grew by \S+ at build=v1.7", done.stderr)
    run("rdiff", *builds(440, 440, 400, 400), "--fail-above", "5")
    moved = {"parse": 600, "solve": 800}
    arguments = groups({"v1": {}, "v2": {}, "v3": moved}), "--split", "build", "--series"
    run("rdiff", *arguments, "--fail-above", "5")
    run("rdiff", *arguments, "--fail-above", "5", "--gate", "rows", status=4)


def test_rows_by_a_label_of_runs_have_their_own_series():
    def ms(build, size):
        return {"small": 100 + 50 * (build >= 3), "large": 9000, "once": 5}[size]

    path = save("run,build,input,function,cpu_ms\n" + "".join(
        f"r{build}{size}{i},v{build},{size},f,{ms(build, size) + i}\n"
        for build in range(5) for size in ["small", "large", "once"][:2 + (build == 1)]
        for i in range(3)))
    rows = diff(path, "--split", "build", "--series", "--by", "label:input", key="label")
    assert (rows["small"]["group"], rows["small"]["base"], rows["small"]["new"]) == (
        "v3", "101", "151")
    assert (rows["large"]["verdict"], rows["once"]["p"]) == ("same", "")


def test_options_that_do_not_suit_many_groups_are_refused():
    path = builds(400, 400, 400)[0]
    assert "--where" in fails("rdiff", path, "--split", "build", "--base", "v1.5")
    for words in ([path, path], [path], [path, "--split", "build", "--base", "v1.5"]):
        assert "--series" in run("rdiff", *words, "--series", status=2).stderr

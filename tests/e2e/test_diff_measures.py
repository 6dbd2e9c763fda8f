"""rdiff's exact measures of the whole program, and the verdicts that gaps in the samples void."""

import json
import re

import pytest
from pytest import approx
from scipy import stats

from comparing import MIB, MS, PROGRAM, diff, diff_rows, recorded
from harness import fails, read_csv, run
from pages import data_of, diff_page

MEASURES = ["elapsed", "cpu-time", "max-rss"]
WHOLE_MS = sum(PROGRAM.values())


def both(**new):
    return recorded("base.csv", 1), recorded("new.csv", 2, **new)


def totals(*arguments, **options):
    return {row["event"]: row for row in diff_rows(*arguments, **options)
            if row["function"] == "[total]"}


def scaled(factor):
    return {name: ms * factor for name, ms in PROGRAM.items()}


def details(path, key):
    with open(path, encoding="utf-8") as file:
        return [int(value) for value in re.findall(f"{key}=([0-9]+)", file.read())]


# ---- Measures ----

def test_measures_follow_the_sampled_events_and_agree_with_scipy():
    paths = both(wait_ms=20, kernel_ms=7, mib=150)
    rows = diff_rows(*paths)
    assert [(row["event"], row["unit"], row["function"]) for row in rows[-3:]] == [
        ("elapsed", "nanoseconds", "[total]"), ("cpu-time", "nanoseconds", "[total]"),
        ("max-rss", "bytes", "[total]")]
    assert {row["event"] for row in rows[:-3]} == {"cpu-clock"}
    elapsed = [details(path, "elapsed_ns") for path in paths]
    assert float(rows[-3]["new"]) == sum(elapsed[1]) / 8
    assert float(rows[-3]["p"]) == approx(stats.ttest_ind(*elapsed).pvalue, abs=1e-6)
    assert float(rows[-2]["new"]) == sum(details(paths[1], "user_ns")) / 8 + 7 * MS
    assert (float(rows[-1]["new"]), rows[-1]["verdict"]) == (approx(150 * MIB, 0.01), "slower")


def test_every_output_has_them():
    paths = both(wait_ms=900)
    objects = json.loads(run("rdiff", *paths, "--format", "json").stdout)
    assert [each["event"] for each in objects[-3:]] == MEASURES
    for name in ("text", "markdown"):
        text = run("rdiff", *paths, "--format", name).stdout
        assert re.search(r"slower.*elapsed.*\n.*same.*cpu-time.*\n.*max-rss(?s:.*)total", text)
        assert "1 slower, 0 faster" in text
    data = data_of(diff_page(*paths, "--fail-above", 5, status=4))
    assert [(event["name"], event["changes"][0]["failsGate"]) for event in data["events"]
            if event["isMeasure"]] == list(zip(MEASURES, [True, False, False]))


@pytest.mark.parametrize("name", MEASURES)
def test_a_measure_can_be_the_only_event(name):
    paths = both()
    assert [row["event"] for row in diff_rows(*paths, "--event", name, "--by", "line")] == [name]
    assert [event["name"] for event in data_of(diff_page(*paths, "--event", name))["events"]] \
        == [name]


def test_only_whole_commands_have_measures():
    """The elapsed time of a pprof or perf.data file is that of the recording."""
    assert list(totals(*both(), "--function", "solve")) == ["cpu-clock"]
    paths = [recorded(f"{seed}.csv", seed, is_exact=False, wait_ms=seed * 900) for seed in (1, 2)]
    assert list(totals(*paths, "--fail-above", 5)) == ["cpu-clock"]
    assert "no run has 'elapsed'" in fails("rdiff", *paths, "--event", "elapsed")
    attached = [recorded(f"{seed}.csv", seed, flags=8, max_rss_bytes=0) for seed in (1, 2)]
    assert list(totals(*attached)) == ["cpu-clock", "cpu-time"]


def test_runs_that_lack_a_measure_are_told_of():
    base, new = both(max_rss_bytes=0)
    assert "only the base side has figures for 'max-rss'" in run("rdiff", base, new).stderr
    run("rmerge", "-o", "mixed.res", new, recorded("more.csv", 3, count=3))
    assert "'max-rss' rests on only 8 base and 3 new runs" in run("rdiff", base, "mixed.res").stderr


def test_elapsed_time_means_nothing_in_runs_that_took_turns():
    paths = both(wait_ms=900, property="together=yes")
    done = run("rdiff", *paths, "--fail-above", 5, "--format", "csv")
    assert "elapsed time means nothing" in done.stderr
    assert "elapsed" not in {row["event"] for row in read_csv(done.stdout)}
    assert "means nothing" in fails("rdiff", *paths, "--event", "elapsed")


def test_an_event_of_the_input_keeps_its_name():
    paths = [recorded(f"{seed}.csv", seed, event="elapsed") for seed in (1, 2)]
    assert [row["unit"] for row in diff_rows(*paths, "--by", "event")] == [
        "count", "nanoseconds", "bytes"]


def test_equal_runs_one_batch_of_pages_apart_are_no_change():
    paths = [recorded(f"{seed}.csv", seed, count=3, max_rss_bytes=MIB + seed * 128 * 1024)
             for seed in (1, 2)]
    assert totals(*paths)["max-rss"]["verdict"] == "inconclusive"


def test_all_events_share_one_chance_of_a_false_alarm():
    rows = diff_rows(*both(means=scaled(1.012), mib=100.9), "--by", "event")
    assert len(rows) == 4 and all(1e-5 < float(row["p"]) < float(row["p_adjusted"]) < 1
                                  for row in rows)
    assert sum(float(row["p"]) / float(row["p_adjusted"]) for row in rows) == approx(1, abs=0.01)


@pytest.mark.full
@pytest.mark.parametrize("count", [2, 5])
def test_false_alarms_of_a_whole_comparison(count):
    trials = 500
    alarms = sum(any(row["verdict"] in ("slower", "faster") for row in diff_rows(*(
        recorded(f"{side}.csv", 2 * trial + side, count=count, noise=0.05) for side in (0, 1))))
        for trial in range(trials))
    print(alarms)
    assert alarms <= stats.binom.ppf(0.95, trials, 0.05)


# ---- Gaps in the samples ----

LOSSY = dict(means=scaled(0.585), unsampled_ms=WHOLE_MS * 0.585, lost_samples=1070)


def test_lost_samples_do_not_make_more_work_look_faster():
    paths = both(**LOSSY)
    done = run("rdiff", *paths, "--fail-above", 5, "--format", "csv", status=4)
    *sampled, _, cpu_time, _ = read_csv(done.stdout)
    why = ("samples cover 100% of the base's work and 50% of the new side's "
           "(the new side lost 8,560)")
    assert {(row["verdict"], row["p_adjusted"], row["withheld"]) for row in sampled} == {
        ("inconclusive", "", why)}
    assert float(cpu_time["change_percent"]) == approx(17, abs=1) and why in done.stderr
    assert re.search(r"withheld +\[total\](?s:.*)Withheld: samples", run("rdiff", *paths).stdout)
    assert data_of(diff_page(*paths))["events"][0]["changes"][0]["verdict"] == "withheld"


@pytest.mark.parametrize("evidence, common", [
    (dict(lost_samples=1070), dict(is_exact=False)),
    ({}, dict(event="cache-misses", counted_ms=WHOLE_MS))])
@pytest.mark.parametrize("order", [1, -1])
def test_without_a_stand_in_a_gate_cannot_judge_across_a_gap(evidence, common, order):
    paths = (recorded("whole.csv", 1, **common),
             recorded("lossy.csv", 2, scaled(0.585), unsampled_ms=WHOLE_MS * 0.415, **common,
                      **evidence))[::order]
    assert diff(*paths)["[total]"]["withheld"]
    assert "samples cover" in fails("rdiff", *paths, "--fail-above", 5)


def test_the_exact_time_stands_in_for_the_program_and_not_for_rows():
    paths = both(means=scaled(0.5), unsampled_ms=WHOLE_MS / 2)
    run("rdiff", *paths, "--fail-above", 5)
    run("rdiff", *paths[::-1], "--fail-above", 5)
    for options in (["--gate", "rows"], ["--event", "cpu-clock"]):
        assert "samples cover" in fails("rdiff", *paths, "--fail-above", 5, *options)


def test_a_change_larger_than_the_gap_keeps_its_verdict():
    rows = diff(*both(means=PROGRAM | {"solve": 400, "parse": 330, "load": 90}, unsampled_ms=100))
    assert [rows[name]["verdict"] for name in ("solve", "load")] == ["faster", "slower"]
    assert rows["parse"]["withheld"] and not rows["solve"]["withheld"]


@pytest.mark.parametrize("base, new", [
    (dict(unsampled_ms=400), dict(unsampled_ms=400)),
    (dict(unsampled_ms=400), dict(unsampled_ms=200)),
    (dict(lost_samples=0), dict(lost_samples=5, unsampled_ms=5)),
    (dict(event="cpu-clock:u"), dict(event="cpu-clock:u", kernel_ms=900))])
def test_sides_that_miss_the_same_amount_share_or_mode_keep_their_verdicts(base, new):
    rows = diff(recorded("base.csv", 1, **base), recorded("new.csv", 2, scaled(0.5), **new))
    assert {row["verdict"] for row in rows.values()} == {"faster"}


@pytest.mark.parametrize("options", [[], ["--series"]])
@pytest.mark.parametrize("count", [1, 3])
def test_one_of_many_groups_that_lost_samples_makes_no_step(options, count):
    def builds(**fifth):
        run("rmerge", "-o", "all.res", *(
            recorded(f"{i}.csv", i, count=count, property=f"build=v{i}", **fifth if i == 4 else {})
            for i in range(10)))
        rows = diff_rows("all.res", "--split", "build", *options, "--fail-above", 5)
        return [row for row in rows if row["event"] == "cpu-clock"]

    rows = builds(means=scaled(0.5), unsampled_ms=WHOLE_MS / 2)
    assert {row["withheld"] for row in rows} == {
        "samples cover 100% of the work at build=v0 and 50% at v4"}
    assert {row["withheld"] for row in builds()} == {""}


def test_a_mode_that_one_side_left_out_is_a_gap():
    rows = diff(recorded("base.csv", 1, PROGRAM | {"system": 500}),
                recorded("new.csv", 2, event="cpu-clock:u", kernel_ms=500))
    assert rows["[total]"]["withheld"] and rows["system"]["withheld"]

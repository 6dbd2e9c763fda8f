"""rdiff's figures, judged by SciPy and by least squares."""

import math

import pytest
from pytest import approx

from comparing import PROGRAM, diff, diff_rows, in_pairs, noisy, sides, table, verdicts
from harness import absent, run
from tables import save


@pytest.fixture(scope="module")
def scipy():
    try:
        import scipy.stats
    except ImportError:
        absent("python3-scipy is not installed")
    return scipy


def adjust(rows, sizes, spreads):
    """Holm's procedure with the manual's weights. Sizes and spreads are fractions."""
    sizes = {name: min(1, sizes[name] / sizes["[total]"] / 0.05) ** 2 for name in PROGRAM}
    sizes["[total]"] = sum(sizes.values())
    weights = {name: sizes[name] * min(1, spreads[name] / 0.05) ** 4 for name in rows}
    shares = {name: 0.9 * weights[name] / sum(weights.values())
              + 0.05 / (1 if name == "[total]" else len(PROGRAM)) for name in rows}
    remaining, adjusted = 1, 0
    for name in sorted(rows, key=lambda name: rows[name]["p"] / shares[name]):
        adjusted = max(adjusted, rows[name]["p"] / shares[name] * remaining)
        rows[name]["p_adjusted"] = min(1, adjusted)
        remaining -= shares[name]


def expected_tests(scipy, base, new):
    """The method once more, as a regression on the side and a level for each host."""
    import numpy as np
    runs = base + new
    hosts = sorted({host for host, _ in runs})
    is_new = np.array([0] * len(base) + [1] * len(new))
    on_host = np.array([[host == each for each in hosts] for host, _ in runs], float)
    design = np.column_stack([is_new, on_host])
    columns = {name: np.array([values[name] for _, values in runs]) for name in PROGRAM}
    columns["[total]"] = sum(columns.values())

    contrast = np.linalg.pinv(design)[0]
    levels = np.array([sum(columns["[total]"][(on == 1) & (is_new == side)].mean()
                           for side in (0, 1)) for on in on_host.T])
    slowness = on_host @ levels / (contrast * is_new @ on_host @ levels)
    own = len(runs) - design.shape[1]
    sizes = {name: np.mean(values / slowness) for name, values in columns.items()}
    factor = np.sum((contrast * slowness) ** 2)
    t = scipy.stats.t(own)
    rows, spreads = {}, {}
    for name, values in columns.items():
        left, with_change = (np.linalg.lstsq(model, values / slowness, rcond=None)[1][0]
                             for model in (design, on_host))
        spreads[name] = math.sqrt(with_change * factor) / sizes[name]
        error = math.sqrt(left / own * factor)
        mean = -contrast * (1 - is_new) @ values
        rows[name] = {"base": mean, "difference": contrast @ values,
                      "change_percent": 100 * (contrast @ values) / mean,
                      "difference_ci95": t.ppf(0.975) * error,
                      "change_percent_ci95": 100 * t.ppf(0.975) * error / mean,
                      "p": 2 * t.sf(abs(contrast @ values) / error)}
    adjust(rows, sizes, spreads)
    return rows


def on_hosts(means, counts, seed):
    return [each for number, count in enumerate(counts)
            for each in noisy({name: mean * (1 + 0.3 * number) for name, mean in means.items()},
                              count, 10 * seed + number, 0.03, f"host{number}")]


@pytest.mark.parametrize("base_counts, new_counts", [
    ([2], [2]), ([5], [5]), ([3], [12]), ([4, 4], [4, 4]), ([6, 2, 1], [1, 5, 3]),
    ([1] * 6, [1] * 6)])
def test_intervals_and_p_values_match_scipy(scipy, base_counts, new_counts):
    base = on_hosts(PROGRAM, base_counts, 1)
    new = on_hosts(PROGRAM | {"parse": 430, "write": 112}, new_counts, 2)
    rows = diff(table("base.csv", base), table("new.csv", new))
    for name, expected in expected_tests(scipy, base, new).items():
        assert {key: float(rows[name][key]) for key in expected} == approx(expected, abs=1.1e-6)
        verdict = ("slower" if expected["difference"] > 0 else "faster") \
            if expected["p_adjusted"] <= 0.05 else \
            "same" if abs(expected["change_percent"]) + expected["change_percent_ci95"] <= 5 else \
            "inconclusive"
        assert rows[name]["verdict"] == verdict


def drifting(means, count, seed):
    """Runs on a machine whose speed changes from pair to pair."""
    return [(host, {name: round(value * (1 + 0.2 * (number % 3)), 3)
                    for name, value in values.items()})
            for number, (host, values) in enumerate(noisy(means, count, seed))]


@pytest.mark.parametrize("count", [2, 3, 5, 12])
def test_paired_p_values_match_scipy(scipy, count):
    import numpy as np
    base, new = drifting(PROGRAM, count, 1), drifting(PROGRAM | {"parse": 420}, count, 2)
    rows = diff(in_pairs("base.csv", base), in_pairs("new.csv", new))
    expected, sizes, spreads = {}, {}, {}
    for name in rows:
        old, young = (np.array([values.get(name, sum(values.values())) for _, values in side])
                      for side in (base, new))
        test = scipy.stats.ttest_rel(young, old)
        low, high = test.confidence_interval()
        expected[name] = {"p": test.pvalue, "difference": (low + high) / 2, "pairs": count,
                          "difference_ci95": (high - low) / 2}
        sizes[name] = np.mean(old + young) / 2
        spreads[name] = math.sqrt(np.mean((young - old) ** 2)) / sizes[name]
    adjust(expected, sizes, spreads)
    for name, figures in expected.items():
        assert {key: float(rows[name][key]) for key in figures} == approx(figures, abs=1.1e-6)


def test_pairs_see_through_drift_that_hides_a_change_otherwise():
    base, new = drifting(PROGRAM, 6, 1), drifting(PROGRAM | {"parse": 420}, 6, 2)
    paths = in_pairs("base.csv", base), in_pairs("new.csv", new)
    assert verdicts(*paths)["parse"] == "slower"
    assert "The test is paired" in run("rdiff", *paths).stdout
    row = diff(table("base.csv", base), table("new.csv", new))["parse"]
    assert (row["verdict"], row["pairs"]) == ("inconclusive", "")


def test_runs_without_a_partner_are_left_out_unless_they_are_most():
    base = in_pairs("base.csv", noisy(PROGRAM, 6, 1))
    shifted = in_pairs("new.csv", noisy(PROGRAM, 6, 2), first=1)
    total = diff(base, shifted)["[total]"]
    assert (total["pairs"], total["base_runs"], total["new_runs"]) == ("5", "5", "5")
    assert "new.csv: left out 1 run with no partner" in run("rdiff", base, shifted).stderr
    shifted = in_pairs("new.csv", noisy(PROGRAM, 6, 2), first=4)
    total = diff(base, shifted)["[total]"]
    assert (total["pairs"], total["base_runs"]) == ("", "6")
    assert "the test is not paired" in run("rdiff", base, shifted).stderr


def test_events_share_the_chance_of_a_false_alarm():
    def runs(name, start):
        return save("run,function,cpu_ms,alloc_bytes,free_bytes\n" + "".join(
            f"r{i},f,{start + i},{start + i},{start + i}\n" for i in range(5)), name)

    rows = diff_rows(runs("base.csv", 100), runs("new.csv", 103), "--by", "event")
    assert [float(row["p"]) / float(row["p_adjusted"]) for row in rows] == approx(
        [0.8, 0.1, 0.1], abs=1e-3)


def test_a_lone_row_gets_students_test(scipy):
    base, new = noisy({"f": 100}, 3, 1, 0.05), noisy({"f": 108}, 4, 2, 0.05)
    expected = scipy.stats.ttest_ind(*([values["f"] for _, values in side] for side in (base, new)))
    rows = diff(table("base.csv", base), table("new.csv", new))
    for name in ("[total]", "f"):
        assert float(rows[name]["p_adjusted"]) == approx(expected.pvalue, abs=1e-6)


def test_the_runs_needed_have_the_power_that_is_promised(scipy):
    row = diff(table("base.csv", noisy({"f": 100}, 4, 1, 0.1)),
               table("new.csv", noisy({"f": 100}, 4, 2, 0.1)), "--by", "event", key="event")
    row = row["cpu_ms"]
    deviation = float(row["change_percent_ci95"]) / scipy.stats.t.ppf(0.975, 6) / math.sqrt(2 / 4)

    def power(runs):
        degrees = 2 * runs - 2
        return scipy.stats.nct.sf(scipy.stats.t.ppf(0.975, degrees), degrees,
                                  5 / deviation / math.sqrt(2 / runs))

    detectable = float(row["detectable_percent"]) / deviation / math.sqrt(2 / 4)
    assert scipy.stats.nct.sf(scipy.stats.t.ppf(0.975, 6), 6, detectable) == approx(0.8, abs=0.01)
    needed = int(row["runs_needed"])
    assert row["verdict"] == "inconclusive" and power(needed - 1) < 0.8 <= power(needed)


def test_only_rows_with_ten_samples_a_run_or_half_a_percent_are_tested():
    def tested(**options):
        runs = [("a", {"large": 2000 + i, "edge": 10, "below": 9, "share": 11}) for i in range(4)]
        rows = diff(table("base.csv", runs, **options), table("new.csv", runs, **options))
        assert all(row["verdict"] == "inconclusive" for row in rows.values() if not row["p"])
        return {name for name, row in rows.items() if row["p_adjusted"]}

    assert tested(ms_a_sample=1) == {"[total]", "large", "edge", "share"}
    assert tested() == {"[total]", "large", "share"}


def test_different_rates_compare_in_time_and_count_samples_at_the_slower():
    means = PROGRAM | {"brief": 16}
    rows = diff(table("base.csv", noisy(means, 8, 1), ms_a_sample=2),
                table("new.csv", noisy(means, 8, 2), ms_a_sample=0.25), "--fail-above", "0")
    assert rows["solve"]["verdict"] == rows["[total]"]["verdict"] == "same"
    assert rows["brief"]["p_adjusted"] == ""


def test_few_runs_at_the_slower_rate_widen_the_interval():
    def interval(base_ms, new_ms):
        return float(diff(table("base.csv", noisy(PROGRAM, 3, 1), ms_a_sample=base_ms),
                          table("new.csv", noisy(PROGRAM, 9, 2), ms_a_sample=new_ms))
                     ["solve"]["difference_ci95"])

    assert interval(0.25, 1) == interval(1, 1)
    # Sampling alone gives the sides' runs variances of 4 and 1.
    apart, pooled = 4 / 3 + 1 / 9, (2 * 4 + 8 * 1) / 10 * (1 / 3 + 1 / 9)
    assert interval(1, 0.25) / interval(1, 1) == approx(math.sqrt(apart / pooled), rel=0.01)


def test_a_slow_host_is_no_regression_and_hides_none():
    paths = (table("base.csv", on_hosts(PROGRAM, [16, 4], 1)),
             table("new.csv", on_hosts(PROGRAM | {"parse": 440}, [4, 16], 2)))
    found = verdicts(*paths)
    assert (found["parse"], found["solve"]) == ("slower", "same")
    done = run("rdiff", *paths)
    assert "weighted" in done.stderr and "within each of 2 hosts" in done.stdout


def test_runs_on_a_host_of_one_side_are_left_out():
    paths = (table("base.csv", on_hosts(PROGRAM, [6], 1)),
             table("new.csv", on_hosts(PROGRAM, [6, 3], 2)))
    total = diff(*paths)["[total]"]
    assert (total["verdict"], total["new_runs"]) == ("same", "6")
    assert "new.csv: left out 3 runs from hosts" in run("rdiff", *paths).stderr


def test_a_uniform_slowdown_shows_unless_it_is_normalized_away():
    paths = sides({name: 1.1 * mean for name, mean in PROGRAM.items()})
    assert set(verdicts(*paths).values()) == {"slower"}
    rows = diff(*paths, "--normalize", "--fail-above", "5")
    total = rows.pop("[total]")
    assert float(total["change_percent"]) == approx(10, abs=1) and total["p_adjusted"] == ""
    assert {row["verdict"] for row in rows.values()} == {"same"}
    assert sum(float(row["new"]) for row in rows.values()) == approx(float(total["base"]))


def test_equal_runs_make_no_rounding_step_certain():
    base = {"large": 5000, "step": 100, "still": 300, "none": 0}
    new = base | {"large": 5500, "step": 101}
    rows = diff(table("base.csv", [("a", base)] * 30), table("new.csv", [("a", new)] * 30))
    assert (rows["large"]["verdict"], rows["still"]["verdict"]) == ("slower", "same")
    assert 0 < float(rows["large"]["p_adjusted"]) < 0.001
    assert float(rows["step"]["p"]) > 0.01 and float(rows["step"]["difference_ci95"]) > 0.5
    assert (rows["none"]["change_percent"], rows["none"]["p"]) == ("0", "")


def test_negative_values_and_a_total_of_zero_keep_their_direction():
    def runs(up, down):
        return [("a", {"up": up + i, "down": down - i, "still": 500 + i, "other": -500 - i})
                for i in range(5)]

    paths = table("base.csv", runs(-1000, 1000)), table("new.csv", runs(-800, 800))
    rows = diff(*paths)
    assert (rows["up"]["verdict"], rows["down"]["verdict"]) == ("slower", "faster")
    assert float(rows["up"]["change_percent"]) == approx(100 * 200 / 998)
    for options in (["--format", "csv"], ["--normalize", "--format", "json"], []):
        assert not {"nan", "inf"} & set(run("rdiff", *paths, *options).stdout
                                        .translate(str.maketrans(",:%+-", "     ")).split())

"""Folded stacks, in and out."""

from decimal import Decimal

import pytest

from harness import CORPUS, by_function, fails, hotspots, need_shared, read_csv, run
from tables import events, expected_rows, exported, refusal, save, selves


def folded(path, *options):
    return run("rconvert", path, "--to", "folded", "-o", "-", *options).stdout


@pytest.mark.parametrize("expected", expected_rows("folded"), ids=lambda row: row["file"])
def test_corpus_and_its_round_trip(expected):
    need_shared()
    path = CORPUS / "folded" / expected["file"]
    for source in (path, save(folded(path), "again.folded")):
        rows = hotspots(source)
        assert sum(int(row["self"]) for row in rows) == int(expected["total"])
        assert rows[0]["self"] == expected["top_leaf_value"]
        assert by_function(source)[expected["top_leaf"]]["self"] == expected["top_leaf_value"]
    stacks = [row["stack"] for row in exported(path)]
    assert len(stacks) == int(expected["distinct_stacks"])
    assert max(stack.count(";") + 1 for stack in stacks) == int(expected["max_depth"])


@pytest.mark.parametrize("content", [
    "main;f(int, char) const 3\nmain;größe 2 4\nmain 1\n",
    "\ufeffmain;f(int, char) const 3\r\n\r\nmain;größe 2 4\r\nmain 1",
    "# mode: wall\n#\nmain;f(int, char) const\t3 \n  main;größe 2  4\nmain 1\n# duration: 9\n",
    "main;f(int, char) const 1\rmain;größe 2 4.0\rmain 1\rmain;f(int, char) const 2\r",
])
def test_dialects(content):
    assert selves(save(content)) == {"f(int, char) const": 3, "größe 2": 4, "main": 1}


def test_weights_are_exact_and_are_not_sample_counts():
    path = save("a;b 0.1\na;b 0.2\na 9007199254.740993\n 2\n")
    rows = by_function(path)
    assert (rows["b"]["self"], rows["b"]["samples"]) == ("0.3", "")
    assert rows["a"]["total"] == "9007199255.040993"
    assert folded(path) == "[unknown] 2\na 9007199254.740993\na;b 0.3\n"


@pytest.mark.parametrize("content", ["function;stack;time 5\nfunction;x 1\n",
                                     "f(a,function,b) 5\ng 1\n"])
def test_frames_may_be_called_like_columns(content):
    assert events(save(content))["samples"]["self"] == "6"


@pytest.mark.parametrize("content, cause", [
    ("a;b 1\na;c 9223372036854775808\n", "line 2: the weight does not fit"),
    ("a;b 9223372036854775807\na;c 1\n", "line 2: the sum of 'samples' does not fit"),
    ("a;b 1\na;c\0 1\n", "line 2: holds a NUL"),
])
def test_faults_are_named(content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("stray", ["a;c", "a;c 1,234", "WARNING: 2 stack traces were lost"])
def test_a_stray_line_is_skipped_and_marks_the_run(stray):
    path = save(f"a;b 1\n{stray}\na;d 2\n")
    done = run("rconvert", path, "-o", "kept.res", status=3)
    assert "line 2: a stack must be followed by" in done.stderr and "skipped 1 " in done.stderr
    assert hotspots("kept.res", "--by", "event", status=3)[0]["self"] == "3"


def test_a_file_of_mostly_stray_lines_is_refused():
    assert "line 2: a stack must be followed by" in fails(
        "rreport", save("a;b 1\nsome\nwords\n"), "--from", "folded")


def sides(path, status=0):
    rows = read_csv(run("rdiff", path, "--format", "csv", status=status).stdout)
    return {row["function"]: (row["base"], row["new"]) for row in rows}


def test_two_weights_are_two_sides():
    path = save("a;b 1 2.5\na;step 2 30 4\na;gone 5 0\n")
    assert "side=base and side=new" in run("rreport", path).stderr
    assert sides(path) == {"[total]": ("36", "6.5"), "b": ("1", "2.5"), "step 2": ("30", "4"),
                           "gone": ("5", "0"), "a": ("0", "0")}


def test_a_line_cut_between_its_weights_is_skipped():
    assert sides(save("a;b 1 2\n" * 10 + "a;c 3"), status=3)["[total]"] == ("10", "20")


def test_frames_that_end_in_their_line_have_one_weight():
    path = save("main - a.rb line 3;f - a.rb line 9 5\nmain - a.rb line 4 2\n")
    assert selves(path) == {"f - a.rb line 9": 5, "main - a.rb line 4": 2, "main - a.rb line 3": 0}


def test_names_that_differ_only_in_a_number_have_one_weight():
    path = save("main;worker 1 5\nmain;worker 2 7\n")
    assert selves(path) == {"worker 1": 5, "worker 2": 7, "main": 0}
    assert "their stacks repeat" in run("rreport", path).stderr


def test_a_very_deep_stack():
    text = ";".join(f"f{i % 7}" for i in range(100_000)) + " 3\n"
    assert folded(save(text)) == text


def test_export_is_sorted_and_safe():
    path = save('stack,calls\nz,1\n"# a;x\ny",2\nm;<[u8\\; 4]>::eq,3\nunused,0\n')
    done = run("rconvert", path, "--to", "folded", "-o", "-")
    assert done.stdout == "_ a;x_y 2\nm;<[u8: 4]>::eq 3\nz 1\n"
    assert "';' became ':'" in done.stderr and "left out: threads" in done.stderr


def test_export_takes_means_that_keep_the_total():
    rows = "".join(f"{i % 3},f{i},1,7\n" for i in range(30))
    path = save("run,function,calls,cpu_ms\n" + rows)

    def total(*options):
        return sum(Decimal(line.split()[1]) for line in folded(path, *options).splitlines())
    assert total("--event", "calls") == 10
    assert total("--event", "calls", "--sum") == 30
    assert total("--event", "cpu_ms") == 70


def test_counters_have_no_stacks():
    path = save("5,,cycles,100,100.00,,\n")
    assert "no sampled event" in fails("rconvert", path, "-o", "out.folded")

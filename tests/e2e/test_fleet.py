"""The Spark job, on a local cluster of two workers. A single rmerge is the judge of its figures.

A start of Spark takes many seconds, so one fleet holds every awkward case.
"""

import json
import os
import shlex
import shutil
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import BUILD, ROOT, absent, fails, hotspots, read_csv, run
from tables import write_started

JOB = ROOT / "spark" / "fleet_merge.py"
RMERGE = BUILD / "bin" / "rmerge"
ODD_NAMES = ["=1+1", "'quoted", 'two\r\nlines, "and" more', "back\\slash\\", "NULL", "größe"]
ODD_PATHS = ["with space", "line\nbreak", os.fsdecode(b"byte\xff"), "-dash", "comma,'\"quotes"]

# Each kind of task loses its first result after all the work is done.
FLAKY_TOOL = """\
#!/bin/sh
{tool} "$@"
status=$?
case "$*" in
*--list=runs*) task=survey ;;
*--output=-*--files-from*) task=collapse ;;
*--collapse*--output=-*) task=merge ;;
*/in/c-plain/3.res*) task=export ;;
*) exit $status ;;
esac
mkdir {failures}/$task 2>/dev/null && kill -KILL $$
exit $status
"""

QUERIES = """\
import json, sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.read.parquet("fleet.parquet").createOrReplaceTempView("fleet")
with open("answers.json", "w") as file:
    json.dump({name: spark.sql(query).collect() for name, query in json.loads(sys.argv[1]).items()},
              file, default=str)
"""


def submit(folder, master, *arguments, status=0):
    """What a job prints. Only these children see conda's Python and Java."""
    prefix = Path(os.environ.get("RESULT_CONDA", "/nonexistent"))
    homes = sorted(prefix.glob("lib/python3*/site-packages/pyspark"))
    if not homes or not (prefix / "lib" / "jvm").is_dir():
        absent("pyspark and openjdk are not in $RESULT_CONDA")
    # The workers of a local cluster keep their folders and logs in Spark's home.
    home = folder / "spark"
    if not home.exists():
        home.mkdir()
        for part in ("bin", "jars", "python"):
            (home / part).symlink_to(homes[0] / part)
        (home / "RELEASE").touch()
    scala = next(home.glob("jars/spark-core_*")).name.split("_")[1].split("-")[0]
    environment = {
        "PATH": os.defpath, "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8",
        "JAVA_HOME": prefix / "lib" / "jvm", "PYSPARK_PYTHON": prefix / "bin" / "python",
        "SPARK_HOME": home, "SPARK_SCALA_VERSION": scala, "SPARK_LOCAL_DIRS": home,
        "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    return run(home / "bin" / "spark-submit", "--master", master,
               "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=2",
               *arguments, cwd=folder, env=environment, status=status, timeout=900).stdout


def on_cluster(folder, *arguments, status=0):
    printed = submit(folder, "local-cluster[2,1,1024]", JOB, *arguments, status=status)
    return [line.removeprefix("fleet_merge: ") for line in printed.splitlines()
            if line.startswith("fleet_merge: ")]


def write_result(path, rows, host="alpha", events="cpu_ms"):
    """One run, from {function: its values}."""
    path.parent.mkdir(parents=True, exist_ok=True)
    table = path.with_name(f".{path.name}.csv")
    quoted = {name.replace('"', '""'): values for name, values in rows.items()}
    table.write_text(f"host,function,{events}\n" + "".join(
        f'{host},"{name}",{values}\n' for name, values in quoted.items()), newline="")
    run("rconvert", table, "-o", path)


def write_unfinished(path):
    write_result(path, {"late": 1000})
    [row] = read_csv(run("rconvert", path, "--to", "csv", "-o", "-").stdout)
    row["partial"] = "unfinished"
    table = f"{','.join(row)}\n{','.join(row.values())}\n"
    run("rconvert", "-", "-o", path, input=table, status=3)


def write_fleet(folder):
    """In order of name, so that neighbours share a partition and the folders do not."""
    (folder / "a-bad").mkdir(parents=True)
    for number in range(6):
        (folder / "a-bad" / f"{number}.res").write_bytes(b"\0\1junk" * number)
        write_unfinished(folder / "b-unfinished" / f"{number}.res")
    for number in range(12):
        write_result(folder / "c-plain" / f"{number}.res",
                     {"f": number + 1, f"g{number % 5}": 0.25}, host=f"host{number % 3}")
    for name in ODD_PATHS:
        write_result(folder / "d-odd" / name, {f"'{text}" if text[0] in "='" else text: 7
                                               for text in ODD_NAMES})
    # Neighbours here have no event in common. Only the last input of all connects them.
    for number in range(4):
        write_result(folder / "e-events" / f"{number}.res", {"f": 2**53 + 1},
                     events=["faults", "misses"][number % 2])
    write_result(folder / "e-events" / "fine.res", {"f": "1e-12,1"}, events="joules,misses")
    plain = folder / "c-plain"
    whole = (plain / "11.res").read_bytes()
    (plain / "11.res").write_bytes(whole[:-5])
    again = folder / "f-again"
    again.mkdir()
    shutil.copy(plain / "0.res", again / "copy.res")
    run("rconvert", plain / "1.res", "-o", again / "export.csv")
    run("rmerge", "-o", again / "lone.res", "--collapse", "host", plain / "5.res")
    write_result(folder / ".new.res", {"f": 100})
    run("rmerge", "-o", again / "two.res", plain / "2.res", plain / "9.res", folder / ".new.res")
    run("rmerge", "-o", again / "chain.res", folder / ".new.res", folder / "d-odd" / "with space")
    write_result(folder / "z-bridge.res", {"f": "1,2,3"}, events="cpu_ms,faults,misses")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_fleet(folder / "in")
    (folder / "list").write_text("in/z-bridge.res\r\nin/gone.res\r\n")
    (folder / "failures").mkdir()
    for tool in ("rmerge", "rconvert"):
        (folder / tool).write_text(FLAKY_TOOL.format(
            tool=shlex.quote(str(BUILD / "bin" / tool)),
            failures=shlex.quote(str(folder / "failures"))))
        (folder / tool).chmod(0o755)
    options = ["--collapse", "host", "--skip-bad", "in", "--files-from", "list"]
    run("rmerge", "-o", "single.res", *options, cwd=folder, status=3)
    said = on_cluster(folder, "-o", "fleet.res", *options, "--parquet", "fleet.parquet",
                      "--partitions", 12, "--rmerge", "./rmerge", status=3)
    return SimpleNamespace(folder=folder, said=said)


@pytest.mark.full
def test_the_figures_are_a_single_merges_although_tasks_were_retried(fleet):
    assert set(os.listdir(fleet.folder / "failures")) == {"survey", "collapse", "merge", "export"}
    for options in (["--sum"], [], ["--by", "host"], ["--by", "run"], ["--by", "event"]):
        assert (hotspots(fleet.folder / "fleet.res", *options, status=3)
                == hotspots(fleet.folder / "single.res", *options, status=3))
    assert "merged 30 runs from 34 inputs into fleet.res" in fleet.said


@pytest.mark.full
def test_every_flawed_input_is_named_once_with_its_cause(fleet):
    expected = {"a-bad/0.res": ("unreadable", "the file is empty"),
                **{f"a-bad/{n}.res": ("unreadable", "not a profile") for n in range(1, 6)},
                **{f"b-unfinished/{n}.res": ("partial", "unfinished") for n in range(6)},
                "c-plain/11.res": ("partial", "cut short"),
                "gone.res": ("unreadable", "No such file")}
    for name, (state, cause) in expected.items():
        [line] = [line for line in fleet.said if f"/in/{name}" in line]
        assert line.startswith(f"{state}: {fleet.folder}/in/{name}: ") and cause in line
    assert sum(line.startswith(("unreadable", "partial")) for line in fleet.said) == len(expected)
    assert "skipped 7 of 41 inputs" in fleet.said
    assert sum("counts once" in line for line in fleet.said) == 7


@pytest.mark.full
def test_sql_over_the_parquet_gives_the_same_sums(fleet):
    queries = {
        "sums": "SELECT event, function, sum(value) FROM fleet WHERE partial IS NULL GROUP BY 1, 2",
        "runs": "SELECT partial, count(DISTINCT run) FROM fleet GROUP BY 1",
        "one": "SELECT host, function, value, samples FROM fleet WHERE input LIKE '%plain/7.res'",
        "odd": "SELECT DISTINCT input FROM fleet WHERE input LIKE '%/d-odd/%'"}
    (fleet.folder / "queries.py").write_text(QUERIES)
    submit(fleet.folder, "local[1]", "queries.py", json.dumps(queries))
    answers = json.loads((fleet.folder / "answers.json").read_text())

    report = run("rreport", "hotspots", fleet.folder / "single.res", "--sum", "--format", "csv",
                 status=3, text=False).stdout.decode()
    sums = {(event, function): Decimal(value) for event, function, value in answers["sums"]}
    assert sums == {(row["event"], row["function"].removeprefix("'")): Decimal(row["self"])
                    for row in read_csv(report) if row["function"] != "late"}
    assert [sums["cpu_ms", name] for name in ODD_NAMES] == [35] * len(ODD_NAMES)
    assert (sums["faults", "f"], sums["joules", "f"]) == (2**54 + 4, Decimal("1e-12"))
    assert dict(answers["runs"]) == {None: 24, "unfinished": 6}
    assert sorted((*row[:2], Decimal(row[2]), row[3]) for row in answers["one"]) == [
        ("host1", "f", 8, None), ("host1", "g2", Decimal("0.25"), None)]
    assert {Path(path).name for [path] in answers["odd"]} == {
        "with space", "line\\x0abreak", "byte\\xff", "-dash", "comma,'\"quotes"}


@pytest.mark.full
def test_what_rmerge_refuses_ends_the_job_in_its_words_and_leaves_no_output(tmp_path):
    for name in "abc":
        write_result(tmp_path / f"{name}.res", {"f": 1})
    run("rmerge", "-o", "ab.res", "--collapse", "all", "a.res", "b.res")
    Path("old.res").write_text("old")
    said = on_cluster(tmp_path, "-o", "old.res", "ab.res", "c.res", "a.res", "--parquet", "table",
                      "--partitions", 50, "--rmerge", RMERGE, status=1)
    assert said == [f"{tmp_path}/a.res: its runs partly overlap those of {tmp_path}/ab.res, and a "
                    "collapsed run cannot be taken apart"]
    assert Path("old.res").read_text() == "old" and not Path("table").exists()


@pytest.mark.full
def test_without_skip_bad_all_unreadable_inputs_are_named_and_nothing_is_merged(tmp_path):
    write_result(tmp_path / "a.res", {"f": 1})
    printed = submit(tmp_path, "local[1]", JOB, "-o", "out.res", "a.res", "b.res", "c.res",
                     "--rmerge", RMERGE, status=1)
    assert printed.count("cannot open") == 2 and "2 of 3 inputs cannot be read" in printed
    assert not Path("out.res").exists()


@pytest.mark.full
def test_runs_are_picked_by_time_of_day(tmp_path):
    (tmp_path / "in").mkdir()
    for hour in range(8):
        write_started(f"in/{hour}.res", f"f{hour}", f"2026-03-0{hour + 1}T0{hour}:30:00")
    run("rmerge", "-o", "in/two.res", "in/2.res", "in/7.res")
    os.remove("in/2.res")
    printed = submit(tmp_path, "local[1]", JOB, "-o", "out.res", "in", "--started", "01:00..04:00",
                     "--partitions", 4, "--parquet", "table", "--rmerge", RMERGE)
    assert "merged 3 runs from 3 inputs" in printed
    assert {row["function"] for row in hotspots("out.res")} == {"f1", "f2", "f3"}
    (tmp_path / "queries.py").write_text(QUERIES.replace("fleet.parquet", "table"))
    submit(tmp_path, "local[1]", "queries.py", '{"all": "SELECT function FROM fleet ORDER BY 1"}')
    assert json.loads(Path("answers.json").read_text()) == {"all": [["f1"], ["f2"], ["f3"]]}


def test_mistakes_are_found_before_spark_is_needed():
    def refusal(*arguments, status=1):
        return fails(sys.executable, JOB, "--rmerge", RMERGE, *arguments, status=status)

    Path("a.folded").write_text("main 1\n")
    Path("empty").touch()
    assert "--parquet DIR" in run(sys.executable, JOB, "--help").stdout
    assert "exists already" in refusal("-o", "x.res", "--parquet", "empty", "a.folded")
    assert "cannot write there" in refusal("-o", "no/x.res", "a.folded")
    assert "never overwritten" in refusal("-o", "empty", "empty")
    assert "names no input" in refusal("-o", "x.res", "--files-from", "empty")
    assert "no such program" in refusal("-o", "x.res", "--rmerge", "./empty", "a.folded")
    assert "FROM..TO" in refusal("-o", "x.res", "--started", "noon", "a.folded", status=2)
    assert "would be a .res file" in refusal("-o", "x.csv", "a.folded", status=2)


def test_rmerge_lists_what_the_job_shares_out(tmp_path):
    write_fleet(tmp_path / "in")
    files = [row["path"] for row in read_csv(run("rmerge", "--list", "files", "in").stdout)]
    assert files == sorted(str(path) for path in Path("in").rglob("[!.]*") if path.is_file())

    rows = read_csv(run("rmerge", "--list", "runs", "in", status=3).stdout)
    assert list(rows[0]) == ["path", "state", "run", "member", "event", "unit", "cause"]
    assert list(dict.fromkeys(row["path"] for row in rows)) == files
    assert Counter(row["state"] for row in rows) == {"unreadable": 6, "partial": 7, "whole": 30}
    assert all((row["state"] == "whole") != row["cause"].startswith(row["path"]) for row in rows)
    by_path = {row["path"]: row for row in rows}
    plain, collapsed = by_path["in/c-plain/5.res"], by_path["in/f-again/lone.res"]
    assert (plain["member"], plain["event"], plain["unit"]) == ("", "cpu_ms", "milliseconds")
    assert collapsed["member"] == plain["run"] != collapsed["run"]

    run("rmerge", "--list", "runs", "-o", "x.res", "in/d-odd")
    assert not Path("x.res").exists()
    assert "no filter" in fails("rmerge", "--list", "runs", "--where", "a=b", "in", status=2)

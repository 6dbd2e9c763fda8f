"""VTune's result folders and their databases."""

import gzip
import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from harness import CORPUS, by_function, fails, hotspots, need_shared, pprof_top, run, table
from tables import events, expected_files, expected_rows, exported, selves

TICK = Decimal("1e-10")
SECOND = 10**10

# main() has a loop, into which min() is inlined, and calls into libc, which has no symbols.
DATABASE = f"""
PRAGMA page_size = 512;
CREATE TABLE dd_module_file(bin_name, bin_path);
INSERT INTO dd_module_file VALUES ('app', '/opt/app'), ('libc.so.6', '/lib/libc.so.6');
CREATE TABLE dd_module_segment(mod_file);
INSERT INTO dd_module_segment VALUES (1), (2);
CREATE TABLE dd_source_file(name, path);
INSERT INTO dd_source_file VALUES ('app.c', '/src/app.c'), ('min.h', 'C:\\src\\min.h');
CREATE TABLE dd_source_location(src_file, line);
INSERT INTO dd_source_location VALUES (1, 10), (1, 12), (2, 3), (1, 20);
CREATE TABLE dd_function(name, full_name, mangled_name, src_file);
INSERT INTO dd_function VALUES
    ('main', 'main', 'main', 1), ('[Loop at line 10 in main]', '', '', 1),
    ('min', 'min(int, int)', '_Z3minii', 2), ('[libc.so.6]', '[libc.so.6]', '', -1);
CREATE TABLE dd_function_instance(function, type);
INSERT INTO dd_function_instance VALUES (1, 0), (2, 2), (3, 1), (4, 0);
CREATE TABLE dd_function_range(func_inst);
INSERT INTO dd_function_range VALUES (1), (2), (3), (4);
CREATE TABLE dd_code_location(func_range, mod_seg, src_loc);
INSERT INTO dd_code_location VALUES (1, 1, 1), (2, 1, 2), (3, 1, 3), (1, 1, 4), (4, 2, -1);
CREATE TABLE dd_callsite(parent_raw, parent, code_loc);
INSERT INTO dd_callsite VALUES (-1, -1, 1), (-1, 1, 2), (-1, 2, 3), (-1, -1, 4), (-1, 4, 5);
CREATE TABLE dd_sample(callsite);
INSERT INTO dd_sample VALUES (2), (3), (5);
CREATE TABLE dd_process(pid, name);
INSERT INTO dd_process VALUES (7, 'app');
CREATE TABLE dd_thread(thread_id, name, process);
INSERT INTO dd_thread VALUES (7, 'app (TID: 7)', 1), (8, 'worker (TID: 8)', 1);
CREATE TABLE dd_band(__explicit_rowid__ INTEGER PRIMARY KEY, dd_thread);
INSERT INTO dd_band VALUES (0, 1), (1, 2);
CREATE TABLE cpu_data_agg_data(duration, count, attr);
INSERT INTO cpu_data_agg_data VALUES
    ({SECOND}, 1, 1), ({2 * SECOND}, 1, 2), ({4 * SECOND + 1}, 1, 3);
CREATE TABLE cpu_data_agg_band(end_tsc, data_start_rowid, data_end_rowid, __bucket_idx);
INSERT INTO cpu_data_agg_band VALUES ({109 * SECOND}, 1, 2, 0), ({105 * SECOND}, 3, 3, 1);
CREATE TABLE global_elapsed_time_data(start_tsc, end_tsc);
INSERT INTO global_elapsed_time_data VALUES ({100 * SECOND}, {110 * SECOND});
"""
SELVES = {"main": 1, "min": 2, "[libc.so.6]": 4 + TICK}

DESCRIPTION = """<?xml version="1.0" encoding="UTF-8"?>
<root><rdmgr><hostname type="string">node7</hostname>
<product type="string">Intel® VTune™ Profiler 2022.0.0</product></rdmgr></root>"""
SETTINGS = """<bag><pointer:workload pointer:type_id="x"><workload launch_app.app_to_launch="./app"
launch_app.app_parameters="&quot;-n&quot; &quot;two words&quot; 3 "/></pointer:workload></bag>"""

# SQLite's own reading of each stack's time, which shares no code with ours.
JUDGE = """
WITH RECURSIVE frame AS (
    SELECT c.rowid id, c.parent, i.type IS 2 is_loop, f.name FROM dd_callsite c
    JOIN dd_code_location l ON l.rowid = c.code_loc
    JOIN dd_function_range r ON r.rowid = l.func_range
    JOIN dd_function_instance i ON i.rowid = r.func_inst
    JOIN dd_function f ON f.rowid = i.function),
walk(id, ticks, stack) AS (
    SELECT s.callsite, sum(d.duration), '' FROM cpu_data d JOIN dd_sample s ON s.rowid = d.attr
    GROUP BY 1
    UNION ALL SELECT parent, ticks, iif(is_loop, stack, ';' || name || stack)
    FROM walk JOIN frame USING (id))
SELECT substr(stack, 2), sum(ticks) FROM walk WHERE id IS NULL OR id < 0 GROUP BY 1
"""


def database(changes="", path="dicer.db"):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(DATABASE + changes)
        Path(path).write_bytes(connection.serialize())
    return path


def folder(name="r000hs"):
    for part in ("sqlite-db", "config", "data.0"):
        Path(name, part).mkdir(parents=True)
    database(path=f"{name}/sqlite-db/dicer.db")
    Path(name, "r000hs.vtune").write_text(DESCRIPTION, encoding="utf-8")
    Path(name, "config/collection.cfg").write_text(SETTINGS)
    return name


@pytest.mark.parametrize("expected", [row for row in expected_rows("vtune-db")
                                      if "bottom_user_cs" not in row.get("event", "")],
                         ids=lambda row: row["file"])
def test_corpus(expected):
    need_shared()
    path = CORPUS / "vtune-db" / expected["file"]
    rows = hotspots(path)
    assert sum(Decimal(row["self"]) for row in rows) == int(expected["total"]) * TICK
    if expected["top_function"] == "-":
        assert "VTune took no samples" in run("rreport", path).stderr
        return
    assert (rows[0]["function"], Decimal(rows[0]["self"])) == (
        expected["top_function"], int(expected["top_self"]) * TICK)


@pytest.mark.parametrize("name", [name for name in expected_files("vtune-db")
                                  if "no-samples" not in name])
def test_every_stack_agrees_with_sql(name):
    need_shared()
    run("zstd", "-d", CORPUS / "vtune-db" / name, "-o", "dicer.db")
    ours = Counter()
    for row in exported("dicer.db"):
        ours[row["stack"]] += Decimal(row["value"]) / TICK
    with closing(sqlite3.connect("file:dicer.db?immutable=1", uri=True)) as connection:
        theirs = Counter()
        for stack, ticks in connection.execute(JUDGE):
            theirs[re.sub(r"\.(isra|part|constprop)\.\d+", "", stack)] += ticks  # clones fold
    assert ours == theirs


def test_loops_inlines_lines_threads_and_times():
    path = database()
    assert selves(path) == SELVES
    assert Decimal(by_function(path)["main"]["total"]) == 7 + TICK
    assert selves(path, "--no-inline") == {"main": 3, "[libc.so.6]": 4 + TICK}
    assert {(row["file"], row["line"], row["self"]) for row in hotspots(path, "--by", "line")
            if row["file"] and row["self"] != "0"} == {
        ("/src/app.c", "12", "1"), ("min.h", "3", "2")}
    assert [(row["thread"], row["tid"]) for row in hotspots(path, "--by", "thread")] == [
        ("worker", "8"), ("app", "7")]
    assert selves(path, "--time", "6:10") == {"main": 1, "min": 2}
    assert re.search(r"CPUs busy +0\.70\b", run("rreport", path).stdout)


def test_pprof_keeps_the_total_in_nanoseconds():
    assert "rounded to whole nanoseconds" in run("rconvert", database(), "-o", "out.pb.gz").stderr
    top = pprof_top("out.pb.gz", "cpu")
    assert top["main"] == (10**9, 7 * 10**9) and sum(flat for flat, _ in top.values()) == 7 * 10**9


def test_paused_ranges_are_left_out():
    path = database(f"""CREATE TABLE dd_paused_range(start_tsc, end_tsc);
        INSERT INTO dd_paused_range VALUES ({102 * SECOND}, {103 * SECOND}), (0, 1),
            ({101 * SECOND}, {105 * SECOND});""")
    assert selves(path) == {"main": 1, "min": 2}
    assert "left out 1 sample (4.000 s of CPU time) taken while" in run("rreport", path).stderr


def test_what_is_not_read_is_named():
    remarks = run("rreport", database("""
        CREATE TABLE dd_sample_event_name(value);
        INSERT INTO dd_sample_event_name VALUES ('Samples'), ('INST_RETIRED.ANY');
        CREATE TABLE dd_sample_event_type(name); INSERT INTO dd_sample_event_type VALUES (1), (2);
        CREATE TABLE _schema_instance_tables(name);
        INSERT INTO _schema_instance_tables VALUES ('cpu_data'), ('wait_data'), ('task_data');
        CREATE TABLE wait_data_agg_data(attr); INSERT INTO wait_data_agg_data VALUES (1);
        CREATE TABLE task_data(attr);""")).stderr
    assert "not 1 hardware event, such as INST_RETIRED.ANY" in remarks
    assert "not VTune's wait_data\n" in remarks


@pytest.mark.parametrize("path", ["r000hs", "r000hs/", "r000hs/r000hs.vtune",
                                  "r000hs/sqlite-db/dicer.db"])
def test_the_folder_tells_host_and_command(path):
    folder()
    before = sorted(Path().rglob("*"))
    row, = table("runs", path)
    assert (row["host"], row["command"]) == ("node7", "./app -n two words 3")
    assert sorted(Path().rglob("*")) == before


def test_a_folder_is_one_input_in_every_tool():
    for name in ("a/r000hs", "a/r001hs", "b/r000hs", "b/deeper/r001hs"):
        folder(name)
    run("rmerge", "-o", "all.res", "a", "b")
    assert events("all.res")["CPU Time"]["runs"] == "4"
    assert "[total]" in run("rdiff", "a", "b", "--format", "csv").stdout
    run("rconvert", "a/r000hs/")
    assert selves("a/r000hs.res") == SELVES


def test_a_description_without_its_folder():
    Path("r000hs.vtune").write_text(DESCRIPTION, encoding="utf-8")
    assert "give the whole result folder" in fails("rreport", "r000hs.vtune")


def test_a_result_that_was_not_finalized():
    shutil.rmtree(folder("all/r000hs") + "/sqlite-db")
    assert "vtune -finalize -r all/r000hs" in fails("rreport", "all/r000hs")
    assert "vtune -finalize -r all/r000hs" in fails("rmerge", "-o", "all.res", "all")


@pytest.mark.parametrize("content", [DESCRIPTION[:80], '<!DOCTYPE r [<!ENTITY a "b">]><r>&a;</r>',
                                     None])
def test_unreadable_xml_costs_only_its_facts(content):
    path = Path(folder(), "r000hs.vtune")
    path.unlink()
    if content:
        path.write_text(content, encoding="utf-8")
    else:
        os.mkfifo(path)
    assert run("rreport", "r000hs").stderr == (
        "rreport: r000hs: its file r000hs.vtune cannot be read as VTune's XML, and is left out\n")


def test_packed_and_piped():
    packed = gzip.compress(Path(database()).read_bytes())
    done = run("rconvert", "-", "-o", "piped.res", input=packed, text=False)
    assert done.stderr == b"" and selves("piped.res") == SELVES


@pytest.mark.parametrize("changes, cause", [
    ("DROP TABLE dd_callsite;", "an SQLite database, but not VTune's"),
    ("DROP TABLE dd_sample;", "table dd_sample: it is missing"),
    ("DELETE FROM cpu_data_agg_band;", "vtune -report hotspots"),
    ("ALTER TABLE dd_callsite DROP COLUMN parent;", "dd_callsite: it stores no column 'parent'"),
    ("UPDATE cpu_data_agg_data SET duration = 'long';", "cpu_data_agg_data, row 1: the sample's"),
    ("UPDATE cpu_data_agg_data SET duration = 1 << 62;", "does not fit in 64 bits"),
    ("UPDATE dd_callsite SET parent = 2 WHERE rowid = 1;", "row 2: its callers form a circle"),
    ("""DROP TABLE dd_callsite; CREATE VIEW dd_callsite AS WITH RECURSIVE r(parent, code_loc) AS
        (SELECT 1, 1 UNION ALL SELECT 1, 1 FROM r) SELECT * FROM r;""", "not VTune's"),
    ("""DROP TABLE dd_function; CREATE TABLE dd_function(n, name AS (printf('%.*c', n, 'x')));""",
     "dd_function: it stores no column 'name'"),
    ("UPDATE dd_function SET name = printf('%.*c', 2000000, 'x') WHERE rowid = 1;",
     "table dd_function: a text is past the limit"),
    ("""INSERT INTO dd_source_file SELECT printf('%.*c', 200000, 'x'), '';
        UPDATE dd_source_location SET src_file = 3;
        CREATE TABLE n AS WITH RECURSIVE r(i) AS (SELECT 6 UNION ALL SELECT i + 1 FROM r LIMIT 900)
            SELECT i FROM r;
        INSERT INTO dd_code_location SELECT 1, 1, 1 FROM n;
        INSERT INTO dd_callsite SELECT -1, i - 1, i FROM n;
        UPDATE dd_sample SET callsite = 905;""", "256 steps for each byte"),
], ids=lambda value: value[:30])
def test_refusals(changes, cause):
    message = fails("rreport", database(changes))
    assert message.startswith("rreport: dicer.db: ") and cause in message


def test_a_write_ahead_log_is_not_called_damage():
    whole = Path(database()).read_bytes()
    Path("dicer.db").write_bytes(whole[:18] + b"\2\2" + whole[20:])
    assert "journal_mode=delete" in fails("rreport", "dicer.db")


def test_damage():
    whole = Path(database()).read_bytes()
    Path("dicer.db").write_bytes(whole[:-1024])
    assert "damaged or cut short" in fails("rreport", "dicer.db")
    Path("dicer.db").write_bytes(whole * 2)
    remarks = run("rreport", "dicer.db", status=3).stderr
    assert f"byte {len(whole)}: the database ends here" in remarks
    database("DELETE FROM dd_function WHERE name = 'min';")
    assert "dd_function, row 3: it is missing" in run("rreport", "dicer.db", status=3).stderr
    assert sum(Decimal(row["self"]) for row in hotspots("dicer.db", status=3)) == 7 + TICK

"""The assembly view and --embed-code. objdump and addr2line judge them."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, by_function, compile_program, fails, library_client, run, table
from machine_code import assemble, build, everywhere, sampled, symbols_of
from objdump import disassemble, meaning
from pages import data_of
from reports import text
from tables import save

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the judge reads x86-64")


def listing(path, function, *options):
    return table("assembly", path, "--function", function, "--event", "cpu-clock", *options)


def by_address(rows):
    return {int(row["address"], 16): row for row in rows}


def assert_like_objdump(rows, binary, bounds, is_arm=False, but=()):
    theirs = disassemble(binary, *bounds, is_arm)
    ours = {address: row["instruction"] for address, row in by_address(rows).items()}
    assert list(ours) == list(theirs)
    assert {address: meaning(ours[address]) for address in ours if address not in but} \
        == {address: meaning(theirs[address]) for address in ours if address not in but}


# ---- Decoding ----

@on_x86
def test_avx512_matches_objdump():
    binary = assemble("x86_64")
    symbols = symbols_of(binary)
    rows = listing(sampled(binary, (symbols["wide"][0], 1)), "wide")
    assert_like_objdump(rows, binary, symbols["wide"])
    assert (rows[-2]["instruction"], rows[-2]["target"]) \
        == (f"call {symbols['loops'][0]:#x} <loops>", hex(symbols["loops"][0]))


def test_aarch64_matches_objdump_on_any_machine():
    binary = assemble("aarch64")
    symbols = symbols_of(binary)
    unknown = symbols["unknown_bytes"][0]
    path = sampled(binary, (symbols["again"][0] + 8, 5), options=["--embed-code", "--symfs", "/"])
    rows = listing(path, "wide")
    assert_like_objdump(rows, binary, symbols["wide"], is_arm=True, but=[unknown])
    assert by_address(rows)[unknown]["instruction"] == "(4 bytes not decoded: ff ff ff ff)"
    assert by_address(rows)[unknown - 4]["instruction"].endswith("<other>")
    assert [address for address, row in by_address(rows).items() if row["hottest_loop"] == "1"] \
        == list(range(symbols["again"][0], symbols["again_end"][0] + 4, 4))


@on_x86
@pytest.mark.full
def test_libcs_evex_functions_match_objdump():
    libc = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1]
    symbols = symbols_of(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    ends = {start: end for name, (start, end) in symbols.items() if "evex" in name and end > start}
    path = sampled(libc, *((start, 1) for start in ends), options=["--embed-code"])
    functions = by_function(path, "--no-inline")
    assert len(functions) == len(ends) > 30
    for function in functions:
        rows = listing(path, function)
        start = int(rows[0]["address"], 16)
        strings = [address for address, row in by_address(rows).items()
                   if row["instruction"].startswith("rep ")]  # LLVM spells their size out
        assert_like_objdump(rows, libc, (start, ends[start]), but=strings)


@on_x86
def test_undecoded_bytes_are_shown_and_shift_nothing():
    symbols = symbols_of(assemble("x86_64"))
    path = sampled("code.so", (symbols["unknown"][0], 1), (symbols["after_data"][0], 2))
    assert [row["instruction"] for row in listing(path, "unknown")][2:] \
        == ["(3 bytes not decoded: 06 b8 90)", "inc eax", "ret"]
    assert [(row["instruction"], row["self"]) for row in listing(path, "with_data")][1:] \
        == [("(1 byte not decoded: b8)", "0"), ("inc eax", "2"), ("dec ecx", "0"), ("ret", "0")]
    assert "could not be decoded" in text("assembly", path)


@on_x86
@pytest.mark.parametrize("hot, first, last", [
    ("rejoin", "inner", "rejoin"), ("outer", "outer", "outer_end"), ("rare", None, None)])
def test_the_hottest_loop(hot, first, last):
    at = {name: start for name, (start, _) in symbols_of(assemble("x86_64")).items()}
    rows = by_address(listing(sampled("code.so", (at[hot], 9)), "loops"))
    marked = [address for address, row in rows.items() if row["hottest_loop"] == "1"]
    assert marked == [address for address in rows
                      if first and at[first] <= address <= at[last] + 2 * (last == "rejoin")]


@on_x86
def test_text_marks_jumps_and_shows_events_side_by_side():
    at = {name: start for name, (start, _) in symbols_of(assemble("x86_64")).items()}
    shown = text("assembly", sampled("code.so", (at["rejoin"], 9), (at["rare"], 31, 2)))
    assert re.search(rf"100.0% +1 +> {at['rejoin']:x}: +│  dec ecx", shown)
    assert re.search(rf"└↑ jne {at['inner']:#x}\n", shown) and "│↓ js" in shown
    assert re.search(rf"page-faults:u(.|\n)* 31 +{at['rare']:x}: +neg eax", shown)
    assert "just after the costly instruction" in shown


# ---- Figures ----

@on_x86
def test_lines_match_addr2line_and_figures_match_hotspots():
    addresses = build()
    path = sampled("churn.so", *everywhere(addresses))
    rows = listing(path, "churn")
    judged = run("addr2line", "-fe", "churn.so", *map(hex, addresses)).stdout.splitlines()
    assert [(row["inlined"] or "churn", f"{row['file']}:{row['line']}") for row in rows] \
        == [(name, place.split()[0]) for name, place in zip(judged[::2], judged[1::2])]
    assert [(int(row["address"], 16), int(row["self"])) for row in rows] == everywhere(addresses)
    hot = by_function(path, "--event", "cpu-clock")
    assert sum(int(row["self"]) for row in rows if not row["inlined"]) == int(hot["churn"]["self"])
    helper = listing(path, "mix")
    assert [row["address"] for row in helper] == [row["address"] for row in rows if row["inlined"]]
    assert sum(int(row["self"]) for row in helper) == int(hot["mix"]["self"]) > 0
    assert {row["inlined"] for row in listing(path, "churn", "--no-inline")} == {""}


@on_x86
def test_a_function_inlined_into_itself_is_no_helper():
    save("inline int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
         "extern int fib(int);\n", "fib.c")
    run("gcc", "-O2", "-g", "-shared", "-nostdlib", "-fvisibility=hidden", "fib.c", "-o", "fib.so")
    addresses = list(disassemble("fib.so", *symbols_of("fib.so")["fib"]))
    levels = run("addr2line", "-ie", "fib.so", *map(hex, addresses)).stdout.splitlines()
    assert len(levels) > len(addresses)
    rows = listing(sampled("fib.so", *everywhere(addresses)), "fib")
    assert [(int(row["address"], 16), int(row["self"])) for row in rows if not row["inlined"]] \
        == everywhere(addresses)


@on_x86
def test_runs_of_one_build_average_and_builds_stay_apart():
    old = build()
    for number in (1, 3):
        sampled("churn.so", *everywhere(old, number), name=f"{number}.res",
                options=["--embed-code"])
    new = build(factor=123457)
    sampled("churn.so", *everywhere(new, 10), name="new.res")
    run("rmerge", "1.res", "3.res", "-o", "old.res")
    run("rmerge", "old.res", "new.res", "-o", "all.res")
    means = [(address, self, "2") for address, self in everywhere(old, 2)]
    rows = listing("all.res", "churn")
    builds = [[(int(row["address"], 16), int(row["self"]), row["runs"])
               for row in rows if row["build_id"] == build_id]
              for build_id in {row["build_id"] for row in rows}]
    assert sorted(builds) == [means, [(*sample, "1") for sample in everywhere(new, 10)]]
    assert "several builds" in text("assembly", "all.res")
    assert [int(row["self"]) for row in listing("old.res", "churn", "--sum")] \
        == [self for _, self in everywhere(old, 4)]


@on_x86
def test_builds_without_ids_are_not_mixed():
    for factor in (77, 79):
        addresses = build("churn.so", factor, "-Wl,--build-id=none")
        sampled("churn.so", *everywhere(addresses, factor), name=f"{factor}.res",
                options=["--embed-code"])
    assert len(listing("77.res", "churn")) == len(addresses)
    run("rmerge", "77.res", "79.res", "-o", "all.res")
    assert "different builds" in fails("rreport", "assembly", "all.res")


# ---- Where the code comes from ----

@on_x86
def test_only_the_recorded_binary_is_read():
    path = sampled("churn.so", *everywhere(build()))
    before = listing(path, "churn")
    os.renames("churn.so", "kept/churn.so")
    assert "churn.so: not found; --symfs" in fails("rreport", "assembly", path)
    build(factor=79)
    assert "another build" in fails("rreport", "assembly", path)
    assert listing(path, "churn", "--symfs", "kept") == before
    assert "left out 1 (churn.so: the file is another build)" \
        in run("rconvert", path, "--embed-code", "-o", "none.res").stderr
    run("rconvert", path, "--embed-code", "--symfs", "kept", "-o", "with.res")
    shutil.rmtree("kept")
    assert "left out" not in run("rconvert", "with.res", "--embed-code", "-o", "again.res").stderr
    assert listing("again.res", "churn") == before


@on_x86
def test_only_hot_functions_are_embedded():
    symbols = symbols_of(assemble("x86_64"))
    path = sampled("code.so", (symbols["wide"][0], 1000), (symbols["loops"][0], 4),
                   (symbols["unknown"][0], 1, 2), options=["--embed-code"])
    os.remove("code.so")
    assert listing(path, "wide") and table("assembly", path, "--function", "unknown", "--event",
                                           "page-faults:u")
    assert "not found" in fails("rreport", "assembly", path, "--function", "loops")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_instructions_add_up_with_the_binary_deleted(perf_event, build_id):
    compile_program(ROOT / "examples" / "matrix.c", "matrix", f"-Wl,--build-id={build_id}")
    run("rcollect", "--embed-code", "sh", "-c", "./matrix 300; rm matrix")
    rows = listing("result.res", "multiply")
    expected = by_function("result.res", "--no-inline")["multiply"]
    for column in ("self", "samples"):
        assert sum(int(row[column]) for row in rows) == int(expected[column]) > 0


@on_x86
def test_names_in_code_stay_text():
    name = "=E\x1b[2J\x9b\"<b>"
    assemble("x86_64")
    start = symbols_of("code.so")["wide"][0]
    run("objcopy", "--strip-all", "--keep-symbol=wide", f"--keep-symbol={name}",
        f"--redefine-sym=loops={name}", "-R", ".dynsym", "code.so")
    path = sampled("code.so", (start, 1))
    shown = text("assembly", path)
    assert r"<=E\x1b[2J" in shown and "\x1b" not in shown and "\x9b" not in shown
    assert listing(path, "wide")[-2]["instruction"].endswith(f"<{name}>")


@on_x86
def test_garbled_code_is_never_shown():
    path = sampled("churn.so", *everywhere(build()), options=["--embed-code"])
    os.remove("churn.so")
    run(library_client("garble_code.c"), path, "garbled.res")
    done = run("rreport", "assembly", "garbled.res", status=None)
    assert re.search(r"left out the embedded code of \d+ functions, .* malformed", done.stderr)
    assert done.returncode == 1 and "different builds" in done.stderr


@on_x86
def test_a_page_is_written_without_llvm_or_the_binary_and_says_why_it_has_no_code():
    def obstacle(**options):
        run("rreport", "html", path, "-o", "page.html", **options)
        [function] = data_of(Path("page.html"))["code"]["functions"]
        assert bool(function["builds"]) != bool(function["obstacle"])
        return function["obstacle"]

    path = sampled("churn.so", *everywhere(build()))
    shim = compile_program("no_llvm.c", "no_llvm.so", "-shared", "-fPIC")
    without = {**os.environ, "LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert obstacle() == ""
    assert "llvm-runtime" in obstacle(env=without)
    assert "llvm-runtime" in fails("rreport", "assembly", path, env=without)
    build(factor=78)
    assert "another build" in obstacle()
    os.remove("churn.so")
    os.mkfifo("churn.so")
    assert "not found" in obstacle()


def test_refusals():
    path = save("function,samples\nf,1\n")
    assert "no addresses" in fails("rreport", "assembly", path)
    assert "only a .res file" in fails("rconvert", path, "--embed-code", "--to", "csv", status=2)
    assert "no samples" in fails("rcollect", "--count", "--embed-code", "true", status=None)
    assert not Path("result.res").exists()

"""pprof in and out, judged by pprof and protoc."""

import gzip
import json
import random
import re
import zlib
from collections import Counter
from pathlib import Path

import pytest

from harness import (BUILD, CORPUS, ROOT, by_function, fails, hotspots, need_shared, pprof,
                     pprof_top, read_tsv, run)
from recording import sees_kernel
from scene import KERNEL_FUNCTION, clock_values, scene

PROTOC = ["protoc", "-I", ROOT / "proto", "pprof.proto"]


def encode(text):
    return run(*PROTOC, "--encode=pprof.Profile", input=text.encode(), text=False).stdout


def decode(path):
    return run(*PROTOC, "--decode=pprof.Profile", input=gzip.decompress(Path(path).read_bytes()),
               text=False).stdout.decode()


def write_profile(path, samples, extra="", types=("cpu/nanoseconds",), repeat_names=False):
    """A sample is (stack, values, labels...). A stack runs from the root, and "a+b" is b inlined
    into a. In labels and `extra`, «text» stands for that text's index."""
    strings, functions, locations = {"": 0}, {}, {}
    lines = ["sample_type { type: «%s» unit: «%s» }" % tuple(each.split("/")) for each in types]
    for stack, values, *labels in samples:
        ids = [locations.setdefault(frame, 7 * len(locations) + 7) for frame in reversed(stack)]
        lines.append(f"sample {{ location_id: {ids} value: {values} "
                     + " ".join(f"label {{ {label} }}" for label in labels) + "}")
    for frame, id in locations.items():
        chain = [functions.setdefault(name, len(functions) + 1) for name in frame.split("+")[::-1]]
        lines.append(f"location {{ id: {id} "
                     + " ".join(f"line {{ function_id: {each} }}" for each in chain) + "}")
    for name, id in functions.items():
        lines.append(f"function {{ id: {id} name: «{name}» system_name: «{name * repeat_names}» }}")
    text = re.sub("«(.*?)»", lambda match: str(strings.setdefault(match[1], len(strings))),
                  "\n".join(lines) + extra)
    table = "".join(f"\nstring_table: {json.dumps(each, ensure_ascii=False)}" for each in strings)
    Path(path).write_bytes(encode(text + table))
    return path


def round_trip(path):
    run("rconvert", path, "-o", "trip.res")
    run("rconvert", "trip.res", "-o", "trip.pb.gz")
    return "trip.pb.gz"


def view(path, *options):
    """A report of pprof's, with what may come in any order sorted."""
    text = pprof("-symbolize=local", "-nodefraction=0", *options, path)
    if "-traces" not in options:
        return sorted(text.splitlines())
    return sorted(re.split(r"-+\+-+\n", text))


def figures(path, *options):
    return {name: (int(row["self"]), int(row["total"]))
            for name, row in by_function(path, *options).items()}


def corpus_rows(table):
    need_shared()
    return read_tsv(CORPUS / "pprof" / table)


CORPUS_FILES = sorted(path.name for path in (CORPUS / "pprof").glob("*.pb*")
                      if not path.name.startswith("rejected")) or ["absent"]


# ---- In ----

@pytest.mark.parametrize("name", CORPUS_FILES)
def test_corpus_totals_and_top_rows(name):
    totals = [row for row in corpus_rows("expected.tsv") if row["file"] == name]
    path = CORPUS / "pprof" / name
    assert [(row["event"], row["unit"], row["self"]) for row in hotspots(path, "--by", "event")] \
        == [(row["sample_type"], row["unit"], row["total"]) for row in totals]
    ours = {(row["event"], row["function"], row["self"], row["total"]) for row in hotspots(path)}
    expected = {(row["sample_type"], row["function"], row["flat"], row["cum"])
                for row in corpus_rows("expected-top.tsv") if row["file"] == name}
    assert expected and expected <= ours


def compare_views(name, views):
    types = [row["sample_type"] for row in corpus_rows("expected.tsv") if row["file"] == name]
    path = CORPUS / "pprof" / name
    trip = round_trip(path)
    for options in views(types):
        assert view(trip, *options) == view(path, *options), options


@pytest.mark.parametrize("name", CORPUS_FILES)
def test_round_trip_changes_no_line_in_pprof(name):
    compare_views(name, lambda types: [["-top", "-lines", "-unit=ns"]])


@pytest.mark.full
@pytest.mark.parametrize("name", CORPUS_FILES)
def test_round_trip_changes_no_view_in_pprof(name):
    compare_views(name, lambda types: [["-comments"], ["-traces"]] + [
        [*report, "-unit=ns", f"-sample_index={each}"]
        for each in types for report in (["-top"], ["-top", "-files"], ["-tags"])])


def test_function_id_0_is_read_with_a_warning():
    need_shared()
    done = run("rconvert", CORPUS / "pprof" / "rejected-function-id-0.pb", "-o", "out.pb.gz")
    assert "reserved id 0" in done.stderr
    assert pprof_top("out.pb.gz", "cpu")


def test_counts_come_only_from_a_samples_column():
    def counts(types, values, extra=""):
        write_profile("p.pb", [(["f"], values)], extra, types)
        return [row["samples"] for row in hotspots("p.pb")]

    assert counts(["samples/count", "cpu/nanoseconds"], [3, 30]) == ["3", "3"]
    assert counts(["samples/count", "cpu/nanoseconds"], [-3, -30]) == ["", ""]
    assert counts(["objects/count", "space/bytes"], [3, 30]) == ["", ""]
    assert counts(["samples/count", "wall/ms", "space/bytes"], [3, 30, 9],
                  "period_type { type: «wall» unit: «ms» }") == ["3", "3", ""]


def test_labels_threads_and_header_survive():
    write_profile("p.pb", [
        (["main", "f"], [5], "key: «user» str: «ann»", "key: «user» str: «bob»"),
        (["main", "f"], [-7], "key: «size» num: 0 num_unit: «bytes»", "key: «dropped»"),
        (["main", "g"], [11], "key: «thread» str: «io»", "key: «tid» num: 12",
         "key: «delta» num: -4"),
        ([], [13], "key: «thread» num: 3", "key: «pid» num: 0 num_unit: «pid»"),
    ], "comment: [«first», «second»] period: 250 period_type { type: «cpu» unit: «ns» } "
       "time_nanos: 1700000000000000000 duration_nanos: 3000000000")
    trip = round_trip("p.pb")
    for report in ("-top", "-tags", "-traces", "-comments"):
        assert view(trip, report) == view("p.pb", report)
    assert "PeriodType: cpu ns\nPeriod: 250\n" in pprof("-raw", trip)
    assert ("io", "12", "11") in {(row["thread"], row["tid"], row["self"])
                                  for row in hotspots("p.pb", "--by", "thread")}


@pytest.mark.parametrize("repeat_names", [False, True])
def test_names_are_kept_and_shown_by_pprof_as_before(repeat_names):
    names = ["a::f<int>(int)", "a::f<long>(long)", "_Z1gi", "h", "h.cold"]
    write_profile("p.pb", [([name], [2 ** i]) for i, name in enumerate(names)],
                  repeat_names=repeat_names)
    assert set(names[:3]) < set(by_function("p.pb"))
    assert view(round_trip("p.pb"), "-top") == view("p.pb", "-top")


def test_unsymbolized_locations_keep_module_and_offset():
    Path("p.pb").write_bytes(encode("""
        sample_type { type: 1 unit: 2 } sample { location_id: [1, 2] value: 5 }
        mapping { id: 9 memory_start: 0x7f0000001000 memory_limit: 0x7f0000009000
                  file_offset: 0x2000 filename: 3 build_id: 4 }
        mapping { id: 4 memory_start: 0xffffffff9a000000 memory_limit: 0xffffffffff000000
                  file_offset: 0xffffffff9a000000 filename: 5 }
        location { id: 1 mapping_id: 4 address: 0xffffffff9a000456 }
        location { id: 2 mapping_id: 9 address: 0x7f0000001234 }
        string_table: ["", "cpu", "nanoseconds", "/absent/app", "abcd", "[kernel.kallsyms]_text"]
    """))
    assert file_offsets(round_trip("p.pb")) == {
        ("/absent/app", "abcd", 0x2234), ("[kernel.kallsyms]_text", "", 0x456)}


def file_offsets(path):
    locations, mappings = pprof("-raw", "-symbolize=none", path).split("Locations\n")[1].split(
        "Mappings\n")
    found = {id: (int(start, 16), int(limit, 16), int(offset, 16), file, build_id)
             for id, start, limit, offset, file, build_id
             in re.findall(r"(\d+): (\w+)/(\w+)/(\w+) (\S+) (\w*)", mappings)}
    ranges = sorted(found.values())
    assert all(before[1] < after[0] for before, after in zip(ranges, ranges[1:]))
    offsets = set()
    for address, id in re.findall(r"(0x\w+) M=(\d+)", locations):
        start, limit, offset, file, build_id = found[id]
        assert start <= int(address, 16) < limit
        offsets.add((file, build_id, int(address, 16) - start + offset))
    return offsets


NAMES = ["malloc", "tc_malloc", "operator new[]", "runtime.gc", "runtime.panic", "Foo::bar(int)",
         "(anonymous namespace)::hide(int)", "Fn::operator()(int)", ".dotted", "größe", "a{b",
         "x12", "x1234", "MALLOC", "a-b]"]


@pytest.mark.parametrize("drop, keep", [
    (r"(tc_)?malloc|operator new(\[\])?|runtime\..*", r"runtime\.panic"),
    (r"Foo::bar|\(anonymous namespace\)::hide|Fn::operator\(\)|dotted", ""),
    (r"(?i)mAlloc|(?-i:X12)|gr..e|a{b", ""),
    (r"x\d{3,4}|(?:[[:upper:]]+?)|\Qa-b]\E|(?P<n>\w+)\b\x2e[^\sp]{2}", ""),
    (r"^[]a-b-]*$|(x*)*(|1)+2|[\W\d]?dot.*", ""),
    (r"gr\p{Latin}+|x\pN{2}|\101{0,1000}a\{+b|\x{2000}|[*]+|\++", ""),
    ("", "malloc"),
])
def test_drop_and_keep_frames_act_as_in_pprof(drop, keep):
    shuffler = random.Random(1)
    stacks = [["main", name, "leaf"] for name in NAMES] + [
        ["+".join(shuffler.choices(NAMES + ["main"] * 9, k=shuffler.randint(1, 3)))
         for _ in range(4)] for _ in range(60)]
    write_profile("p.pb", [(stack, [1000 + i]) for i, stack in enumerate(stacks)],
                  f"drop_frames: «{drop}» keep_frames: «{keep}»")
    assert run("rconvert", "p.pb", "-o", "out.pb.gz").stderr == ""
    assert figures("p.pb") == pprof_top("p.pb", "cpu") == pprof_top("out.pb.gz", "cpu")


@pytest.mark.parametrize("pattern", ["(", "a)", "[z-a]", "*", "a{1001}", "\\", "(?=a)a", "a++",
                                     r"(a?)\1a", "(?>a)", "(*UCP)(*ACCEPT)", "a{0,1001}",
                                     "(?z)", "a|{2}", "a{2}{3}", "a(?i)*",
                                     "((a{1000}){1000}){1000}", "(" * 5000 + ")" * 5000])
def test_an_unusable_pattern_drops_nothing_and_says_so(pattern):
    write_profile("p.pb", [(["main", "a"], [1])], f"drop_frames: «{pattern}»")
    assert "no frames are dropped" in run("rconvert", "p.pb", "-o", "out.res").stderr
    assert set(by_function("out.res")) == {"main", "a"}


def test_patterns_that_explode_elsewhere_are_matched():
    long_name = "".join(random.Random(2).choices("ab", k=20000))
    write_profile("p.pb", [(["main", long_name + "a" + "b" * 30], [1]), (["main", "c" * 99], [1])],
                  "drop_frames: «.*a.{30}|(c*)*(c*)*(c|cc)+d»")
    assert set(by_function("p.pb")) == {"main", "c" * 99}


@pytest.mark.parametrize("pattern", [".*a" + "." * 3000, ".*a.{1000}.{1000}.{1000}",
                                     "(.{1,1000}a){1,20}"], ids=["items", "counts", "groups"])
def test_a_pattern_that_costs_too_much_is_refused(pattern):
    write_profile("p.pb", [(["main", "a" * 500_000], [1])], f"drop_frames: «.*{pattern}»")
    assert "matching steps" in run("rconvert", "p.pb", "-o", "out.res", status=1).stderr


def test_fields_may_come_in_any_order_packing_and_gzip_members():
    whole = encode("string_table: ['', 'cpu', 'ns', 'f'] function { id: 1 name: 3 }") \
        + b"\x12\x06\x08\x01\x08\x01\x10\x05" + b"\xa0\x06\x01" \
        + encode("location { id: 1 line { function_id: 1 } } sample_type { type: 1 unit: 2 } "
                 "sample { location_id: 1 value: 2 }")
    Path("p").write_bytes(gzip.compress(whole[:9]) + gzip.compress(whole[9:]))
    assert figures("p") == {"f": (7, 7)}


VALID = "sample_type { type: 1 unit: 2 } string_table: ['', 'cpu', 'ns'] "


@pytest.mark.parametrize("text, cause", [
    (VALID + "sample { location_id: 4 value: 1 }", "location 4, which does not exist"),
    (VALID + "sample { value: [1, 2] }", "2 values for 1 sample type"),
    (VALID + "location { id: 1 line { function_id: 3 } }", "function 3, which does not exist"),
    (VALID + "location { id: 1 } location { id: 1 }", "a second location has the id 1"),
    (VALID + "function { id: 5 } function { id: 5 }", "a second function has the id 5"),
    (VALID + "function { id: 1 name: -1 }", "but there are only 3"),
    (VALID + "comment: 3", "string 3, but there are only 3"),
    ("sample_type { type: 1 } string_table: ['x', 'y']", "the first string is not empty"),
    ("sample_type { type: 1 }", "without a string table"),
])
def test_malformed_profiles_name_file_byte_and_cause(text, cause):
    Path("bad.pb").write_bytes(encode(text))
    message = fails("rconvert", "bad.pb", "-o", "out.res")
    assert re.search(r"bad\.pb: byte \d+: ", message) and cause in message
    assert not Path("out.res").exists()


def test_damaged_containers_are_refused():
    whole = encode(VALID + "time_nanos: 5 sample { value: 1 }")
    packed = gzip.compress(whole)
    for content, cause in [(packed[:-3], "cut short"), (packed + b"junk", "other data follows"),
                           (packed[:-8] + bytes(8), "damaged"), (whole[:-4], "cut short"),
                           (whole * 2, "a second profile")]:
        Path("bad").write_bytes(content)
        assert cause in fails("rconvert", "bad", "-o", "out.res")


def test_a_saved_comparison_is_two_sides():
    types = ("samples/count", "cpu/nanoseconds")
    write_profile("old.pb", [(["main", "f"], [5, 500]), (["main", "gone"], [1, 100])], types=types)
    write_profile("new.pb", [(["main", "f"], [7, 700]), (["main", "g"], [2, 200])], types=types)
    pprof("-proto", "-symbolize=none", "-diff_base", "old.pb", "-output", "diff.pb.gz", "new.pb")
    done = run("rdiff", "diff.pb.gz", "--format", "csv")
    assert done.stdout == run("rdiff", "old.pb", "new.pb", "--format", "csv").stdout
    assert "-diff_base, so it is a difference" in done.stderr
    pprof("-proto", "-symbolize=none", "-base", "old.pb", "-output", "net.pb.gz", "new.pb")
    assert "negative values, as a difference" in run("rreport", "net.pb.gz").stderr


def test_a_sum_that_overflows_is_an_error():
    write_profile("p.pb", [(["f"], [2 ** 62]), (["f"], [2 ** 62])])
    assert "64 bits" in fails("rconvert", "p.pb", "-o", "out.res")


def test_a_compression_bomb_is_refused_at_the_limit():
    member = zlib.compress(b"\x12\x02\x10\x01" * (1 << 20), wbits=31)
    Path("bomb.pb.gz").write_bytes(gzip.compress(encode(VALID)) + member * 1000)
    assert "limit of 256 MiB" in fails("rconvert", "bomb.pb.gz", "-o", "out.res")


@pytest.mark.parametrize("content", [b"\n\nhello, world\n" * 40, b"2024 was a year\n" * 40,
                                     gzip.compress(b"just some words\n")])
def test_other_files_are_not_taken_for_pprof(content):
    Path("other").write_bytes(content)
    assert not re.search(r"other[^:]*: byte", fails("rconvert", "other", "-o", "out.res"))


# ---- Out ----

def test_pprof_shows_the_names_and_figures_of_our_report():
    run("rconvert", scene("one.res"), "-o", "out.pb.gz")
    ours = figures(scene("one.res"), "--event", "cpu-clock")
    ours[KERNEL_FUNCTION] = ours.pop(next(name for name in ours if name.startswith("do_")))
    assert pprof_top("out.pb.gz", "cpu") == ours
    assert {"ns::work(int)", "ns::work(double)", "ns::twice<int>(int)", "[libbare.so]"} < set(ours)
    lines = pprof_top("out.pb.gz", "samples", "-lines")
    assert lines["ns::twice<int>(int) twice.h:5"] == (10, 10)
    assert lines["ns::work(int) app.cc:12"] == (0, 10)


def test_header_mappings_and_labels():
    remarks = run("rconvert", scene("one.res"), "-o", "out.pb.gz").stderr
    assert "left out: branches" in remarks and "tasks" in remarks
    raw = pprof("-raw", "-symbolize=none", "out.pb.gz")
    for part in ["Comment: Command: ./app --fast\nComment: Host: box\nComment: Lost samples: 1\n",
                 "PeriodType: cpu nanoseconds\nPeriod: 1000000\nTime: 2023-11-1", "Duration: 40ms",
                 "samples/count cpu/nanoseconds[dflt] sched:sched_wakeup_samples/count "
                 "sched:sched_wakeup/count wait_samples/count wait/nanoseconds",
                 "domain:[app] process:[app] task:[parse] thread:[worker]", "pid:[100] tid:[101]",
                 "ns::work(int) app.cc:12 s=10"]:
        assert part in raw
    first_mapping = decode("out.pb.gz").split("mapping {")[1]
    assert first_mapping.count("true") == 4
    assert pprof("-top", "out.pb.gz").startswith("File: app\nBuild ID: 00112233")
    app = ("/absent/app", "00112233445566778899aabbccddeeff00112233")
    assert file_offsets("out.pb.gz") == {
        (*app, 0x1044), (*app, 0x1200), (*app, 0x3300), ("/absent/libbare.so", "ffee", 0x2800f),
        ("[kernel.kallsyms]_text", "abcdef01", 0x500)}
    assert pprof_top("out.pb.gz", "wait")["main"] == (0, 1_500_001_000)


def test_threads_come_back_from_their_labels():
    run("rconvert", scene("one.res"), "-o", "out.pb.gz")
    for key, id in (("thread", "tid"), ("process", "pid")):
        before, after = ([(row[key], row[id], row["samples"], row["self"])
                          for row in hotspots(path, "--by", key, "--event", event)]
                         for path, event in ((scene("one.res"), "cpu-clock"), ("out.pb.gz", "cpu")))
        assert before == after


def test_a_merged_result_exports_its_mean_or_sum():
    total = sum(sum(clock_values(number)) for number in range(3))
    run("rconvert", scene("merged.res"), "-o", "mean.pb.gz")
    run("rconvert", scene("merged.res"), "--sum", "-o", "sum.pb.gz")
    assert pprof_top("mean.pb.gz", "cpu")["main"] == (0, round(total / 3))
    assert pprof_top("sum.pb.gz", "cpu")["main"] == (0, total)
    assert "Mean of 3 runs" in pprof("-comments", "mean.pb.gz")


def test_rounding_keeps_the_total_and_each_function_within_1():
    sums = Counter()
    for number in range(3):
        stacks = [[f"caller{number}_{i}", f"leaf{i % 3}"] for i in range(50 + number)]
        write_profile(f"{number}.pb", [(stack, [1 + (stack[1] == "leaf0")]) for stack in stacks])
        for _, leaf in stacks:
            sums[leaf] += 1 + (leaf == "leaf0")
    run("rmerge", "-o", "all.res", "0.pb", "1.pb", "2.pb")
    run("rconvert", "all.res", "-o", "mean.pb.gz")
    top = pprof_top("mean.pb.gz", "cpu")
    assert sum(flat for flat, _ in top.values()) == round(sum(sums.values()) / 3)
    assert all(abs(top[leaf][0] - value / 3) < 1 for leaf, value in sums.items())


def test_a_partial_run_stays_marked():
    run("rconvert", ROOT / "tests/golden/v1.0-unfinished.res", "-o", "cut.pb.gz", status=3)
    done = run("rconvert", "cut.pb.gz", "-o", "again.pb.gz", status=3)
    assert "cut.pb.gz: it was made from a damaged or unfinished recording" in done.stderr
    assert pprof("-comments", "again.pb.gz").count("Partial:") == 1


def test_a_run_without_kernel_mode_comes_back_as_one(perf_event):
    for name in ("first", "second"):
        run("rcollect", "-e", "cpu-clock:u", "-o", f"{name}.res", BUILD / "examples/matrix", 200)
    run("rconvert", "second.res", "--to", "pprof")
    assert "kernel" not in run("rmerge", "-o", "both.res", "first.res", "second.pb.gz").stderr
    run("rcollect", "-o", "third.res", BUILD / "examples/matrix", 200)
    differs = "kernel" in run("rmerge", "-o", "both.res", "third.res", "second.pb.gz").stderr
    assert differs == sees_kernel()

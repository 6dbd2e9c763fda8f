"""perf.data as an input, judged by perf's own reading of it."""

import os
import re
import resource
import shutil
import struct
from collections import Counter
from pathlib import Path

import pytest

import perf_files
from harness import (BUILD, CORPUS, PROGRAMS, SANITIZERS, by_function, compile_program, fails,
                     hotspots, need_shared, pprof, read_tsv, run)
from perf_files import KERNEL, KERNEL_CONTEXT, USER_CONTEXT, PerfFile
from recording import dump, started, wait_until

RECORD = ["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "cpu-clock", "-F", "2000"]
DWARF = ["--call-graph", "dwarf,16384", "-m", "2M"]
TEXT = 0xffffffff81000000
PERFS_MARK_OF_A_CUT = 2**64 - 1
# perf read no event names from these, so the modifiers in the expected ones are its invention.
NAMELESS = ("simpleperf-", "pipe-compressed2-")


def our_stacks(path, *options, status=0, **keywords):
    """How often each stack occurs, leaf first. pprof reads out the frames, as (module, offset of
    the instruction, function)."""
    run("rconvert", path, "-o", "stacks.pb.gz", *options, status=status, **keywords)
    text = pprof("-raw", "-symbolize=none", "stacks.pb.gz")
    samples, locations, mappings = re.split(r"^(?:Locations|Mappings)\n", text, flags=re.M)
    modules = {number: (os.path.basename(file), int(offset, 16) - int(start, 16))
               for number, start, offset, file
               in re.findall(r"^(\d+): (\w+)/\w+/(\w+) (\S*)", mappings, re.M)}
    frames = {}
    for number, address, mapping, name in re.findall(r"^ *(\d+): (0x\w+) (?:M=(\d+) )?(\S*)",
                                                     locations, re.M):
        module, bias = modules.get(mapping, ("[unknown]", 0))
        frames[number] = (module, int(address, 16) + bias, name)
    stacks = Counter()
    for count, numbers in re.findall(r"^ *(\d+)[ \d]*: ([\d ]+)$", samples, re.M):
        stacks[tuple(frames[number] for number in numbers.split())] += int(count)
    return stacks


def agreement_with_perf(stacks, path):
    """The share of samples with equal stacks: kernel frames by name, others by offset."""
    def comparable(stack):
        return tuple(name if module.startswith("[kernel.kallsyms]") else (module, offset)
                     for module, offset, name in stack if offset != PERFS_MARK_OF_A_CUT)

    script = run("perf", "script", "-i", path, "--no-inline", "--max-stack=9999",
                 "-F", "ip,sym,dso").stdout
    theirs = Counter(
        comparable((os.path.basename(module), int(address, 16), name)
                   for address, name, module in re.findall(r"^\s*(\w+) (.*) \((.*)\)$", text, re.M))
        for text in script.split("\n\n") if text.strip())
    ours = Counter()
    for stack, count in stacks.items():
        ours[comparable(stack)] += count
    assert sum(ours.values()) == sum(theirs.values()) > 100
    return sum((ours & theirs).values()) / sum(theirs.values())


def names_of(stacks):
    return Counter(";".join(name for _, _, name in stack) for stack in stacks.elements())


def samples_by_module(path, status=0):
    return {(row["event"], row["module"]): int(row["samples"])
            for row in hotspots(path, "--by", "module", status=status) if row["samples"] != "0"}


# ---- Other people's files ----

def corpus_files():
    return sorted(path.name for path in (CORPUS / "perf").glob("*.data")) or ["absent"]


@pytest.mark.parametrize("file", corpus_files())
def test_corpus_file_gives_perfs_figures(file):
    need_shared()

    def event_of(row):
        return row["event"].split(":")[0] if file.startswith(NAMELESS) else row["event"]

    def expected(table):
        rows = [row for row in read_tsv(CORPUS / "perf" / table) if row["file"] == file]
        assert rows
        return rows

    path = CORPUS / "perf" / file
    # A second event of one name is told apart by a number.
    totals = {event_of(row): (row["samples"], row["self"])
              for row in hotspots(path, "--by", "event")
              if row["samples"] != "0" or not re.search(r"#\d+$", row["event"])}
    if file.startswith("hybrid"):  # the efficient cores have no samples to add to the sum
        core = next(name for name in totals if name.startswith("cpu_core/"))
        assert totals.pop(core.split("/")[1]) == totals[core]
    if file.startswith("memload"):  # perf's total weight, times the period
        assert totals.pop("load-latency") == ("14", str(1725 * 10009))
    assert totals == {event_of(row): (row["samples"], row["period_sum"])
                      for row in expected("expected.tsv")}
    modules = {(event_of(row), row["module"]): row["samples"]
               for row in hotspots(path, "--by", "module")}
    for row in expected("expected-dso.tsv"):
        assert modules.get((event_of(row), row["dso"])) == row["samples"], row


@pytest.mark.parametrize("file, parts", [
    ("intel-pt-4.14.data", "AUX traces"),
    ("raw-callchain-lbr-3.4.data", "branch stacks, raw payloads")])
def test_one_remark_names_what_is_not_decoded(file, parts):
    need_shared()
    remarks = run("rconvert", CORPUS / "perf" / file, "-o", "out.res").stderr
    assert remarks.count("not decoded") == 1 and f"{file}: not decoded: {parts}\n" in remarks


def test_lbr_gives_the_callers_that_perf_shows():
    """perf puts the start of the innermost function where we keep the sampled address."""
    need_shared()
    path = CORPUS / "perf" / "lbr-callgraph-5.4.data"
    script = run("perf", "script", "-f", "-i", path, "-F", "ip", "--no-inline").stdout
    theirs = Counter(tuple(int(word, 16) for word in text.split() if len(word) < 16)[1:]
                     for text in script.split("\n\n"))
    ours = Counter(tuple(offset for module, offset, _ in stack if module != "[unknown]")[1:]
                   for stack in our_stacks(path).elements())
    del theirs[()], ours[()]
    assert ours == theirs and len(ours) > 3


# ---- Fresh recordings ----

@pytest.fixture(scope="module")
def built_program(tmp_path_factory):
    return compile_program("unwinding.c", tmp_path_factory.mktemp("built") / "app")


@pytest.fixture
def app(perf_record, built_program):
    return Path(shutil.copy(built_program, "app")).resolve()


@pytest.mark.parametrize("options", [[], ["-z"], ["--threads"], ["--threads", "-z"]], ids=str)
def test_unwound_stacks_agree_with_perf_script(app, options):
    run(*RECORD, *DWARF, *options, "-o", "perf.data", app)
    stacks = our_stacks("perf.data")
    assert agreement_with_perf(stacks, "perf.data") >= 0.99
    assert any(re.fullmatch(r"compare;.*;sort;work;main;.*;_start", names)
               for names in names_of(stacks))


def test_stacks_pass_through_the_vdso_and_signal_frames(app):
    """The program's own structure is the judge, since perf often stops at both."""
    run(*RECORD, *DWARF, "-o", "perf.data", app, "hard")
    callers = {"[vdso]": Counter(), "spin": Counter()}
    for stack in our_stacks("perf.data").elements():
        leaf = stack[0][0] if stack[0][0] == "[vdso]" else stack[0][2]
        if leaf in callers:
            callers[leaf][";".join(name for module, _, name in stack if module == "app")] += 1
    roots = ("work;main;_start", "work")
    assert set(callers["spin"]) == {f"spin;handle;{root}" for root in roots}
    assert set(callers["[vdso]"]) - set(roots) == {f"watch_clock;{root}" for root in roots}


def test_a_pipe_reads_from_a_file_and_from_standard_input(app):
    piped = run(*RECORD, *DWARF, "-o", "-", app, text=False).stdout
    Path("pipe.data").write_bytes(piped)
    stacks = our_stacks("pipe.data")
    assert agreement_with_perf(stacks, "pipe.data") >= 0.99
    assert our_stacks("-", input=piped + b"[ perf record: Captured ]\n", text=False) == stacks


def test_a_killed_perf_leaves_its_samples(app):
    command = [*RECORD, *DWARF[:2], "-o", "perf.data", "sh", "-c", f"while {app}; do :; done"]
    with started(*command):
        wait_until(lambda: os.path.exists("perf.data") and os.path.getsize("perf.data") >= 4 << 20)
    done = run("rconvert", "perf.data", "-o", "out.res", status=3)
    assert "perf.data: perf did not finish this recording" in done.stderr
    rows = {row["function"]: row for row in hotspots("out.res", status=3)}
    assert int(rows["work"]["total"]) > int(rows["compare"]["self"]) > 0


@pytest.mark.parametrize("options", [[], ["--no-buildid"]], ids=["build id", "inode"])
def test_another_binary_at_the_same_path_gives_no_names(app, options):
    run(*RECORD, *options, "-o", "perf.data", app)
    assert "compare" in by_function("perf.data")
    other = compile_program("unwinding.c", "other", "-Dcompare=impostor")
    app.write_bytes(other.read_bytes())
    remarks = run("rconvert", "perf.data").stderr
    assert "no function names for app (the file is another build)" in remarks
    rows = hotspots("perf.res")
    assert {row["function"] for row in rows if row["module"] == "app"} == {"[app]"}


def test_symfs_gives_names_at_once_or_later(app):
    run(*RECORD, "-g", "-o", "perf.data", app)
    with_binary = hotspots("perf.data")
    moved = Path("sysroot", *app.parts[1:])
    moved.parent.mkdir(parents=True)
    app.rename(moved)
    assert "app (not found)" in run("rconvert", "perf.data", "-o", "bare.res").stderr
    assert "compare" not in by_function("bare.res")
    assert re.search(r'"unresolved modules"\s+value: "app \(not found\)', dump("bare.res"))
    assert "unresolved modules" not in run("rreport", "bare.res").stdout
    for source in ("perf.data", "bare.res"):
        run("rconvert", source, "--to", "res", "--symfs", "sysroot", "-o", "named.res")
        assert hotspots("named.res") == with_binary
        assert "no function names for app" not in run("rreport", "named.res").stdout
    Path("empty").mkdir()
    run("rconvert", "bare.res", "--symfs", "empty", "-o", "still.res")
    assert "no function names for app (not found)" in run("rreport", "still.res").stdout


# ---- Made-up files ----

def small_file(path, order="<", long="Q"):
    file = PerfFile(order, long=long)
    file.map(TEXT, 0x10000, TEXT, "[kernel.kallsyms]_text", KERNEL)
    file.map(0x401000, 0x1000, 0x1000, "/none/app")
    file.sample(30, 0x700008, file.chain(USER_CONTEXT, 0x700008, 0x401021), period=2**40, event=2)
    file.map(0x700000, 0x1000, 0, "/none/lib.so", time=20)
    file.sample(10, TEXT + 0x110, file.chain(KERNEL_CONTEXT, TEXT + 0x110, TEXT + 0x200,
                                             USER_CONTEXT, 0x401010), period=300, mode=KERNEL)
    return file.write(Path(path))


@pytest.mark.parametrize("order, long", [("<", "Q"), (">", "Q"), (">", "I")])
def test_either_byte_order_reads_alike(order, long):
    path = small_file("perf.data", order, long)
    assert re.findall(r"(\d+) +(cpu-clock|page-faults)", run(
        "perf", "script", "-i", path, "-F", "event,period").stdout) == [
            ("300", "cpu-clock"), (str(2**40), "page-faults")]
    assert {(row["event"], row["unit"], row["module"], row["self"], row["total"])
            for row in hotspots(path, "--by", "module")} == {
        ("cpu-clock", "nanoseconds", "[kernel.kallsyms]", "300", "300"),
        ("cpu-clock", "nanoseconds", "app", "0", "300"),
        ("page-faults:u", "count", "lib.so", str(2**40), str(2**40)),
        ("page-faults:u", "count", "app", "0", str(2**40))}
    assert {row["host"] for row in hotspots(path, "--by", "host")} == {"elsewhere"}
    assert {row["tid"] for row in hotspots(path, "--by", "thread")} == {"7"}


def test_kallsyms_of_another_boot_gives_names_at_once_or_later():
    Path("table").write_text("ffffffff9a000000 T _text\nffffffff9a000100 T callee\n"
                             "ffffffff9a000180 T caller\nffffffff9a000200 T next\n")
    run("rconvert", small_file("perf.data"), "-o", "bare.res")
    for source in ("perf.data", "bare.res"):
        run("rconvert", source, "--to", "res", "--kallsyms", "table", "-o", "named.res")
        assert {name: row["self"] for name, row in by_function("named.res").items()
                if row["module"] == "[kernel.kallsyms]"} == {"callee": "300", "caller": "0"}


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer cannot run in little memory")
def test_kernel_symbols_that_were_read_in_part_name_nothing():
    """Else the last symbol that was read would take the samples of the others."""
    Path("table").write_text("ffffffff9a000000 T _text\n")
    os.truncate("table", 1 << 28)
    done = run("rconvert", small_file("perf.data"), "--kallsyms", "table", "-o", "out.res",
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28)),
               status=1)
    assert "table: cannot read" in done.stderr


class Aarch64:
    """Samples in the functions of aarch64_frames.s."""
    BASE, SIGNATURE, STACK = 0xaaaa00000000, 0x5a << 48, 0xffff00001000

    def __init__(self):
        run("gcc", "-nostdlib", "-shared", "-Wl,--build-id=none", PROGRAMS / "aarch64_frames.s",
            "-o", "app")
        image = bytearray(Path("app").read_bytes())
        self.at = {name: self.BASE + int(address, 16)
                   for address, _, name in map(str.split, run("nm", "app").stdout.splitlines())}
        struct.pack_into("<H", image, 18, 183)
        self.size = Path("app").write_bytes(image)

    @staticmethod
    def registers(link, sp, pc, fp=0):
        return struct.pack("<33Q", *[0] * 29, fp, link, sp, pc)

    def signer_frame(self, return_addr):
        return struct.pack("<4Q", 0, self.SIGNATURE | return_addr, 0, 0)

    def unwind(self, pc, link, stack, fp=0):
        file = PerfFile(fields=perf_files.REGS_USER | perf_files.STACK_USER, registers=2**33 - 1,
                        arch="aarch64")
        file.map(self.BASE, self.size, 0, "/app")
        file.sample(5, pc, file.pack("Q", 2) + self.registers(link, self.STACK, pc, fp)
                    + file.pack(f"Q{len(stack)}sQ", len(stack), stack, len(stack)))
        return list(names_of(our_stacks(file.write("perf.data"), "--symfs", ".")))


def test_aarch64_unwinds_through_signed_returns_and_signal_frames():
    arm = Aarch64()
    at = arm.at
    interrupted = arm.registers(at["signer"] + 16, arm.STACK + 32 + 312 + 33 * 8, at["leaf"])
    stack = (arm.signer_frame(at["sigreturn"]) + bytes(312) + interrupted
             + arm.signer_frame(at["_start"] + 8))
    assert arm.unwind(at["leaf"] + 4, at["signer"] + 16, stack) == [
        "leaf;signer;sigreturn;leaf;signer;_start"]


def test_aarch64_code_without_cfi_skips_no_caller():
    arm = Aarch64()
    at = arm.at
    outer = struct.pack("<2Q", at["signer"] + 16, 0) + arm.signer_frame(at["_start"] + 8)
    for offset in range(0, 32, 4):
        assert arm.unwind(at["bare_leaf"] + offset, arm.SIGNATURE | at["without_record"] + 8, outer,
                          fp=arm.STACK + 16) == ["bare_leaf;without_record;signer;_start"]

    def unwind_by_record(caller, frames, caller_fp):
        record = struct.pack("<2Q", caller_fp, at[caller] + 8)
        return arm.unwind(at["bare_with_record"], at["leaf"] + 8, record + frames, fp=arm.STACK)

    assert unwind_by_record("signer", outer[16:], arm.STACK + 16) == [
        "bare_with_record;signer;_start"]
    assert unwind_by_record("without_record", outer, arm.STACK + 32) == [
        "bare_with_record;without_record"]


def test_nothing_after_the_end_is_passed_over_in_silence():
    whole = small_file("whole.data").read_bytes()
    Path("two.data").write_bytes(whole + b"left" + whole)
    assert f"byte {len(whole) + 4}: another recording follows" in run(
        "rconvert", "two.data", status=3).stderr
    assert samples_by_module("two.res", status=3) == samples_by_module("whole.data")
    Path("more.data").write_bytes(whole + b"left")
    assert "not decoded: 4 bytes after the end" in run("rconvert", "more.data").stderr
    assert "not decoded" not in run("rconvert", "whole.data").stderr


def test_a_damaged_detail_of_the_header_costs_only_itself():
    whole = small_file("whole.data").read_bytes()
    host = whole.index(b"elsewhere") - 4
    Path("bad.data").write_bytes(whole[:host] + b"\xff" + whole[host + 1:])
    assert f"byte {host}: a detail of the machine" in run("rconvert", "bad.data", status=3).stderr
    assert samples_by_module("bad.res", status=3) == samples_by_module("whole.data")
    assert "x86_64" in run("rreport", "bad.res", status=3).stdout


def test_a_damaged_build_id_in_a_pipe_costs_only_itself(app):
    piped = run(*RECORD, "-o", "-", app, text=False).stdout
    Path("whole.data").write_bytes(piped)
    Path("bad.data").write_bytes(piped[:16] + struct.pack("<IHHQIHH", 80, 0, 24, 2, 0, 0, 0)
                                 + piped[16:])
    assert "byte 16: the list of build ids is damaged" in run(
        "rconvert", "bad.data", status=3).stderr
    assert samples_by_module("bad.res", status=3) == samples_by_module("whole.data")


def test_data_addresses_get_a_remark():
    run("perf", "record", "-q", "-N", "--no-bpf-event", "-d", "-e", "page-faults",
        "-o", "perf.data", "true")
    assert "not decoded: data addresses" in run("rconvert", "perf.data").stderr


def test_a_cut_or_damaged_file_gives_its_whole_records_or_one_line():
    whole = small_file("whole.data").read_bytes()
    last_sample = whole.rindex(struct.pack("<IH", 9, KERNEL))
    Path("cut.data").write_bytes(whole[:last_sample + 20])
    Path("damaged.data").write_bytes(whole[:last_sample + 6] + b"\0\0" + whole[last_sample + 8:])
    for name, cause in [("cut.data", "the file is cut short"),
                        ("damaged.data", f"byte {last_sample}: no record starts here")]:
        assert f"{name}: {cause}" in run("rconvert", name, status=3).stderr
        assert samples_by_module(name, status=3) == {("page-faults:u", "lib.so"): 1}
    for size, cause in [(50, "byte 50: the file ends within its header"),
                        (200, "byte 24: the table of events"), (400, "no sample is intact")]:
        Path("short.data").write_bytes(whole[:size])
        assert re.search(f"short.data: .*{cause}", fails("rconvert", "short.data"))
        assert not Path("short.res").exists()


def test_memory_does_not_follow_the_size_of_a_file_without_rounds():
    file = PerfFile(fields=perf_files.REGS_USER | perf_files.STACK_USER, registers=0x1c0)
    file.map(0x401000, 0x1000, 0, "/none/app")
    rest = file.pack("5Q16384xQ", 2, 0x9000, 0x9000, 0x401000, 16384, 16384)
    for number in range(6000):
        file.sample(10 + (number ^ 15), 0x401000, rest)
    peak_kb = run("time", "-f", "%M", BUILD / "bin" / "rconvert",
                  file.write("big.data")).stderr.split()[-1]
    assert int(peak_kb) * 1024 < os.path.getsize("big.data") * 0.7
    assert samples_by_module("big.res") == {("cpu-clock", "app"): 6000}
    os.remove("big.data")

"""Go programs without symbols or DWARF. What stripping removed judges what the table gives."""

import os
import re
import shutil
import struct
from pathlib import Path

import pytest

import perf_files
from harness import KEPT, PROGRAMS, absent, by_function, hotspots, pprof, read_csv, run
from perf_files import PerfFile

BASE = 0x10000000
full = pytest.mark.full


def build(output, *flags, release="", with_c=False, **variables):
    """With Debian's Go, or with the release that `./dev test --full` takes from conda-forge."""
    go = f"{os.environ.get('RESULT_CONDA')}-go{release}/bin/go" if release else "go"
    if not shutil.which(go):
        absent(f"Go {release} is not installed")
    folder = Path(output).resolve().parent
    sources = [shutil.copy(PROGRAMS / "go" / name, folder)
               for name in ["callers.go", "with_c.go"][:1 + with_c]]
    run(go, "build", "-o", output, *flags, *sources, env={
        "GOCACHE": str(KEPT / "go"), **os.environ, "CGO_ENABLED": str(int(with_c)), "CC": "gcc",
        **variables})
    return Path(output).resolve()


def section(path, name):
    """Its address, offset and size."""
    found = re.search(rf" {name} +\w+ +(\w+) (\w+) (\w+)", run("readelf", "-SW", path).stdout)
    return [int(number, 16) for number in found.groups()]


def our_chains(path, offsets):
    """Function, file and line at each offset, innermost first, as pprof reads them out."""
    file = PerfFile(fields=0)
    file.map(BASE, path.stat().st_size, 0, f"/{path.name}")
    for time, offset in enumerate(offsets):
        file.sample(5 + time, BASE + offset, b"")
    remarks = run("rconvert", file.write("perf.data"), "--symfs", ".", "-o", "out.pb.gz").stderr
    text = pprof("-raw", "-symbolize=none", "out.pb.gz")
    _, locations, _ = re.split(r"^(?:Locations|Mappings)\n", text, flags=re.M)
    chains = [re.findall(r"(\S+) (\S*):(\d+) s=", frames)
              for frames in re.split(r"^ *\d+: 0x\w+ M=1", locations, flags=re.M)[1:]]
    places = [int(address, 16) for address in re.findall(r"^ *\d+: (0x\w+)", locations, re.M)]
    bias = min(places) - min(offsets)
    chains = {place - bias: chain for place, chain in zip(places, chains)}
    return [chains[offset] for offset in offsets], remarks


def plain(chain):
    """DWARF and the table spell the instances of generic functions, and some folders, apart."""
    return [(re.sub(r"\[.*\]", "", name), os.path.basename(file), line)
            for name, file, line in chain]


@pytest.mark.parametrize("flags, options", [
    ((), {}),
    *(pytest.param(flags, options, marks=full) for flags, options in [
        ((), {"GOARCH": "arm64"}), ((), {"GOARCH": "mips"}),
        (("-buildmode=pie",), {}), ((), {"with_c": True}), (("-buildmode=pie",), {"with_c": True}),
        (("-buildmode=pie", "-ldflags=-extldflags=-fuse-ld=lld"), {"with_c": True}),
        ((), {"release": "1.15"}), ((), {"release": "1.17"}), ((), {"release": "1.26"}),
        (("-buildmode=pie",), {"release": "1.17", "with_c": True})])], ids=str)
def test_names_lines_and_inlined_calls_agree_with_dwarf(flags, options):
    whole = build("whole", *flags, **options)
    run("llvm-strip" if "GOARCH" in options else "strip", whole, "-o", "bare")
    address, offset, _ = section(whole if "GOARCH" in options else "bare", ".text")
    functions = re.findall(r"^(\w+) (\w+) [tT] (?:main|strconv|runtime)\.[a-z]\w+$",
                           run("llvm-nm", "-S", whole).stdout, re.M)
    addresses = [int(start, 16) + int(size, 16) // 8 * 4 for start, size in functions
                 if int(size, 16)]
    judged = run("llvm-addr2line", "-afie", whole, *map(hex, addresses)).stdout
    expected = [re.findall(r"^(.*)\n(.*):(\d+)", text, re.M)
                for text in re.split(r"^0x\w+\n", judged, flags=re.M)[1:]]
    chains, remarks = our_chains(Path("bare"), [at - address + offset for at in addresses])
    assert "gopclntab" not in remarks and len(chains) > 500
    assert sum(len(chain) > 1 for chain in chains) > 50
    assert list(map(plain, chains)) == list(map(plain, expected))


def stack_shares(path):
    rows = read_csv(run("rconvert", path, "--to", "csv", "-o", "-").stdout)
    shares = {}
    for row in (row for row in rows if row["stack"]):
        shares[row["stack"]] = shares.get(row["stack"], 0) + int(row["samples"])
    return {stack: count / sum(shares.values()) for stack, count in shares.items()}


@pytest.mark.parametrize("strip, options", [
    ("-s -w", {}),
    *(pytest.param(strip, options, marks=full) for strip, options in [
        ("-w", {}), ("", {}), ("-s -w", {"with_c": True}), ("-s -w", {"release": "1.15"}),
        ("-s -w", {"release": "1.26"})])], ids=str)
def test_two_callers_of_a_frameless_leaf_get_their_shares(perf_event, strip, options):
    for folder in ("one", "two"):
        os.mkdir(folder)
        program = build(f"{folder}/app", f"-ldflags={strip}", **options)
        run("rcollect", "-e", "cpu-clock:u", "-o", f"{folder}.res", program, 60)
    shares = stack_shares("one.res")
    root = "runtime.goexit;runtime.main;main.main"

    def share(calls):
        return sum(part for stack, part in shares.items()
                   if stack.startswith(f"{root};{calls}"))

    heavy, light = share("main.heavy;main.inlined;main.leaf"), share("main.light;main.leaf")
    assert heavy + light > 0.9 and 2.25 < heavy / light < 4, shares
    summary = run("rreport", "summary", "one.res").stdout
    cut = re.search(r"Cut stacks +(?:none|\S+ \(([\d.]+)%)", summary)
    assert float(cut[1] or 0) <= 5

    run("rmerge", "-o", "both.res", "one.res", "two.res")
    rows = [row for row in hotspots("both.res") if row["function"] in ("main.heavy", "main.light")]
    assert sorted((row["function"], row["runs"]) for row in rows) == [
        ("main.heavy", "2"), ("main.light", "2")]


@full
def test_aarch64_unwinds_by_frame_sizes():
    whole = build("whole", GOARCH="arm64")
    run("llvm-strip", whole, "-o", "app")
    address, offset, _ = section(whole, ".text")
    code = run("llvm-objdump", "-d", "--no-show-raw-insn", whole).stdout

    def function(name):
        return re.search(rf"<{re.escape(name)}(?:.abi0)?>:\n(.*?)\n\n", code + "\n", re.S)[1]

    def loaded(text, after=0):
        return int(text, 16) - address + offset + BASE + after

    def return_into(caller, callee):
        return loaded(re.search(rf"(\w+):\s+bl\s.*<{callee}>", function(caller))[1], 4)

    def frame(name, return_addr):
        size = int(re.search(r"x30, \[sp, #-(\d+)\]!", function(name))[1])
        return struct.pack("<Q", return_addr).ljust(size, b"\0")

    pc = loaded(function("main.leaf").split(":")[0])
    stack = (frame("main.light", return_into("main.main", "main.light"))
             + frame("main.main", loaded(function("runtime.goexit").split(":")[0], 4)))
    registers = struct.pack("<33Q", *[0] * 30, return_into("main.light", "main.leaf"), 1 << 40, pc)
    file = PerfFile(fields=perf_files.REGS_USER | perf_files.STACK_USER, registers=2**33 - 1,
                    arch="aarch64")
    file.map(BASE, Path("app").stat().st_size, 0, "/app")
    file.sample(5, pc, file.pack("Q", 2) + registers
                + file.pack(f"Q{len(stack)}sQ", len(stack), stack, len(stack)))
    run("rconvert", file.write("perf.data"), "--symfs", ".")
    assert stack_shares("perf.res") == {"runtime.goexit;main.main;main.light;main.leaf": 1}
    assert re.search("Cut stacks +none", run("rreport", "summary", "perf.res").stdout)


def test_a_garbled_table_costs_only_its_own_names():
    program = build("app", "-ldflags=-w")
    address, offset, _ = section(program, ".text")
    leaf = int(re.search(r"(\w+) T main.leaf\n", run("nm", program).stdout)[1], 16)
    image = bytearray(program.read_bytes())
    at = section(program, ".gopclntab")[1]
    image[at + 8:at + 72] = b"\xee" * 64
    program.write_bytes(image)
    _, remarks = our_chains(program, [leaf - address + offset])
    assert "app: its .gopclntab is garbled" in remarks
    assert list(by_function("out.pb.gz")) == ["main.leaf"]

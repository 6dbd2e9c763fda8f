"""What new kernels and other processors do to call chains, and records that nobody knows yet."""

import struct
from collections import Counter
from pathlib import Path

import pytest

import perf_files
from harness import compile_program, run
from perf_files import KERNEL, KERNEL_CONTEXT, USER, USER_CONTEXT, PerfFile
from test_perf_import import TEXT, Aarch64, names_of, our_stacks

DEFERRED_CONTEXT, DEFERRED_RECORD = 2**64 - 640, 22


def app_file(order="<"):
    file = PerfFile(order)
    file.map(TEXT, 0x10000, TEXT, "[kernel.kallsyms]_text", KERNEL)
    file.map(0x401000, 0x1000, 0x1000, "/none/app")
    return file


def offsets_in(path):
    return Counter(tuple(offset for _, offset, _ in stack) for stack in our_stacks(path).elements())


def cut_stacks(path):
    rows = run("rreport", "summary", path).stdout.splitlines()
    return next(row.split()[2] for row in rows if row.strip().startswith("Cut stacks"))


@pytest.mark.parametrize("order", "<>")
def test_a_deferred_chain_serves_the_samples_with_its_cookie(order):
    file = app_file(order)

    def in_kernel(time, offset, cookie):
        frames = file.chain(KERNEL_CONTEXT, TEXT + offset, DEFERRED_CONTEXT, cookie)
        file.sample(time, TEXT + offset, frames, mode=KERNEL)

    def chain(time, cookie, *addresses):
        file.add(DEFERRED_RECORD, USER, file.pack("Q", cookie) + file.chain(*addresses), time)

    in_kernel(10, 0x10, cookie=5)
    in_kernel(11, 0x20, cookie=5)
    chain(12, 5, 0x401100, 0x401201)
    in_kernel(13, 0x30, cookie=5)
    in_kernel(14, 0x40, cookie=6)  # whose chain is lost
    file.sample(15, 0x401300, file.chain(DEFERRED_CONTEXT, 7))
    chain(16, 7, 0x401300, 0x401401)
    chain(16, 7, 0x401300, 0x401401)  # told by a second event
    file.sample(17, 0x401500, file.chain(DEFERRED_CONTEXT, 8))  # the recording ends first
    file.write("perf.data")
    assert offsets_in("perf.data") == Counter([
        (0x10, 0x1100, 0x1200), (0x20, 0x1100, 0x1200), (0x30, 0x1100, 0x1200), (0x40,),
        (0x1300, 0x1400), (0x1500,)])
    assert "user call chain of 2 samples never came" in run("rconvert", "perf.data").stderr
    assert cut_stacks("perf.data") == "2"


def test_this_kernels_deferred_chains_are_read(perf_record):
    shim = compile_program("defer_chains.c", "defer.so", "-shared", "-fPIC")
    program = compile_program("nested_calls.c", "app", "-O0", "-fno-omit-frame-pointer")
    record = ["perf", "record", "-q", "-N", "--no-bpf-event", "-g", "-e", "cpu-clock:u", "-o"]
    done = run("env", f"LD_PRELOAD={shim}", *record, "deferred.data", program, status=None)
    if done.returncode or struct.pack("=Q", DEFERRED_CONTEXT) not in Path(
            "deferred.data").read_bytes():
        pytest.skip("this kernel does not defer call chains")
    run(*record, "plain.data", program)
    deferred, plain = (names_of(our_stacks(path)) for path in ("deferred.data", "plain.data"))
    busiest = plain.most_common(1)[0][0]
    assert ";main;" in busiest and deferred[busiest] > 0


def test_unknown_records_and_markers_are_counted_and_named():
    file = app_file()
    for kind in (57, 57, 200, 6, 82):  # the last two are known, and of no use
        file.add(kind, 0, bytes(24), time=9)
    file.sample(10, 0x401100, file.chain(2**64 - 768, 0x401100, 0x401201))
    file.sample(11, 0x401100, file.chain(USER_CONTEXT, 0x401100, 0x401201, 2**64 - 896, 1))
    file.sample(12, 0x401100, file.chain(USER_CONTEXT, 0x401100, 0x401201, 2**64 - 1))
    remarks = run("rconvert", file.write("perf.data")).stderr
    assert "left out 3 records of unknown type 57, 200\n" in remarks
    assert "cut 2 call chains at the unknown marker -768, -896\n" in remarks
    assert cut_stacks("perf.res") == "2"
    assert "unknown type 57, 200" in run("rreport", "summary", "perf.res").stdout


def test_the_link_register_gives_an_aarch64_leaf_its_caller():
    arm = Aarch64()
    at = arm.at

    def stack(leaf, link, *callers):
        file = PerfFile(fields=perf_files.CALLCHAIN | perf_files.REGS_USER, registers=1 << 30,
                        arch="aarch64")
        file.map(arm.BASE, arm.size, 0, "/app")
        chain = file.chain(USER_CONTEXT, at[leaf] + 4, *(at[name] + 8 for name in callers))
        file.sample(5, at[leaf] + 4, chain + file.pack("QQ", 2, arm.SIGNATURE | at[link] + 8))
        return list(names_of(our_stacks(file.write("perf.data"), "--symfs", ".")))

    assert stack("leaf", "signer", "_start") == ["leaf;signer;_start"]
    assert stack("leaf", "signer", "signer", "_start") == ["leaf;signer;signer;_start"]
    assert stack("bare_leaf", "signer", "_start") == ["bare_leaf;signer;_start"]
    # Once a function has made a call, the register is stale.
    assert stack("signer", "leaf", "_start") == ["signer;_start"]

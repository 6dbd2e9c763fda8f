"""Raw addresses that a profiler hands over with their mappings. addr2line judges the names."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import KEPT, fails, hotspots, library_client, run

BASE = 0x7f0000000000
KERNEL, NO_PID = 0xffffffff81000000, 0xffffffff
FIRST_IS_RETURN, CALL_SITES = 1, 2
SOURCE = """
static inline int square(volatile int *n) { return *n * *n; }
static inline int cube(volatile int *n) { return square(n) * *n; }
int first(volatile int *n) { return cube(n) + *n; }
int second(volatile int *n) { return square(n) - *n; }
"""


class Module:
    """A shared library whose code has the same offset in the file as in memory."""

    def __init__(self, path):
        self.path = path
        run("gcc", "-O2", "-g", "-shared", "-fPIC", "-falign-functions=1", "-Wl,--build-id",
            "-fno-toplevel-reorder", "-xc", "-", "-o", path, input=SOURCE)
        self.build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]
        self.functions = {name: range(int(start, 16), int(start, 16) + int(size, 16))
                          for start, size, name in
                          re.findall(r"(\w+) (\w+) T (first|second)", run("nm", "-S", path).stdout)}
        self.first, self.second = (BASE + self.functions[name][0] for name in ("first", "second"))

    def map(self, pid=1, build_id=None, path=None):
        # Without the first bytes of the file, so that the offset matters.
        return line("map", pid, BASE + 0x100, BASE + 0x20000, 0x100, build_id or self.build_id,
                    path or self.path)


@pytest.fixture(scope="module")
def module():
    return Module(KEPT / "libshapes.so")


def line(*words):
    return " ".join(f"{word:x}" if isinstance(word, int) else str(word) for word in words) + "\n"


def stack(*addresses, pid=1, flags=0, kernel_count=0):
    return line("stack", pid, flags, kernel_count, *addresses)


def resolve(*lines, symfs="", kallsyms="", inline=False):
    """The count of each stack, and the remarks."""
    done = run(library_client("raw_addresses.c"), "out.res", symfs, kallsyms, input="".join(lines))
    run("rreport", "verify", "out.res")
    run("rconvert", "out.res", "-o", "out.folded", *([] if inline else ["--no-inline"]))
    rows = [row.rpartition(" ") for row in Path("out.folded").read_text().splitlines()]
    return {names: int(count) for names, _, count in rows}, done.stderr


def test_functions_inlined_calls_and_lines_are_those_of_addr2line(module):
    offsets = [offset for span in module.functions.values() for offset in span]
    text = run("addr2line", "-aife", module.path, *map(hex, offsets)).stdout
    chains = [part.splitlines() for part in re.split(r"^0x\w+\n", text, flags=re.MULTILINE)[1:]]
    stacks, remarks = resolve(module.map(), *(stack(BASE + at) for at in offsets), inline=True)
    assert stacks == Counter(";".join(reversed(chain[::2])) for chain in chains)
    assert "first;cube;square" in stacks and remarks == ""
    lines = Counter()
    for row in hotspots("out.res", "--by", "line"):
        lines[row["line"]] += int(row["self"])
    assert +lines == Counter(re.search(r":(\d+)", chain[1])[1] for chain in chains)


@pytest.mark.parametrize("flags, expected", [
    (0, "first;second"), (FIRST_IS_RETURN, "first;first"), (CALL_SITES, "second;second"),
    (FIRST_IS_RETURN | CALL_SITES, "second;first")])
def test_a_return_address_belongs_to_the_call_before_it(module, flags, expected):
    assert module.functions["first"].stop == module.functions["second"].start
    assert resolve(module.map(), stack(module.second, module.second, flags=flags))[0] \
        == {expected: 1}


def test_a_mapping_holds_for_its_process_and_the_stacks_that_follow(module):
    stacks, remarks = resolve(stack(module.first), module.map(), stack(module.first),
                              stack(module.first, pid=2),
                              module.map(path="/gone.so", build_id="ab"), stack(module.first))
    assert stacks["first"] == 1 and sum(stacks.values()) == 4
    assert "no mapping holds 2 of 4 addresses" in remarks and "gone.so (not found)" in remarks
    assert "no mapping holds 2 of 4 addresses" in run("rreport", "out.res").stdout


@pytest.mark.parametrize("build_id, reason", [("ab" * 20, "the file is another build"),
                                              ("-", "no build id to check it by")])
def test_a_file_that_may_be_another_gives_no_names(module, build_id, reason):
    """The module holds only a caller, and is reported all the same."""
    stacks, remarks = resolve(module.map(build_id=build_id), stack(1, module.first + 1))
    assert "first" not in "".join(stacks) and f"libshapes.so ({reason})" in remarks


def test_another_machine_with_its_binaries_and_its_kernel(module):
    Path("root/opt").mkdir(parents=True)
    shutil.copy(module.path, "root/opt/libmoved.so")
    Path("kallsyms").write_text("".join(f"{KERNEL + 0x100 * i:x} T {name}\n" for i, name in
                                        enumerate(["_text", "do_read", "syscall", "_etext"])))
    assert resolve(module.map(path="/opt/libmoved.so", build_id=module.build_id.upper()),
                   line("map", NO_PID, KERNEL, KERNEL + 0x300, KERNEL, "-", "[kernel.kallsyms]"),
                   stack(KERNEL + 0x100, KERNEL + 0x210, module.second, kernel_count=2),
                   symfs="root", kallsyms="kallsyms") == ({"second;syscall;do_read": 1}, "")


@pytest.mark.parametrize("symfs, text, cause", [
    ("", line("map", 1, 8, 8, 0, "-", "/a"), "'/a' at 0x8 does not end after its start"),
    ("", line("map", 1, 8, 9, 0, "abc", "/a"), "/a: the build id 'abc' is not bytes in hex"),
    ("", line("map", 1, 8, 9, 0, "0x", "/a"), "is not bytes in hex"),
    ("", stack(1, kernel_count=2), "cannot have 2 in the kernel"),
    ("", stack(1, flags=0x100), "flag"),
    ("absent", "", "absent: cannot look for binaries there")])
def test_refusals(symfs, text, cause):
    assert cause in fails(library_client("raw_addresses.c"), "out.res", symfs, "", input=text)


def test_what_got_no_names_can_be_named_later(module):
    assert "first" not in resolve(module.map(path="/opt/libmoved.so"), stack(module.first))[0]
    Path("root/opt").mkdir(parents=True)
    shutil.copy(module.path, "root/opt/libmoved.so")
    run("rconvert", "out.res", "--symfs", "root", "-o", "named.res")
    assert [row["function"] for row in hotspots("named.res", "--no-inline")] == ["first"]

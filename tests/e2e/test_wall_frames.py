"""The recovery of a waiting thread's frame pointer, in functions of many shapes."""

import itertools
import platform
import re
from pathlib import Path

import pytest

from harness import run

pytestmark = [pytest.mark.usefixtures("perf_event"),
              pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86-64's alone")]

PRELUDE = """
#include <alloca.h>
#include <poll.h>
#include <sys/syscall.h>
#define KEPT __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
volatile long size = 300;
static KEPT void litter(int depth) {
    void (*volatile again)(int) = litter;
    if (depth) depth % 2 ? litter(depth - 1) : again(depth - 1);
    USE(depth);
}
"""
FRAMES = {"empty": "char *room = 0;", "small": "char room[24];", "medium": "char room[128];",
          "pages": "char room[9000];", "alloca": "char *room = alloca(size);",
          "aligned": "_Alignas(64) char room[100];",
          "saves": "long a = size, b = size, c = size; char *room = 0;"}
WAITS = {"libc": "poll(0, 0, 12);",
         "own": 'long call = SYS_poll; __asm__ volatile("syscall" : "+a"(call) : "D"(0), "S"(0),'
                ' "d"(12) : "rcx", "r11", "memory");',
         "pushes": "extern int syscall(); syscall(SYS_poll, 0, 0, 12, 0, 0, 0, size, size);"}
CALLS = {"direct": "{}();", "pointer": "void (*volatile to)(void) = {}; to();"}


def write_program():
    """Gives the caller of each function that waits. The stack is full of stale frames."""
    source, callers = [PRELUDE], {}
    for frame, wait, call in itertools.product(FRAMES, WAITS, CALLS):
        name = f"{frame}_{wait}_{call}"
        callers[name] = f"calls_{name}"
        after = "USE(a); USE(b); USE(c);" if frame == "saves" else ""
        source += [f"KEPT void {name}(void) {{ {FRAMES[frame]} USE(room); {WAITS[wait]} {after}"
                   " USE(room); }",
                   f"KEPT void calls_{name}(void) {{ litter(400); {CALLS[call].format(name)}"
                   " USE(size); }"]
    source += ["int main(void) {", *(f"{caller}();" for caller in callers.values()), "}"]
    Path("frames.c").write_text("\n".join(source))
    return callers


@pytest.mark.parametrize("build", [
    "gcc -O2 -fstack-clash-protection -fstack-protector-strong -fcf-protection",
    *(pytest.param(build, marks=pytest.mark.full)
      for build in ("gcc -O2", "gcc -O0", "gcc -Os -static", "clang -O2", "clang -O0"))])
def test_a_stack_is_right_or_cut(build):
    callers = write_program()
    run(*build.split(), "-w", "-fno-omit-frame-pointer", "frames.c", "-o", "frames")
    run("rcollect", "--wall", "-F", 1000, "./frames")
    folded = run("rconvert", "result.res", "--label", "wait=poll", "--to", "folded", "-o", "-")
    whole, cut = set(), set()
    for line in folded.stdout.splitlines():
        stack = line.rsplit(" ", 1)[0].split(";")
        [name] = set(stack) & set(callers)
        outer = stack[:stack.index(name)]
        if "main" in outer:
            assert outer[outer.index("main"):] == ["main", callers[name]]
            whole.add(name)
        else:
            assert outer in ([], ["frames"]), stack
            cut.add(name)
    # With neither a fixed frame nor a known callee, nothing tells the record from a stale one.
    # gcc leaves an aligned frame that pushes by an expression, which is not followed.
    doubtful = re.compile(r"(alloca|aligned|.*_pushes).*_pointer|aligned_pushes_direct")
    assert whole and [name for name in cut if not doubtful.fullmatch(name)] == []

"""Profiles with samples at chosen instructions of real binaries."""

import re
from pathlib import Path

from harness import PROGRAMS, run
from objdump import disassemble
from perf_files import USER_CONTEXT, PerfFile
from tables import save

BASE = 0x10000000
PROGRAM = """static inline __attribute__((always_inline)) unsigned mix(unsigned x)
{
    return (x ^ x >> 7) * %d;
}
unsigned churn(unsigned count)
{
    unsigned sum = 1;
    while (count--)
        sum += mix(sum);
    return sum;
}
"""


def assemble(machine, name="code.so"):
    compiler = ["gcc"] if machine == "x86_64" else ["clang", f"--target={machine}-linux-gnu",
                                                    "-fuse-ld=lld"]
    run(*compiler, "-shared", "-nostdlib", "-Wl,--build-id,-Bsymbolic",
        PROGRAMS / f"instructions_{machine}.s", "-o", name)
    return name


def symbols_of(binary):
    """Each symbol's first address, and the one after its last."""
    listing = run("nm", "-S", "--defined-only", binary).stdout
    return {name: (int(start, 16), int(start, 16) + int(size or "0", 16)) for start, size, name
            in re.findall(r"^(\w+) (?:(\w{16}) )?\w (.*)", listing, re.M)}


def build(name="churn.so", factor=77, *flags):
    """The addresses of churn's instructions."""
    save(PROGRAM % factor, "churn.c")
    run("gcc", "-O2", "-g", "-shared", "-nostdlib", "-Wl,--build-id", *flags, "churn.c", "-o", name)
    return list(disassemble(name, *symbols_of(name)["churn"]))


def everywhere(addresses, factor=1):
    return [(address, factor * (i + 1)) for i, address in enumerate(addresses)]


def sampled(binary, *samples, name="in.res", options=(), step_ns=1):
    """A result of (address, period) or (address, period, event). Event 2 is page faults."""
    headers = run("readelf", "-lW", binary).stdout
    offset, start = (int(word, 16) for word in
                     re.search(r"LOAD +(\w+) (\w+).* R E ", headers).groups())
    file = PerfFile()
    file.map(BASE + start, 1 << 24, offset, str(Path(binary).resolve()))
    for step, (address, *rest) in enumerate(samples):
        file.sample(5 + step * step_ns, BASE + address, file.chain(USER_CONTEXT, BASE + address),
                    *rest)
    run("rconvert", file.write(f"{name}.data"), "--symfs", "/", "-o", name, *options)
    return name

"""Stand-ins for machines with hardware counters, which tests/programs/pmu brings to life.

    run("rcollect", "--analysis", "uarch", program, env=on("alderlake"))

Names, codes and counters are those of the kernel's drivers. The rates are made up: every core
runs the same imaginary program, whose metrics are therefore known."""

import functools
import os
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from harness import KEPT, PROGRAMS, compile_program
from recording import setting

INTEL, AMD, IBS, ARM, APPLE, UNCORE = range(6)
RAW = 4
CYCLES, INSTRUCTIONS, CACHE_REFERENCES, CACHE_MISSES, BRANCHES, BRANCH_MISSES = range(6)
L1_LOADS, L1_LOAD_MISSES = 3 << 32, 3 << 32 | 1 << 16

GHZ, IPC = 3, 2
SHARES = {"retiring": 40, "front_end_bound": 20, "bad_speculation": 10, "back_end_bound": 30}
SMALL_GHZ, SMALL_IPC = 2, 1
SMALL_SHARES = {"retiring": 25, "front_end_bound": 15, "bad_speculation": 5, "back_end_bound": 55}
WATTS = 20
READ_BYTES_PER_NS = 6.4  # of each memory controller


@dataclass(frozen=True)
class Pmu:
    name: str
    type: int
    driver: int
    counters: int
    files: dict  # in its folder in sysfs
    rates: dict  # from a code to its count for each nanosecond; any other code counts nothing
    generics: dict = field(default_factory=dict)  # from a generic event to its code
    masks: dict = field(default_factory=dict)  # from a code to the counters that can count it
    precision: int = 0
    needs_aux: bool = False
    part: str = "all"  # of the CPUs: "all", "first" or "rest"


@dataclass(frozen=True)
class Machine:
    linux: int
    cpuinfo: tuple  # of the first CPU, and of the rest
    pmus: tuple
    smt: bool = False
    watchdog: bool = False
    paranoid: int = -1  # from 0 on, the user has no capabilities; else the real kernel decides
    own_instructions: int = 0  # if set, what a process that counts itself is taken to have run


def x86_cpu(vendor, family, model):
    return 2 * (f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n"
                "model name\t: stand-in\nstepping\t: 1\n",)


def arm_cpus(implementer, *parts):
    return tuple(f"CPU implementer\t: {implementer:#x}\nCPU variant\t: 0x1\n"
                 f"CPU part\t: {part:#05x}\nCPU revision\t: 1\n" for part in parts)


def in_folder(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def aliases(codes):
    return {f"events/{name}": f"event={code & 0xff:#04x},umask={code >> 8:#04x}"
            for name, code in codes.items()}


def core_rates(generics, ghz=GHZ, ipc=IPC):
    per_instruction = {CYCLES: 1 / ipc, INSTRUCTIONS: 1, CACHE_REFERENCES: 0.01, BRANCHES: 0.2,
                       CACHE_MISSES: 0.002, BRANCH_MISSES: 0.004, L1_LOADS: 0.3,
                       L1_LOAD_MISSES: 0.02}
    return {code: ghz * ipc * per_instruction[event] for event, code in generics.items()}


def slot_rates(width, codes, ghz=GHZ, shares=SHARES):
    """`codes` are in the order of the shares."""
    return {code: width * ghz * share / 100 for code, share in zip(codes, shares.values()) if code}


# ---- Intel: arch/x86/events/intel/core.c ----

FIXED = 32  # the first fixed counter's bit, INTEL_PMC_IDX_FIXED
INTEL_GENERICS = {CYCLES: 0x3c, INSTRUCTIONS: 0xc0, CACHE_REFERENCES: 0x4f2e, CACHE_MISSES: 0x412e,
                  BRANCHES: 0xc4, BRANCH_MISSES: 0xc5, L1_LOADS: 0x81d0, L1_LOAD_MISSES: 0x151}
INTEL_FILES = {
    **in_folder("format", {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18",
                           "inv": "config:23", "cmask": "config:24-31", "ldlat": "config1:0-15"}),
    **aliases({"cpu-cycles": 0x3c, "instructions": 0xc0, "branch-misses": 0xc5})}
MEM_LOADS = {"events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
LOAD_RATES = {0x8d1: 0.12, 0x10d1: 0.03, 0x20d1: 0.012, 0x1cd: 0.001}
METRICS = {"topdown-retiring": 0x8000, "topdown-fe-bound": 0x8200, "topdown-bad-spec": 0x8100,
           "topdown-be-bound": 0x8300}


def intel_masks(counters):
    general = (1 << counters) - 1
    return {0xc0: general | 1 << FIXED, 0x3c: general | 2 << FIXED, 0x300: 4 << FIXED,
            0x20003c: general, **dict.fromkeys([0x8d1, 0x10d1, 0x20d1], 0xf)}


def skylake(width):
    """With SMT, `width` is what a thread has of the four slots: its sibling is busy at times."""
    slots = width * GHZ
    rates = {**core_rates(INTEL_GENERICS), **LOAD_RATES, 0x2c2: 0.4 * slots, 0x19c: 0.2 * slots,
             0x10e: 0.46 * slots, 0x10d: 0.01 * slots, 0x13c: 0.025, 0x23c: 0.025 * (width / 2 - 1),
             0x20003c: GHZ * width / 2, 0x20010d: 0.02 * slots}
    return Pmu("cpu", RAW, INTEL, 4, {**INTEL_FILES, **MEM_LOADS, "format/any": "config:21"},
               rates, INTEL_GENERICS, intel_masks(4), precision=3)


GOLDEN_COVE = Pmu(
    "cpu", RAW, INTEL, 8,
    {**INTEL_FILES, **MEM_LOADS, **aliases({"slots": 0x400, "mem-loads-aux": 0x8203, **METRICS})},
    {**core_rates(INTEL_GENERICS), **LOAD_RATES, 0x400: 6 * GHZ, 0x1a4: 6 * GHZ,
     **slot_rates(6, METRICS.values()), **slot_rates(6, [0x2c2, 0x19c, 0, 0x2a4])},
    INTEL_GENERICS,
    {**intel_masks(8), 0x400: 8 << FIXED, 0x1cd: 0xfe,
     **{code: 1 << 40 + i for i, code in enumerate(METRICS.values())}},
    precision=3, needs_aux=True)

# intel_pmu_check_event_constraints leaves these events no counter where CPUID lacks the slots.
GUEST = replace(GOLDEN_COVE, files=INTEL_FILES, precision=0, masks={
    **intel_masks(8), **dict.fromkeys([0x400, *METRICS.values()], 0)})

ATOM_GENERICS = {event: code for event, code in INTEL_GENERICS.items() if event != L1_LOAD_MISSES}
ATOM_METRICS = dict(zip(METRICS, [0xc2, 0x71, 0x73, 0x74]))
GRACEMONT = Pmu(
    "cpu_atom", 110, INTEL, 6,
    {**INTEL_FILES, **aliases(ATOM_METRICS), "events/mem-loads": "event=0xd0,umask=0x5,ldlat=3"},
    {**core_rates(ATOM_GENERICS, SMALL_GHZ, SMALL_IPC), 0x5d0: 0.001,
     **slot_rates(5, ATOM_METRICS.values(), SMALL_GHZ, SMALL_SHARES)},
    ATOM_GENERICS, intel_masks(6), precision=3, part="rest")

# arch/x86/events/rapl.c and intel/uncore_snbep.c
POWER = Pmu("power", 120, UNCORE, 4, {
    "cpumask": "0", "format/event": "config:0-7", "events/energy-pkg": "event=0x02",
    "events/energy-pkg.scale": "2.3283064365386962890625e-10", "events/energy-pkg.unit": "Joules"},
    {2: WATTS * 2 ** 32 / 1e9})
CONTROLLERS = tuple(Pmu(f"uncore_imc_{i}", 121 + i, UNCORE, 4, {
    "cpumask": "0", "format/event": "config:0-7", "format/umask": "config:8-15",
    **aliases({"cas_count_read": 0x304, "clockticks": 0x1}),
    "events/cas_count_read.scale": "6.103515625e-5", "events/cas_count_read.unit": "MiB"},
    {0x304: READ_BYTES_PER_NS / 64, 0x1: 1.2}) for i in range(2))

# ---- AMD: arch/x86/events/amd/core.c and ibs.c ----

AMD_GENERICS = {CYCLES: 0x76, INSTRUCTIONS: 0xc0, CACHE_REFERENCES: 0xff60, CACHE_MISSES: 0x964,
                BRANCHES: 0xc2, BRANCH_MISSES: 0xc3, L1_LOADS: 0x40, L1_LOAD_MISSES: 0xc860}
ZEN4 = Pmu(
    "cpu", RAW, AMD, 6,
    {**in_folder("format", {"event": "config:0-7,32-35", "umask": "config:8-15"}),
     **aliases({"cpu-cycles": 0x76, "instructions": 0xc0})},
    {**core_rates(AMD_GENERICS), **slot_rates(6, [0xc1, 0x1000001a0, 0, 0x100001ea0]),
     0x7aa: 0.5 * 6 * GHZ, 0xff43: 0.12, 0x4844: 0.006}, AMD_GENERICS)
IBS_OP = Pmu("ibs_op", 111, IBS, 1, {"format/cnt_ctl": "config:19"}, {0: GHZ, 1 << 19: GHZ})

# ---- Arm: arch/arm64/kernel/perf_event.c and drivers/perf/apple_m1_cpu_pmu.c ----

ARM_GENERICS = {CYCLES: 0x11, INSTRUCTIONS: 0x8, CACHE_REFERENCES: 0x4, BRANCH_MISSES: 0x10,
                L1_LOAD_MISSES: 0x3, CACHE_MISSES: 0x3}
FLUSHES = core_rates(ARM_GENERICS)[0x10]
# Each wrong guess moves four cycles of slots from the front end to bad speculation.
USED = 0.5 * 8 * GHZ - 4 * 8 * FLUSHES


def arm_files(**codes):
    """armv8pmu_event_attr_is_visible shows only the events that the core has."""
    return {"format/event": "config:0-15",
            **{f"events/{name}": f"event={code:#06x}" for name, code in codes.items()}}


NEOVERSE_V1 = Pmu(
    "armv8_pmuv3_0", 110, ARM, 6,
    arm_files(cpu_cycles=0x11, inst_retired=0x8, l1d_cache_refill=0x3, br_mis_pred=0x10,
              l2d_cache_refill=0x17, ll_cache_miss_rd=0x37, op_retired=0x3a, op_spec=0x3b,
              stall_slot_backend=0x3d, stall_slot_frontend=0x3e, stall_slot=0x3f),
    {**core_rates(ARM_GENERICS), 0x3a: 0.4 * 8 * GHZ, 0x3b: USED, 0x3f: 8 * GHZ - USED,
     0x3e: 0.2 * 8 * GHZ + 4 * 8 * FLUSHES, 0x3d: 0.3 * 8 * GHZ, 0x17: 0.03, 0x37: 0.012},
    ARM_GENERICS, {0x11: 0x3f | 1 << 31})


def apple(name, number, part, ghz, ipc):
    generics = {CYCLES: 0x2, INSTRUCTIONS: 0x8c}
    return Pmu(name, number, APPLE, 10,
               {"format/event": "config:0-7", "events/cycles": "event=0x0002",
                "events/instructions": "event=0x008c"},
               core_rates(generics, ghz, ipc), generics, {0x2: 0x3fd, 0x8c: 0x82}, part=part)


SPR = Machine(612, x86_cpu("GenuineIntel", 6, 0x8f), (GOLDEN_COVE, POWER, *CONTROLLERS), smt=True,
              watchdog=True)
SKYLAKE_CPU = x86_cpu("GenuineIntel", 6, 0x55)

MACHINES = {
    "skylake": Machine(601, SKYLAKE_CPU, (skylake(4), POWER, *CONTROLLERS), watchdog=True),
    "skylake-smt": Machine(612, SKYLAKE_CPU, (skylake(3), POWER), smt=True, watchdog=True,
                           paranoid=2),
    "sapphirerapids-6.1": replace(SPR, linux=601),
    "sapphirerapids-6.12": SPR,
    "guest": replace(SPR, pmus=(GUEST,), watchdog=False),
    "alderlake": Machine(612, x86_cpu("GenuineIntel", 6, 0x97), (
        replace(GOLDEN_COVE, name="cpu_core", part="first"), GRACEMONT, POWER), smt=True,
        watchdog=True),
    "zen4": Machine(612, x86_cpu("AuthenticAMD", 25, 0x11), (ZEN4, IBS_OP, POWER), smt=True,
                    watchdog=True),
    "neoverse": Machine(601, arm_cpus(0x41, 0xd40, 0xd40), (NEOVERSE_V1,)),
    "apple": Machine(601, arm_cpus(0x61, 0x23, 0x22), (
        apple("apple_firestorm_pmu", 110, "first", GHZ, IPC),
        apple("apple_icestorm_pmu", 111, "rest", SMALL_GHZ, SMALL_IPC))),
    "no-pmu": replace(SPR, pmus=(), watchdog=False)}


def first_cpu():
    """The last of a hybrid stand-in's large cores, and one that the tests may use."""
    return min(os.sched_getaffinity(0))


def last_cpu():
    return int(re.findall(r"\d+", Path("/sys/devices/system/cpu/online").read_text())[-1])


def cpus_of(pmu):
    return {"all": (0, last_cpu()), "first": (0, first_cpu()),
            "rest": (first_cpu() + 1, last_cpu())}[pmu.part]


def files_of(machine):
    files = {"sys/devices/system/cpu/smt/active": int(machine.smt),
             "proc/sys/kernel/nmi_watchdog": int(machine.watchdog),
             "proc/cpuinfo": "\n".join(f"processor\t: {cpu}\n{machine.cpuinfo[cpu > first_cpu()]}"
                                       for cpu in range(last_cpu() + 1))}
    if machine.paranoid >= 0:
        files["proc/sys/kernel/perf_event_paranoid"] = machine.paranoid
    numbers = [machine.linux, int(machine.watchdog), machine.paranoid, machine.own_instructions,
               len(machine.pmus)]
    for pmu in machine.pmus:
        own = {"type": pmu.type, **pmu.files}
        if pmu.part != "all" or pmu.driver == ARM:
            own["cpus"] = "{}-{}".format(*cpus_of(pmu))
        files.update(in_folder(f"sys/bus/event_source/devices/{pmu.name}", own))
        numbers += [pmu.type, pmu.driver, *cpus_of(pmu), pmu.counters, pmu.precision,
                    int(pmu.needs_aux)]
        for facts in pmu.generics, pmu.masks, pmu.rates:
            numbers += [len(facts), *(number for fact in facts.items() for number in fact)]
    return {**files, "description": " ".join(map(str, numbers))}


@functools.cache
def build_preload():
    first, *others = sorted((PROGRAMS / "pmu").glob("*.c"))
    return compile_program(first, KEPT / "pmu.so", *others, "-O0", "-shared", "-fPIC", "-ldl")


@functools.cache
def kernel_reads_inherited_groups():
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 12)


def on(name, **changes):
    """The environment in which a program runs on a stand-in, with changes to its fields."""
    machine = replace(MACHINES[name], **changes)
    if os.geteuid() != 0:  # the kernel checks permissions before a driver sees the event
        machine = replace(machine, paranoid=max(machine.paranoid, setting("paranoid")))
    if any(pmu.part == "rest" for pmu in machine.pmus) and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("a hybrid stand-in takes two CPUs")
    folder = Path(tempfile.mkdtemp(dir=KEPT))
    for path, text in files_of(machine).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"{text}\n")
    return {**os.environ, "LD_PRELOAD": str(build_preload()), "STAND_IN_MACHINE": str(folder),
            "ASAN_OPTIONS": "verify_asan_link_order=0"}

"""The fields of tracepoints and probes become labels and a weight."""

import os
import re
from collections import Counter

import pytest

from harness import BUILD, KEPT, compile_program, fails, hotspots, pprof, run
from machines import on
from payload_files import Stream

WRITE = [("int __syscall_nr", 8, 4, 1), ("unsigned int fd", 16, 8, 0),
         ("const char * buf", 24, 8, 0), ("size_t count", 32, 8, 0)]


def writes(*calls, period=None, order="<"):
    stream = Stream(order)
    event = stream.tracepoint("write", WRITE, period)
    for fd, count in calls:
        stream.hit(event, "i4xQQQ", 1, fd, 0xabc0, count)
    return stream


def by_label(path, key, *options, event=None):
    rows = hotspots(path, "--by", f"label:{key}", *options)
    return {row["label"].lstrip("'"): int(row["self"]) for row in rows
            if row["event"] == (event or rows[0]["event"])}


@pytest.mark.parametrize("order", "<>")
def test_a_field_groups_and_another_weighs(order):
    writes((1, 10), (2, 300), (1, 5), (1, 0), order=order).write("a.data")
    assert by_label("a.data", "fd", "--fields", "fd") == {"1": 3, "2": 1}
    run("rconvert", "a.data", "--fields", "fd,buf", "--weight", "count:bytes")
    assert by_label("a.res", "fd", event="app:write.count") == {"1": 15, "2": 300}
    assert by_label("a.res", "buf", "--label", "fd=2") == {"0xabc0": 1}
    assert run("rreport", "hotspots", "a.res").stdout.startswith("app:write.count: 315 B")
    run("rreport", "verify", "a.res")


def test_a_comparison_leads_with_the_weight():
    said = run("rdiff", writes((1, 10)).write("a.data"), writes((1, 30)).write("b.data"),
               "--weight=count").stdout
    assert "Event  app:write.count," in said and "+200.0%" in said


def test_a_weight_is_not_another_sample():
    stream = writes((1, 10), (2, 300), (1, 5))
    stream.samples.append(stream.record(2, stream.pack("QQ", 1, 1)))
    said = run("rreport", stream.write("a.data"), "--weight=count").stdout
    assert re.search(r"Lost samples +1 \(25.0%\)", said)


@pytest.mark.parametrize("period, total", [(None, 700), (500, 1000)])
def test_the_schedulers_periods_are_times(period, total):
    stream = Stream()
    event = stream.tracepoint("sched_stat_runtime", [("u64 runtime", 8, 8, 0)], period)
    for runtime in 300, 400:
        stream.hit(event, "Q", runtime)
    assert by_label(stream.write("a.data"), "none", "--weight=runtime",
                    event="app:sched_stat_runtime.runtime") == {"": total}


def test_pprof_gets_the_labels_and_the_weight():
    writes((1, 10), (2, 300)).write("a.data")
    run("rconvert", "a.data", "--fields", "fd", "--weight", "count:bytes", "-o", "a.pb.gz")
    assert "accounting for 300B" in pprof("-top", "-unit=B", "-tagfocus=fd=2", "a.pb.gz")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("field, layout, values, label", [
    (("s8 f", 8, 1, 1), "b", [-3], "-3"), (("u16 f", 8, 2, 0), "H", [65535], "65535"),
    (("long f", 8, 8, 1), "q", [-2], "-2"), (("u64 f", 8, 8, 0), "Q", [2**63], hex(2**63)),
    (("int f", 8, 8, 0), "Q", [2**32 - 100], "-100"),  # a system call's AT_FDCWD
    (("char f[4]", 8, 4, 0), "8s", [b"fullnext"], "full"),
    (("__u8 f[4]", 8, 4, 0), "4B", [127, 0, 0, 1], "7f000001"),
    (("__data_loc char[] f", 8, 4, 0), "I4s", [4 << 16 | 12, b"abc"], "abc"),
    (("__rel_loc char[] f", 8, 4, 0), "I4s", [4 << 16, b"abc"], "abc"),
    (("char f[300]", 8, 300, 0), "300s", [b"x" * 300], "x" * 255)], ids=lambda value: "")
def test_types(order, field, layout, values, label):
    stream = Stream(order)
    stream.hit(stream.tracepoint("t", [field]), layout, *values)
    assert by_label(stream.write("a.data"), "f", "--fields", "f") == {label: 1}


def test_a_tracepoint_without_the_field_goes_without_it():
    stream = writes((1, 10))
    stream.hit(stream.tracepoint("close", WRITE[:2]), "i4xQ", 3, 9)
    stream.write("a.data")
    rows = hotspots("a.data", "--by", "label:fd", "--fields", "fd", "--weight", "count")
    assert [(row["event"], row["label"], row["self"]) for row in rows] == \
        [("app:write", "1", "1"), ("app:close", "9", "1"), ("app:write.count", "1", "10")]


def convert(stream, *options):
    return run("rconvert", stream.write("a.data"), *options).stderr


def test_endless_values_meet_a_limit_and_keep_their_weight():
    stream = writes(*[(fd, 2) for fd in range(10_050)], (0, 2))
    said = convert(stream, "--fields=fd", "--weight=count")
    assert "50 samples got the label fd=[other], past the limit of 10000 values" in said
    sums = by_label("a.res", "fd", event="app:write.count")
    assert (len(sums), sums["[other]"], sums["0"]) == (10_001, 100, 4)


@pytest.mark.full
def test_endless_combinations_meet_a_limit():
    said = convert(writes(*[divmod(i, 400) for i in range(100_007)]), "--fields=fd,count")
    assert "7 samples got [other] for every field, past the limit of 100000" in said
    assert by_label("a.res", "fd")["[other]"] == 7


def test_weights_that_are_estimated_negative_huge_or_absent_are_noted():
    assert "the weights are estimates" in convert(writes((1, 10), period=7), "--weight=count")
    assert by_label("a.res", "fd", event="app:write.count") == {"": 70}
    stream = Stream()
    event = stream.tracepoint("exit", [("long ret", 16, 8, 1)])
    for value in (2**62, 2**62, -2):
        stream.hit(event, "8xq", value)
    stream.hit(event, "")
    said = convert(stream, "--weight=ret")
    for note in ("had a negative weight", "went without a weight", "ended before a field"):
        assert f"1 sample {note}" in said
    assert by_label("a.res", "ret", event="app:exit.ret") == {"": 2**62 - 2}


@pytest.mark.parametrize("option, cause", [
    ("--fields=fdd", "there is no field 'fdd'; the tracepoint has __syscall_nr, fd, buf, count"),
    ("--weight=buf", "its field buf is a pointer"), ("--fields=fd,", "an empty name"),
    ("--weight=fd,count", "the weight is one field"),
    ("--fields=a,b,c,d,e,f,g,h,i", "at most 8 fields")])
def test_refusals(option, cause):
    said = fails("rconvert", writes((1, 1)).write("a.data"), option)
    assert "a.data: " in said and cause in said


def test_a_damaged_format_is_refused_only_if_it_is_needed():
    stream = writes((1, 1))
    stream.formats[0] = stream.formats[0].replace("offset:16", "offset:")
    assert "the fields of tracepoints; those that are named can be kept with --fields" \
        in convert(stream)
    assert "app:write: its format is damaged" in fails("rconvert", "a.data", "--fields=fd")


@pytest.mark.parametrize("words, events, cause", [(20_000, 1, "limit of 65536 bytes"),
                                                  (0, 20, "limit of 8 MiB")])
def test_formats_have_limits(words, events, cause):
    stream = Stream()
    stream.tracepoint("t", [("long " * words + "int f", 8, 4, 1)])
    stream.formats[0] += " " * 500_000
    stream.attrs *= events
    assert cause in fails("rconvert", stream.write("a.data"), "--fields=f")


def test_other_formats_say_that_they_have_no_fields():
    convert(writes((1, 1)))
    assert "a.res: fields are picked only" in run("rreport", "a.res", "--fields=fd").stderr


# ---- Recording. Only the tests' own program is traced, and tracefs is mounted out of sight. ----

WRITES = ("-e", "syscalls:sys_enter_write")


def with_tracefs(*command, **options):
    mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing"
    return run("unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh", *command, **options)


def collect(*options, status=0):
    return with_tracefs(BUILD / "bin" / "rcollect", "--stack-size=2K", *options, status=status)


def need_in_tracefs(path):
    if with_tracefs("test", "-e", f"/sys/kernel/tracing/{path}", status=None).returncode != 0:
        pytest.skip(f"this user cannot see {path} in tracefs")


@pytest.fixture(scope="module")
def program():
    need_in_tracefs("events/syscalls/sys_enter_write")
    return compile_program("fields.c", KEPT / "fields", "-static", "-fno-builtin")


def callers(path, event):
    return {row["function"]: int(row["total"]) for row in hotspots(path, "--event", event)
            if row["function"] in ("few_large", "many_small")}


def test_recorded_sums_are_perfs(program):
    with_tracefs("perf", "record", "-N", "-o", "a.data", *WRITES, program)
    by_perf = Counter()
    for fd, count in re.findall(r"fd[:=] ?(\w+).* count[:=] ?(\w+)",
                                run("perf", "script", "-i", "a.data").stdout):
        by_perf[str(int(fd, 0))] += int(count, 0)
    assert by_perf == {"10": 3 * 5000, "11": sum(range(100))}
    options, event = ("--fields=fd", "--weight=count:bytes"), "syscalls:sys_enter_write.count"
    assert by_label("a.data", "fd", *options, event=event) == by_perf
    for runs in 1, 2:
        said = collect(*WRITES, *options, f"--repeat={runs}", program).stderr
        assert event in said and f" {102 * runs} samples, " in said
        assert by_label("result.res", "fd", event=event) == by_perf
        assert callers("result.res", event) == {"few_large": 15000, "many_small": 4950}


def test_recording_refuses_fields_that_it_cannot_have(program):
    assert "there is no field 'size'; the tracepoint has __syscall_nr, fd" in \
        collect(*WRITES, "--weight=size", program, status=125).stderr
    assert "none of the events is a tracepoint" in \
        collect("--fields=fd", program, status=125).stderr
    assert "--fields does not go with --count" in \
        run("rcollect", "--count", "--fields=fd", program, status=None).stderr


def test_fields_that_a_user_may_not_read_are_refused_with_the_remedy(program):
    said = with_tracefs(BUILD / "bin" / "rcollect", "-e", "sched:sched_process_exec",
                        "--fields=filename", program, env=on("no-pmu", paranoid=1), status=125)
    assert "reading its fields is not permitted: kernel.perf_event_paranoid is 1, and it takes -1" \
        in said.stderr


@pytest.mark.full
def test_a_probe_on_malloc_gives_bytes_by_caller(program):
    need_in_tracefs("uprobe_events")
    probe = f"result_test_{os.getpid()}:malloc"
    register = "%di" if os.uname().machine == "x86_64" else "%x0"
    with_tracefs("perf", "probe", "-x", program, f"{probe}=malloc size={register}:u64")
    try:
        collect("-e", probe, "--weight=size:bytes", program)
    finally:
        with_tracefs("perf", "probe", "-d", probe)
    assert callers("result.res", f"{probe}.size") == {"few_large": 15000, "many_small": 4950}

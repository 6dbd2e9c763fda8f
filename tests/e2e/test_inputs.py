"""What holds for an input of any format: packing, run ids, and the kinds that are not read."""

import gzip
import json
import lzma
import marshal
import os
import struct
import tarfile
from pathlib import Path
from xml.dom import minidom

import pytest

from harness import CORPUS, fails, hotspots, need_shared, run, table
from perf_files import USER_CONTEXT, PerfFile
from scene import scene

FOLDED = b"main;parse 30\nmain;solve 70\n"


def zstd(content, *options):
    return run("zstd", "-c", *options, input=content, text=False).stdout


PACKERS = {
    "gzip": gzip.compress,
    "zstd": zstd,
    "gzip in parts": lambda content: gzip.compress(content[:9]) + gzip.compress(content[9:]),
    "zstd in parts": lambda content: zstd(content[:9]) + zstd(content[9:]),
    "pzstd": lambda content: struct.pack("<3I", 0x184D2A50, 4, 0) + zstd(content),
}


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("format", ["res", "perf", "pprof", "csv", "folded"])
def test_a_packed_input_reads_as_the_plain_one(format, packer):
    run("rconvert", scene("one.res"), "--to", format, "-o", "plain")
    Path("packed").write_bytes(PACKERS[packer](Path("plain").read_bytes()))
    assert hotspots("packed") == hotspots("plain") != []


def test_a_packed_input_may_come_through_a_pipe():
    done = run("rconvert", "-", "--to", "folded", input=zstd(FOLDED), text=False)
    assert done.stdout == FOLDED


@pytest.mark.parametrize("name", ["run.folded.gz", "run.folded.zst", "run.pb.gz.zst"])
def test_the_output_is_named_without_the_ending_of_the_packing(name):
    Path(name).write_bytes(zstd(FOLDED))
    assert "wrote run.res" in run("rconvert", name).stderr


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_damaged_packing_is_refused(packer):
    packed = PACKERS[packer](FOLDED)
    for content, cause in [(packed[:-3], f"the {packer} stream is cut short"),
                           (packed + b"junk", f"byte {len(packed)}: other data follows"),
                           (packed[:-4] + bytes(4), f"the {packer} stream is damaged"),
                           (PACKERS[packer](b""), "the file is empty")]:
        Path("bad").write_bytes(content)
        message = fails("rreport", "bad")
        assert ": bad: " in message and cause in message


def test_packing_has_limits():
    Path("bomb").write_bytes(zstd(b"main 1\n" * (1 << 20)) * 2000)
    assert "limit of 256 MiB" in fails("rreport", "bomb")
    Path("layers").write_bytes(zstd(zstd(zstd(FOLDED))))
    assert "packed more than 2 times over" in fails("rreport", "layers")
    Path("window").write_bytes(zstd(FOLDED, "--long=30"))
    assert "window is past the limit" in fails("rreport", "window")


@pytest.mark.full
def test_a_large_packed_input_goes_to_disk():
    lines = b"".join(b"main;%s 1\n" % (os.urandom(8).hex().encode() * 60) for _ in range(1000))
    Path("large").write_bytes(zstd(lines) * 300)
    assert len(lines) * 300 > 256 << 20
    assert hotspots("large", "--by", "event")[0]["self"] == "300000"


def test_large_inputs_that_differ_in_one_byte_are_two_runs():
    content = bytearray((b"main;" + b"f" * 1000 + b" 1\n") * 9000)
    ids = []
    for weight in b"171":
        content[content.index(b"\n", 16 << 10) - 1] = weight
        Path("large.folded").write_bytes(content)
        ids.append(table("runs", "large.folded")[0]["run"])
    assert ids[0] == ids[2] != ids[1]


def test_large_recordings_of_one_size_and_path_are_told_apart_by_their_times():
    ids = []
    for start in (10, 20, 10):
        file = PerfFile()
        chain = file.chain(USER_CONTEXT, *[0x1000] * 120)
        for time in range(start, start + 9000):
            file.sample(time, 0x1000, chain)
        assert os.path.getsize(file.write("perf.data")) > 8 << 20
        ids.append(table("runs", "perf.data")[0]["run"])
    assert ids[0] == ids[2] != ids[1]


@pytest.mark.parametrize("letter", [b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80\x80", b"\xed\xa0\x80",
                                    b"\xc0\xaf", b"\xe2\x82", b"\xef\xbf\xbf"])
def test_what_is_no_letter_leaves_json_and_xml_readable(letter):
    Path("odd.csv").write_bytes(b"function,host,calls\n\xc3\xa9%sz,h%s,3\n" % (letter, letter))
    for view in ("hotspots", "summary"):
        json.loads(run("rreport", view, "odd.csv", "--format", "json", text=False).stdout.decode())
    json.loads(run("rconvert", "odd.csv", "--to", "firefox", "-o", "-", text=False).stdout.decode())
    minidom.parseString(run("rreport", "odd.csv", "--format", "xml", text=False).stdout)
    graph = minidom.parseString(run("rconvert", "odd.csv", "--to", "svg", "-o", "-",
                                    text=False).stdout)
    assert "é" + "".join(f"\\x{byte:02x}" for byte in letter) + "z" in graph.toxml()


def field(number, content):
    assert len(content) < 128
    return bytes([number << 3 | 2, len(content)]) + content


UNREAD = [
    (Path("/bin/true").read_bytes(), "is a program"),
    (lzma.compress(FOLDED), "packed with xz"),
    (tarfile.TarInfo("run.folded").tobuf() + FOLDED, "tar archive"),
    (b"# Total Lost Samples: 0\n#\n# Samples: 4K of event 'cycles'\n", "perf report"),
    (b"# Children      Self  Command\n    75.00%    25.00%  app 12\n", "perf report"),
    (b"Samples: 4K of event 'cycles', Event count (approx.): 12\nOverhead  Command\n",
     "perf report"),
    (b"\xef\xbb\xbf<!DOCTYPE html>\r\n<html lang='en'>", "flame graph"),
    (field(1, field(1, field(1, field(1, b"service.name") + field(2, b"")))), "OpenTelemetry"),
    (field(1, field(2, field(1, b""))), "OpenTelemetry"),
    (b'{\n "resourceProfiles": []}', "OpenTelemetry"),
    (struct.pack("<11Q", 0, 3, 0, 10000, 0, 1, 1, 0x1000, 0, 1, 0), "go tool pprof -proto"),
    (struct.pack(">5I", 0, 3, 0, 1, 0), "go tool pprof -proto"),
    (b"heap profile: 1: 2 [1: 2] @ heapprofile\n1: 2 [1: 2] @ 0x1000\n", "go tool pprof -proto"),
    (gzip.compress(b"--- contention:\ncycles/second=1\n"), "go tool pprof -proto"),
    (b"heap_v2/524288\n  t*: 1: 2 [0: 0]\n", "jeprof"),
    (marshal.dumps({("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})}, 2), "pstats"),
    (marshal.dumps({("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})}), "pstats"),
    (b"# Samples: 4K of event 'cycles'\n#\n 12,50%,app,[.] f\n", "perf report"),
    (b"Running ./b\n-----\nBenchmark    Time    CPU   Iterations\n-----\nBM_a 5 ns 5 ns 1000\n",
     "--benchmark_out"),
    (b"command,mean,stddev,median,user,system,min,max\nls,1,0,1,0,0,1,1\n", "--export-json"),
    (b"Benchmark 1: ls\n  Time (mean +- s):  1.0 ms\n", "--export-json"),
    (b"Nettrace\x14\0\0\0", "dotnet-trace"),
]


@pytest.mark.parametrize("content, words", UNREAD)
def test_what_is_not_read_is_named(content, words):
    Path("other").write_bytes(content)
    message = fails("rreport", "other")
    assert ": other: " in message and words in message


@pytest.mark.parametrize("command, words", [(("rconvert", "--to", "svg"), "flame graph"),
                                            (("rreport", "html"), "HTML page"),
                                            (("rconvert", "--to", "firefox"), "Firefox")])
def test_our_own_pictures_are_named(command, words):
    run(*command, scene("one.res"), "-o", "picture")
    assert words in fails("rreport", "picture")


@pytest.mark.parametrize("name, words", [
    ("cpp.cpu", "gperftools"), ("jemalloc.heap", "jemalloc"), ("python3-tiny.pstats", "pstats"),
    ("v1.8-ebpf.otlp", "OpenTelemetry"), ("v49-linux.json.gz", "samply")])
def test_published_files_that_are_not_read_are_named(name, words):
    need_shared()
    assert words in fails("rreport", CORPUS / "unread" / name).partition(name)[2]


def test_a_benchmarks_output_may_stand_above_perf_stat():
    Path("log").write_text("Benchmark  Time  CPU  Iterations\nBM_a  5 ns  5 ns  1000\n\n"
                           " Performance counter stats for './b':\n\n    12      cycles\n\n"
                           "   0.100000000 seconds time elapsed\n")
    assert hotspots("log", "--by", "event")[0]["self"] == "12"


def test_a_table_under_the_title_of_perf_report_is_read():
    Path("t.csv").write_text("Samples: 4K of event 'cycles'\n\nfunction,samples\na,7\n")
    assert hotspots("t.csv")[0]["self"] == "7"


@pytest.mark.parametrize("first", [b"<html>;f", b"<module>;<svg>", b"{closure};\"stackwalk\"",
                                   b"\n\nheap_v2;f", b"Nettrace.Main;f", b"<svg onload>;f",
                                   b"# Samples: 4K of event 'cycles'\n# of Monday\nmain;f"])
def test_a_profile_that_only_resembles_one_is_read(first):
    Path("like.folded").write_bytes(first + b" 5\n" + FOLDED)
    assert hotspots("like.folded", "--by", "event")[0]["self"] == "105"

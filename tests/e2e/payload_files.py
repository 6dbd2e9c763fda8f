"""Writes perf.data streams whose samples have payloads: tracepoints' fields, and loads."""

import struct

from perf_files import CPU, IDENTIFIER, IP, PERIOD, TID, TIME, USER, padded

RAW, WEIGHT, DATA_SRC, WEIGHT_STRUCT = 1 << 10, 1 << 14, 1 << 15, 1 << 24
TRACEPOINT, RAW_EVENT = 2, 4
COMMON = [("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
          ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1)]


def trace_format(name, number, fields):
    """Each field is its declaration, offset, size and whether it is signed."""
    def lines(fields):
        return "".join("\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n".format(*field)
                       for field in fields)

    return (f"name: {name}\nID: {number}\nformat:\n{lines(COMMON)}\n{lines(fields)}\n"
            'print fmt: "%d", REC->common_pid\n')


class Stream:
    """What `perf record -o -` writes for the process 7, whose code is /app at 0x1000."""

    def __init__(self, order="<"):
        self.order, self.attrs, self.formats, self.samples = order, [], [], []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, body, misc=USER):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def event(self, kind, config, fields, period=1):
        self.attrs.append((kind, config, period, fields | IDENTIFIER | IP | TID | TIME | CPU))
        return len(self.attrs)

    def tracepoint(self, name, fields, period=None):
        number = 100 + len(self.attrs)
        self.formats.append(trace_format(name, number, fields))
        return self.event(TRACEPOINT, number, RAW | (0 if period else PERIOD), period or 1)

    def sample(self, event, rest, ip=0x1000):
        period = self.pack("Q", 1) if self.attrs[event - 1][3] & PERIOD else b""
        head = self.pack("QQiiQII", event, ip, 7, 7, 10 + len(self.samples), 0, 0)
        self.samples.append(self.record(9, head + period + rest))

    def hit(self, event, layout, *values):
        raw = self.pack("HBBi" + layout, self.attrs[event - 1][1], 0, 0, 7, *values)
        raw += bytes(-(4 + len(raw)) % 8)
        self.sample(event, self.pack("I", len(raw)) + raw)

    def tracing_data(self):
        def sized(text):
            return self.pack("Q", len(text)) + text.encode()

        data = (b"\x17\x08Dtracing0.6\0" + self.pack("?BI", self.order == ">", 8, 4096)
                + b"header_page\0" + sized("") + b"header_event\0" + sized("")
                + self.pack("II", 0, 1) + b"app\0" + self.pack("I", len(self.formats))
                + b"".join(map(sized, self.formats)) + self.pack("IIQ", 0, 0, 0))
        data += bytes(-len(data) % 8)
        return self.record(66, self.pack("II", len(data), 0), 0) + data

    def write(self, path, mapped="/app", size=0x100000):
        parts = [self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), 16)]
        for number, (kind, config, period, fields) in enumerate(self.attrs, 1):
            parts.append(self.record(64, self.pack("IIQQQ64xQ", kind, 96, config, period, fields,
                                                   number), 0))
        parts += [self.tracing_data()] if self.formats else []
        parts += [self.record(3, self.pack("ii", 7, 7) + padded("app")),
                  self.record(1, self.pack("iiQQQ", 7, 7, 0x1000, size, 0) + padded(str(mapped)))]
        with open(path, "wb") as file:
            file.writelines(parts + self.samples)
        return path

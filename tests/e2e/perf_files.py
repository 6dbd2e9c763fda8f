"""Writes perf.data files that this machine's perf cannot: other byte orders and processors."""

import struct

IP, TID, TIME, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 32, 128, 256
REGS_USER, STACK_USER, IDENTIFIER = 1 << 12, 1 << 13, 1 << 16
KERNEL, USER = 1, 2
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
EXCLUDE_KERNEL_BIT, SAMPLE_ID_ALL_BIT, USE_CLOCKID_BIT = 5, 18, 25
HOSTNAME, ARCH = 3, 6


def padded(text):
    return text.encode().ljust(len(text) // 8 * 8 + 8, b"\0")


class PerfFile:
    """One process, 7, under cpu-clock (id 1) and page-faults:u (id 2)."""

    def __init__(self, order="<", fields=CALLCHAIN, registers=0, arch="x86_64", long="Q"):
        self.order, self.registers, self.arch, self.long = order, registers, arch, long
        self.fields = fields | IDENTIFIER | IP | TID | TIME | CPU | PERIOD
        self.records = []
        self.clock = None  # perf's own
        self.add(3, USER, self.pack("ii", 7, 7) + padded("app"))

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, misc, body):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def add(self, kind, misc, body, time=1):
        self.record(kind, misc, body + self.pack("iiQIIQ", 7, 7, time, 0, 0, 1))

    def map(self, start, size, offset, path, mode=USER, time=1):
        self.add(1, mode, self.pack("iiQQQ", 7, 7, start, size, offset) + padded(path), time)

    def sample(self, time, ip, rest, period=1, event=1, mode=USER):
        self.record(9, mode, self.pack("QQiiQIIQ", event, ip, 7, 7, time, 1, 0, period) + rest)

    def chain(self, *addresses):
        return self.pack(f"{1 + len(addresses)}Q", len(addresses), *addresses)

    def attr(self, config, *bits):
        bits += (USE_CLOCKID_BIT,) if self.clock is not None else ()
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        return self.pack("IIQQQQQ32xQ4xi", 1, 96, config, 1, self.fields, 0, flags, self.registers,
                         self.clock or 0)

    def write(self, path):
        table = (self.attr(0, SAMPLE_ID_ALL_BIT) + self.pack("QQ", 104, 8)
                 + self.attr(2, SAMPLE_ID_ALL_BIT, EXCLUDE_KERNEL_BIT) + self.pack("QQ", 112, 8))
        data = b"".join(self.records)
        data_at = 120 + len(table)
        header = self.pack("9Q", int.from_bytes(b"PERFILE2", "little"), 104, len(table) // 2,
                           120, len(table), data_at, len(data), 0, 0)
        bitmap = self.pack(self.long, 1 << HOSTNAME | 1 << ARCH).ljust(32, b"\0")
        features = [self.pack("I60s", 60, text.encode()) for text in ("elsewhere", self.arch)]
        features_at = data_at + len(data) + 32
        with open(path, "wb") as file:
            file.writelines([header, bitmap, self.pack("QQ", 1, 2), table, data,
                             self.pack("4Q", features_at, 64, features_at + 64, 64), *features])
        return path

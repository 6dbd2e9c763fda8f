"""Writes jitdump files."""

import struct


class Jitdump:
    def __init__(self, order="<", flags=0, v8=False):
        self.order, self.v8 = order, v8
        self.content = self.pack("6I2Q", 0x4A695444, 1, 40, 62, 0xDEADBEEF * v8, 7, 0, flags)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, time, body):
        self.content += self.pack("IIQ", kind, 16 + len(body), time) + body

    def load(self, time, start, name, code=bytes(32)):
        self.record(0, time, self.pack("II4Q", 7, 7, start, start, len(code), 0)
                    + name.encode() + b"\0" + code)

    def move(self, time, old, new, size=32):
        self.record(1, time, self.pack("II5Q", 7, 7, new, old, new, size, 0))

    def lines(self, time, start, *rows):
        """For the next code. A row is an offset, a line and a file."""
        self.record(2, time, self.pack("QQ", start, len(rows)) + b"".join(
            self.pack("QII", start + offset + 64 * self.v8, line, 0) + file.encode() + b"\0"
            for offset, line, file in rows))

    def frames(self, time, code_size, frame_size):
        """For the next code, of x86-64, whose frames have that size with the return address."""
        cie = struct.pack("<II", 20, 0) + bytes.fromhex("01 7a5200 01 78 10 01 1b 0c0708 9001 0000")
        start = -(len(cie) + 8) - (code_size + 7) // 8 * 8
        fde = struct.pack("<IIiIBBBx", 16, len(cie) + 4, start, code_size, 0, 0x0e, frame_size)
        table = cie + fde + bytes(4)
        self.record(4, time, self.pack("3Q", len(table), 0, len(table)) + table)

"""objdump as the judge of instructions. It spells some of them differently from LLVM."""

import re

from harness import run

PREFIXES = {"cs", "data16", "notrack"}
SAME_NAMES = {"b.hs": "b.cs", "b.lo": "b.cc", "repz": "rep"}
SIZES = {"byte", "word", "dword", "qword", "xmmword", "ymmword", "zmmword", "oword", "ptr", "bcst"}


def disassemble(binary, start, end, is_arm=False):
    """The text of each instruction, by address."""
    tool = ["aarch64-linux-gnu-objdump"] if is_arm else ["objdump", "-Mintel"]
    listing = run(*tool, "-dz", "--no-show-raw-insn", f"--start-address={start}",
                  f"--stop-address={end}", binary).stdout
    return {int(address, 16): text
            for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.M)}


def meaning(text):
    """The mnemonic and the registers in their order, and the numbers apart from 0 and 1, which
    one side may leave unsaid. Signs and widths are spelled differently, so 8 bits of each count."""
    text = re.sub(r"\b([0-9a-f]+) <.*>", lambda target: "0x" + target[1], text.replace(
        "\t", " ").split("//")[0].split("# ")[0]).replace("0x0x", "0x")
    text = re.sub(r" <.*|\{1to\d+\}", "", text).lower().replace("- ", "-")
    words = re.findall(r"-?0x[0-9a-f]+|-?\d+(?:\.\d+(?:e[+-]\d+)?)?|[a-z_][\w.]*", text)
    names = [SAME_NAMES.get(word, word) for word in words
             if word[0] not in "-0123456789" and word not in PREFIXES | SIZES]
    numbers = [float(word) if "." in word else int(word, 0) % 256
               for word in words if word[0] in "-0123456789"]
    return ["nop"] if names == ["xchg", "ax", "ax"] else names, sorted(set(numbers) - {0, 1})

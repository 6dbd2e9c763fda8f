"""Compares the libraries in a build folder with the interface of every release.

Each release has a folder here. abidiff judges functions and types. It sees neither macros nor enums
that no function names, so their values are kept in constants.txt.
"""

import argparse
import copy
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

HERE = Path(__file__).resolve().parent
HEADERS = sorted(HERE.parent.glob("*/include/result/*.h"))
LIBRARIES = ("libresult", "libresult-convert")
ABIDW = ("abidw", "--exported-interfaces-only", "--drop-undefined-syms", "--no-corpus-path",
         "--no-comp-dir-path", "--no-show-locs", "--no-architecture", "--no-elf-needed",
         "--no-parameter-names", "--type-id-style", "hash")
NOT_CONSTANTS = ("RES_API", "RES_LINKAGE", "RES_MUST_USE", "RES_VERSION_")
# Programs hold the layout of the agent's hooks, though no library's function names it.
HOOKS = [f"offsetof(res_task_hooks,{name})" for name in ("begin", "end", "pause", "resume")]
PRINTER = r"""
#include <stdio.h>
#define SHOW(x) printf(_Generic(x, char *: "%s \"%s\"\n", default: "%s %.20Lg\n"), #x, \
                       _Generic(x, char *: x, default: 1.0L * _Generic(x, char *: 0, default: x)));
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def header_code() -> str:
    text = "".join(header.read_text() for header in HEADERS)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def constants(scratch: Path) -> list[str]:
    """A line with the name and the value of each public constant."""
    code = header_code()
    names = re.findall(r"^#define (RES_\w+) ", code, re.MULTILINE)
    for body in re.findall(r"\benum\b[\w\s]*\{(.*?)\}", code, re.DOTALL):
        names += re.findall(r"(?:^|,)\s*(\w+)", body)
    names = [name for name in names if not name.startswith(NOT_CONSTANTS)] + HOOKS
    source = scratch / "constants.c"
    source.write_text("".join(f'#include "{header}"\n' for header in HEADERS) + PRINTER
                      + f"int main(void) {{ {''.join(f'SHOW({name})' for name in names)} }}")
    output_of("cc", *(f"-I{header.parents[1]}" for header in HEADERS), source, "-o", scratch / "a")
    return sorted(output_of(scratch / "a").splitlines())


def close_handles(corpus: Element) -> None:
    """Empties the structs that no public header defines. abidw's own option for this goes by a
    header's base name, and would take our private catalog.h for the public one."""
    public = re.findall(r"\bstruct (\w+)\s*\{", header_code())
    for struct in corpus.iter("class-decl"):
        if struct.get("name") not in public:
            del struct[:]
            struct.attrib.pop("size-in-bits", None)
            struct.set("is-declaration-only", "yes")


def interface(library: Path) -> Element:
    """The exported functions and the types that they reach, whichever source files they are in."""
    corpus = ElementTree.fromstring(output_of(*ABIDW, library))
    close_handles(corpus)
    functions = {node.attrib["name"]: node for node in corpus.iterfind(".//*[@elf-symbol-id]")}
    if len(functions) < len(symbols(corpus)):
        sys.exit(f"abi: {library} has too little debug information; build it with -g")
    types = {node.attrib["id"]: node for node in corpus.iterfind("abi-instr/*[@id]")}
    reached: dict[str, Element] = {}
    waiting = list(functions.values())
    while waiting:
        for node in waiting.pop().iter():
            if (key := node.get("type-id")) and key not in reached:
                reached[key] = types[key]
                waiting.append(types[key])
    for unit in corpus.findall("abi-instr"):
        corpus.remove(unit)
    unit = ElementTree.SubElement(corpus, "abi-instr", {"address-size": "64", "path": "public"})
    unit.extend(part[key] for part in (reached, functions) for key in sorted(part))
    ElementTree.indent(corpus)
    return corpus


def symbols(corpus: Element) -> dict[str, str]:
    return {node.attrib["name"]: node.get("version", "") for node in corpus.iter("elf-symbol")}


def drop_additions(old: Element, new: Element) -> None:
    """Takes out of `new` the growth that is allowed. A suppression for abidiff would also hide
    other changes to a type that grew."""
    for was in old.iterfind(".//class-decl[@size-in-bits]"):
        size = was.attrib["size-in-bits"]
        if was.find("data-member[1]/var-decl[@name='struct_size']") is None:
            continue
        for now in new.iterfind(f".//class-decl[@name='{was.get('name')}'][@size-in-bits]"):
            for field in now[len(was):]:
                if int(field.attrib["layout-offset-in-bits"]) >= int(size):
                    now.remove(field)
                    now.set("size-in-bits", size)
    known = {value.get("name") for value in old.iter("enumerator")}
    for enum in new.iter("enum-decl"):
        for value in enum.findall("enumerator"):
            if value.get("name") not in known:
                enum.remove(value)


def breaks(baseline: Path, new: Element, scratch: Path) -> list[str]:
    old = ElementTree.parse(baseline).getroot()
    released = symbols(old)
    found = [f"{name} is new, so it belongs in a new node of exports.map, not in {node}"
             for name, node in symbols(new).items()
             if name not in released and node in released.values()]
    drop_additions(old, new)
    ElementTree.ElementTree(new).write(scratch / "new.abi")
    # What is harmless to a binary, such as a field's new name, still breaks its source.
    verdict = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms",
                              "--harmless", baseline, scratch / "new.abi"],
                             stdout=subprocess.PIPE, text=True)
    return found + ([f"{baseline.stem}: {verdict.stdout}"] if verdict.returncode else [])


def compare(folder: Path, scratch: Path) -> list[str]:
    now = constants(scratch)
    interfaces = {name: interface(folder / f"{name}.so") for name in LIBRARIES}
    found = []
    for release in sorted(HERE.glob("[0-9]*")):
        faults = [f"this constant changed or is gone: {line}"
                  for line in (release / "constants.txt").read_text().splitlines()
                  if line not in now]
        for name, new in interfaces.items():
            faults += breaks(release / f"{name}.abi", copy.deepcopy(new), scratch)
        found += [f"since {release.name}: {fault}" for fault in faults]
    return found


def renew(folder: Path, scratch: Path) -> None:
    release = HERE / ".".join(re.findall(r"RES_VERSION_(?:MAJOR|MINOR) (\d+)", header_code()))
    release.mkdir(exist_ok=True)
    (release / "constants.txt").write_text("".join(f"{line}\n" for line in constants(scratch)))
    for name in LIBRARIES:
        text = ElementTree.tostring(interface(folder / f"{name}.so"), "unicode")
        (release / f"{name}.abi").write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--renew", action="store_true",
                        help="make this build the baseline of its release")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.renew:
            renew(arguments.build / "lib", Path(scratch))
        elif found := compare(arguments.build / "lib", Path(scratch)):
            sys.exit("abi: this would break programs written for a release:\n"
                     + "\n".join(found))
    print("abi: the libraries keep to the baseline")


if __name__ == "__main__":
    main()

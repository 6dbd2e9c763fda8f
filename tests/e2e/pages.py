"""Inputs for the pages and the SVG, and the data that a page holds."""

import json
import random
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import Path

from harness import library_client, run
from tables import save

# As recorded, and as shown.
HOSTILE = {
    b"</script><b>": "</script><b>",
    b"a<b>&c": "a<b>&c",
    b"<!--<script>": "<!--<script>",
    b"]]><img src=x onerror='alert(1)'>\"": "]]><img src=x onerror='alert(1)'>\"",
    b"bad\xff\xc0\xafbytes": "bad\\xff\\xc0\\xafbytes",
    b"bell\x07\x1b[0m": "bell\\x07\\x1b[0m",
    "not\uffffxml".encode(): "not\\xef\\xbf\\xbfxml",
    b"past\xf4\x90\x80\x80unicode": "past\\xf4\\x90\\x80\\x80unicode",
    "größe{{data}}".encode(): "größe{{data}}",
}

SOURCE = """int helper(void);

void solve(void)
{
    for (;;)
        helper(); /* </script><b>&amp; */
}
"""


def hostile():
    return save(b"".join(b"main;%s %d\n" % (name, 100 - i) for i, name in enumerate(HOSTILE)),
                "hostile.folded")


def runs(name="runs.csv", solve_ms=600, count=3, seed=1):
    """Runs of a program whose `solve` is in app.c, and which has two events."""
    Path("app.c").write_text(SOURCE)
    rng = random.Random(seed)
    stacks = [("main;work;solve", "app.c", 6, solve_ms), ("main;work;solve", "app.c", 5, 50),
              ("main;work;parse", "", "", 200), ("main;load;parse", "", "", 100),
              ("main", "", "", 20)]
    lines = ["run,event,unit,stack,module,file,line,value"]
    for number in range(count):
        lines += [f"r{number},cpu,milliseconds,{stack},app,{file},{line},{ms + rng.randrange(4)}"
                  for stack, file, line, ms in stacks]
        lines.append(f"r{number},faults,count,main;load;touch,app,,,{7 + number}")
    return save("\n".join(lines) + "\n", name)


def large(width=40_000, depth=5_000):
    """Many light functions, and one heavy stack that is very deep."""
    deep = ";".join(f"level{i}" for i in range(depth))
    return save(f"{deep} {width}\n" + "".join(f"main;f{i} 1\n" for i in range(width)),
                "large.folded")


def deep(depth=90):
    """Two long chains of calls with leaves all along. Both end in `shared`."""
    lines = []
    for chain, weight in ("left", 9), ("right", 2):
        path = ["main"]
        for level in range(depth):
            path.append(f"{chain}{level}")
            lines.append(f"{';'.join(path)};leaf{level} {weight}\n")
        lines.append(f"{';'.join(path)};shared {500 * weight}\n")
    return save("".join(lines), "deep.folded")


def heap():
    """Two events that rank their functions in opposite orders, with values of every size."""
    sizes = [30 << 30, 2 << 20, 512, *range(100, 0, -1)]
    return save("event,unit,stack,module,value\n" + "".join(
        f"space,bytes,main;example.com/some/long/path/to/a/package/pool.Get{i},app,{size}\n"
        f"objects,count,main;example.com/some/long/path/to/a/package/pool.Get{i},app,{i + 1}\n"
        for i, size in enumerate(sizes)), "heap.csv")


def staircase(depth=10_000):
    """A recursion with a sample at every depth, which is past the limit of a bottom-up tree."""
    run(library_client("write_staircase.c"), "stairs.res", depth)
    return "stairs.res"


def report_page(*arguments):
    run("rreport", "html", *arguments, "-o", "report.html")
    return Path("report.html").resolve()


def diff_page(*arguments, status=0):
    run("rdiff", *arguments, "--format", "html", "-o", "diff.html", status=status)
    return Path("diff.html").resolve()


class Markup(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.json = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.tags and self.tags[-1][1].get("id") == "data":
            self.json += data


def data_of(path):
    return json.loads(Markup(path).json, parse_float=Decimal)


def paths_of(data, tree, column):
    """A column of a tree, by the names from the root down."""
    path, values = [], {}
    for depth, symbol, value in list(zip(tree["depth"], tree["symbol"], tree[column]))[1:]:
        path[depth - 1:] = [data["symbols"][symbol]["name"]]
        values[";".join(path)] = value
    return values

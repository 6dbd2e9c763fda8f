"""Keeps the interpreter and its C modules busy for SECONDS of CPU time: workload.py SECONDS"""

import collections
import difflib
import dis
import io
import marshal
import pickle
import sys
import time
import tokenize
import zlib
from pathlib import Path


def digest(path: Path) -> None:
    text = path.read_text(encoding="utf-8")
    code = marshal.loads(marshal.dumps(compile(text, path.name, "exec")))
    tokens = [token.string for token in tokenize.generate_tokens(io.StringIO(text).readline)]
    counts = collections.Counter(step.opname for step in dis.get_instructions(code))
    zlib.decompress(zlib.compress(pickle.dumps((sorted(tokens), counts))))
    difflib.SequenceMatcher(None, tokens[:200], tokens[100:300]).ratio()


def main() -> None:
    end = time.process_time() + float(sys.argv[1])
    sources = sorted(Path(difflib.__file__).parent.glob("*.py"))
    turn = 0
    while time.process_time() < end:
        digest(sources[turn % len(sources)])
        turn += 1


if __name__ == "__main__":
    main()

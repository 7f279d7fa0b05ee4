"""Reads seeded mutations of every structure format, with a cap on memory and on each one's time.

    python -m tests.readers.mutate_structures FOLDER COUNT [SEED]

It ends with a traceback at anything but graphs or a short InputError; the file stays in FOLDER.
"""

import faulthandler
import random
import re
import resource
import sys
import warnings
from pathlib import Path

from tests.readers.structure_samples import FILES
from tfcgnn import InputError
from tfcgnn.graphs.crystals.bonds import BondRule
from tfcgnn.readers.structures.formats import crystals_in

MAX_BYTES, MAX_SECONDS, LONGEST_MESSAGE = 2**30, 20, 400
PIECES = [
    *("", "\n", "\n;", "\n\n", " ", "\0", "\u2212", "\xff", *",;\"'[]{}()<>?.-+*/^&#!=_0XT"),
    *("nan", "inf", "-1", "1e999", "1e-300", "1e300", "99999", "99999999999", "1/0", "9^9^9"),
    *("null", "[]", "{}", "loop_", "\ndata_", "x/24", "24*x", "(" * 3000, "1" * 3000, " " * 3000),
]


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        pattern = rng.choice([r"[\d.]+", r"\w+", r".*\n", r"(?s).", r"(?s).{1,40}"])
        start, end = rng.choice([m.span() for m in re.finditer(pattern, text)] or [(0, 0)])
        part = text[start:end]
        change = rng.choice([rng.choice(PIECES)] * 3 + [part + rng.choice(PIECES), part * 2, ""])
        text = text[:start] + change + text[end:] * (rng.random() > 0.05)
    return text


def is_read(path):
    try:
        outcomes = BondRule()(crystals_in(path))
    except InputError as error:
        outcomes = [error]
    errors = [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]
    assert outcomes
    assert all(len(error) < LONGEST_MESSAGE and "\n" not in error for error in errors), errors
    # A parser's failure is reported as the file's fault, which must not hide a grab for memory.
    assert not any(re.search("MemoryError|alloc", error) for error in errors), errors
    return not errors


def main(folder, count, seed="0"):
    warnings.simplefilter("ignore")
    for name, text in FILES.items():  # which also loads the parsers
        (path := Path(folder, name)).write_text(text)
        assert is_read(path)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MAX_BYTES,) * 2)
    for name, text in FILES.items():
        rng, path, read = random.Random(name + seed), Path(folder, name), 0
        for _ in range(int(count)):
            path.write_text(mutated(text, rng), "utf-8")
            faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
            read += is_read(path)
        print(name, read, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

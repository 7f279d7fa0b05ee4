"""Speed and memory of the `structures` signature, and its agreement with the other ways to predict.

    python benchmarks/serving.py formation_energy mp

MODEL is a run folder or a shipped model. DATA is a folder of `<id>.cif` with `targets.csv` and
`split.json`, whose test rows are used. Requests go through a session, as in TF Serving.
"""

import argparse
import concurrent.futures
import functools
import io
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pymatgen.core import Structure

import tfcgnn
from tfcgnn.cli.console import configure_tensorflow
from tfcgnn.readers.structures.formats import crystals_in
from tfcgnn.runs.stored import find_model

sys.path.append(str(Path(__file__).parent.parent))  # for the tests' session and padding
SKEW = [[1, 7, -4], [0, 1, 9], [0, 0, 1]]
BATCH = 128
BATCH_THREADS = 2  # as in saved_models/batching.config


def seconds(work: Callable[[], Any], repeats: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def structure_in(path: Path) -> Structure:
    (crystal,) = crystals_in(path)
    return Structure(crystal.lattice, crystal.sites.atomic_numbers.tolist(), crystal.frac_coords)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    configure_tensorflow()
    from tests.support import request_of, session_of
    from tfcgnn.keras2 import tfgnn

    serve = session_of(find_model(arguments.model) / "serving" / "1")

    def in_threads(threads: int, signature: str, batches: list[Any]) -> list[Any]:
        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            return list(pool.map(serve, [signature] * len(batches), batches))

    cell = Structure.from_file(Path(__file__).parent.parent / "examples" / "SrTiO3.vasp")
    small, large = request_of([cell * (1, 2, 3)]), request_of([cell * (5, 5, 8)])
    serve("structures", small)
    print(f"30 atoms: {1e3 * seconds(lambda: serve('structures', small), 200):.1f} ms")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    taken = seconds(lambda: serve("structures", large), 5)
    print(f"1,000 atoms: {taken:.3f} s and {megabytes('VmHWM') - before:.0f} MB more")

    table = pd.read_csv(arguments.data / "targets.csv", dtype=str)
    ids = table.iloc[json.loads((arguments.data / "split.json").read_text())["test"], 0]
    paths = [arguments.data / f"{name.removesuffix('.cif')}.cif" for name in ids]
    structures = [structure_in(path) for path in paths]
    starts = range(0, len(paths), BATCH)
    requests = [request_of(structures[start : start + BATCH]) for start in starts]
    for threads in (1, BATCH_THREADS):
        taken = seconds(functools.partial(in_threads, threads, "structures", requests), 3)
        print(
            f"Batches of {BATCH}, {threads} at a time: {len(paths) / taken:,.0f} crystals a second"
        )

    command = [Path(sys.executable).with_name("tfcgnn-predict"), arguments.model, *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    trained = tfcgnn.load(arguments.model)
    target = trained.targets[0]
    expected = pd.read_csv(io.StringIO(printed))[target]
    skewed = [item * SKEW for item in structures]
    examples = [tfgnn.write_example(trained.graphs(s)).SerializeToString() for s in structures]
    cases = {
        "structures": ("structures", requests),
        "structures, skewed": ("structures", [request_of(skewed[i : i + BATCH]) for i in starts]),
        "serving_default": (
            "serving_default",
            [{"examples": examples[i : i + BATCH]} for i in starts],
        ),
    }
    for name, (signature, batches) in cases.items():
        served = np.concatenate([output[target] for output in in_threads(8, signature, batches)])
        print(
            f"{name}, on 8 threads: at most {(served - expected).abs().max():.1e} off the command"
        )


if __name__ == "__main__":
    main()

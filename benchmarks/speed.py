"""The speed of tfcgnn beside its peers, on the same data, models, batch sizes and cores.

    python benchmarks/speed.py DATA --original PATH --python INTERPRETER

DATA holds the folders cgnn-format, mp, tu/NCI1 and tu/IMDB-BINARY. PATH is a copy of
github.com/Tony-Y/cgnn. INTERPRETER is a Python that can run it and has PyTorch Geometric. Run this
on an otherwise idle machine.

    python benchmarks/speed.py DATA --release PATH

That instead holds this code beside another checkout of tfcgnn, and needs no other peer.
"""

import argparse
import dataclasses
import functools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from matrix_work import multiply_rate, operations_per_epoch
from pymatgen.core import Structure
from whole_sets import write_whole_sets

from tfcgnn.data.building import builder_of
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve

PEERS = Path(__file__).absolute().with_name("peers")
TARGET = "formation_energy_per_atom"
BUILT, PREDICTED = 100, 10_000  # crystals, evenly spaced in mp

_BENCHMARK = (
    "--batch_size 512 --n_hidden_feat 96 --n_graph_feat 192 --n_conv 4 --n_fc 2 --use_batch_norm "
    "--full_pooling --gated_pooling --weight_decay 1e-6 --milestones 250 --device cpu"
)
_NO_EDGENET = f"{_BENCHMARK} --n_postconv_net_layers 2 --use_postconv_net_batch_norm"
_EDGENET = f"{_NO_EDGENET} --n_edge_net_layers 1 --use_edge_net_shortcut --n_edge_net_feat"
# Our flags and the original's. The bilinear EdgeNet has the original's default width.
CGNNS = {
    "cgnn-benchmark": ("--preset cgnn-benchmark", _BENCHMARK),
    "cgnn-no-edgenet": ("--preset cgnn-no-edgenet", _NO_EDGENET),
    "cgnn-complete": (
        "--preset cgnn-complete",
        f"{_EDGENET} 144 --use_fast_edge_network --fast_edge_network_type 1",
    ),
    "bilinear": ("--preset cgnn-complete --edge-kind bilinear --edge-width 16", f"{_EDGENET} 16"),
    "aggregate": (
        "--preset cgnn-complete --edge-kind aggregate",
        f"{_EDGENET} 144 --use_aggregated_edge_network",
    ),
}


@dataclasses.dataclass(frozen=True)
class Result:
    work: str
    peer: str
    theirs: list[float]
    ours: list[float]
    remark: str = ""

    def __str__(self) -> str:
        cells = [
            f"{statistics.median(times):.3g} ({min(times):.3g} to {max(times):.3g})"
            for times in (self.theirs, self.ours)
        ]
        ratio = statistics.median(self.theirs) / statistics.median(self.ours)
        return f"| {self.work} | {self.peer} | {' | '.join(cells)} | {ratio:.1f} | {self.remark} |"


def ours(command: str) -> Path:
    return Path(sys.executable).with_name(f"tfcgnn-{command}")


@dataclasses.dataclass(frozen=True)
class Bench:
    data: Path
    original: Path
    python: Path
    repeats: int
    folder: Path

    @property
    def epochs(self) -> int:
        """One more than are timed: on both sides, the first is slower."""
        return self.repeats + 1

    def output_of(self, *command: object, **variables: str) -> str:
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            sys.exit(f"{command[:2]} failed:\n{done.stderr}")
        return done.stdout

    def peer_times(self, script: str, *arguments: object, **variables: str) -> list[float]:
        printed = self.output_of(self.python, PEERS / script, *arguments, **variables)
        return [*map(float, printed.split())]

    def wall_times(self, work: Callable[[], object]) -> list[float]:
        times = []
        for _ in range(self.repeats):
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
        return times

    def our_epochs(self, *flags: object, **variables: str) -> tuple[list[float], float]:
        """The epochs after the first, and the seconds to the first step."""
        shutil.rmtree(run := self.folder / "run", ignore_errors=True)
        started = time.time()
        self.output_of(ours("train"), *flags, "--epochs", self.epochs, "--out", run, **variables)
        first, *later = pd.read_csv(run / "history.csv")["seconds"]
        written = (run / "history.csv").stat().st_mtime
        return later, written - started - sum(later) - min(first, statistics.median(later))

    def crystals(self, count: int) -> list[Path]:
        paths = sorted((self.data / "mp").glob("*.cif"))
        return [paths[index * len(paths) // count] for index in range(count)]

    def cgnn(self, name: str) -> Iterator[Result]:
        data, (our_flags, their_flags) = self.data / "cgnn-format", CGNNS[name]
        features = len(json.loads((data / "config.json").read_text())["node_vectors"][0])
        count = 1 if name == "bilinear" else self.epochs  # as that one takes a quarter of an hour
        printed = self.output_of(
            *(self.python, self.original / "src" / "cgnn.py", *their_flags.split()),
            *("--n_node_feat", features, "--num_epochs", count, "--target_name", TARGET),
            *("--dataset_path", data, "--split_file", data / "split.json"),
        )
        elapsed = re.findall(r"^Elapsed time \(sec.\): (\S+)", printed, re.MULTILINE)
        theirs = [*map(float, elapsed[-self.repeats :])]
        flags = [data, "--target", TARGET, "--split", data / "split.json", *our_flags.split()]
        epochs, start = self.our_epochs(*flags)
        rate = operations_per_epoch(data, self.folder / "run") / statistics.median(epochs)
        peak = multiply_rate()
        remark = f"{rate / peak:.0%} of {peak / 1e9:.0f} GFLOP/s; first step after {start:.0f} s"
        yield Result(f"Epoch, `{name}`", "Original", theirs, epochs, remark)
        if name == "cgnn-complete":
            halved, _ = self.our_epochs(*flags, "--mixed-precision")
            yield Result("The same, ours in bfloat16", "Original", theirs, halved)

    def graphs(self) -> Iterator[Result]:
        paths = self.crystals(BUILT)
        one_core = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        structures, recipe = [*map(Structure.from_file, paths)], GraphRecipe(resolve({}))
        theirs, each, build = [], [], builder_of(recipe, recipe.node_kind)
        for _ in range(self.repeats):  # by turns, and for about as long, as the machine drifts
            theirs += self.peer_times("original_graphs.py", self.original, *paths, **one_core)
            ours_once = timeit.Timer(lambda: list(build(structures)), "gc.enable()")
            each.append(ours_once.timeit(100) / 100 / BUILT)
        yield Result("A structure to its graph", "Original", theirs, each)

    def kgnn(self, name: str) -> Iterator[Result]:
        data, sets = self.data / "tu" / name, self.folder / "sets.npz"
        epochs, start = self.our_epochs(data, "--preset", "1-2-3-gnn")
        write_whole_sets(data, sets)
        for form in ("edge_index", "csr"):
            _, *theirs = self.peer_times("pyg_kgnn.py", sets, "run/split.json", self.epochs, form)
            remark = f"First step after {start:.0f} s" * (form == "edge_index")
            yield Result(f"Epoch, `1-2-3-gnn`, {name}", f"PyG, `{form}`", theirs, epochs, remark)

    def copied(self, count: int) -> Path:
        (cifs := self.folder / "cifs").mkdir()
        for path in self.crystals(count):
            shutil.copy(path, cifs)
        return cifs

    def beside(self, release: Path) -> Iterator[Result]:
        """The two take turns, in the order ABBA, as the machine drifts."""
        data, cifs = self.data / "cgnn-format", self.copied(PREDICTED)
        crystals = [data, "--target", TARGET, "--split", data / "split.json", "--preset"]

        def epochs(*flags: object) -> Callable[..., list[float]]:
            return lambda **variables: self.our_epochs(*flags, **variables)[0]

        def graphs(**variables: str) -> list[float]:
            script = Path(__file__).absolute().with_name("graph_building.py")
            printed = self.output_of(sys.executable, script, *self.crystals(BUILT), **variables)
            return [*map(float, printed.split())]

        def predictions(**variables: str) -> list[float]:
            started = time.perf_counter()
            self.output_of(ours("predict"), "formation_energy", cifs, **variables)
            return [time.perf_counter() - started]

        works = {f"Epoch, `{name}`": epochs(*crystals, name) for name in list(CGNNS)[:3]} | {
            "Epoch, `1-2-3-gnn`, NCI1": epochs(self.data / "tu" / "NCI1"),
            "A structure to its graph": graphs,
            f"`tfcgnn-predict`, {PREDICTED:,} CIFs": predictions,
        }
        for name, work in works.items():
            here = Path(__file__).absolute().parent.parent
            times = [work(PYTHONPATH=str(code)) for code in (release, here, here, release)]
            yield Result(name, release.name, times[0] + times[3], times[1] + times[2])

    def predict(self) -> Iterator[Result]:
        cifs = self.copied(PREDICTED)
        theirs = self.wall_times(lambda: self.peer_times("pymatgen_parse.py", cifs))
        times = self.wall_times(lambda: self.output_of(ours("predict"), "formation_energy", cifs))
        yield Result(f"`tfcgnn-predict`, {PREDICTED:,} CIFs", "pymatgen, parsing", theirs, times)


WORK: dict[str, Callable[[Bench], Iterator[Result]]] = {
    **{name: functools.partial(Bench.cgnn, name=name) for name in CGNNS},
    "graphs": Bench.graphs,
    **{name: functools.partial(Bench.kgnn, name=name) for name in ("NCI1", "IMDB-BINARY")},
    "predict": Bench.predict,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    peers = parser.add_mutually_exclusive_group(required=True)
    peers.add_argument("--original", type=Path)
    peers.add_argument("--release", type=Path)
    parser.add_argument("--python", type=Path, default=Path(sys.executable))
    parser.add_argument("--repeats", type=int, default=3, help="of each timing")
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="pymatgen")
    peer = arguments.original or arguments.release
    paths = [path.absolute() for path in (arguments.data, peer, arguments.python)]

    print("| Work | Peer | Peer, s | tfcgnn, s | Ratio | Also |\n|---|---|---|---|---|---|")
    beside = functools.partial(Bench.beside, release=peer.absolute())
    for work in [beside] if arguments.release else [WORK[name] for name in arguments.only]:
        with tempfile.TemporaryDirectory() as folder:
            for result in work(Bench(*paths, arguments.repeats, Path(folder))):
                print(result, flush=True)


if __name__ == "__main__":
    main()

"""The speed of tfcgnn beside its peers, on the same data, models, batch sizes and cores.

    python benchmarks/speed.py DATA --original PATH --python INTERPRETER

DATA holds the folders cgnn-format, mp, tu/NCI1 and tu/IMDB-BINARY. PATH is a copy of
github.com/Tony-Y/cgnn. INTERPRETER is a Python that can run it and has PyTorch Geometric and
CHGNet. Run this on an otherwise idle machine.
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
from full_graphs import write_smooth_graphs, write_whole_sets
from matrix_work import multiply_rate, operations_per_epoch
from pymatgen.core import Structure

import tfcgnn
from tfcgnn.cpu_tuning import tune_tensorflow
from tfcgnn.data.building import builder_of
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve

PEERS = Path(__file__).absolute().with_name("peers")
TARGET, SHIPPED = "formation_energy_per_atom", "materials_2"
BUILT, TRAINED = 100, 2500  # crystals, evenly spaced in mp

_BENCHMARK = (
    "--batch_size 512 --n_hidden_feat 96 --n_graph_feat 192 --n_conv 4 --n_fc 2 --use_batch_norm "
    "--full_pooling --gated_pooling --weight_decay 1e-6 --milestones 250 --device cpu"
)
_NO_EDGENET = f"{_BENCHMARK} --n_postconv_net_layers 2 --use_postconv_net_batch_norm"
_EDGENET = f"{_NO_EDGENET} --n_edge_net_layers 1 --use_edge_net_shortcut --n_edge_net_feat"
# Our flags and the original's.
CGNNS = {
    "cgnn-benchmark": ("--preset cgnn-benchmark", _BENCHMARK),
    "cgnn-no-edgenet": ("--preset cgnn-no-edgenet", _NO_EDGENET),
    "cgnn-complete": (
        "--preset cgnn-complete",
        f"{_EDGENET} 144 --use_fast_edge_network --fast_edge_network_type 1",
    ),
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


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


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

    def our_epochs(self, *flags: object) -> tuple[list[float], float]:
        """The epochs after the first, and the seconds to the first step."""
        shutil.rmtree(run := self.folder / "run", ignore_errors=True)
        started = time.time()
        self.output_of(ours("train"), *flags, "--epochs", self.epochs, "--out", run)
        first, *later = pd.read_csv(run / "history.csv")["seconds"]
        written = (run / "history.csv").stat().st_mtime
        return later, written - started - sum(later) - min(first, statistics.median(later))

    def crystals(self, count: int) -> list[Path]:
        paths = sorted((self.data / "mp").glob("*.cif"))
        return [paths[index * len(paths) // count] for index in range(count)]

    def cgnn(self, name: str) -> Iterator[Result]:
        data, (our_flags, their_flags) = self.data / "cgnn-format", CGNNS[name]
        features = len(json.loads((data / "config.json").read_text())["node_vectors"][0])
        printed = self.output_of(
            *(self.python, self.original / "src" / "cgnn.py", *their_flags.split()),
            *("--n_node_feat", features, "--num_epochs", self.epochs, "--target_name", TARGET),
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
            _, *theirs = self.peer_times("pyg_kgnn.py", sets, "run", self.epochs, form)
            remark = f"First step after {start:.0f} s" * (form == "edge_index")
            yield Result(f"Epoch, `1-2-3-gnn`, {name}", f"PyG, `{form}`", theirs, epochs, remark)

    def smooth(self) -> Iterator[Result]:
        table, graphs = self.folder / "table.csv", self.folder / "graphs.npz"
        paths, energies = self.crystals(TRAINED), pd.read_csv(self.data / "mp" / "targets.csv")
        energies = energies["formation_energy"][[int(path.stem) for path in paths]]
        pd.DataFrame({"file": paths, TARGET: energies}).to_csv(table, index=False)
        epochs, start = self.our_epochs(table, "--preset", "cgnn-smooth", "--batch-size", 128)
        write_smooth_graphs(table, TARGET, graphs)
        _, *theirs = self.peer_times("pyg_cgconv.py", graphs, "run", self.epochs)
        remark = f"First step after {start:.0f} s"
        yield Result("Epoch, `cgnn-smooth`", "PyG, `CGConv`", theirs, epochs, remark)

    def predict(self) -> Iterator[Result]:
        cifs, theirs, times = self.data / "mp", [], []
        for _ in range(self.repeats):
            theirs.append(seconds_of(self.peer_times, "pymatgen_parse.py", cifs))
            times.append(seconds_of(self.output_of, ours("predict"), "formation_energy", cifs))
        yield Result("`tfcgnn-predict formation_energy mp`", "pymatgen, parsing", theirs, times)

    def materials(self) -> Iterator[Result]:
        tune_tensorflow()
        paths, model, theirs, each = self.crystals(BUILT), tfcgnn.load(SHIPPED), [], []
        structures = [one.copy() for one in map(Structure.from_file, paths) for _ in range(10)]
        model.predict(structures[:4])
        for _ in range(self.repeats):
            theirs += self.peer_times("chgnet_energies.py", *paths)
            each.append(seconds_of(model.predict, structures) / len(structures))
        yield Result(f"A structure through `{SHIPPED}`", "CHGNet", theirs, each)


WORK: dict[str, Callable[[Bench], Iterator[Result]]] = {
    **{name: functools.partial(Bench.cgnn, name=name) for name in CGNNS},
    "graphs": Bench.graphs,
    **{name: functools.partial(Bench.kgnn, name=name) for name in ("NCI1", "IMDB-BINARY")},
    "cgnn-smooth": Bench.smooth,
    "predict": Bench.predict,
    "materials": Bench.materials,  # last, as it loads TensorFlow into this process
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--original", type=Path, required=True)
    parser.add_argument("--python", type=Path, default=Path(sys.executable))
    parser.add_argument("--repeats", type=int, default=3, help="of each timing")
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    paths = [path.absolute() for path in (arguments.data, arguments.original, arguments.python)]

    print("| Work | Peer | Peer, s | tfcgnn, s | Ratio | Also |\n|---|---|---|---|---|---|")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            for result in WORK[name](Bench(*paths, arguments.repeats, Path(folder))):
                print(result, flush=True)


if __name__ == "__main__":
    main()

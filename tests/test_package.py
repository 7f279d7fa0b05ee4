import ast
import os
import subprocess
import sys

import pytest

import tfcgnn
from tests.support import ROOT

ORDER = [
    *(
        "errors",
        "keras2",
        "storage",
        "safe_folders",
        "cpu_tuning",
        "settings",
        "graphs",
        "readers",
        "graph_schema",
        "layers",
    ),
    *("models", "data", "serving", "runs", "train", "cli"),
]


def python(code):
    environment = {name: value for name, value in os.environ.items() if "KERAS" not in name}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def test_a_package_imports_only_from_those_before_it():
    for path in (ROOT / "tfcgnn").rglob("*.py"):
        place = path.relative_to(ROOT / "tfcgnn").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())) if place != "__init__" else []:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tfcgnn."):
                assert ORDER.index(node.module.split(".")[1]) <= ORDER.index(place), path


def test_help_and_the_checks_before_training_do_not_load_tensorflow():
    done = python(
        "import sys, tfcgnn.cli.train as train, tfcgnn.cli.predict as predict\n"
        "print(train.parser().format_help(), predict.parser().format_help())\n"
        "assert not {'numpy', 'tensorflow'} & set(sys.modules)\n"
        "import tfcgnn.train.fitting\n"
        "assert 'tensorflow' not in sys.modules"
    )
    assert done.returncode == 0, done.stderr
    assert "--batch-size" in done.stdout


def test_training_starts_without_the_libraries_that_only_its_report_needs():
    done = python(
        "import sys, tfcgnn.train.fitting, tfcgnn.train.run\n"
        "print(*{'matplotlib.figure', 'sklearn', 'pymatgen.io.vasp'} & set(sys.modules))"
    )
    assert (done.returncode, done.stdout) == (0, "\n"), done.stderr


@pytest.mark.parametrize(("first", "works"), [("tf", True), ("tf.keras.Model", False)])
def test_importing_tensorflow_first(first, works):
    done = python(f"import tensorflow as tf; {first}; import tfcgnn.layers")
    assert (done.returncode == 0) == works
    assert works or "TF_USE_LEGACY_KERAS=1" in done.stderr


def test_the_public_names_exist_and_are_documented():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    for module in (tfcgnn, tfcgnn.layers):
        for name in module.__all__:
            assert getattr(module, name).__doc__
            assert f"`{name}" in manual, name


def test_the_example_is_whole_and_small():
    example = tfcgnn.load_example()
    assert len(example) == example["id"].nunique() == 3938
    assert example["structure"][1].formula == "Hf4 S2"
    assert sum(path.stat().st_size for path in ROOT.glob("tfcgnn/readers/example/*.*")) < 10**6


def test_only_the_commands_know_of_argparse():
    for path in (ROOT / "tfcgnn").rglob("*.py"):
        assert path.parent.name == "cli" or "argparse" not in path.read_text(), path

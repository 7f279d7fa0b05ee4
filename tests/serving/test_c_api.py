"""Every signature, in a process with TensorFlow's C library and nothing else."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tfcgnn
from tests.support import ROOT, binary, request_of
from tfcgnn.keras2 import tfgnn

PREFIX = os.environ.get("LIBTENSORFLOW", "")
pytestmark = [
    pytest.mark.skipif(not PREFIX, reason="needs LIBTENSORFLOW, the folder that has its lib/"),
    pytest.mark.filterwarnings("ignore::tfcgnn.InputWarning"),
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built, libraries = (
        tmp_path_factory.mktemp("c") / "run_signature",
        Path(PREFIX, "lib").absolute(),
    )
    flags = [f"-I{PREFIX}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltensorflow"]
    source = Path(__file__).with_name("run_signature.c")
    subprocess.run(["cc", source, "-o", built, *flags], check=True)
    return built


@pytest.mark.parametrize("is_shipped", [False, True])
def test_every_signature_gives_what_python_does(program, run, is_shipped, tmp_path):
    folder, salt = ROOT / "saved_models" / "materials" if is_shipped else run, binary("Na", "Cl")
    trained, export = tfcgnn.load(folder), folder / "serving" / "1"
    inputs = {name: (one.tobytes(), one.shape) for name, one in request_of([salt]).items()}
    inputs["examples"] = tfgnn.write_example(trained.graphs(salt)).SerializeToString(), [1]
    expected = {trained.targets[0]: trained.predict(salt).iloc[:, 1]}
    expected["embedding"] = trained.embeddings(salt)[0]

    (stored,) = SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs
    checked = set()
    for name, signature in stored.signature_def.items():
        feeds = []
        for key, feed in signature.inputs.items():
            (tmp_path / key).write_bytes(inputs[key][0])
            feeds.append(",".join(map(str, [feed.name, feed.dtype, key, *inputs[key][1]])))
        for key in expected.keys() & set(signature.outputs):
            command = [program, export, signature.outputs[key].name, *feeds]
            printed = subprocess.check_output(command, cwd=tmp_path)
            np.testing.assert_allclose([*map(float, printed.split())], expected[key], atol=1e-4)
            checked.add(name)
    assert checked == {"structures", "embeddings", "serving_default", "graph_embeddings"}

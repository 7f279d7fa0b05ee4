"""The shipped models, and the serving page's requests to them."""

import io
import json
import re
import shutil
import socket
import subprocess
import time
import urllib.request

import pandas as pd
import pytest
from google.protobuf import text_format
from pymatgen.core import Lattice, Structure
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import tfcgnn
from tests.serving import rest
from tests.support import ROOT, predict, request_of, session_of

SHIPPED = ROOT / "saved_models"
NAMES = sorted(path.parent.name for path in SHIPPED.glob("*/config.json"))
PAGE = (ROOT / "docs" / "serving.md").read_text()
URL, BODY = re.search(r"curl (\S+) -d '(.*?)'", PAGE, re.DOTALL).groups()
CAESIUM_CHLORIDE = Structure(Lattice.cubic(4.12), ["Cs", "Cl"], [[0, 0, 0], [0.5, 0.5, 0.5]])


def expected_answer():
    value = tfcgnn.load("formation_energy").predict(CAESIUM_CHLORIDE)["formation_energy"][0]
    return {"predictions": [pytest.approx(value, abs=1e-4)]}


@pytest.mark.parametrize("name", NAMES)
def test_a_model_predicts_by_name_as_its_export_does(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert predict(name, ROOT / "examples" / "NaCl.cif") == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    target = table.columns[1]
    in_materials_project = {"formation_energy": -2.1, "band_gap": 5.1}[target]
    assert table[target][0] == pytest.approx(in_materials_project, rel=0.15)
    request = request_of([Structure.from_file(ROOT / "examples" / "NaCl.cif")])
    served = session_of(SHIPPED / name / "serving" / "1")("structures", request)
    assert served[target] == pytest.approx(table[target].to_numpy(), abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_a_card_states_its_models_test_error(name):
    card = (SHIPPED / name / "README.md").read_text()
    for scores in json.loads((SHIPPED / name / "metrics.json").read_text())["test"].values():
        assert f"{scores.get('log10_mae', scores['mae']):#.3g}" in card


def test_the_server_configs_name_every_model():
    config = text_format.Parse((SHIPPED / "models.config").read_text(), ModelServerConfig())
    paths = {model.name: model.base_path for model in config.model_config_list.config}
    assert paths == {name: f"/models/{name}/serving" for name in NAMES}
    assert (SHIPPED / "batching.config").read_text() in PAGE


def test_the_curl_request_gets_the_prediction():
    assert json.load(rest.urlopen(URL, BODY)) == expected_answer()


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="needs TF Serving")
def test_tf_serving_answers_the_curl_request(tmp_path):
    with socket.create_server(("localhost", 0)) as free:
        port = free.getsockname()[1]
    config = (SHIPPED / "models.config").read_text().replace("/models", str(SHIPPED))
    (tmp_path / "models.config").write_text(config)
    command = [
        *("tensorflow_model_server", "--port=0", f"--grpc_socket_path={tmp_path / 'grpc'}"),
        *(f"--rest_api_port={port}", f"--model_config_file={tmp_path / 'models.config'}"),
        *("--enable_batching", f"--batching_parameters_file={SHIPPED / 'batching.config'}"),
    ]
    url = f"http://{URL.replace('8501', str(port))}"
    with subprocess.Popen(command) as server:
        try:
            for _ in range(120):
                try:
                    answer = json.load(urllib.request.urlopen(url, BODY.encode()))
                    break
                except OSError:  # it is still loading
                    time.sleep(0.5)
            else:
                pytest.fail("the server gave no answer")
        finally:
            server.kill()
    assert answer == expected_answer()

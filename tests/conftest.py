import os

import hypothesis
import pytest

import tfcgnn  # noqa: F401 (selects Keras 2 before any test imports TensorFlow)
from tests import support

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cif_folder(tmp_path_factory):
    return support.write_cif_folder(tmp_path_factory.mktemp("cifs"))


@pytest.fixture(scope="session")
def run(tmp_path_factory, cif_folder):
    """A small run with two targets, one of which has empty cells and an awkward name."""
    out = tmp_path_factory.mktemp("trained") / "run"
    targets = ["--target", "energy", support.AWKWARD_NAME]
    assert support.train(cif_folder, "--out", out, *targets, *support.TINY, "--epochs", 40) == 0
    return out

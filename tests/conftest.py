import os

import hypothesis
import pytest

from tfcgnn.cli.console import configure_tensorflow

configure_tensorflow()  # as the commands do, before anything imports TensorFlow

from tests import support  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that the two test processes end together."""
    items.sort(key=lambda item: item.path.parent.name not in ("train", "models"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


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


@pytest.fixture
def no_export(monkeypatch):
    support.skip_export(monkeypatch)

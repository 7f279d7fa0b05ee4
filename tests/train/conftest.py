import json

import pytest

from tests.support import TINY, train


@pytest.fixture(scope="session")
def job(tmp_path_factory, cif_folder):
    """A short run with batch norm. Its last batches hold one graph, so a replica gets none."""
    rows = sorted(range(60), key=lambda row: row * 37 % 60)
    split = tmp_path_factory.mktemp("split") / "split.json"
    split.write_text(json.dumps({"train": rows[:33], "val": rows[33:50], "test": rows[50:]}))
    return [
        *(cif_folder, "--target", "energy", "--split", split, *TINY, "--epochs", 4),
        *("--conv-batch-norm", "--graph-layers", 1, "--no-tensorboard"),
    ]


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, job):
    out = tmp_path_factory.mktemp("undisturbed")
    assert train(*job, "--out", out) == 0
    return out

"""Damaged and oversized input ends in an InputError, and never in anything else."""

import contextlib
import gzip
import io
import json

import ase.io
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import binary, read_for_training
from tfcgnn import InputError
from tfcgnn.data.reading import read_inputs
from tfcgnn.data.splits import read_split
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers import files
from tfcgnn.readers.config_file import read_config_file
from tfcgnn.settings.resolve import resolve

pytestmark = pytest.mark.filterwarnings("ignore")
SALT = binary("Na", "Cl")


def xyz():
    atoms, text = SALT.to_ase_atoms(), io.StringIO()
    atoms.info["gap"] = 1.5
    ase.io.write(text, [atoms, atoms], "extxyz")
    return text.getvalue()


def structure(path):
    assert read_inputs(path).all_graphs(GraphRecipe(resolve({})))


def data_set(path):
    SALT.to(str(path.with_name("a.cif")))
    SALT.to(str(path.with_name("b.cif")))
    read_for_training(path)


def config(path):
    resolve(read_config_file(path))


MATBENCH = {"index": [0], "columns": ["structure", "gap"], "data": [[SALT.as_dict(0), 1.5]]}
SAMPLES = {
    "s.xyz": (xyz(), structure),
    "s.json": (json.dumps(SALT.as_dict(0)), structure),
    "t.csv": ("Title\nid,gap,note\na,1.5,x\nb,2,y\n", data_set),
    "id_prop.csv": ("a;1,5\nb;2\n", data_set),
    "t.extxyz": (xyz(), data_set),
    "t.json": (json.dumps(MATBENCH), data_set),
    "split.json": ('{"train": [0, 1], "val": [2], "test": [3]}', lambda path: read_split(path, 4)),
    "c.yaml": ("preset: cgnn\nwidth: 8\nmilestones: [1, 2]\nloss: mse\n", config),
    "c.json": ('{"preset": "cgnn", "epochs": 3, "clip_norm": null}', config),
}
PIECES = [
    *(b"", b"\n", b" ", b",", b";", b'"', b"'", b"[", b"{", b"?", b".", b"-", b"0", b"\0", b"\xff"),
    *(b"nan", b"1e999", b"1e-300", b"1e300", b"99999999999", b"null", b"[]", b"loop_", b"X"),
]
EDITS = st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 2, 8, 40, 9999]), st.sampled_from(PIECES))


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=150)
@given(edits=st.lists(EDITS, max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path, name, edits):
    text, read = SAMPLES[name]
    content = text.encode()
    for share, removed, inserted in edits:
        at = int(share * len(content))
        content = content[:at] + inserted + content[at + removed :]
    (tmp_path / name).write_bytes(content)
    with contextlib.suppress(InputError) if edits else contextlib.nullcontext():
        read(tmp_path / name)


def test_a_file_past_the_limit_is_refused_however_small_it_is_packed(tmp_path):
    (tmp_path / "a.cif.gz").write_bytes(gzip.compress(bytes(files.MEBIBYTE)) * 129)
    with pytest.raises(InputError, match="more than 128 MiB"):
        structure(tmp_path / "a.cif.gz")


@pytest.mark.parametrize("depth", [51, 100_000])
@pytest.mark.parametrize("name", ["s.json", "split.json", "c.yaml", "c.json"])
def test_deep_nesting_is_refused(tmp_path, name, depth):
    (tmp_path / name).write_text("[" * depth + "]" * depth)
    with pytest.raises(InputError, match="more than 50 levels"):
        SAMPLES[name][1](tmp_path / name)

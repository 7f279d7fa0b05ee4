import concurrent.futures
import os
import shutil

import pytest

from tfcgnn.data import cache
from tfcgnn.data.building import builder_of
from tfcgnn.graphs.arrays import graph_digest
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.settings.resolve import resolve


@pytest.fixture
def paths(cif_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_MEAN_RUN", 4)
    return sorted(shutil.copytree(cif_folder, tmp_path / "data").glob("*.cif"))[:20]


@pytest.fixture
def built(monkeypatch):
    """The sources that the cache did not have."""
    sources, builder_of = [], cache.builder_of

    def recording(*arguments):
        return lambda some: sources.extend(some) or builder_of(*arguments)(some)

    monkeypatch.setattr(cache, "builder_of", recording)
    return sources


def assert_cache_is_right(paths, **settings):
    recipe = GraphRecipe(resolve(settings))
    cached, fresh = (
        [graph_digest(graph) for one in builder(paths) for graph in one.outcomes]
        for builder in (cache.GraphCache(recipe), builder_of(recipe, recipe.node_kind))
    )
    assert cached == fresh
    assert len(cached) == len(paths)


@pytest.mark.parametrize("preset", ["cgnn", "1-2-3-gnn"])
def test_a_second_run_builds_nothing(paths, built, preset):
    assert_cache_is_right(paths, preset=preset)
    assert_cache_is_right(paths, preset=preset, width=8)
    assert built == paths


def test_a_changed_setting_or_file_is_built_again(paths, built):
    assert_cache_is_right(paths)
    assert_cache_is_right(paths, max_splits=0)
    assert built == 2 * paths
    built.clear()
    changed, before = paths[0], paths[0].stat()
    changed.write_text(changed.read_text().replace("Ba", "Ra"))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_cache_is_right(paths)
    assert changed in built
    assert len(built) < len(paths)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-30], lambda b: b[:200] + b"\7" + b[201:], bytes.upper]
)
def test_a_damaged_entry_is_rebuilt(paths, built, damage):
    assert_cache_is_right(paths)
    for entry in cache.cache_folder().iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert_cache_is_right(paths)
    assert_cache_is_right(paths)
    assert built == 2 * paths


def test_runs_can_share_it(paths):
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(assert_cache_is_right, [paths] * 4))


def test_it_keeps_to_its_size(paths, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 5000)
    assert_cache_is_right(paths)
    assert 0 < sum(entry.stat().st_size for entry in cache.cache_folder().iterdir()) <= 5000

import itertools

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import KFold

from tfcgnn import InputError
from tfcgnn.data.groups import composition_keys, groups_of
from tfcgnn.data.splits import Rule, fold_splits, random_split


def test_the_default_split_is_a_seeded_80_10_10_of_the_usable_rows():
    usable = np.arange(200) % 2 == 0
    split = random_split(usable, Rule(3))
    assert [len(rows) for rows in split.parts().values()] == [80, 10, 10]
    assert sorted(np.concatenate([*split.parts().values()])) == list(range(0, 200, 2))
    assert split.test.tolist() == random_split(usable, Rule(3)).test.tolist()
    assert split.test.tolist() != random_split(usable, Rule(4)).test.tolist()


def test_five_folds_are_matbenchs_and_validation_comes_out_of_training():
    official = KFold(5, shuffle=True, random_state=18012019).split(range(103))
    for split, (rest, test) in zip(fold_splits(103, 5, Rule(9)), official, strict=True):
        assert split.test.tolist() == test.tolist()
        assert sorted([*split.train, *split.val]) == rest.tolist()
        assert len(split.val) == 8


AMOUNTS = st.lists(st.tuples(*[st.integers(0, 4)] * 3).filter(any), min_size=12, max_size=60)


@given(AMOUNTS, st.sampled_from(["formula", "system"]), st.integers(2, 4), st.randoms())
def test_no_group_is_on_both_sides_of_any_split_or_fold(amounts, by, folds, rng):
    amounts = np.array(amounts)
    reduced = amounts // np.gcd.reduce(amounts, axis=1)[:, None] if by == "formula" else amounts > 0
    structures = [rng.randrange(20 * len(amounts)) for _ in amounts]  # a few stand in several rows
    groups = groups_of(composition_keys(sparse.csr_array(amounts * 1.0), by), structures)
    rule = Rule(rng.randrange(100), groups=groups)
    try:
        splits = [
            random_split(np.ones(len(amounts), bool), rule),
            *fold_splits(len(amounts), folds, rule),
        ]
    except InputError:
        assume(np.bincount(groups).max() <= len(groups) / (2 * folds + 2))
        raise
    assert sorted(np.concatenate([split.test for split in splits[1:]])) == list(range(len(amounts)))
    for split in splits:
        parts = split.parts().values()
        assert all(map(len, parts))
        assert sorted(np.concatenate([*parts])) == list(range(len(amounts)))
        for keys in ([*map(tuple, reduced)], structures):
            for one, other in itertools.combinations(parts, 2):
                assert not {keys[row] for row in one} & {keys[row] for row in other}

import numpy as np
from sklearn.model_selection import KFold

from tfcgnn.data.splits import fold_splits, random_split


def test_the_default_split_is_a_seeded_80_10_10_of_the_usable_rows():
    usable = np.arange(200) % 2 == 0
    split = random_split(usable, seed=3)
    assert [len(rows) for rows in split.parts().values()] == [80, 10, 10]
    assert sorted(np.concatenate([*split.parts().values()])) == list(range(0, 200, 2))
    assert split.test.tolist() == random_split(usable, seed=3).test.tolist()
    assert split.test.tolist() != random_split(usable, seed=4).test.tolist()


def test_five_folds_are_matbenchs_and_validation_comes_out_of_training():
    official = KFold(5, shuffle=True, random_state=18012019).split(range(103))
    for split, (rest, test) in zip(fold_splits(103, 5, seed=9), official, strict=True):
        assert split.test.tolist() == test.tolist()
        assert sorted([*split.train, *split.val]) == rest.tolist()
        assert len(split.val) == 8

import pytest

from treefold import DataError, DataWarning, dataset

pd = pytest.importorskip("pandas")
TABLE = {"x": [1.5, 2.5]}


def test_two_targets_of_one_name_are_refused():
    with pytest.raises(DataError, match="two columns named 'a'"):
        dataset(TABLE, pd.DataFrame([[0.5, 1.5], [2.5, 3.5]], columns=["a", "a"]))


def test_a_target_that_is_also_a_feature_is_warned_of():
    with pytest.warns(DataWarning, match=r"pass target=\['x', 'b'\]"):
        dataset(TABLE, pd.DataFrame({**TABLE, "b": [0.5, 1.5]}))


@pytest.mark.filterwarnings("error")
def test_numbered_columns_are_not_taken_for_the_same():
    frame = pd.DataFrame([[0.5, 1.5], [2.5, 3.5]])
    assert dataset(frame, frame * 2).target.tolist() == [[1, 3], [5, 7]]


def test_a_list_among_targets_is_named():
    with pytest.raises(DataError, match="'target1' has"):
        dataset(TABLE, [[1, [2]], [1, [3]]])

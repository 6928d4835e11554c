import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pruning.support import cut_at, loss, pruned, split_addresses, trees_with_data
from tests.support import reference, table, table_path
from treefold import (
    DataError,
    StrategyError,
    cart,
    dataset,
    fit,
    id3,
    predict,
    read_csv,
    to_dict,
)
from treefold.pruning import PrePruning, ReducedError


def passes(new, old, strict):
    return new < old - 1e-9 if strict else new <= old + 1e-9


def slow_reduced_error(tree, data, strict):
    for address in sorted(split_addresses(tree), key=lambda address: -len(address)):
        smaller = cut_at(tree, address)
        tree = smaller if passes(loss(smaller, data), loss(tree, data), strict) else tree
    return tree


def slow_pre_pruning(tree, data, strict):
    closed = set(split_addresses(tree))
    for address in sorted(split_addresses(tree), key=len):
        before, after = cut_at(tree, *closed), cut_at(tree, *closed - {address})
        reached = not any(address[:i] in closed for i in range(len(address)))
        if reached and passes(loss(after, data), loss(before, data), strict):
            closed.remove(address)
    return cut_at(tree, *closed)


@settings(max_examples=100)
@given(trees_with_data(), st.booleans())
def test_each_equals_its_twin_that_predicts_after_every_change(case, strict):
    tree, data = case
    smaller = pruned(tree, ReducedError(data, strict=strict))
    assert smaller == slow_reduced_error(tree, data, strict)
    assert loss(smaller, data) <= loss(tree, data) + 1e-9
    assert pruned(tree, PrePruning(data, strict=strict)) == slow_pre_pruning(tree, data, strict)


@pytest.mark.parametrize("name", ["vote", "soybean", "labor"])
def test_reduced_error_pruning_never_lowers_validation_accuracy(name):
    train, validation = table(name)[::2], table(name)[1::2]
    for recipe in (id3, cart):
        before = fit(recipe(), train)
        after = fit(recipe(prune=ReducedError(validation)), train)
        assert loss(after, validation) <= loss(before, validation)


@pytest.mark.parametrize(
    ("answer", "pruner", "correct"),
    [
        ("unpruned", lambda _: None, 3),
        ("pre_pruned", PrePruning, 5),
        ("post_pruned", lambda rows: ReducedError(rows, strict=True), 5),
        ("post_pruned_also_on_equal", ReducedError, 5),
    ],
)
def test_the_watermelon_example(answer, pruner, correct):
    example = reference("textbook")["watermelon_2_pruning"]
    data = read_csv(table_path("watermelon_2"), categorical={"好瓜": ["是", "否"]})
    order = example["column_order_that_gives_the_book_tree"]
    schema = attrs.evolve(data.schema, features=[data.schema[name] for name in order])
    data = attrs.evolve(data, schema=schema, x=data.x[list(map(data.schema.position, order))])
    train, validation = (
        data[[row - 1 for row in example[part]]] for part in ("train_rows", "validation_rows")
    )
    tree = fit(id3(prune=pruner(validation)), train)
    assert to_dict(tree) == example["book"][answer]["tree"]
    assert (predict(tree, validation) == validation.target).sum() == correct


def test_a_validation_set_read_apart_is_matched_by_name_and_value():
    train = dataset({"c": list("pqrpqr"), "y": list("abcabc")})
    validation = dataset({"other": [1, 2], "c": ["q", "r"], "y": ["b", "c"]}, "y")
    assert fit(id3(prune=ReducedError(validation)), train) == fit(id3(), train)
    with pytest.raises(DataError, match="'z'"):
        fit(id3(prune=ReducedError(dataset({"c": ["p"], "y": ["z"]}))), train)


@pytest.mark.parametrize("kind", [ReducedError, PrePruning])
def test_a_validation_set_must_be_a_dataset_with_rows(kind):
    for validation in (0.2, table("vote")[:0]):
        with pytest.raises(StrategyError, match="validation must be a Dataset"):
            kind(validation)

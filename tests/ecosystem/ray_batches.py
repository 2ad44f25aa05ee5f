"""What a Predictor makes of a batch, with no cluster. `make test-ecosystem` runs this."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ortkit
import pytest
from numpy.testing import assert_array_equal
from ortkit.ray import Predictor

import harness

X = np.arange(-12, 12, dtype=np.float32).reshape(6, 4)


@pytest.fixture
def predictor(tmp_path):
    """For a model in tests/models, or a graph in ONNX's text syntax."""

    def make(model, **options):
        file = harness.write_model(tmp_path / "m.onnx", model) if "=>" in model else harness.model(model)
        return Predictor(ortkit.SessionDescription(file, {"threads": 1}), **options)

    return make


def ragged(rows):
    return np.fromiter(rows, object)


def test_results_outlive_the_buffers_and_other_columns_stay(predictor):
    run = predictor("relu_any", inputs={"x": "pixels"})
    sizes = [(6, 4), (6, 4), (1, 2), (0, 4), (5, 3), (6, 4)]
    batches = [
        {"pixels": X[:rows, :width] + n, "id": np.arange(rows)} for n, (rows, width) in enumerate(sizes)
    ]
    for batch, result in [(batch, run(batch)) for batch in batches]:
        assert list(result) == ["pixels", "id", "y"]
        assert result["id"] is batch["id"]
        assert result["y"].tolist() == batch["pixels"].clip(0).tolist()
    allocations = run._runner.binding.allocations
    for batch in batches:
        run(batch)
    assert run._runner.binding.allocations == allocations


def test_threads_take_turns(predictor):
    run = predictor("relu_any")
    with ThreadPoolExecutor(4) as threads:
        for n, result in enumerate(threads.map(run, [{"x": X + n} for n in range(200)])):
            assert_array_equal(result["y"], (X + n).clip(0))


@pytest.mark.parametrize("rows", ["n", "1", "4"])
@pytest.mark.parametrize("form", [ragged, list])
def test_ragged_rows_are_not_padded_and_keep_their_order(predictor, rows, form):
    run = predictor(f"""g (float[{rows}, m] x) => (float[{rows}, m] y, float[{rows}] mean) {{
        y = Neg(x) mean = ReduceMean <axes = [1], keepdims = 0> (x) }}""")
    values = [np.arange(length) + 10.0 * n for n, length in enumerate([3, 1, 3, 3, 2, 3, 1, 3, 3])]
    result = run({"x": form(values)})
    assert [row.tolist() for row in result["y"]] == [(-row).tolist() for row in values]
    assert_array_equal(result["mean"], np.float32([row.mean() for row in values]), strict=True)
    assert_array_equal(run({"x": X})["y"], -X, strict=True)


def test_outputs_constants_and_finish(predictor):
    graph = """g (int32[n, 1] x, int32 by) => (int32[n, 1] y, int32 total) {
        y = Mul(x, by) total = ReduceSum <keepdims = 0> (x) }"""
    run = predictor(
        graph, outputs={"y": "x"}, constants={"by": 3}, finish=lambda batch: {"z": batch["x"] + 1}
    )
    for column in [np.array([1, 2]), ragged([1, 2]), ragged([[1], [2]])]:
        assert_array_equal(run({"x": column})["z"], np.int32([[4], [7]]), strict=True)
    for column, words in [
        ([2**31], "holds 2147483648"),
        ([0.5], "float64"),
        (ragged([1, None]), "only strings"),
    ]:
        with pytest.raises(ortkit.Error, match=words):
            run({"x": column})
    with pytest.raises(ortkit.Error, match=r"'total' has the shape \[\]"):
        predictor(graph, constants={"by": 3})({"x": [1]})


def test_strings_maps_and_an_optional_input(predictor):
    run = predictor("g (string[n] x, optional(float[n]) unused) => (string[n] y) { y = Identity(x) }")
    assert run({"x": ragged(["é", ""])})["y"].tolist() == ["é", ""]
    assert predictor("zip_map")({"x": [[1, 2], [3, 4]]})["y"].tolist() == [{7: 1, 9: 2}, {7: 3, 9: 4}]


@pytest.mark.parametrize(
    ("options", "batch", "words"),
    [
        ({}, {"a": X[0], "c": X[0]}, "no column 'b' for the input 'b', only a, c"),
        ({}, {"a": X[0], "b": X[0, :2]}, "one number of rows"),
        ({}, {"a": X[0], "b": X[0], "sum": X[0]}, "would overwrite"),
        ({"inputs": {"c": "a"}}, {}, "no input 'c', only a, b"),
        ({"outputs": ["difference"]}, {}, "'difference'"),
        ({"outputs": {"sum": "c", "product": "c"}}, {}, "a column of its own"),
    ],
)
def test_mistakes_are_named(predictor, options, batch, words):
    with pytest.raises(ortkit.Error, match=words):
        predictor("sum_and_product", **options)(batch)


def test_a_column_of_nested_lists_as_arrow_gives_it(predictor):
    rows = ragged(ragged(X[start : start + 2]) for start in (0, 4))
    run = predictor("g (float[n, 2, 4] x) => (float[n, 2, 4] y) { y = Neg(x) }")
    assert_array_equal(run({"x": rows})["y"], -np.stack([X[:2], X[4:]]))

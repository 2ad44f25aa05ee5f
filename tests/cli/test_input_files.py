"""Values of every type go in and out of `ortkit run` as NumPy and ONNX write and read them."""

import json

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import ortkit, write_model
from value_files import graph_model, identity, refusal, saved, through, values


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8"])
def test_big_endian_fortran_order(tmp_path, dtype):
    array = (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype)
    file = saved(tmp_path / "x.npy", np.asfortranarray(array.astype(array.dtype.newbyteorder(">"))))
    np.testing.assert_array_equal(through(identity(tmp_path, dtype), file), array, strict=True)


@pytest.mark.parametrize(("version", "shape"), [((1, 0), ()), ((2, 0), (2, 0, 3)), ((3, 0), (600, 600))])
def test_header_versions_whatever_the_file_is_called(tmp_path, version, shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    with (tmp_path / "x.json").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    np.testing.assert_array_equal(through(identity(tmp_path, "f4"), tmp_path / "x.json"), array, strict=True)


@pytest.mark.parametrize("strings", [["", "a\0b", "中文", "🙂"], [b"\xff", b"ab"]])
def test_strings(tmp_path, strings):
    array = np.array([strings])
    np.testing.assert_array_equal(
        through(identity(tmp_path, object), saved(tmp_path / "x", array)), array, strict=True
    )


@pytest.mark.parametrize(
    ("name", "stored"),
    [("bfloat16", "f4"), ("float8_e4m3fn", "f4"), ("float8_e5m2", "f4"), ("int4", "i1"), ("uint4", "u1")],
)
def test_types_that_numpy_lacks(tmp_path, name, stored):
    array = np.array([0, 1, 7, 2, 6 if name == "uint4" else -6]).astype(getattr(ml_dtypes, name))
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    x, y = (helper.make_tensor_value_info(name, element, [5]) for name in "xy")
    nodes = [helper.make_node("Transpose" if "int" in name else "Identity", ["x"], ["y"])]
    model = graph_model(tmp_path / "m.onnx", nodes, [x], [y])
    for content in [
        array,
        numpy_helper.from_array(array),
        array.astype(stored),
        str(array.astype(stored).tolist()),
    ]:
        np.testing.assert_array_equal(
            through(model, saved(tmp_path / "x", content)), array.astype(stored), strict=True
        )


def test_numbers_are_converted_with_a_note(tmp_path):
    result = ortkit(
        "run", identity(tmp_path, "f4"), "--input", saved(tmp_path / "x", np.array([0.1])), "--format", "json"
    )
    assert result.json == {"y": [0.1]}
    assert "converted float64 to float32" in result.stderr


@pytest.mark.parametrize(
    ("dtype", "content", "code", "words"),
    [
        ("i4", np.array([[1, 2**31]]), "input-mismatch", "2147483648 at [0, 1]"),
        ("i8", np.array([0.5]), "input-mismatch", "0.5"),
        ("f4", np.array([1e300]), "input-mismatch", "1e+300"),
        ("f4", np.array(["1"]), "input-mismatch", "str[1]"),
        ("u1", "[1, 256]", "input-mismatch", "256"),
        ("f4", "[[1, 2], [3]]", "input-mismatch", "an array of 1"),
        ("f4", "[[1], 2]", "input-mismatch", "2 in place of an array of 1"),
        ("f4", "[[1], [[2]]]", "input-mismatch", "an array in place of the float32 at [1, 0]"),
        ("f4", "[[], [1]]", "input-mismatch", "an array of 1 in place of an array of 0"),
        ("f4", '{"x": [1]}', "input-mismatch", "an object"),
        ("f4", '{"x": [1', "file-invalid", "not valid JSON"),
        ("f4", "[1, NaN]", "file-invalid", "in quotes"),
        ("f4", "[1, 2", "file-invalid", "not valid JSON"),
        pytest.param("f4", "[" * 100000 + "]" * 100000, "limit-exceeded", "nesting is 100", id="deep"),
        pytest.param("f4", "[1]" + " " * 5000 + "\0[2]", "file-invalid", "byte 5003 is a NUL", id="nul"),
        ("f4", "1e999\n1\n2\n", "file-invalid", "1e999"),
        ("f4", "", "file-invalid", "empty"),
        ("f4", b"\x08\xff\xff\xff\x7f\x10\x01", "file-invalid", "cannot read"),
    ],
)
def test_files_that_are_refused(tmp_path, dtype, content, code, words):
    file = saved(tmp_path / "x", content)
    found, text = refusal(identity(tmp_path, dtype), "--input", file)
    assert found == code
    assert words in text


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("i8", [[-(2**63)], [2**63 - 1]]),
        ("u8", 2**64 - 1),
        ("f8", ["NaN", "Infinity", "-Infinity", 5e-324, 0.1]),
        ("?", [True, False]),
        (object, ['a"\n', "é"]),
    ],
)
def test_json_round_trips(tmp_path, dtype, value):
    file = saved(tmp_path / "x", "\ufeff" + json.dumps(value))
    assert values(identity(tmp_path, dtype), "--input", file) == {"y": value}


@pytest.mark.parametrize("items", [[], [[1], [2, 3]]])
def test_sequences(tmp_path, items):
    model = write_model(tmp_path / "m.onnx", "g (seq(int64[n]) x) => (seq(int64[n]) y) { y = Identity(x) }")
    for content in [json.dumps(items), numpy_helper.from_list([np.array(item) for item in items], "x")]:
        assert values(model, "--input", saved(tmp_path / "x", content)) == {"y": items}


def test_optionals(tmp_path):
    model = write_model(
        tmp_path / "m.onnx", "g (optional(float[1]) x) => (bool y) { y = OptionalHasElement(x) }"
    )
    one = np.ones(1, np.float32)
    assert values(model) == {"y": False}
    for content in ["null", numpy_helper.from_optional(None, "x")]:
        assert values(model, "--input", saved(tmp_path / "x", content)) == {"y": False}
    for content in ["[1]", one, numpy_helper.from_array(one), numpy_helper.from_optional(one, "x")]:
        assert values(model, "--input", saved(tmp_path / "x", content)) == {"y": True}


@pytest.mark.parametrize(("keys", "kind"), [(["a", "b"], "string"), ([7, -1], "int64")])
def test_maps(tmp_path, keys, kind):
    scores = helper.make_map_type_proto(
        getattr(TensorProto, kind.upper()), helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    )
    nodes = [
        helper.make_node(
            "DictVectorizer", ["x"], ["row"], domain="ai.onnx.ml", **{f"{kind}_vocabulary": keys}
        ),
        helper.make_node("ZipMap", ["row"], ["y"], domain="ai.onnx.ml", **{f"classlabels_{kind}s": keys}),
    ]
    y = helper.make_value_info("y", helper.make_sequence_type_proto(scores))
    model = graph_model(tmp_path / "m.onnx", nodes, [helper.make_value_info("x", scores)], [y])
    scalars = numpy_helper.from_list([np.array(0.5, np.float32)])
    message = helper.make_map(
        "x", getattr(TensorProto, kind.upper()), [keys[1].encode() if kind == "string" else keys[1]], scalars
    )
    for content in [json.dumps({keys[1]: 0.5}), message]:
        assert values(model, "--input", saved(tmp_path / "x", content)) == {
            "y": [{str(keys[0]): 0, str(keys[1]): 0.5}]
        }
    twice = f'{{"{keys[0]}": 1, "{keys[0]}": 2}}'
    assert "twice" in refusal(model, "--input", saved(tmp_path / "x", twice))[1]

    output = ortkit("run", model, "--random", "--output", tmp_path / "out", "--json").json["outputs"][0]
    assert output["file"] == str(tmp_path / "out/y.json")
    assert output["dtype"].startswith("sequence<map<")

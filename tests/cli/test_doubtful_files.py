"""Files that could be read in two ways are refused, or read with a note that says which way."""

import numpy as np
import pytest
from PIL import Image

from harness import model, ortkit, write_model


def run(*arguments):
    return ortkit("run", *arguments, "--json")


def identity(tmp_path, kind):
    return write_model(tmp_path / "m.onnx", f"g ({kind} x) => ({kind} y) {{ y = Identity(x) }}")


@pytest.mark.parametrize("text", ['1\n""\n3\n', '""\n1\n3\n'])
def test_a_missing_value_in_one_column_does_not_vanish(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    result = run(identity(tmp_path, "float[n, 1]"), "-i", tmp_path / "a.csv")
    assert result.finding["code"] == "file-invalid"
    assert "empty cell" in result.finding["summary"]


def test_a_number_is_not_taken_for_the_name_of_its_input(tmp_path):
    path = write_model(tmp_path / "m.onnx", 'g (float[n] "0") => (float[n] y) { y = Identity("0") }')
    (tmp_path / "a.csv").write_text("0\n1\n2\n")
    assert ortkit("run", path, "-i", tmp_path / "a.csv", "--format", "json").json == {"y": [0, 1, 2]}


def test_an_empty_string_is_a_value(tmp_path):
    (tmp_path / "a.csv").write_text('a\n""\nb\n')
    assert run(identity(tmp_path, "string[n]"), "-i", tmp_path / "a.csv").json["outputs"][0]["shape"] == [3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1.5,2\n,\n3,4\n,\n", "without any value: 1"),
        ("0,5\n-1,25\n", "decimal commas"),
        ("a,b,c\n1.5,2,\n3,4,\n", "2 columns, although the header has 3"),
        ("weight\n0,5\n-1,25\n", "decimal commas"),
    ],
)
def test_a_table_says_how_it_was_read(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    result = run(model("relu_any"), "-i", tmp_path / "a.csv")
    assert result.json["outputs"][0]["shape"] == [2, 2]
    assert words in result.stderr


def test_arrays_that_are_not_used_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.ones(16, np.float32), scale=np.ones(1))
    assert "not used: scale" in run(model("relu"), "-i", tmp_path / "a.npz").stderr


def test_folders_that_are_out_of_step_are_pointed_out(tmp_path):
    for folder, stems in {"a": "123", "b": "134"}.items():
        (tmp_path / folder).mkdir()
        for stem in stems:
            np.save(tmp_path / folder / stem, np.ones(2, np.float32))
    result = run(model("sum_and_product"), "-i", f"a={tmp_path / 'a'}", "-i", f"b={tmp_path / 'b'}")
    assert "'3' is number 3 for 'a', but number 2 for 'b'" in result.stderr


def test_top_never_ranks_the_batch(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[0.25], [0.75]], np.float32))
    result = ortkit("run", model("relu_any"), "-i", tmp_path / "x.npy", "--top", "1")
    assert "0.25" in result.stdout
    assert "0.75" in result.stdout


def test_scaling_that_does_not_apply_is_pointed_out(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
    result = run(identity(tmp_path, "uint8[1, 3, 2, 2]"), "-i", tmp_path / "a.png", "--mean", "0.5")
    assert "do not apply" in result.stderr

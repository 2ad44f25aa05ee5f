import json
import shlex

import numpy as np
import pytest

from compile.support import array_file, edit_record, fail, succeed
from harness import CLS, DET, REC, model, ortkit

PAIR = model("sum_and_product")


def ranges(path):
    profile = json.loads(path.read_text())
    assert profile["version"] == 1
    return profile["inputs"]


def test_samples_make_a_profile_that_more_can_widen(tmp_path):
    for index, (height, width) in enumerate([(64, 320), (96, 160), (96, 160), (192, 32)]):
        array_file(tmp_path / f"pages/{index}.npy", np.zeros((1, 3, height, width), np.float32))
    out = tmp_path / "det.json"
    assert succeed("profile", DET, "-o", out, "--input", tmp_path / "pages")["samples"] == 4
    assert ranges(out) == {"x": {"min": [1, 3, 64, 32], "opt": [1, 3, 96, 160], "max": [1, 3, 192, 320]}}
    succeed("profile", DET, "-o", out, "--from", out, "--shape", "x=1x3x32x640", "--headroom", 0.1)
    assert ranges(out) == {"x": {"min": [1, 3, 32, 32], "opt": [1, 3, 96, 160], "max": [1, 3, 224, 704]}}


@pytest.mark.parametrize(
    "text",
    [
        'shape_range_info { name: "x" min_shape: [1,3,48,10] opt_shape: [6,3,48,320]'
        " max_shape: [6,3,48,2304] }"
        'shape_range_info { name: "conv2d_0.tmp_0" min_shape: 1 opt_shape: 1 max_shape: 1 }',
        "Hpi:\n  tensorrt:\n    dynamic_shapes:\n      x: [[1,3,48,10], [6,3,48,320], [6,3,48,2304]]\n",
        "--minShapes=x:1x3x48x10 --optShapes=x:6x3x48x320 --maxShapes=x:6x3x48x2304",
    ],
)
def test_other_tools_ranges_are_imported(tmp_path, text):
    (tmp_path / "ranges").write_text(text)
    succeed("profile", REC, "-o", tmp_path / "rec.json", "--from", tmp_path / "ranges")
    assert ranges(tmp_path / "rec.json") == {
        "x": {"min": [1, 3, 48, 10], "opt": [6, 3, 48, 320], "max": [6, 3, 48, 2304]}
    }


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([], "option-invalid", "--from"),
        (["--from=--shapes=a:4"], "shape-profile", "input 'b'"),
        (
            ["--from=--minShapes=a:9,b:1 --optShapes=a:4,b:1 --maxShapes=a:4,b:1"],
            "shape-profile",
            "min 9 above max 4",
        ),
        (["--from=--shapes=a:4x4,b:4"], "shape-profile", "float32[n]"),
        (["--from", "absent.yml"], "file-invalid", "absent.yml"),
        (["--shape", "a=4", "--headroom", "-1"], "option-invalid", "--headroom"),
    ],
)
def test_a_bad_profile_is_not_written(tmp_path, arguments, code, words):
    assert words in fail(code, "profile", PAIR, "-o", tmp_path / "p.json", *arguments)
    assert list(tmp_path.iterdir()) == []


def test_tensorrt_asks_for_a_profile_before_the_machine_is_blamed():
    result = ortkit("inspect", CLS, "--backend", "tensorrt", "--json")
    assert [finding["code"] for finding in result.json["findings"][:2]] == [
        "shape-profile",
        "backend-not-built",
    ]
    assert "ortkit profile" in result.finding["fix"][0]
    fail("backend-not-built", "inspect", PAIR, "--backend", "tensorrt", "--option", "session.dimensions.n=4")


def test_a_wrong_profile_is_not_hidden_by_a_fallback(tmp_path):
    profile = tmp_path / "p.json"
    arguments = ["inspect", PAIR, "--backend", "tensorrt,cpu", "--profile", profile]
    profile.write_text(json.dumps({"version": 1, "inputs": {"a": {"min": [1], "opt": [2], "max": [3]}}}))
    assert "input 'b'" in fail("shape-profile", *arguments)
    succeed("profile", PAIR, "-o", profile, "--shape", "a=4")
    assert succeed(*arguments)["backend"] == "cpu"


def test_a_shape_outside_the_profile_gives_the_command_that_widens_it(tmp_path):
    """Only TensorRT's models record a profile, so one is written into a CPU model's record here."""
    profile, out = tmp_path / "p.json", tmp_path / "compiled.onnx"
    succeed("profile", PAIR, "-o", profile, "--shape", "a=4")
    succeed("compile", PAIR, "-o", out)
    edit_record(out, lambda record: record.update(profile=json.loads(profile.read_text())))
    succeed("run", out, "--random", "--shape", "a=4")
    finding = json.loads(fail("shape-profile", "run", out, "--random", "--shape", "a=9"))
    command = shlex.split(finding["fix"][0].split(": ortkit ")[1])
    succeed(*[profile if word == "PROFILE" else word for word in command], cwd=PAIR.parent)
    assert ranges(profile) == {name: {"min": [4], "opt": [4], "max": [9]} for name in "ab"}


def test_only_a_profile_is_ever_replaced(tmp_path):
    arguments = ["profile", PAIR, "--shape", "a=3", "-o"]
    precious = tmp_path / "weights.bin"
    precious.write_bytes(b"\x01\x02")
    assert "not a shape profile" in fail("option-invalid", *arguments, precious)
    assert precious.read_bytes() == b"\x01\x02"
    for _ in range(2):
        succeed(*arguments, tmp_path / "shapes.json")

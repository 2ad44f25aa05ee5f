"""The detect example, against ONNX's own NonMaxSuppression on the same model's output."""

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import harness
import networks

YOLOV8 = harness.DEPS / "models/yolov8/320n.onnx"
PORTRAIT = harness.DEPS / "photos/astronaut.png"
SUPPRESS = """
suppress (float[1, n, 4] boxes, float[1, c, n] scores, float least) => (int64[k, 3] kept)
<int64 most = {300}, float overlap = {0.45}>
{ kept = NonMaxSuppression <center_point_box = 1> (boxes, scores, most, overlap, least) }
"""


def detect(*arguments):
    return harness.run(harness.BUILD / "bin/ortkit-detect", *arguments)


def reference(model, picture, least, folder):
    """For a picture of 320x256, which is padded but not resized."""
    padded = np.pad(np.asarray(picture), [(32, 32), (0, 0), (0, 0)], constant_values=114)
    images = padded.transpose(2, 0, 1)[None].astype(np.float32) * np.float32(1 / 255)
    output = onnxruntime.InferenceSession(model).run(None, {"images": images})[0][0]
    rows = output.T if model == YOLOV8 else output
    scores = rows[:, 4:] if model == YOLOV8 else rows[:, 5:] * rows[:, 4:5]
    scores = np.where(scores == scores.max(1, keepdims=True), scores, 0)
    feeds = {"boxes": rows[None, :, :4], "scores": scores.T[None], "least": np.array(least, np.float32)}
    kept = onnxruntime.InferenceSession(harness.write_model(folder / "nms.onnx", SUPPRESS)).run(None, feeds)[
        0
    ]
    assert 0 < len(kept) < (scores > least).sum()
    objects = []
    for _, label, index in sorted(kept, key=lambda k: -scores[k[2], k[1]])[:300]:
        x, y, w, h = rows[index, :4]
        box = np.clip([x - w / 2, y - h / 2 - 32, x + w / 2, y + h / 2 - 32], 0, [320, 256, 320, 256])
        if box[3] > box[1] and box[2] > box[0]:
            objects.append([label, scores[index, label], *box])
    return np.array(objects)


@pytest.mark.parametrize(("version", "least"), [(5, 0.45), (8, 0.05)])
def test_both_layouts_match_the_reference(tmp_path, version, least):
    model = YOLOV8 if version == 8 else tmp_path / "yolov5n.onnx"
    if version == 5:
        onnx.save(networks.yolov5n(320, classes=4), model)
    picture = Image.open(PORTRAIT).resize((320, 320)).crop((0, 0, 320, 256))
    picture.save(tmp_path / "in.png")
    result = detect(model, tmp_path / "in.png", "--json", "--size", 320, "--score", least)
    found = np.array([[o["class"], o["score"], *o["box"]] for o in result.json["objects"]])
    expected = reference(model, picture, least, tmp_path)
    assert found.shape == expected.shape
    distances = np.abs(found[:, None] - expected[None]) / [0.1, 1e-3, 0.1, 0.1, 0.1, 0.1]
    assert distances.max(2).min(0).max() <= 1
    assert list(found[:, 1]) == sorted(found[:, 1], reverse=True)


def test_a_trained_model_finds_the_face_in_a_larger_picture_and_draws_it(tmp_path):
    picture = Image.new("RGB", (800, 520), "grey")
    picture.paste(Image.open(PORTRAIT), (250, 0))
    picture.save(tmp_path / "wide.jpg")
    result = detect(YOLOV8.parent, tmp_path / "wide.jpg", "--size", 320, "--json", "--draw", tmp_path / "out")
    [face] = result.json["objects"]
    assert face["name"].startswith("FACE")
    assert face["box"] == pytest.approx([425, 80, 525, 180], abs=15)
    left, top, right, bottom = map(int, face["box"])
    changed = np.any(
        np.asarray(Image.open(tmp_path / "out/wide.jpg.png")) != Image.open(tmp_path / "wide.jpg"), 2
    )
    assert changed[top, left:right].all() and changed[top:bottom, right].all()
    assert not changed[top + 3 : bottom - 3, left + 3 : right - 3].any()


def test_float16_and_a_square_of_known_place(tmp_path):
    output = np.zeros((1, 5, 8), np.float16)
    output[0, :, 3] = [32, 32, 16, 8, 0.5]
    text = "g (float16[1, 3, 64, 64] x) => (float16[1, 5, 8] y) { y = Identity(w) }"
    model = onnx.load(harness.write_model(tmp_path / "m.onnx", text))
    model.graph.initializer.append(onnx.numpy_helper.from_array(output, "w"))
    onnx.save(model, tmp_path / "m.onnx")
    Image.new("RGB", (64, 256)).save(tmp_path / "in.png")
    assert (
        detect(tmp_path, tmp_path / "in.png").stdout == f"{tmp_path}/in.png: 0 0.50, from 0,112 to 64,144\n"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([harness.CLS, PORTRAIT, "--size", "64"], 2, "does not give float32[1, 2]"),
        ([harness.CLS.parent, PORTRAIT], 2, "but has 3"),
        ([YOLOV8, PORTRAIT, "--score", "25"], 2, "--score must be from 0 to 1"),
        ([YOLOV8, PORTRAIT, "--backend", "cuda"], 4, "backend-not-built"),
    ],
)
def test_mistakes_are_named(arguments, status, words):
    result = detect(*arguments)
    assert (result.status, result.stdout) == (status, "")
    assert words in result.stderr

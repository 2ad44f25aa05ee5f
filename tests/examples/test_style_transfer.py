"""The command in docs/examples.md, against ONNX Runtime's Python API and Pillow."""

import numpy as np
import onnx
import onnxruntime
from PIL import Image

import harness
import networks


def test_one_run_goes_from_image_to_image(tmp_path):
    onnx.save(networks.style_transfer(), tmp_path / "mosaic.onnx")
    Image.open(harness.DEPS / "photos/astronaut.png").resize((64, 48)).save(tmp_path / "photo.jpg")
    command = "ortkit run mosaic.onnx --input photo.jpg --range 0,255 --output out --format png"
    assert command in (harness.ROOT / "docs/examples.md").read_text(encoding="utf-8")
    result = harness.ortkit(*command.split()[1:], cwd=tmp_path)
    assert result.status == 0, result.stderr

    images = np.asarray(Image.open(tmp_path / "photo.jpg"), np.float32).transpose(2, 0, 1)[None]
    [output] = onnxruntime.InferenceSession(tmp_path / "mosaic.onnx").run(None, {"images": images})
    assert output.min() < 0 and output.max() > 255
    expected = output[0].transpose(1, 2, 0).clip(0, 255)
    assert np.abs(np.asarray(Image.open(tmp_path / "out/output.png")) - expected).max() < 1

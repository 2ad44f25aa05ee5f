"""Rewrites and kernels keep small values right beside large ones."""

import numpy as np
import onnxruntime

from compile.support import output_of, succeed
from harness import write_model

STANDARDISED = """g (float[n, 2] x) => (float[n, 2] y)
<float[2] mean = {1, 4800}, float[2] deviation = {1e-8, 0.01}, float[2, 2] w = {0.3, -0.7, 0.9, 0.1}> {
  centred = Sub(x, mean)
  scaled = Div(centred, deviation)
  y = Gemm(scaled, w)
}"""


def test_a_standardised_input_gives_the_same_answers_near_its_mean(tmp_path):
    source = write_model(tmp_path / "m.onnx", STANDARDISED)
    succeed("compile", source, "-o", tmp_path / "c.onnx")
    x = np.array([[1, 4800.01], [1, 4799.98]], np.float32)
    compiled = output_of(tmp_path / "c.onnx", x, tmp_path)[0]
    np.testing.assert_allclose(compiled, output_of(source, x, tmp_path)[0], atol=1e-5)


def test_a_no_data_mark_spoils_only_the_outputs_that_read_it(tmp_path):
    random = np.random.default_rng(0)
    weights = ", ".join(f"{weight:.4f}" for weight in random.normal(0, 0.1, 16 * 16 * 9))
    source = write_model(
        tmp_path / "m.onnx",
        f"""g (float[1, 16, 22, 21] x) => (float[1, 16, 22, 21] y) <float[16, 16, 3, 3] w = {{{weights}}}> {{
          y = Conv<pads = [1, 1, 1, 1]>(x, w) }}""",
    )
    succeed("compile", source, "-o", tmp_path / "c.onnx")
    reference = onnxruntime.InferenceSession(source)
    for mark, row, column in (-9999, 5, 6), (-3e38, 21, 20), (np.inf, 0, 0), (np.nan, 12, 19):
        x = random.uniform(-1, 1, (1, 16, 22, 21)).astype(np.float32)
        x[0, 11, row, column] = mark
        compiled = output_of(tmp_path / "c.onnx", x, tmp_path)[0]
        np.testing.assert_allclose(compiled, reference.run(None, {"x": x})[0], rtol=1e-5, atol=1e-5)

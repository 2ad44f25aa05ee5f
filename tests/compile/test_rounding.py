"""Rewrites keep the small differences that subtracting a mean is there for."""

import numpy as np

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

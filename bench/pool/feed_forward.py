"""Write a feed-forward model with 32 MiB of weights, whose time goes into reading them."""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

SIZES = [1024, 4096, 1024]

random = np.random.default_rng(0)
up, down = (
    numpy_helper.from_array((random.normal(size=SIZES[i : i + 2]) / SIZES[i] ** 0.5).astype(np.float32), name)
    for i, name in enumerate(["up", "down"])
)
nodes = [
    helper.make_node("MatMul", ["x", "up"], ["wide"]),
    helper.make_node("Relu", ["wide"], ["active"]),
    helper.make_node("MatMul", ["active", "down"], ["y"]),
]
x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", SIZES[0]]) for name in "xy")
graph = helper.make_graph(nodes, "feed_forward", [x], [y], [up, down])
onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), sys.argv[1])

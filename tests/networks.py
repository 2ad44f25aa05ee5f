"""Real architectures with seeded weights, for want of trained ones."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

ANCHORS = {8: [10, 13, 16, 30, 33, 23], 16: [30, 61, 62, 45, 59, 119], 32: [116, 90, 156, 198, 373, 326]}


class Builder:
    def __init__(self):
        self.rng = np.random.default_rng(5)
        self.nodes, self.weights, self.channels = [], [], {"images": 3}

    def constant(self, values):
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def node(self, op, *inputs, channels=None, **attributes):
        name = f"v{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [name], **attributes))
        self.channels[name] = channels or self.channels[names[0]]
        return name

    def model(self, result, shape, rank):
        self.nodes.append(helper.make_node("Identity", [result], ["output"]))
        images = helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)
        output = helper.make_tensor_value_info("output", TensorProto.FLOAT, [None] * rank)
        graph = helper.make_graph(self.nodes, "network", [images], [output], self.weights)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])

    def linear(self, x, out, size=1, stride=1, gain=1.5):
        shape = (out, self.channels[x], size, size)
        weights = self.rng.normal(0, gain / np.sqrt(np.prod(shape[1:])), shape)
        return self.node("Conv", x, weights, channels=out, strides=[stride] * 2, pads=[(size - 1) // 2] * 4)

    def conv(self, x, out, size=1, stride=1):
        x = self.linear(x, out, size, stride)
        return self.node("Mul", x, self.node("Sigmoid", x))

    def join(self, *parts):
        return self.node("Concat", *parts, axis=1, channels=sum(self.channels[x] for x in parts))

    def c3(self, x, out, depth=1, shortcut=False):
        y = self.conv(x, out // 2)
        for _ in range(depth):
            z = self.conv(self.conv(y, out // 2), out // 2, 3)
            y = self.node("Add", y, z) if shortcut else z
        return self.conv(self.join(y, self.conv(x, out // 2)), out)

    def sppf(self, x):
        parts = [self.conv(x, 128)]
        for _ in range(3):
            parts.append(self.node("MaxPool", parts[-1], kernel_shape=[5, 5], pads=[2] * 4))
        return self.conv(self.join(*parts), 256)

    def doubled(self, x):
        return self.node("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode="nearest")

    def head(self, x, stride, side, fields):
        cells = side // stride
        x = self.node("Reshape", self.linear(x, 3 * fields, gain=4), [1, 3, fields, cells, cells])
        x = self.node("Sigmoid", self.node("Transpose", x, perm=[0, 1, 3, 4, 2]))
        xy, size, scores = (self.node("Slice", x, [a], [b], [4]) for a, b in [(0, 2), (2, 4), (4, fields)])
        grid = np.stack(np.meshgrid(range(cells), range(cells)), -1) - 0.5
        xy = self.node("Add", self.node("Mul", xy, 2.0 * stride), grid * stride)
        size = self.node("Mul", self.node("Mul", size, size), 4.0 * np.reshape(ANCHORS[stride], (3, 1, 1, 2)))
        return self.node("Reshape", self.node("Concat", xy, size, scores, axis=4), [1, -1, fields])


def yolov5n(side, classes):
    b = Builder()
    stages = [b.conv("images", 16, 6, 2)]
    for channels, depth in [(32, 1), (64, 2), (128, 3), (256, 1)]:
        stages.append(b.c3(b.conv(stages[-1], channels, 3, 2), channels, depth, shortcut=True))
    top = b.conv(b.sppf(stages[4]), 128)
    middle = b.conv(b.c3(b.join(b.doubled(top), stages[3]), 128), 64)
    fine = b.c3(b.join(b.doubled(middle), stages[2]), 64)
    medium = b.c3(b.join(b.conv(fine, 64, 3, 2), middle), 128)
    coarse = b.c3(b.join(b.conv(medium, 128, 3, 2), top), 256)
    heads = [b.head(x, stride, side, 5 + classes) for x, stride in [(fine, 8), (medium, 16), (coarse, 32)]]
    return b.model(b.node("Concat", *heads, axis=1), [1, 3, side, side], rank=3)


def style_transfer():
    """Johnson's transformer network, but padded with zeros: levels from 0 to 255, in and out."""
    b = Builder()

    def layer(x, out, size=3, stride=1):
        x = b.linear(x, out, size, stride)
        return b.node("InstanceNormalization", x, np.ones(out), np.zeros(out))

    x = "images"
    for out, size, stride in [(32, 9, 1), (64, 3, 2), (128, 3, 2)]:
        x = b.node("Relu", layer(x, out, size, stride))
    for _ in range(5):
        x = b.node("Add", x, layer(b.node("Relu", layer(x, 128)), 128))
    for out in (64, 32):
        x = b.node("Relu", layer(b.doubled(x), out))
    return b.model(b.node("Add", b.linear(x, 3, 9, gain=120), 128.0), [1, 3, "height", "width"], rank=4)

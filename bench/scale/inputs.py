"""Writes one case's files into the working directory, and prints the command's arguments as JSON.

Usage: inputs.py CASE SIZE   or   inputs.py alone, which times ONNX Runtime by itself on what was written

It is a program of its own because a child's peak memory starts from that of its parent.
"""

import json
import resource
import sys
import time
import wave
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
SHAPE = [1, 2, 2, 2]
Arguments = list[str]


def save_graph(
    nodes: list[onnx.NodeProto],
    weights: list[onnx.TensorProto],
    outputs: list[str],
    inputs: Sequence[str] = ("x",),
) -> Arguments:
    declare = partial(helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT, shape=SHAPE)
    graph = helper.make_graph(nodes, "scale", [*map(declare, inputs)], [*map(declare, outputs)], weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")
    return []


def scalar(name: str, value: float) -> onnx.TensorProto:
    return numpy_helper.from_array(np.array(value, np.float32), name)


def link(op: str, index: int, *others: str) -> onnx.NodeProto:
    return helper.make_node(op, [f"v{index - 1}" if index else "x", *others], [f"v{index}"], f"n{index}")


def chain(size: int) -> Arguments:
    return save_graph([link("Sin", index) for index in range(size)], [], [f"v{size - 1}"])


def initializers(size: int) -> Arguments:
    nodes = [link("Sub" if index % 2 else "Add", index, f"w{index}") for index in range(size)]
    return save_graph(
        nodes, [scalar(f"w{index}", 1 + index % 8 // 2) for index in range(size)], [f"v{size - 1}"]
    )


def branches(size: int) -> list[onnx.NodeProto]:
    return [helper.make_node("Elu", ["x"], [f"v{i}"], f"n{i}", alpha=1 + i / size) for i in range(size)]


def fan(size: int) -> Arguments:
    join = helper.make_node("Max", [f"v{index}" for index in range(size)], ["y"])
    return save_graph([*branches(size), join], [], ["y"])


def outputs(size: int) -> Arguments:
    return save_graph(branches(size), [], [f"v{index}" for index in range(size)])


def inputs(size: int) -> Arguments:
    names = ["x", *(f"x{index}" for index in range(1, size))]
    return save_graph([helper.make_node("Max", names, ["y"])], [], ["y"], names)


def weights(size: int) -> Arguments:
    """Equal layers of 4 MiB, in a file beside the model."""
    layer = np.random.default_rng(0).normal(0, 1 / 32, (1024, 1024)).astype(np.float32)
    tensors: list[onnx.TensorProto] = []
    with Path("m.data").open("wb") as file:
        while (offset := file.tell()) < size:
            tensor = onnx.TensorProto(
                name=f"w{len(tensors)}", data_type=1, dims=[1024, 1024], data_location="EXTERNAL"
            )
            for key, value in {
                "location": "m.data",
                "offset": offset,
                "length": file.write(layer.data),
            }.items():
                tensor.external_data.add(key=key, value=str(value))
            tensors.append(tensor)
    SHAPE[:] = [1, 1024]
    nodes = [link("MatMul", index, tensor.name) for index, tensor in enumerate(tensors)]
    return save_graph(nodes, tensors, [f"v{len(nodes) - 1}"])


def sizer(declared: str = "float[]") -> str:
    """A model that does nothing with its input, so that reading it is all that takes time."""
    text = f'<ir_version: 8, opset_import: ["": 17]> g ({declared} x) => (int64 y) {{ y = Size(x) }}'
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    return "m.onnx"


def numbers(suffix: str, size: int) -> Arguments:
    array = np.random.default_rng(0).random((size // 10, 10), np.float32)
    file = Path("x").with_suffix(suffix)
    if suffix == ".npy":
        np.save(file, array)
    elif suffix == ".npz":
        np.savez_compressed(file, x=array)
    elif suffix == ".pb":
        file.write_bytes(numpy_helper.from_array(array).SerializeToString())
    else:
        row = ",".join(f"{number:.7f}" for number in array[0])
        rows = (
            "\n".join([row] * len(array))
            if suffix == ".csv"
            else "[" + ",".join([f"[{row}]"] * len(array)) + "]"
        )
        file.write_text(rows, encoding="ascii")
    return ["run", sizer(), "--input", file.name]


def sound(size: int) -> Arguments:
    with wave.open("x.wav", "wb") as out:
        out.setparams((1, 2, 16000, 0, "NONE", ""))
        out.writeframes(bytes(2 * size))
    return ["run", sizer("float[1, N]"), "--input", "x.wav"]


def picture(name: str, size: int) -> Arguments:
    tile = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    Image.fromarray(tile).resize((2000, size // 2000)).save(name, compress_level=1)
    return ["run", sizer("float[1, 3, H, W]"), "--input", name]


def ranges(entry: str, start: str, size: int) -> Arguments:
    text = start + "".join(entry.replace("NAME", f"t{index}" if index else "x") for index in range(size))
    if start:
        text = text.replace("  t1:", "others:\n  t1:", 1)
    Path("ranges").write_text(text, encoding="ascii")
    return ["profile", sizer("float[N]"), "--from", "ranges", "-o", "profile.json"]


def log(size: int) -> Arguments:
    lines = (ROOT / "tests/explain/healthy.log").read_bytes()
    Path("x.log").write_bytes(
        lines * (size // len(lines)) + b"libnvinfer.so.10: cannot open shared object file\n"
    )
    return ["explain", "x.log"]


def library(kind: str, size: int) -> Arguments:
    sys.path.append(str(ROOT / "tests"))
    import binaries

    names = [f"function_{index}" for index in range(size)]
    if kind == "elf":
        binaries.elf("x.so", code='asm("' + "".join(rf".globl {name}\n{name}:\n" for name in names) + '");')
    else:
        getattr(binaries, kind)("x.so", exports=names)
    return ["doctor", "--library", "./x.so"]


CASES: dict[str, Callable[[int], Arguments]] = {
    "npy": lambda size: numbers(".npy", size),
    "npz": lambda size: numbers(".npz", size),
    "pb": lambda size: numbers(".pb", size),
    "csv": lambda size: numbers(".csv", size),
    "json": lambda size: numbers(".json", size),
    "wav": sound,
    "png": lambda size: picture("x.png", size),
    "jpeg": lambda size: picture("x.jpg", size),
    "paddle": lambda size: ranges(
        'shape_range_info { name: "NAME" min_shape: 1 opt_shape: 2 max_shape: 3 }\n', "", size
    ),
    "yml": lambda size: ranges("  NAME: [[1], [2], [3]]\n", "dynamic_shapes:\n", size),
    "log": log,
    "elf": lambda size: library("elf", size),
    "pe": lambda size: library("pe", size),
    "macho": lambda size: library("macho", size),
    "chain": chain,
    "fan": fan,
    "initializers": initializers,
    "inputs": inputs,
    "outputs": outputs,
    "weights": weights,
}


def alone() -> list[float]:
    """The CPU seconds and the bytes that one load and one run add to this process."""
    import onnxruntime

    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("m.onnx", options, ["CPUExecutionProvider"])
    session.run(None, {each.name: np.ones(each.shape, np.float32) for each in session.get_inputs()})
    return [
        time.process_time() - started,
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024,
    ]


if __name__ == "__main__":
    print(json.dumps(alone() if sys.argv[1] == "alone" else CASES[sys.argv[1]](int(sys.argv[2]))))

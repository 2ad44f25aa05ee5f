"""Runs ONNX test cases through Python's onnxruntime, with none of ortkit's code.

Usage: raw_ort.py PLUGIN CASE...     PLUGIN is the library of an execution provider, or "cpu"

Prints a line for each case, as tests/fixtures/conformance/runner.cpp does.
"""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "map_type": (onnx.MapProto, numpy_helper.to_dict),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
}


def read(path, declared):
    message, convert = READERS[declared.type.WhichOneof("value")]
    return convert(message.FromString(path.read_bytes()))


def require_agreement(actual, expected):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        for got, wanted in zip(actual, expected, strict=True):
            require_agreement(got, wanted)
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), "another type or shape"
        if expected.dtype == object:
            np.testing.assert_array_equal(actual, expected)
        else:
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7)


def run_case(folder, devices):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if devices:
        options.add_provider_for_devices(devices, {})
    session = ort.InferenceSession(folder / "model.onnx", options, enable_fallback=False)
    graph = onnx.load(folder / "model.onnx").graph
    declared = {value.name: value for value in graph.input}
    for files in sorted(folder.glob("test_data_set_*")):
        names = [value.name for value in session.get_inputs()]
        feeds = {name: read(files / f"input_{i}.pb", declared[name]) for i, name in enumerate(names)}
        for i, actual in enumerate(session.run(None, feeds)):
            require_agreement(actual, read(files / f"output_{i}.pb", graph.output[i]))


def main(plugin, *cases):
    ort.set_default_logger_severity(4)
    devices = []
    if plugin != "cpu":
        ort.register_execution_provider_library("plugin", plugin)
        devices = [device for device in ort.get_ep_devices() if device.ep_name != "CPUExecutionProvider"][:1]
        assert devices, f"{plugin} offers no device"
    results = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for case in cases:
        try:
            run_case(Path(case), devices)
            print("pass", file=results)
        except Exception as error:
            print("fail", type(error).__name__, " ".join(str(error).split())[:200], file=results)
    os._exit(0)


main(*sys.argv[1:])

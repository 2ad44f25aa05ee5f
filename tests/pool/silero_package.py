"""The silero-vad package's own code.

It imports PyTorch, but only to hold arrays. Where PyTorch is not installed, NumPy holds them instead.
"""

import importlib.util
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np

from harness import DEPS


class Array(np.ndarray):
    def dim(self):
        return self.ndim

    def float(self):
        return self.astype(np.float32)

    def numpy(self):
        return np.asarray(self)

    def cpu(self):
        return self


def numpy_as_torch():
    def pad(array, sides, mode, value):
        return np.pad(array, [(0, 0), sides], mode, constant_values=value).view(Array)

    return SimpleNamespace(
        Tensor=Array,
        device=str,
        no_grad=lambda: lambda function: function,
        zeros=lambda *shape: np.zeros(np.ravel(shape), np.float32).view(Array),
        from_numpy=lambda array: array.view(Array),
        cat=lambda arrays, dim: np.concatenate(arrays, dim).view(Array),
        nn=SimpleNamespace(functional=SimpleNamespace(pad=pad)),
    )


def load():
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else numpy_as_torch()
    spec = importlib.util.spec_from_file_location("utils_vad", DEPS / "silero-wrapper/utils_vad.py")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.dict(sys.modules, torch=torch):
        spec.loader.exec_module(module)
    return module

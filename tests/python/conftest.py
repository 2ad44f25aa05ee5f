"""These test the installed package: `make test-python` runs them, and `make test` does not."""

import contextlib
import sys
import textwrap

import ortkit
import pytest

import harness

PRELUDE = f"""
import os, signal, sys, threading, time
import numpy as np
import ortkit

def model(name):
    return os.path.join({str(harness.BUILD)!r}, "models", name + ".onnx")

X = np.arange(-8, 8, dtype=np.float32)
FOREVER = {{"times": 2**62, "x": [0.0]}}
"""


@pytest.fixture
def load():
    """Opens one of the small models in tests/models."""
    return lambda name, **options: ortkit.Session(harness.model(name), **{"threads": 1, **options})


@pytest.fixture
def script(tmp_path):
    """Runs a program in a new interpreter, which must end well and in silence. Returns its output."""

    def run(code, first="", env=None, quiet=True):
        file = tmp_path / "script.py"
        file.write_text(first + PRELUDE + textwrap.dedent(code))
        result = harness.run(sys.executable, "-X", "faulthandler", file, env=env, cwd=tmp_path, timeout=120)
        assert (result.status, result.stderr if quiet or result.status else "") == (0, "")
        return result.stdout.strip()

    return run


@pytest.fixture
def fails():
    """`with fails(code, words...)` expects an ortkit.Error with that code, whose text has those words."""

    @contextlib.contextmanager
    def expect(code, *words):
        with pytest.raises(ortkit.Error) as caught:
            yield caught
        assert caught.value.code == code, str(caught.value)
        for word in words:
            assert word in str(caught.value)

    return expect

"""The real `--fix`, which downloads gigabytes. `make test-fix` runs this."""

import os
import shutil

from harness import model, ortkit
from machine.installs import doctor, faults


def test_after_the_fix_only_a_gpu_can_be_missing():
    try:
        result = doctor("--backend", "cuda", "--fix", "--yes", timeout=3600)
        assert result.json["fix"]["applied"]
        expected = [] if result.json["gpus"] else [("gpu-not-visible", "libcuda.so.1")]
        assert faults(result) == expected
        assert faults(ortkit("inspect", model("relu"), "--json", "--backend", "cuda")) == expected
    finally:
        shutil.rmtree(os.environ["XDG_DATA_HOME"], ignore_errors=True)

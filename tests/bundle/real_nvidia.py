"""A bundle of NVIDIA's own wheels, which are gigabytes. `make test-bundle-nvidia` runs this."""

import re
import shutil

from binaries import elf
from bundle.bundles import at_the_customers, left_out, libraries_of, made, with_command
from harness import DEPS, model, run
from machine.installs import PROVIDER, library_faults

CUDNN = [
    "",
    "_adv",
    "_cnn",
    "_engines_precompiled",
    "_engines_runtime_compiled",
    "_graph",
    "_heuristic",
    "_ops",
]


def test_the_cuda_provider_loads_from_a_bundle(tmp_path):
    [site] = DEPS.glob("nvidia/lib/python3*/site-packages")
    names = ["onnxruntime.so.1.32.0", "onnxruntime_providers_shared.so", "onnxruntime_providers_cuda.so"]
    names += [f"{name}.so.13" for name in ["cudart", "cublas", "cublasLt", "nvrtc", "nvJitLink"]]
    names += [
        "curand.so.10",
        "cufft.so.12",
        "nvrtc-builtins.so.13.0",
        *(f"cudnn{part}.so.9" for part in CUDNN),
    ]
    app = with_command(tmp_path / "app")
    try:
        report = made(
            app / "runtime", "--backend", "cuda", "--runtime", DEPS / "runtimes/gpu", "--search", site
        )
        assert libraries_of(report) == {f"lib{name}" for name in names}
        assert not left_out(report, "not-found")
        command = [app / "ortkit", "inspect", model("relu"), "--backend", "cuda", "--json"]
        assert library_faults(at_the_customers(*command)) == []

        # With a driver that only has the right names, the provider loads and gets as far as calling CUDA.
        imports = run("nm", "-Du", app / "runtime" / PROVIDER).stdout
        elf(tmp_path / "driver/libcuda.so.1", defines=re.findall(r" (cu[A-Z]\w+)$", imports, re.MULTILINE))
        assert "CUDA failure" in at_the_customers(*command, LD_LIBRARY_PATH=tmp_path / "driver").stdout
    finally:
        shutil.rmtree(app)

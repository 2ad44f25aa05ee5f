"""Stages installs: a real ONNX Runtime that lists CUDA, with small stand-ins for all that needs a GPU."""

import os
import shutil

from binaries import elf, gpu_code
from harness import RUNTIMES, ortkit

CORE = RUNTIMES["webgpu"] / "libonnxruntime.so.1"
SHARED = RUNTIMES["default"] / "libonnxruntime_providers_shared.so"
PROVIDER = "libonnxruntime_providers_cuda.so"
CUDA_12 = ["libcublasLt.so.12", "libcublas.so.12", "libcudart.so.12", "libcudnn.so.9"]


def on_load(statement):
    """C source that runs as its library is loaded."""
    headers = "".join(f"#include <{name}.h>\n" for name in ["stdio", "stdlib", "unistd"])
    return f"\n{headers}__attribute__((constructor)) static void start(void) {{ {statement}; }}\n"


def gpu_runtime(folder, needs=CUDA_12, code="", targets=("sm_80", "sm_90a")):
    folder.mkdir(parents=True)
    try:
        os.link(CORE, folder / CORE.name)
    except OSError:
        shutil.copy(CORE, folder)
    shutil.copy(SHARED, folder)
    elf(folder / PROVIDER, needs=needs, code=code + gpu_code(*targets))
    return folder


def libraries(folder, names=CUDA_12):
    for name in names:
        elf(folder / name)
    return folder


def driver(folder, status=0, cuda=12080, gpus=(86,), code=""):
    """A libcuda.so.1 that gives these answers."""
    source = f"""{code}
        static const int gpus[] = {{{",".join(map(str, [*gpus, 0]))}}};
        int cuInit(unsigned flags) {{ return {status}; }}
        int cuDriverGetVersion(int* version) {{ *version = {cuda}; return {34 if status == 34 else 0}; }}
        int cuDeviceGetCount(int* count) {{ *count = {len(gpus)}; return 0; }}
        int cuDeviceGetAttribute(int* value, int key, int i) {{
            *value = key == 75 ? gpus[i] / 10 : gpus[i] % 10;
            return 0;
        }}
    """
    elf(folder / "libcuda.so.1", code=source)
    return folder


def doctor(*arguments, env=None, **options):
    return ortkit("doctor", "--json", *arguments, env={"LD_LIBRARY_PATH": None, **(env or {})}, **options)


def faults(result):
    return [(finding["code"], finding["subject"]) for finding in result.json["findings"]]


def library_faults(result):
    """Without those about the driver, which depend on the machine that runs the test."""
    return [fault for fault in faults(result) if fault[1] not in {"libcuda.so.1", "cuda", "tensorrt"}]

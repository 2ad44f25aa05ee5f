"""Python's onnxruntime, or OpenVINO's own runtime, as a peer. workers.py describes the protocol.

Usage: python_peer.py onnxruntime|openvino MODEL BACKENDS THREADS RUNTIME INPUTS OUTPUT
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sample = dict[str, NDArray[np.generic]]
Run = Callable[[Sample], Iterable[NDArray[np.float32]]]


PROVIDERS = {"cpu": "CPU", "cuda": "CUDA", "tensorrt": "Tensorrt"}


def load_onnxruntime(model: str, backends: str, threads: int) -> Run:
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    providers = [f"{PROVIDERS[backend]}ExecutionProvider" for backend in backends.split(",")]
    session = onnxruntime.InferenceSession(model, options, providers=providers)
    session.disable_fallback()
    if session.get_providers() != providers:
        sys.exit(f"it fell back to {session.get_providers()}")
    return lambda sample: session.run(None, sample)


def load_openvino(model: str, _backends: str, threads: int) -> Run:
    # Its converter reports usage as it is imported, and is not needed.
    modules: dict[str, Any] = sys.modules
    modules["openvino.tools.ovc"] = modules["openvino_telemetry"] = None
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    compiled = importlib.import_module("openvino").Core().compile_model(model, "CPU", settings)
    request = compiled.create_infer_request()
    return lambda sample: request.infer(sample, share_inputs=True, share_outputs=True).values()


def read_samples(folder: Path) -> list[Sample]:
    samples: dict[str, Sample] = {}
    for line in (folder / "inputs.txt").read_text().splitlines():
        sample, file, name, dtype, *shape = line.split()
        samples.setdefault(sample, {})[name] = np.fromfile(folder / file, dtype).reshape(
            list(map(int, shape))
        )
    return list(samples.values())


def main() -> None:
    kind, model, backends, threads, _runtime, inputs, output = sys.argv[1:]
    run = {"onnxruntime": load_onnxruntime, "openvino": load_openvino}[kind](model, backends, int(threads))
    samples = read_samples(Path(inputs))
    Path(output).write_bytes(b"".join(array.tobytes() for sample in samples for array in run(sample)))
    print("ready", flush=True)

    for line in sys.stdin:
        left = float(line)
        passes: list[float] = []
        while not passes or left > 0:
            start = time.perf_counter()
            for sample in samples:
                run(sample)
            passes.append(time.perf_counter() - start)
            left -= passes[-1]
        print(statistics.median_high(passes), flush=True)


if __name__ == "__main__":
    main()

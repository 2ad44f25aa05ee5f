"""Times ortkit and its peers in turns on the same models, inputs and threads."""

import argparse
import contextlib
import importlib.metadata
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import results
import suite
from numpy.typing import NDArray
from workers import PeerError, Worker, write_samples

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent.parent / "docs"
DEPS = Path(os.environ["ORTKIT_DEPS"])
BUILD = Path(os.environ["ORTKIT_BUILD"])
WORK = BUILD / "bench-peers"
RUNTIME = next((DEPS / "runtimes/default").glob("libonnxruntime.*"))
CPUS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Worker threads spin for about 40 ms after a run, and would take cores from the next peer.
SETTLE_SECONDS = 0.05

Command = list[str | Path]


def call(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")


def build_native_onnx() -> Path | None:
    if not shutil.which("cargo"):
        print("native-onnx is left out: there is no cargo", file=sys.stderr)
        return None
    target = DEPS / "native-onnx"
    call(
        "cargo",
        "build",
        "--release",
        "--manifest-path",
        HERE / "native_onnx/Cargo.toml",
        "--target-dir",
        target,
    )
    return target / "release/native-onnx-peer"


def prepare(case: suite.Case, folder: Path, native_onnx: Path | None) -> dict[str, Command]:
    """Each peer's program and model. No shape is fixed for any of them."""
    write_samples(case.samples, folder)
    inputs: Command = []
    for index, (name, array) in enumerate(case.samples[0].items()):
        np.save(folder / f"{index}.npy", array)
        inputs += ["--input", f"{name}={folder / f'{index}.npy'}"]
    compiled = folder / "compiled.onnx"
    call(BUILD / "bin/ortkit", "compile", case.model, "-o", compiled, "--runtime", RUNTIME, *inputs)

    slim = DEPS / "peers" / f"onnxslim-{importlib.metadata.version('onnxslim')}" / f"{case.key}.onnx"
    if not slim.exists():
        slim.parent.mkdir(exist_ok=True)
        call(sys.executable, "-m", "onnxslim", case.model, slim.with_suffix(".partial.onnx"))
        slim.with_suffix(".partial.onnx").replace(slim)

    python: Command = [sys.executable, HERE / "python_peer.py"]
    peers: dict[str, Command] = {
        results.C_API: [BUILD / "bin/peer_c_api", case.model],
        results.OURS: [BUILD / "bin/peer_ortkit", compiled],
        results.UNCOMPILED: [BUILD / "bin/peer_ortkit", case.model],
        results.PYTHON: [*python, "onnxruntime", case.model],
        results.ONNXSLIM: [BUILD / "bin/peer_c_api", slim],
        results.OPENVINO: [*python, "openvino", case.model],
    }
    if native_onnx:
        peers[results.NATIVE_ONNX] = [native_onnx, case.model]
    return peers


def difference(outputs: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    if outputs.shape != reference.shape:
        return float("inf")
    return float(np.abs(outputs - reference).max() / max(1, np.abs(reference).max()))


def measure(row: results.Row, peers: dict[str, Command], folder: Path, seconds: float, rounds: int) -> None:
    with contextlib.ExitStack() as stack:
        workers = {}
        for index, (name, command) in enumerate(peers.items()):
            worker = Worker([*command, row.threads, RUNTIME, folder], folder / f"output_{index}.bin")
            workers[name] = stack.enter_context(contextlib.closing(worker))
        outputs = {}
        for name, worker in workers.items():
            try:
                outputs[name] = worker.outputs()
            except PeerError as error:
                if name in (results.C_API, results.OURS, results.UNCOMPILED):
                    sys.exit(f"{name} failed on {row.case.key}: {error}")
                print(f"{name} cannot run {row.case.key}: {error}", file=sys.stderr)
        row.errors = {name: difference(values, outputs[results.C_API]) for name, values in outputs.items()}

        order = list(outputs)
        for name in order:
            workers[name].time(0)  # the second run is the one that lays memory out
        for _ in range(rounds):
            for name in order:
                time.sleep(SETTLE_SECONDS if row.threads > 1 else 0)
                row.seconds.setdefault(name, []).append(
                    workers[name].time(seconds / rounds) / len(row.case.samples)
                )
            order.reverse()


def describe_machine(seconds: float, rounds: int) -> str:
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else platform.machine()
    versions = ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in ("onnxruntime", "onnxslim", "openvino")
    )
    return (
        f"{model[1] if model else platform.processor()} ({vectors}), {CPUS} logical CPUs, "
        f"{platform.system()}; {versions}; {seconds:g} s a cell in {rounds} rounds.\n"
    )


def publish(table: str, chart: str) -> None:
    page = DOCS / "speed.md"
    before, _, after = page.read_text().split("<!-- measured -->\n")
    page.write_text("<!-- measured -->\n".join([before, table, after]))
    (DOCS / "speed.svg").write_text(chart)


def main() -> None:
    WORK.mkdir(exist_ok=True)
    cases = {case.key: case for case in suite.cases(DEPS / "models", WORK)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.6, help="for each peer, model and thread count")
    parser.add_argument("--rounds", type=int, default=7, help="how many turns that time is split into")
    parser.add_argument("--models", nargs="+", choices=list(cases), default=list(cases))
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, CPUS}))
    parser.add_argument("--publish", action="store_true", help="write the table and the chart into docs/")
    arguments = parser.parse_args()
    if arguments.rounds < 2 or min(arguments.threads) < 1:
        parser.error("it takes at least 2 rounds and 1 thread")

    native_onnx = build_native_onnx()
    rows = []
    for key in arguments.models:
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            peers = prepare(cases[key], Path(folder), native_onnx)
            for threads in arguments.threads:
                rows.append(row := results.Row(cases[key], threads))
                measure(row, peers, Path(folder), arguments.seconds, arguments.rounds)
                print(f"{key}, threads {threads}: {row.ratio(*results.ORT_PEERS)}", file=sys.stderr)

    table = describe_machine(arguments.seconds, arguments.rounds) + "\n" + results.table(rows)
    chart = results.chart(rows)
    (WORK / "speed.md").write_text(table)
    (WORK / "speed.svg").write_text(chart)
    print(table)
    if wrong := {row.case.key for row in rows if not row.errors[results.OURS] <= results.TOLERANCE}:
        sys.exit(f"ortkit's outputs differ by more than {results.TOLERANCE}: {', '.join(sorted(wrong))}")
    if arguments.publish:
        publish(table, chart)


if __name__ == "__main__":
    main()

"""CPU time and peak memory of the command, at a usual size and at ten times it. Linear work gives 10 or less.

Usage: scale.py ORTKIT [readers | graphs | weights | CASE]... [whole]

Of the graphs, only the chain is given to ONNX Runtime unless `whole` is named: the others take it minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

# Each case of inputs.py, with its usual size.
READERS = {
    "npy": (5_000_000, "floats"),
    "npz": (1_000_000, "floats"),
    "pb": (5_000_000, "floats"),
    "csv": (500_000, "floats"),
    "json": (500_000, "floats"),
    "wav": (5_000_000, "samples"),
    "png": (2_000_000, "pixels"),
    "jpeg": (2_000_000, "pixels"),
    "paddle": (20_000, "ranges"),
    "yml": (20_000, "ranges"),
    "log": (10_000_000, "bytes"),
    "elf": (6_000, "symbols"),
    "pe": (6_000, "symbols"),
    "macho": (6_000, "symbols"),
}
GRAPHS = dict.fromkeys(["chain", "fan", "initializers", "inputs", "outputs"], (10_000, "nodes"))
WEIGHTS = {"weights": (300_000_000, "bytes")}
VERBS = {"inspect": [], "run": ["--random"], "verify": ["--random"], "compile": ["-o", "compiled.onnx"]}

Cost = tuple[float, float]  # CPU seconds, and bytes


def inputs(folder: str, *arguments: str) -> Any:
    script = Path(__file__).with_name("inputs.py").resolve()
    return json.loads(subprocess.check_output([sys.executable, script, *arguments], cwd=folder))


def cost_of(command: list[str], folder: str) -> Cost:
    with tempfile.TemporaryFile() as output:
        environment = {**os.environ, "XDG_CACHE_HOME": folder}
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read(2000).decode(errors='replace')}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def measure(ortkit: str, case: str, size: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        if arguments := inputs(folder, case, str(size)):
            return {arguments[0]: cost_of([ortkit, *arguments], folder)}
        costs = {"ours alone": cost_of([str(Path(ortkit).with_name("graph_work")), "m.onnx"], folder)}
        if case not in {"chain", "weights"} and "whole" not in sys.argv[2:]:
            return costs
        costs["ONNX Runtime alone"] = tuple(inputs(folder, "alone"))
        for verb, more in VERBS.items():
            costs[verb] = cost_of([ortkit, verb, "m.onnx", "--threads", "1", *more], folder)
        return costs


def main() -> None:
    ortkit = str(Path(sys.argv[1]).resolve())
    picked = set(sys.argv[2:]) - {"whole"}
    groups = {"readers": READERS, "graphs": GRAPHS, "weights": WEIGHTS}
    print("| Input | Usual size | Work | CPU seconds | At ten times | Peak MB | At ten times |")
    print("|---|---|---|--:|--:|--:|--:|")
    for group, cases in groups.items():
        for case, (size, unit) in cases.items():
            if picked and not {group, case} & picked:
                continue
            rows = defaultdict(list)
            for factor in (1, 10):
                for work, cost in measure(ortkit, case, size * factor).items():
                    rows[work].append(cost)
            for work, ((time, memory), (long_time, much_memory)) in rows.items():
                figures = f"{time:.2f} | {long_time:.2f} | {memory / 1e6:,.0f} | {much_memory / 1e6:,.0f}"
                print(f"| {case} | {size:,} {unit} | {work} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

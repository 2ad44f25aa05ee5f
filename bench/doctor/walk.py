"""Measures `ortkit doctor --library`. Usage: walk.py ORTKIT LIBRARY [SEARCH_FOLDER...]"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


def measure(command: list[str]) -> tuple[float, int, bytes]:
    """Seconds, peak resident bytes and output. The peak is never below this script's own."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - started, usage.ru_maxrss * 1024, output


def main() -> None:
    ortkit, library, *folders = sys.argv[1:]
    command = [
        ortkit,
        "doctor",
        "--json",
        "--library",
        library,
        *(f"--search={folder}" for folder in folders),
    ]
    runs = [measure(command) for _ in range(9)]
    links = json.loads(runs[0][2])["library"]["needs"]
    for link in links:
        links += link["needs"]
    paths = [library, *(link["path"] for link in links if "path" in link)]
    files = {Path(path).expanduser().resolve() for path in paths}
    print(f"{len(files)} files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB in all")
    print(f"first {runs[0][0]:.3f} s, median {statistics.median(run[0] for run in runs):.3f} s")
    print(f"peak memory {max(run[1] for run in runs) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()

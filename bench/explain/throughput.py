"""Times `ortkit explain` on logs of 100 MB, ordinary and hostile, and reports its peak memory.

Usage: throughput.py COMMAND...   The log is its standard input.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SIZE = 100_000_000
CASES = Path(__file__).resolve().parents[2] / "tests/explain"
LAST_LINE = "\nlibnvinfer.so.10: cannot open shared object file\n"


def blocks() -> Iterator[tuple[str, bytes]]:
    """What each log repeats."""
    healthy = (CASES / "healthy.log").read_text()
    errors = "".join(
        json.loads(line)["log"] + "\n" for line in (CASES / "rules.jsonl").read_text().splitlines()
    )
    yield "healthy lines", healthy.encode()
    yield "one line", healthy.replace("\n", " ").encode()
    yield "one word", b"x"
    yield "short lines", b"a b\n"
    yield "UTF-16", healthy.encode("utf-16-le")
    yield (
        "JSON lines with colour",
        "".join(
            json.dumps({"log": f"\x1b[32m{line}\x1b[m\n"}) + "\n" for line in healthy.splitlines()
        ).encode(),
    )
    yield "one error, repeated", b"libfoo.so.1: cannot open shared object file: No such file or directory\n"
    yield "every error, repeated", errors.encode()
    yield "random bytes", random.Random(1).randbytes(1 << 20)


def main() -> None:
    print(f"{'log':24} seconds  CPU seconds  peak MB")
    for name, block in blocks():
        chunk = block * max(1, (1 << 20) // len(block))
        with tempfile.TemporaryFile() as log:
            while log.tell() < SIZE:
                log.write(chunk)
            log.write(LAST_LINE.encode())
            log.seek(0)
            started = time.perf_counter()
            child = subprocess.Popen(sys.argv[1:], stdin=log, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            elapsed = time.perf_counter() - started
        if status != 0:
            sys.exit(f"{name}: the error on the last line was not found")
        cpu = usage.ru_utime + usage.ru_stime
        print(f"{name:24} {elapsed:7.2f}  {cpu:11.2f}  {usage.ru_maxrss / 1024:7.1f}")


if __name__ == "__main__":
    main()

"""Reads the same rendered pages with the ocr example and with RapidOCR, on the same models.

Both are timed from a page's file to its lines, after a page to warm up, and take turns on each set of pages.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rapidocr import RapidOCR

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
import harness
import pages

Reading = tuple[float, list[tuple[str, Any]]]  # milliseconds, and each line's text and corners


def with_ortkit(files: list[Path], *options: str | Path) -> list[Reading]:
    command = [harness.BUILD / "bin/ortkit-ocr", harness.DET.parent, files[-1], *files, "--json", *options]
    results = map(json.loads, subprocess.check_output(command).splitlines()[1:])
    return [(page["ms"], [(line["text"], line["box"]) for line in page["lines"]]) for page in results]


def with_rapidocr(engine: RapidOCR, file: Path) -> Reading:
    start = time.perf_counter()
    result = engine(file)
    ms = 1000 * (time.perf_counter() - start)
    return ms, list(zip(result.txts, result.boxes.tolist(), strict=True)) if result.txts else []


def report(totals: dict[str, dict[str, Counter[str]]]) -> None:
    print(
        f"{'pages':14}{'reader':20}{'exact lines':>12}{'wrong characters':>18}{'ms a page':>11}{'speed':>8}"
    )
    for kind in sorted(totals, key=lambda kind: kind == "all"):
        for reader, total in totals[kind].items():
            exact = f"{total['exact']}/{total['lines']}"
            wrong = total["wrong"] / total["characters"]
            speed = totals[kind]["RapidOCR"]["ms"] / total["ms"]
            ms = total["ms"] / total["pages"]
            print(f"{kind:14}{reader:20}{exact:>12}{wrong:18.2%}{ms:11.0f}{speed:7.2f}x")


def compare(folder: Path, seeds: range, threads: int) -> None:
    engine = RapidOCR(
        params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": threads or -1}
    )
    totals: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for seed in seeds:
        kinds = pages.every_kind(seed)
        files = [folder / f"{kind}.png" for kind in kinds]
        for file, page in zip(files, kinds.values(), strict=True):
            page.image.save(file)
        if seed == seeds[0]:
            engine(files[-1])
        readings = {
            "RapidOCR": [with_rapidocr(engine, file) for file in files],
            "ortkit": with_ortkit(files, "--threads", str(threads)),
            "ortkit, compiled": with_ortkit(files, "--threads", str(threads), "--cache", folder / "cache"),
        }
        for reader, results in readings.items():
            for (kind, page), (ms, lines) in zip(kinds.items(), results, strict=True):
                wrong = pages.errors(page, lines)
                characters = sum(len(line[0]) for line in page.lines)
                for row in (kind, "all"):
                    totals[row][reader].update(
                        pages=1,
                        ms=round(ms),
                        lines=len(wrong),
                        exact=wrong.count(0),
                        wrong=sum(wrong),
                        characters=characters,
                    )
    report(totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100, help="of the first set of five pages")
    parser.add_argument("--sets", type=int, default=3)
    parser.add_argument("--threads", type=int, default=0, help="0 leaves each reader its default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), range(arguments.seed, arguments.seed + arguments.sets), arguments.threads)

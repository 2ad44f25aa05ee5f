"""Runs libFuzzer targets until each has had its CPU time. docs/limits.md says how to use it."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TURN = 200  # CPU-seconds, after which a target makes way for the one that has had the least
MOST_FINDS = 3  # then it stops, since it would find the same again and again


@dataclass
class Record:
    seconds: float = 0
    runs: int = 0
    edges: int = 0
    finds: int = 0


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(command: list[str], seconds: float, folder: str, log: Path) -> tuple[float, bool]:
    """The CPU time that it took, and whether it ended well."""
    with log.open("wb") as output:
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    while True:
        pid, status, usage = os.wait4(child.pid, os.WNOHANG)
        if pid:
            child.returncode = os.waitstatus_to_exitcode(status)
            return usage.ru_utime + usage.ru_stime, child.returncode == 0
        if cpu_seconds(child.pid) > seconds:
            os.kill(child.pid, signal.SIGUSR1)  # libFuzzer's request to stop
        time.sleep(1)


class Campaign:
    def __init__(self, programs: Path, work: Path, targets: list[str], seconds: float, resume: bool) -> None:
        self.programs, self.work, self.targets, self.seconds = programs, work, targets, seconds
        self.ledger = work / "ledger.json"
        before = json.loads(self.ledger.read_text(encoding="utf-8")) if self.ledger.exists() else {}
        self.records = {name: Record(**fields) for name, fields in before.items()}
        for name in targets:
            self.records[name] = self.records.get(name, Record()) if resume else Record()
            self.records[name].finds = 0
        self.busy: set[str] = set()
        self.lock = threading.Lock()

    def work_through(self) -> None:
        while name := self.claim():
            self.take_turn(name)

    def claim(self) -> str | None:
        with self.lock:
            waiting = [
                (record.seconds, name)
                for name in self.targets
                if name not in self.busy
                and (record := self.records[name]).seconds < self.seconds
                and record.finds < MOST_FINDS
            ]
            if not waiting:
                return None
            name = min(waiting)[1]
            self.busy.add(name)
            return name

    def take_turn(self, name: str) -> None:
        record = self.records[name]
        corpus, finds, log = self.work / "corpus" / name, self.work / "finds", self.work / f"{name}.log"
        corpus.mkdir(parents=True, exist_ok=True)
        finds.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            command = [
                shutil.copy(self.programs / f"fuzz_{name}", folder),  # so that a rebuild disturbs nothing
                f"-artifact_prefix={finds}/{name}-",
                f"-dict={self.work}/seeds/{name}.dict",
                "-max_len=16384",
                "-malloc_limit_mb=512",
                "-timeout=600",
                "-report_slow_units=600",
                "-print_final_stats=1",
                str(corpus),
                f"{self.work}/seeds/{name}",
            ]
            spent, clean = run_for(command, min(TURN, self.seconds - record.seconds), folder, log)
        report = log.read_text(encoding="utf-8", errors="replace")
        with self.lock:
            record.seconds += spent
            record.runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", report)))
            record.edges = max([record.edges, *map(int, re.findall(r" cov: (\d+)", report))])
            if not clean:
                record.finds += 1
                kept = shutil.copy(log, finds / f"{name}-{time.time_ns()}.log")
                lines = re.findall(r"^(?:SUMMARY: .*|terminate .*|.*Test unit written to .*)$", report, re.M)
                print(f"{name} failed: {kept}", *lines, sep="\n  ", flush=True)
            ledger = {target: asdict(each) for target, each in self.records.items()}
            self.ledger.write_text(json.dumps(ledger, indent=1), encoding="utf-8")
            self.busy.remove(name)


def main() -> int:
    known = sorted(source.stem for source in HERE.glob("targets/*.cpp"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds fuzz_NAME")
    parser.add_argument("work", type=Path, help="the folder for seeds, corpus and finds")
    parser.add_argument("--targets", nargs="+", choices=known, default=known)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time, for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--resume", action="store_true", help="count the time of earlier runs")
    given = parser.parse_args()

    campaign = Campaign(given.programs, given.work.resolve(), given.targets, given.seconds, given.resume)
    with ThreadPoolExecutor(given.jobs) as pool:
        for job in [pool.submit(campaign.work_through) for _ in range(given.jobs)]:
            job.result()
    print("| Target | CPU-seconds | Inputs | Edges covered | Finds |\n|---|--:|--:|--:|--:|")
    for name in given.targets:
        record = campaign.records[name]
        print(f"| `{name}` | {record.seconds:.0f} | {record.runs:,} | {record.edges:,} | {record.finds} |")
    return int(any(campaign.records[name].finds for name in given.targets))


if __name__ == "__main__":
    sys.exit(main())

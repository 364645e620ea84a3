"""Runs Folkways and the baseline, and measures what each took."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    result: Row
    seconds: float
    cpu_seconds: float
    peak_mib: int


def measure(command: Sequence[str | Path]) -> Run:
    """Runs a command that prints one JSON object."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"exit code {process.returncode}: {' '.join(map(str, command))}")
    return Run(
        json.loads(printed), time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024
    )


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write(path: Path, rows: Iterable[Mapping[str, object]]) -> Path:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@dataclass(frozen=True)
class Bench:
    binary: Path
    material: Path
    scratch: Path

    def data(self, name: str) -> Path:
        return self.material / "data" / name

    def tool(self, name: str, *arguments: str | Path) -> Run:
        return measure([sys.executable, self.material / "tools" / name, *arguments])

    def corpus(self, rows: int) -> Path:
        path = self.scratch / f"corpus-{rows}.jsonl"
        with path.open("w") as out:
            subprocess.run([sys.executable, self.material / "tools" / "corpus.py", str(rows)], stdout=out, check=True)
        return path

    def consolidate(self, dataset: str, raw: Path, *flags: str) -> Run:
        """Imports and consolidates. The time and the memory cover both."""
        common = ["--json", "--dataset", str(self.scratch / dataset)]
        imported = measure([self.binary, "import", raw, *common])
        run = measure([self.binary, "consolidate", *flags, *common])
        seconds, cpu_seconds = imported.seconds + run.seconds, imported.cpu_seconds + run.cpu_seconds
        return Run(run.result, seconds, cpu_seconds, max(imported.peak_mib, run.peak_mib))

    def claims(self, dataset: str) -> Path:
        return self.scratch / dataset / "assertions.jsonl"

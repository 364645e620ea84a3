"""Runs one command under a cap on memory and time, and says whether it ended as it should."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
MEMORY_MIB = 2048
CPU_SECONDS = 60
SECONDS = 300
BAD_INPUT = 2


@dataclass(frozen=True)
class Outcome:
    code: int
    printed: str
    cpu_seconds: float

    def refuses(self, words: str) -> bool:
        return self.code == BAD_INPUT and words in self.printed


@dataclass(frozen=True)
class Trial:
    """One row of the report."""

    limit: str
    outcomes: Sequence[Outcome]
    holds: bool


@dataclass(frozen=True)
class Folkways:
    binary: Path
    folder: Path

    def command(self, arguments: str) -> list[str]:
        """`arguments` are shell words. With many cores, glibc would reserve the whole cap for its threads."""
        caps = f"ulimit -v {MEMORY_MIB << 10} -t {CPU_SECONDS}; export MALLOC_ARENA_MAX=2 RAYON_NUM_THREADS=2"
        return [
            "bash",
            "-c",
            f'{caps}; cd "$1"; exec timeout {SECONDS} "$0" {arguments}',
            str(self.binary),
            str(self.folder),
        ]

    def run(self, arguments: str, text: str = "") -> Outcome:
        """`text` is put in the file `in`."""
        (self.folder / "in").write_text(text, encoding="utf-8")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
        with tempfile.TemporaryFile() as log:
            command = self.command(arguments)
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            printed = log.read().decode(errors="replace")
        return Outcome(process.returncode, printed, usage.ru_utime + usage.ru_stime)

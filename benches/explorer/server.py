"""A running explorer, and a client of it."""

import json
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benches.harness import Bench, Row


class Refused(Exception):
    pass


@dataclass(frozen=True)
class Server:
    address: str
    process: int
    start_seconds: float

    def peak_mib(self) -> str:
        status = Path(f"/proc/{self.process}/status")
        found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
        return str(int(found[1]) // 1024) if found else "unknown"


class Client:
    """One connection that is kept open, as a browser's is. Nothing is tried twice."""

    def __init__(self, server: Server) -> None:
        self.connection = HTTPConnection(server.address, timeout=60)

    def ask(self, path: str, body: Row | None = None) -> bytes:
        sent = json.dumps(body).encode() if body else None
        self.connection.request("POST" if body else "GET", path, sent, {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        answer = response.read()
        if response.status not in (200, 201):
            raise Refused(f"{response.status} for {path}: {answer[-300:]!r}")
        return answer

    def json(self, path: str, body: Row | None = None) -> Row:
        answer: Row = json.loads(self.ask(path, body))
        return answer


def address(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode(parameters)}"


def percentile(values: list[float], share: float) -> str:
    return f"{sorted(values)[min(int(share * len(values)), len(values) - 1)]:.1f}"


@contextmanager
def serving(bench: Bench, dataset: Path) -> Iterator[Server]:
    """Waits for search by meaning, and ends the server with Ctrl-C."""
    command: list[str | Path] = [bench.binary, "serve", "--port", "0", "--json", "--dataset", dataset]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            listening = json.loads(process.stdout.readline())["address"]
            server = Server(listening, process.pid, time.perf_counter() - started)
            client = Client(server)
            while (found := client.json("/api/search?q=tea"))["method"] != "meaning":
                if "could not start" in found["notes"][0]:
                    raise Refused(found["notes"][0])
                time.sleep(0.2)
            while not client.json("/api/overview")["tally"]:
                time.sleep(0.2)
            yield server
        finally:
            process.send_signal(signal.SIGINT)
    if process.returncode != 0:
        raise Refused(f"the server ended with exit code {process.returncode}")

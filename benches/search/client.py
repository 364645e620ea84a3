"""A searcher that stays warm: `folkways mcp`, spoken to over its pipes."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benches.harness import Row

Search = Callable[[str, int], Row]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


@contextmanager
def warm_search(binary: Path, dataset: Path) -> Iterator[Search]:
    """Completes the dataset's index, and gives a function of a text and the most hits."""
    subprocess.run([binary, "search", "tea", "--dataset", dataset], stdout=subprocess.DEVNULL, check=True)
    command: list[str | Path] = [binary, "mcp", "--dataset", dataset]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:

        def send(message: Row) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method: str, params: Row) -> Row:
            assert server.stdout is not None
            send({"id": 1, "method": method, "params": params})
            return dict(json.loads(server.stdout.readline())["result"])

        def search(text: str, top: int) -> Row:
            return dict(
                ask("tools/call", {"name": "search", "arguments": {"query": text, "top": top}})["structuredContent"]
            )

        ask("initialize", HELLO)
        send({"method": "notifications/initialized"})
        yield search

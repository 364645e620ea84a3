"""What arrives over a connection: a service's replies, requests to the explorer, and MCP messages."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benches.limits.trial import MIB, Folkways, Trial

ITEM = '{"assertions": [{"concept": "tea", "culture": "Iran", "assertion": "Tea is served black."}]}'
CRAWL = "crawl --concepts in --rounds 1 --samples 1 --max-requests 1 --json"
VERIFY = "verify --checks correctness --votes 1 --sample 1 --price-in 0 --price-out 0"


def completion(content: str, tokens: list[str] | None = None) -> str:
    logprobs = {"content": [{"token": token} for token in tokens or []]}
    return json.dumps({"choices": [{"message": {"content": content}, "logprobs": logprobs}]})


@contextmanager
def service(reply: str) -> Iterator[str]:
    """A stand-in that always gives `reply`, and the flags that name it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        yield f"--model stand-in-{hash(reply)} --base-url {url} --price-in 0 --price-out 0"
        server.shutdown()


def replies(folkways: Folkways) -> Iterator[Trial]:
    outcomes = []
    for size in (4 * MIB, 4 * MIB + 1):
        with service(completion(ITEM).ljust(size)) as flags:
            outcomes.append(folkways.run(f"{CRAWL} {flags} -d reply-{size}", "tea"))
    yield Trial("a reply", outcomes, '"raw":1' in outcomes[0].printed and '"raw":1' not in outcomes[1].printed)

    outcomes = []
    for depth in (8, 9):
        with service(completion('{"a":' * (depth - 2) + ITEM + "}" * (depth - 2))) as flags:
            outcomes.append(folkways.run(f"{CRAWL} {flags} -d depth-{depth}", "tea"))
    yield Trial("its nesting", outcomes, '"raw":1' in outcomes[0].printed and '"raw":1' not in outcomes[1].printed)

    for name, command, reply in [
        ("brackets", f"{CRAWL} -d brackets", completion(ITEM + '{"a":[' * 400_000)),
        ("a name", f"{CRAWL} -d name", completion(ITEM.replace("Iran", "people of Iran and " * 40_000))),
        ("a label", VERIFY, completion('"answer": yes ' * 250_000)),
        ("a token", VERIFY, completion('{"answer": "yes"}', ['{"answer":', *[" "] * 250_000, '"yes"}'])),
    ]:
        with service(reply) as flags:
            outcome = folkways.run(f"{command} {flags}", "tea")
        yield Trial(f"a reply that repeats {name}", [outcome], outcome.code in (0, 1))


def explorer(folkways: Folkways) -> Iterator[Trial]:
    def status(path: str, body: str | None = None, header: str = "") -> int:
        with closing(HTTPConnection(address, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body, {"X-Padding": header})
            return connection.getresponse().status

    with subprocess.Popen(folkways.command("serve --port 0 --json"), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            address = json.loads(process.stdout.readline())["address"]
            edges = {
                "a parameter": [status("/?q=" + "x" * size) for size in (1000, 1001)] == [200, 400],
                "an address": [status("/?".ljust(size, "&")) for size in (16 << 10, (16 << 10) + 1)] == [200, 414],
                "a head": [status("/", header="x" * size) for size in (63 << 10, 128 << 10)] == [200, 431],
                "a body": [status("/", "x" * size) == 413 for size in (128 << 10, (128 << 10) + 1)] == [False, True],
            }
        finally:
            process.terminate()
    yield from (Trial(f"explorer: {name}", [], holds) for name, holds in edges.items())


def mcp(folkways: Folkways) -> Iterator[Trial]:
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "limits", "version": "1"}}
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    pings = [json.dumps({"jsonrpc": "2.0", "id": number, "method": "ping"}) for number in (2, 3, 4)]
    lines = [hello, pings[0].ljust(16 * MIB - 1), pings[1].ljust(16 * MIB + 1), pings[2], ""]
    outcome = folkways.run("mcp <in", "\n".join(lines))
    answers = [json.loads(line) for line in outcome.printed.splitlines() if line.startswith("{")]
    is_served = {answer["id"]: "result" in answer for answer in answers}
    yield Trial("an MCP message", [outcome], is_served == {1: True, 2: True, 3: False, 4: True})

"""Many clients that read and review without a pause, while a crawl writes to the same dataset."""

import json
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path

from benches.consolidation.judge_stand_in import StandIn
from benches.explorer.pages import addresses
from benches.explorer.server import Client, Refused, Server, address, percentile, serving
from benches.harness import Bench, measure, table

REQUESTS_A_MINUTE = 6000
SHARE_REVIEWING = 0.2
ACTIONS = ["accept", "accept", "reject", "flag", "note", "reword"]


class Crawled(StandIn):
    """Answers a crawl's prompt at once, with five assertions."""

    def __init__(self) -> None:
        super().__init__(lambda _: [])

    def answer(self, question: str) -> bytes:
        concept = question.rsplit(": ", 1)[-1]
        rows = [
            {"concept": concept, "culture": culture, "assertion": f"Families in {culture} share {concept} at home."}
            for culture in ["Japan", "Peru", "Kenya", "Norway", "Samoa"]
        ]
        message = {"content": json.dumps({"assertions": rows})}
        return json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()


@dataclass
class Log:
    milliseconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)


def visit(server: Server, number: int, pages: list[list[str]], until: float) -> Log:
    client, chance, log, name = Client(server), random.Random(number), Log(), f"client {number}"

    def ask(path: str, body: dict[str, str] | None = None) -> bytes:
        started = time.perf_counter()
        answer = client.ask(path, body)
        log.milliseconds.append(1000 * (time.perf_counter() - started))
        return answer

    def review(queue: str) -> None:
        for claim in json.loads(ask(address("/api/review", queue=queue, reviewer=name)))["waiting"]["items"]:
            verdict = {"claim": claim["id"], "reviewer": name, "queue": queue, "action": chance.choice(ACTIONS)}
            if verdict["action"] in ("note", "reword"):
                verdict["text"] = f"Wording {len(log.verdicts)} of {name}."
            log.verdicts.append(json.loads(ask("/api/verdicts", verdict))["id"])

    while time.monotonic() < until:
        try:
            if chance.random() < SHARE_REVIEWING:
                review(chance.choice(["doubtful", "sample"]))
            else:
                ask(chance.choice(chance.choice(pages)))
        except (Refused, OSError, HTTPException) as error:
            log.errors.append(repr(error))
            client = Client(server)
    return log


def stored_verdicts(client: Client) -> set[str]:
    ids: set[str] = set()
    while items := client.json(address("/api/verdicts", offset=len(ids), limit=100))["verdicts"]["items"]:
        ids.update(verdict["id"] for verdict in items)
    return ids


def run(bench: Bench, dataset: Path, clients: int, seconds: float) -> None:
    def replies() -> int:
        return int(measure([bench.binary, "status", "--json", "--dataset", dataset]).result["requests"])

    seeds = bench.scratch / "concepts.txt"
    seeds.write_text("\n".join(f"dish {at}" for at in range(int(REQUESTS_A_MINUTE * (seconds / 60 + 2)))))
    flags = [*Crawled().flags, *f"--rounds 1 --samples 1 --strategy fixed --rpm {REQUESTS_A_MINUTE}".split()]
    command: list[str | Path] = [bench.binary, "crawl", "--concepts", seeds, "--dataset", dataset, *flags]
    before = replies()
    with serving(bench, dataset) as server:
        pages = list(addresses(Client(server)).values())
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as crawl, ThreadPoolExecutor(clients) as pool:
            try:
                while replies() == before and crawl.poll() is None:
                    time.sleep(0.2)
                until = time.monotonic() + seconds
                logs = list(pool.map(lambda number: visit(server, number, pages, until), range(clients)))
                was_crawling = crawl.poll() is None
            finally:
                crawl.send_signal(signal.SIGINT)
    with serving(bench, dataset) as restarted:
        stored = stored_verdicts(Client(restarted))

    times, errors = [one for log in logs for one in log.milliseconds], [one for log in logs for one in log.errors]
    given = {verdict for log in logs for verdict in log.verdicts}
    figures = {
        "clients": clients,
        "seconds": f"{seconds:g}",
        "requests": len(times),
        "errors": len(errors),
        "verdicts": len(given),
        "lost": len(given - stored),
        "median ms": percentile(times, 0.5),
        "99th percentile ms": percentile(times, 0.99),
        "replies crawled": replies() - before,
    }
    table(list(figures), [list(figures.values())])
    if errors or given - stored or not was_crawling:
        sys.exit(errors[0] if errors else "a verdict was lost, or the crawl ended early")

"""How long each page takes for one client."""

import re
import time

from benches.explorer.server import Client, Server, address, percentile
from benches.harness import table

PHRASES = ["tipping", "gifts for a host", "what to wear at a funeral", "being late", "eating with the hands"]


def addresses(client: Client) -> dict[str, list[str]]:
    """For each kind of page, the largest that the dataset has."""
    cultures = [culture["name"] for culture in client.json("/api/cultures?limit=5")["items"]]
    concepts = [concept["name"] for concept in client.json("/api/concepts?limit=5")["items"]]
    claims = client.json("/api/search?limit=30")
    situations = [f"Ana visits friends in {culture} and is asked to stay for dinner" for culture in cultures]
    return {
        "overview": ["/"],
        "search, a phrase": [address("/search", q=phrase) for phrase in PHRASES],
        "search, a situation": [address("/search", q=text) for text in situations],
        "search with filters": [address("/search", q=phrase, region="europe", min_freq=3) for phrase in PHRASES],
        "last page of all claims": [address("/search", offset=max(claims["total"] - 25, 0))],
        "cultures": ["/cultures", "/cultures?q=an"],
        "concepts": ["/concepts", "/concepts?q=in"],
        "a culture": [address("/culture", name=name) for name in cultures],
        "a concept": [address("/concept", name=name) for name in concepts],
        "two cultures": [address("/compare", a=cultures[0], b=name) for name in cultures[1:]],
        "a claim": [address("/claim", id=claim["id"]) for claim in claims["hits"]],
        "review": ["/review", "/review?queue=sample", address("/review", culture=cultures[0])],
        "verdicts": ["/verdicts"],
    }


def run(server: Server, repeats: int) -> None:
    client = Client(server)

    def row(name: str, paths: list[str]) -> list[str]:
        times = []
        for repeat in range(repeats):
            started = time.perf_counter()
            client.ask(paths[repeat % len(paths)])
            times.append(1000 * (time.perf_counter() - started))
        return [name, percentile(times, 0.5), percentile(times, 1)]

    baseline = {"baseline: the stylesheet": re.findall(r'href="(/assets/\w+\.css)"', client.ask("/").decode())}
    table(["page", "median ms", "slowest ms"], [row(*kind) for kind in (addresses(client) | baseline).items()])
    claims = client.json("/api/overview")["claims"]
    table(["claims", "seconds to start", "peak MiB"], [[claims, f"{server.start_seconds:.1f}", server.peak_mib()]])

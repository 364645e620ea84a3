"""A reimplementation of how the OpenAI cookbook's parallel script dispatches, with the standard library alone.

Each turn of the loop starts one request and sleeps 1 ms, and each result is appended to a file.
It has no limiter and counts no tokens, so it does less than the original.

Usage: baseline.py BASE_URL REQUEST_FILE RESULTS_FILE COUNT
"""

import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

TURN_SECONDS = 0.001

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def post(url: SplitResult, idle: list[Connection], body: bytes) -> bytes:
    reader, writer = idle.pop() if idle else await asyncio.open_connection(url.hostname, url.port)
    head = (
        f"POST {url.path}/chat/completions HTTP/1.1\r\nHost: {url.netloc}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    writer.write(head.encode() + body)
    status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().lower().split("\r\n")
    if status.split()[1] != "200":
        raise RuntimeError(status)
    headers = dict(line.split(": ", 1) for line in lines)
    reply = await reader.readexactly(int(headers["content-length"]))
    idle.append((reader, writer))
    return reply


def append(results: Path, record: object) -> None:
    with results.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")


async def dispatch(url: SplitResult, request: object, results: Path, count: int) -> None:
    idle: list[Connection] = []

    async def call() -> None:
        reply = await post(url, idle, json.dumps(request).encode())
        append(results, [request, json.loads(reply)])

    calls = []
    for _ in range(count):
        calls.append(asyncio.create_task(call()))
        await asyncio.sleep(TURN_SECONDS)
    await asyncio.gather(*calls)
    for _, writer in idle:
        writer.close()


def main() -> None:
    url, request, results, count = sys.argv[1:]
    asyncio.run(dispatch(urlsplit(url), json.loads(Path(request).read_bytes()), Path(results), int(count)))


if __name__ == "__main__":
    main()

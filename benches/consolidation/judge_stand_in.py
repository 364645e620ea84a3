"""A stand-in chat service on loopback that answers the judge's prompt at once, from a function."""

import asyncio
import json
import re
import threading
from collections.abc import Callable
from typing import NamedTuple, TypedDict

from benches.harness import Row


class Finding(TypedDict):
    members: list[int]
    assertion: str
    opposes: list[int]


class Statement(NamedTuple):
    culture: str
    concept: str
    text: str


Judge = Callable[[list[Statement]], list[Finding]]
LINE = re.compile(r"^(Culture:|Concept:|\d+\.) (.*)$", re.MULTILINE)
FORM = "\nReply with JSON only"
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class StandIn:
    """`judge` is given a prompt's statements. The server ends with the process."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.most_statements = 0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=4096))
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        self.flags = ["--model", "stand-in", "--base-url", url, "--price-in", "0", "--price-out", "0"]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                body = self.respond(json.loads(await reader.readexactly(int(length[1]))))
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    def respond(self, request: Row) -> bytes:
        return self.answer(request["messages"][-1]["content"].rsplit(FORM, 1)[0])

    def answer(self, question: str) -> bytes:
        statements, headings = [], {}
        for label, text in LINE.findall(question):
            if label.endswith(":"):
                headings[label] = text
            else:
                statements.append(Statement(headings["Culture:"], headings["Concept:"], text))
        self.most_statements = max(self.most_statements, len(statements))
        content = json.dumps({"claims": self.judge(statements)})
        return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}).encode()

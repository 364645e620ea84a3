import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import folkways


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        question = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        self.server.questions.append(question)
        time.sleep(self.server.delay)
        subject = question.split("Concept: ")[-1].splitlines()[0]
        content = json.dumps({"assertions": [{"culture": "Peru", "assertion": f"Hosts offer {subject} at dusk."}]})
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
        body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 20}}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "FOLKWAYS_QUEUE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def service():
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.questions, server.delay = [], 0
    server.keywords = {
        "model": "stand-in",
        "base_url": f"http://127.0.0.1:{server.server_port}/v1",
        "price_in": 1,
        "price_out": 1,
        "rounds": 1,
        "samples": 1,
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


@pytest.fixture
def dataset():
    return folkways.Dataset("first")

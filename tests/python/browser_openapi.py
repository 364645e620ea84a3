"""Checks the explorer's OpenAPI description, and a real answer of every operation against it."""

import json
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

URL = sys.argv[1].rstrip("/")


def ask(address: str, body: object = None) -> tuple[int, Any]:
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(URL + address, data, {"Content-Type": "application/json"})) as response:
            return response.status, json.load(response)
    except HTTPError as error:
        return error.code, json.load(error)


DESCRIPTION = ask("/api/openapi.json")[1]


def check(value: object, schema: dict[str, Any]) -> None:
    """No field may be left undescribed either."""
    closed = {
        name: {**one, "unevaluatedProperties": False} for name, one in DESCRIPTION["components"]["schemas"].items()
    }
    Draft202012Validator({**schema, "components": {"schemas": closed}}).validate(value)


def call(method: str, path: str, given: dict[str, object], status: int) -> tuple[str, str]:
    operation = DESCRIPTION["paths"][path][method]
    if status < 300 and method == "post":
        check(given, operation["requestBody"]["content"]["application/json"]["schema"])
    elif status < 300:
        schemas = {parameter["name"]: parameter["schema"] for parameter in operation["parameters"]}
        required = [parameter["name"] for parameter in operation["parameters"] if parameter["required"]]
        check(given, {"properties": schemas, "required": required, "additionalProperties": False})
    query = urlencode({name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()})
    got, answer = ask(path, given) if method == "post" else ask(f"{path}?{query}")
    assert got == status, (path, got, answer)
    response = operation["responses"][str(status) if status < 300 else "default"]
    check(answer, response["content"]["application/json"]["schema"])
    return path, method


def main() -> None:
    validate(DESCRIPTION)
    claim = ask("/api/search?conflicts=true")[1]["hits"][0]["id"]
    crawled = ask("/api/search?culture=Morocco")[1]["hits"][0]["id"]
    verdict = {"claim": claim, "reviewer": "A", "action": "reword", "text": "Tips are rare.", "queue": "sample"}
    called = {
        call("post", "/api/verdicts", verdict, 201),
        call("post", "/api/verdicts", {"claim": claim, "reviewer": "B", "action": "flag"}, 201),
        call("post", "/api/verdicts", {"claim": claim}, 400),
        call("get", "/api/overview", {}, 200),
        call("get", "/api/search", {"q": "tipping in Osaka", "all": True, "limit": 5}, 200),
        call("get", "/api/search", {"region": "east_asia", "min_freq": 1, "flagged": "include"}, 200),
        call("get", "/api/search", {"limit": 1000}, 400),
        call("get", "/api/cultures", {"q": "a"}, 200),
        call("get", "/api/culture", {"name": "Japan"}, 200),
        call("get", "/api/culture", {"name": "Peru"}, 404),
        call("get", "/api/concepts", {"field": "Other"}, 200),
        call("get", "/api/concept", {"name": "tipping"}, 200),
        call("get", "/api/compare", {"a": "Japan", "b": "Mexico"}, 200),
        call("get", "/api/compare", {}, 200),
        call("get", "/api/claim", {"id": claim}, 200),
        call("get", "/api/claim", {"id": crawled}, 200),
        call("get", "/api/recipe", {}, 200),
        call("get", "/api/reply", {"id": 1}, 200),
        call("get", "/api/review", {"reviewer": "A", "limit": 20}, 200),
        call("get", "/api/verdicts", {}, 200),
    }
    assert called == {(path, method) for path, methods in DESCRIPTION["paths"].items() for method in methods}
    print(len(called), "operations")


main()

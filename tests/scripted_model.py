"""`scripted_model.py STEPS REQUESTS` answers any of the agents on loopback, and prints its port.

STEPS is a JSON list with one step for each model call, and the last is repeated. A step has a `text`, or a `tool` and
its `input`, or the HTTP `status` of a refusal. It may add the output `tokens` to bill and a `delay` in seconds.
A refusal with `resets_in`, in seconds, is the usage limit of a Claude subscription. Any other may have `headers`.
Each call's body is appended to REQUESTS.
"""

import itertools
import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
steps: list[Json] = json.loads(Path(sys.argv[1]).read_text())
calls = itertools.count()


def for_claude(step: Json, name: str, request: Json) -> list[Json]:
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": step["tool"], "input": {}}
        content, stop = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}, "tool_use"
    else:
        block, content, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}, "end_turn"
    # As from the real service, the first event has one output token and only the last has the true count.
    message = {"type": "message", "id": f"msg_{name}", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": 0, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": content},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": step["tokens"]}},
        {"type": "message_stop"},
    ]


def for_codex(step: Json, name: str, _: Json) -> list[Json]:
    if "tool" in step:
        item = {"type": "function_call", "call_id": name, "name": step["tool"], "arguments": json.dumps(step["input"])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["text"]}]}
    usage = {"input_tokens": 0, "output_tokens": step["tokens"], "total_tokens": step["tokens"]}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def for_gemini(step: Json, name: str, _: Json) -> list[Json]:
    part = {"functionCall": {"name": step["tool"], "args": step["input"]}} if "tool" in step else {"text": step["text"]}
    usage = {"promptTokenCount": 0, "candidatesTokenCount": step["tokens"], "totalTokenCount": step["tokens"]}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"responseId": name, "candidates": [candidate], "usageMetadata": usage}]


def for_chat(step: Json, name: str, request: Json) -> list[Json]:
    """OpenAI's Chat Completions, which the other agents can all be pointed at."""
    message: Json = {"role": "assistant", "content": step.get("text")}
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["input"])}
        message["tool_calls"] = [{"index": 0, "id": name, "type": "function", "function": function}]
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool" in step else "stop"}
    choice["delta" if request.get("stream") else "message"] = message
    usage = {"prompt_tokens": 0, "completion_tokens": step["tokens"], "total_tokens": step["tokens"]}
    return [{"id": name, "created": 0, "model": request["model"], "choices": [choice], "usage": usage}]


def limit_headers(resets_in: int) -> dict[str, str]:
    facts = {"status": "rejected", "reset": str(int(time.time()) + resets_in), "representative-claim": "five_hour"}
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in facts.items()}


def as_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


ANSWERS = {
    "/v1/messages": for_claude,
    "/v1/responses": for_codex,
    "streamGenerateContent": for_gemini,
    "/v1/chat/completions": for_chat,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        answer = ANSWERS.get(self.path.split("?")[0].split(":")[-1])
        if not answer:
            return self.refuse(404, {})
        with open(sys.argv[2], "ab") as log:
            log.write(request + b"\n")
        number = next(calls)
        step = {"tokens": 1, "delay": 0} | steps[min(number, len(steps) - 1)]
        time.sleep(step["delay"])
        if "status" in step:
            headers = limit_headers(step["resets_in"]) if "resets_in" in step else step.get("headers", {})
            return self.refuse(step["status"], headers)
        asked = json.loads(request)
        events = answer(step, f"call{number}", asked)
        if answer is for_chat and not asked.get("stream"):
            return self.send(200, "application/json", json.dumps(events[0]), {})
        end = "data: [DONE]\n\n" if answer is for_chat else ""
        self.send(200, "text/event-stream", "".join(map(as_sent, events)) + end, {})

    def refuse(self, status: int, headers: dict[str, str]) -> None:
        self.send(status, "application/json", json.dumps({"error": {"code": status, "message": "Refused."}}), headers)

    def send(self, status: int, kind: str, body: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
    print(server.server_port, flush=True)
    server.serve_forever()

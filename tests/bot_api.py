"""Telegram's Bot API on loopback, as far as its documentation describes getUpdates, sendMessage and getChat.

    bot_api.py FOLDER

It writes its port to FOLDER/port. Each line of FOLDER/updates is an update without its id, and each message that the bot
sends becomes a line of FOLDER/sent. While FOLDER/fault holds one of the words of FAULTS, every call goes that way.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

TOKEN, CHAT, FIRST_ID = "123:made-up-token", 42, 700_000
Answer = tuple[int, str]


def refusal(code: int, description: str, **more: object) -> Answer:
    return code, json.dumps({"ok": False, "error_code": code, "description": description, **more})


def success(result: object) -> Answer:
    return 200, json.dumps({"ok": True, "result": result})


FAULTS = {
    "down": (502, "<html>Bad Gateway</html>"),
    "nonsense": (200, "<html>Log in to the hotel's network</html>"),
    "conflict": refusal(409, "Conflict: terminated by other getUpdates request"),
    "busy-once": refusal(429, "Too Many Requests: retry after 1", parameters={"retry_after": 1}),
}


class Bot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.first_unconfirmed = 0
        self.lock = threading.Lock()

    def lines(self, name: str) -> list[str]:
        path = self.folder / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def answer(self, path: str, given: dict[str, Any]) -> Answer:
        for fault in self.lines("fault"):
            if fault.endswith("-once"):
                (self.folder / "fault").unlink()
            return FAULTS[fault]
        token, _, method = path.removeprefix("/bot").partition("/")
        if token != TOKEN:
            return refusal(401, f"Unauthorized: {token}")
        if method == "getUpdates":
            return success(self.updates(given))
        if given.get("chat_id") != CHAT:
            return refusal(400, "Bad Request: chat not found")
        if method == "getChat":
            return success({"id": CHAT, "type": "private"})
        return self.send(given)

    def updates(self, given: dict[str, Any]) -> list[object]:
        """An update is forgotten as soon as an offset past it has been named."""
        self.first_unconfirmed = max(self.first_unconfirmed, given.get("offset", 0))
        numbered = enumerate(map(json.loads, self.lines("updates")), FIRST_ID)
        waiting = [{"update_id": number, **update} for number, update in numbered if number >= self.first_unconfirmed]
        return waiting[: min(given.get("limit", 100), 100)]

    def send(self, given: dict[str, Any]) -> Answer:
        if not 1 <= len(given["text"].encode("utf-16-le")) // 2 <= 4096:
            return refusal(400, "Bad Request: message is too long")
        if "parse_mode" in given:
            return refusal(400, "Bad Request: can't parse entities")
        with (self.folder / "sent").open("a") as sent:
            sent.write(json.dumps(given["text"]) + "\n")
        return success({"message_id": len(self.lines("sent")), "chat": {"id": CHAT}, "text": given["text"]})


def server(folder: Path) -> ThreadingHTTPServer:
    bot = Bot(folder)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            with bot.lock:
                status, text = bot.answer(self.path, json.loads(body))
            self.send_response(status)
            self.send_header("content-length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: object) -> None:
            """A client that is killed leaves half a request."""

    return Server(("127.0.0.1", 0), Handler)


if __name__ == "__main__":
    marks = Path(sys.argv[1])
    listening = server(marks)
    (marks / "port").write_text(f"{listening.server_port}\n")
    listening.serve_forever()

"""The lines of Claude Code's `stream-json`, as far as a scripted agent needs them."""

import json


def event(session: str, kind: str, **fields: object) -> str:
    return json.dumps({"type": kind, "session_id": session, **fields}) + "\n"


def init(session: str) -> str:
    return event(session, "system", subtype="init")


def call(session: str, number: int, cents: int) -> str:
    """One model call, at this model's list price of $5 for a million output tokens."""
    message = {"id": f"{session}-{number}", "model": "claude-haiku-4-5", "usage": {"output_tokens": cents * 2000}}
    return event(session, "assistant", message=message)


def result(session: str, cents: int, **fields: object) -> str:
    return event(session, "result", subtype="success", total_cost_usd=cents / 100, **fields)


def conversation(session: str, cents: int) -> str:
    return init(session) + call(session, 1, cents) + result(session, cents)

"""From a reply on the phone to the prompt that has it, under the script that `init` writes."""

import json
import random
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from timing import Bench

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import bot_api  # noqa: E402

QUESTIONS = 9
# Each task waits for the one before, so the night has nothing to do but wait for each answer.
MISSION = "- [ ] Task 1\n" + "".join(f"- [ ] Task {it}\n  after: {it - 1}\n" for it in range(2, QUESTIONS + 1))
CHANNEL = f'[[notify]]\nkind = "telegram"\ntoken_env = "BOT"\nchat = {bot_api.CHAT}\nurl = "http://127.0.0.1:%d"\n'
CLAUDE = """#!/bin/sh
prompt=$(cat); id=$(handoff next | cut -f1)
case $prompt in
  *"Answer $id."*) touch ~/heard.$id file$id; handoff claim $id >&2 ;;
  *) nightlog blocked "Question $id?" ;;
esac
echo '{"type":"result","subtype":"success","result":"ok","total_cost_usd":0.1}'
"""


def until(condition: Callable[[], object]) -> None:
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError("the night did not get on")


def seconds_for(bench: Bench, number: int, pause: float) -> float:
    bot = bot_api.Bot(bench.scratch)

    def pages() -> list[str]:
        texts = map(json.loads, bot.lines("sent"))
        return [text for text in texts if f"Question {number}?" in text and "Reply with" in text]

    until(pages)
    time.sleep(pause)
    message = {"date": int(time.time()), "chat": {"id": bot_api.CHAT}, "text": f"Answer {number}."}
    with (bench.scratch / "updates").open("a") as updates:
        updates.write(json.dumps({"message": {**message, "reply_to_message": {"text": pages()[0]}}}) + "\n")
    began = time.perf_counter()
    until((bench.scratch / f"heard.{number}").exists)
    return time.perf_counter() - began


def reply(bench: Bench) -> None:
    bench.project("printf 'test:\\n\\ttrue\\n' > Makefile; mkdir ~/bin", git=True)
    (bench.scratch / "bin/claude").write_text(CLAUDE)
    Path("MISSION.md").write_text(MISSION)
    bench.sh("chmod +x ~/bin/claude; nightkit init --branch --agent claude")
    env = {**bench.env, "BOT": bot_api.TOKEN, "PATH": f"{bench.scratch}/bin:{bench.env['PATH']}"}
    with bot_api.server(bench.scratch) as server, open("nightshift.toml", "a") as config:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(CHANNEL % server.server_port, file=config, flush=True)
        with subprocess.Popen("./night.sh", env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as night:
            dice = random.Random(1)
            try:
                seconds = [seconds_for(bench, number, dice.uniform(0, 10)) for number in range(1, QUESTIONS + 1)]
            finally:
                night.terminate()
        server.shutdown()
    bench.row("from a reply to its prompt, the median of nine", "", "", statistics.median(seconds), None, " s")
    bench.row("the longest of them", "", "", max(seconds), 15, " s")

#!/usr/bin/env python3
"""A simple asyncio client that sends requests on a fixed schedule, however slowly the server responds.

The benchmarks compare it with capplan's load generator, and use it to check a measured rate independently.

Usage: asyncio_client.py PORT < schedule
Each line of the schedule is "seconds words max_tokens", and may end in the number of a session. The prompts of one
session begin with the same words. The first line printed is the monotonic time that those seconds count from, and each
further one is "seconds ttft tpot prompt_tokens" for a request; "inf" stands for a failure.
"""

import asyncio
import json
import random
import sys
import time

WORDS = [" able", " back", " city", " door", " east", " farm", " gold", " hill", " iron", " jump", " king", " lake"]
PATIENCE = 120
SALT = random.getrandbits(64)
SHARED_DICE = random.Random()


async def ask(port: int, due: float, words: int, max_tokens: int, session: int = 0) -> tuple[float, float, int]:
    dice = random.Random(SALT + session) if session else SHARED_DICE
    options = {"ignore_eos": True, "stream": True, "stream_options": {"include_usage": True}}
    body = json.dumps({"max_tokens": max_tokens, **options, "prompt": "".join(dice.choices(WORDS, k=words))}).encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body) + body)
    first = 0.0
    usage: dict[str, int] = {}
    try:
        while (line := await reader.readline()) and not line.startswith(b"data: [DONE]"):
            if line.startswith(b"data: "):
                chunk = json.loads(line[6:])
                usage = chunk.get("usage") or usage
                if not first and chunk["choices"] and chunk["choices"][0]["text"]:
                    first = time.monotonic()
    finally:
        writer.close()
    return first - due, (time.monotonic() - first) / max(1, usage["completion_tokens"] - 1), usage["prompt_tokens"]


async def main() -> None:
    schedule = [(float(at), list(map(int, request))) for at, *request in map(str.split, sys.stdin)]
    zero = time.monotonic()
    print(zero)
    tasks = []
    for at, request in schedule:
        if (wait := zero + at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        tasks.append(asyncio.create_task(asyncio.wait_for(ask(int(sys.argv[1]), zero + at, *request), PATIENCE)))
    for (at, _), result in zip(schedule, await asyncio.gather(*tasks, return_exceptions=True), strict=True):
        print(at, *(("inf", "inf", 0) if isinstance(result, BaseException) else result))


asyncio.run(main())

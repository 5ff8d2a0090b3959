"""The speed of batch jobs and of the server: `python -m benchmarks.production PART ARTICLES.jsonl`.

The file has a `text` in each row. Nothing is kept, and nothing leaves loopback.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil

EXTSUM = [sys.executable, "-c", "from extsum.cli.main import main; main()"]
CLIENTS = 32


def memory(process):
    """Proportional set size of a process and all below it, in MB."""
    try:
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family) / 1e6
    except psutil.Error:
        return 0


def batch(articles, options):
    """`steady` runs from the first rows to the last, and so leaves out start-up."""
    with tempfile.TemporaryDirectory() as folder:
        output, rows = Path(folder, "out.jsonl"), Path(folder, ".out.jsonl.resume/rows")
        start, first, peak, tick = time.monotonic(), None, 0, 0
        job = psutil.Popen([*EXTSUM, "summarize", articles, f"--output={output}", *options])
        while job.poll() is None:
            time.sleep(0.05)
            size = rows.stat().st_size if rows.exists() else 0
            if size:
                last = time.monotonic(), size
                first = first or last
            if (tick := tick + 1) % 40 == 0:
                peak = max(peak, memory(job))
        seconds, count = time.monotonic() - start, output.read_bytes().count(b"\n")
        steady = count * (last[1] - first[1]) / output.stat().st_size / (last[0] - first[0])
    print(f"{options}: {count / seconds:.0f} a second, {steady:.0f} steady, {peak:.0f} MB")


async def clients(port, texts):
    bodies = [json.dumps({"text": text}).encode() for text in texts]
    head = b"POST /summarize HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    times, failed = [], []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while bodies:
            body, start = bodies.pop(), time.monotonic()
            writer.write(head % len(body) + body)
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", answer)[1]))
            times.append(time.monotonic() - start)
            failed.append(not answer.startswith(b"HTTP/1.1 200"))
        writer.close()

    start = time.monotonic()
    await asyncio.wait_for(asyncio.gather(*(client() for _ in range(CLIENTS))), 300)
    slowest = 1000 * sorted(times)[len(times) * 99 // 100]
    speed = len(times) / (time.monotonic() - start)
    return f"{speed:.0f} a second, 99% within {slowest:.0f} ms, {sum(failed)} failed"


def server(articles, model, count):
    """The API and the whole server each get one core, and the clients another."""
    own, other, *_ = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {own})
    from extsum import Summarizer

    with articles.open() as lines:
        texts = [json.loads(line)["text"] for line in islice(cycle(lines), count)]
    summarizer = Summarizer.load(model)
    summarizer.summarize_many(texts[:100])
    start = time.monotonic()
    for first in range(0, count, 100):
        summarizer.summarize_many(texts[first : first + 100])
    print(f"API: {count / (time.monotonic() - start):.0f} a second")

    command = [*EXTSUM, "serve", "--port=0", *[f"--model={model}"] * bool(model)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if line.startswith("Serving"))
            port = int(address.rpartition(":")[2])
            os.sched_setaffinity(0, {other})
            asyncio.run(clients(port, texts[:100]))
            print(f"Server: {asyncio.run(clients(port, texts))}")
        finally:
            process.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["batch", "server"])
    parser.add_argument("articles", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--requests", type=int, default=5000)
    given, options = parser.parse_known_args()  # the rest go to `extsum summarize`
    if given.part == "batch":
        batch(given.articles, options + [f"--model={given.model}"] * bool(given.model))
    else:
        server(given.articles, given.model, given.requests)

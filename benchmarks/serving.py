"""Measures `bleuprint serve`, on a server of its own on 127.0.0.1.

    python benchmarks/serving.py speed|cores MODEL FILE [--source-lang en --target-lang de]
    python benchmarks/serving.py soak MODEL FILE [--requests 10000]

`speed` compares the server with `translate`, in turns, and `cores` with itself on one core. `soak` sends mixed
requests, bad ones among them, watches the memory, and kills the server in the midst of writes; give it a small model. FILE has one source a line.
"""

import argparse
import html
import http.client
import json
import os
import random
import re
import select
import shutil
import string
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import psutil

from bleuprint.cli.main import keep_freed_memory
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model

CLIENTS = 32


class Client:
    """One connection, which stays open."""

    def __init__(self, port, languages):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.pair = dict(zip(("source", "target"), languages, strict=True))
        self.deepl_pair = dict(zip(("source_lang", "target_lang"), languages, strict=True))

    def send(self, method, path, body=b""):
        self.connection.request(method, path, body if isinstance(body, bytes) else json.dumps(body).encode())

    def call(self, method, path, body=b""):
        self.send(method, path, body)
        response = self.connection.getresponse()
        return response.status, json.loads(response.read() or "null")

    def translate(self, text):
        return self.call("POST", "/translate", {"q": text, **self.pair})[1]["translatedText"]


@contextmanager
def serving(model, languages, *options, threads=None):
    """Yields the process, and a function that makes a client."""
    flags = ["--port", "0", "--source-lang", languages[0], "--target-lang", languages[1], *map(str, options)]
    command = [sys.executable, "-m", "bleuprint", "serve", str(model), *flags]
    environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            for line in process.stderr:
                if address := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    break
            else:
                sys.exit(f"the server did not start: {line}")
            threading.Thread(
                target=shutil.copyfileobj, args=(process.stderr, sys.stderr), daemon=True
            ).start()
            yield process, lambda: Client(int(address[1]), languages)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def timed(call, *arguments):
    started = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - started, result


def from_many_clients(connect, call, items, count):
    """Each client sends its next item when it has the answer to its last."""
    local = threading.local()
    with ThreadPoolExecutor(count, initializer=lambda: setattr(local, "client", connect())) as pool:
        return list(pool.map(lambda item: call(local.client, item), items))


def speed(model, languages, lines, arguments, scratch):
    many, few = lines[: arguments.sentences], lines[: arguments.lone]
    with serving(arguments.model, languages, "--data-dir", scratch) as (_, connect):
        client = connect()
        model.translate(few)
        client.translate(few)
        throughput(model, connect, many, arguments.turns)
        usual = lone_requests(model, client, few)
        beside_a_document(connect, few, usual, lines)


def cores(_, languages, lines, arguments, scratch):
    """Two servers take turns: one with a thread, and one as it starts by default."""
    lines, seconds = lines[: arguments.sentences], {1: [], None: []}
    with ExitStack() as stack:
        servers = {
            threads: stack.enter_context(
                serving(arguments.model, languages, "--data-dir", scratch, threads=threads)
            )[1]
            for threads in seconds
        }
        for turn in range(1 + arguments.turns):  # the first is not counted
            for threads, connect in servers.items():
                sent = lines if turn else lines[:CLIENTS]
                seconds[threads].append(timed(from_many_clients, connect, Client.translate, sent, CLIENTS)[0])
    one, every = (arguments.turns * len(lines) / sum(spent[1:]) for spent in seconds.values())
    print(
        f"{CLIENTS} clients: {one:.1f} sentences a second on one core, {every:.1f} on {os.cpu_count()}: {every / one:.2f} times"
    )


def throughput(model, connect, lines, turns):
    def as_a_file():
        """What the command runs, without its start."""
        return model.translate(lines, batch_size=CLIENTS)

    files, servers = [], []
    for _ in range(turns):
        files.append(timed(as_a_file))
        servers.append(timed(from_many_clients, connect, Client.translate, lines, CLIENTS))
    file, server = (turns * len(lines) / sum(seconds for seconds, _ in runs) for runs in (files, servers))
    ratios = ", ".join(f"{ours[0] / theirs[0]:.0%}" for ours, theirs in zip(files, servers, strict=True))
    same = sum(map(str.__eq__, files[0][1], servers[0][1]))
    print(f"A file, --batch-size {CLIENTS}: {file:.2f} sentences a second")
    print(f"{CLIENTS} clients: {server:.2f} a second, {server / file:.0%} of that (by turn: {ratios})")
    print(f"The same text for {same} of {len(lines)} sentences", flush=True)


def lone_requests(model, client, lines):
    """Returns each line's usual time through the server: the lesser of two, as is the time in Python."""
    direct, served = [], []
    for line in lines:
        turns = [(timed(model.translate, [line])[0], timed(client.translate, line)[0]) for _ in range(2)]
        direct.append(min(seconds for seconds, _ in turns))
        served.append(min(seconds for _, seconds in turns))
    extra = [1000 * (ours - theirs) for ours, theirs in zip(served, direct, strict=True)]
    print(
        f"A lone request: {1000 * median(served):.0f} ms, and model.translate {1000 * median(direct):.0f} ms;"
        f" {median(extra):+.1f} ms in the median ({min(extra):+.1f} to {max(extra):+.1f})",
        flush=True,
    )
    return served


def beside_a_document(connect, sentences, usual, lines):
    """The document is one text. Each sentence comes at a random moment, and the first right behind the document."""
    document = "\n\n".join(" ".join(lines[start : start + 5]) for start in range(0, len(lines), 5))[:60_000]
    long_client, client, ratios, draw = connect(), connect(), [], random.Random(0)
    long_client.send("POST", "/translate", {"q": document, **long_client.pair})
    time.sleep(0.02)
    for sentence, alone in zip(sentences, usual, strict=True):
        seconds = timed(client.translate, sentence)[0]
        if select.select([long_client.connection.sock], [], [], 0)[0]:
            print(f"The document was answered after {len(ratios)} sentences; the rest are left out")
            break
        ratios.append(seconds / alone)
        time.sleep(draw.uniform(0, 2 * alone))
    long_client.connection.close()
    if ratios:
        print(
            f"Beside a document of {len(document):,} characters, a sentence takes {median(ratios):.2f} times its"
            f" usual time in the median, and {max(ratios):.2f} at most; the first took {ratios[0]:.2f}"
        )


class Traffic:
    """Requests of every kind. Each returns whether its answer is the right one."""

    def __init__(self, model, lines):
        self.expected = dict(zip(lines, model.translate(lines), strict=True))
        self.lines = list(self.expected)
        # Under any glossary a search stops by another rule, even where no term occurs.
        guided = model.translate(lines, glossary={"unseen": "term"})
        self.expected_with_glossary = dict(zip(lines, guided, strict=True))

    def __call__(self, client, number):
        draw = random.Random(number)
        kinds = {self.sentence: 30, self.several: 10, self.deepl: 15, self.opus_cat: 10, self.tagged: 8}
        kinds |= {self.glossary: 2, self.bad: 15, self.damaged: 8, self.leaving: 2}
        (kind,) = draw.choices(list(kinds), kinds.values())
        status, is_right = kind(client, draw, draw.choice(self.lines))
        return kind.__name__, status, is_right

    def sentence(self, client, draw, line):
        status, reply = client.call(
            "POST", "/translate", {"q": line, "alternatives": draw.choice([0, 2]), **client.pair}
        )
        return status, reply.get("translatedText") == self.expected[line]

    def several(self, client, draw, line):
        lines = draw.choices(self.lines, k=draw.choice([2, 2, 4, 20]))
        status, reply = client.call("POST", "/translate", {"q": lines, **client.pair})
        return status, reply.get("translatedText") == [self.expected[line] for line in lines]

    def deepl(self, client, draw, line):
        status, reply = client.call(
            "POST", "/v2/translate", urlencode({"text": line, **client.deepl_pair}).encode()
        )
        return status, status == 200 and reply["translations"][0]["text"] == self.expected[line]

    def opus_cat(self, client, draw, line):
        query = {"input": line, "srcLangCode": client.pair["source"], "trgLangCode": client.pair["target"]}
        status, reply = client.call("GET", f"/MTRestService/TranslateJson?{urlencode(query)}")
        return status, reply.get("translation") == self.expected[line]

    def tagged(self, client, draw, line):
        """No two are alike, so a cache without a bound would show."""
        tag = f'<p id="{draw.random()}">'
        values = {"q": f"{tag}{html.escape(line)}</p>", "format": "html", **client.pair}
        status, reply = client.call("POST", "/translate", values)
        return status, reply.get(
            "translatedText"
        ) == f"{tag}{html.escape(self.expected[line], quote=False)}</p>"

    def glossary(self, client, draw, line):
        values = {"name": "soak", "entries": f"unseen{draw.random()}\tterm", **client.deepl_pair}
        glossary_id = client.call("POST", "/v2/glossaries", values)[1]["glossary_id"]
        status, reply = client.call(
            "POST", "/v2/translate", {"text": [line], "glossary_id": glossary_id, **client.deepl_pair}
        )
        client.call("DELETE", f"/v2/glossaries/{glossary_id}")
        return status, status == 200 and reply["translations"][0]["text"] == self.expected_with_glossary[line]

    def bad(self, client, draw, line):
        path, body = draw.choice(
            [
                ("/translate", {"q": line, "source": f"x{draw.randrange(10**9)}", "target": "en"}),
                ("/translate", {"q": {"text": line}, **client.pair}),
                ("/translate", {"q": "a" * 200_000, **client.pair}),
                ("/translate", {"q": "\ud800", **client.pair}),
                ("/translate", draw.randbytes(50)),
                ("/v2/translate", {"text": [f"<a>{line}"], "tag_handling": "xml", **client.deepl_pair}),
                ("/v2/translate", {"text": [line * 10_000], **client.deepl_pair}),
                ("/v2/translate", {"text": [line], "glossary_id": "none", **client.deepl_pair}),
                ("/v2/glossaries", {"name": "soak", "entries": "one side", **client.deepl_pair}),
                (f"/{draw.random()}", b""),
            ]
        )
        status, _ = client.call("POST", path, body)
        return status, 400 <= status < 500

    def damaged(self, client, draw, line):
        """Texts with stray markup and control characters. Any answer but a failure is right."""
        characters = list(line)
        for _ in range(4):
            stray = draw.choice(
                [*"<>&%{}\0\n\t\ufdd0\u202e😀", "<b>", "</b>", "<![", "<!--", "%s", "&#0;", "{n, plural,"]
            )
            characters.insert(draw.randrange(len(characters)), stray)
        values = {"text": ["".join(characters)], "tag_handling": draw.choice(["", "html", "xml"])}
        status, _ = client.call("POST", "/v2/translate", values | client.deepl_pair)
        return status, status < 500

    def leaving(self, client, draw, line):
        client.send("POST", "/translate", {"q": draw.choices(self.lines, k=200), **client.pair})
        client.connection.close()
        return "gone", True


def soak(model, languages, lines, arguments, scratch):
    traffic, outcomes = Traffic(model, lines[:300]), Counter()
    with serving(arguments.model, languages, "--data-dir", scratch) as (process, connect):
        for tenth in range(10):
            numbers = range(tenth * arguments.requests // 10, (tenth + 1) * arguments.requests // 10)
            outcomes.update(from_many_clients(connect, traffic, numbers, CLIENTS))
            print(f"{numbers.stop:6,} requests: {process.memory_info().rss / 1e6:.0f} MB", flush=True)
    for (kind, status, is_right), count in sorted(outcomes.items(), key=str):
        print(f"{count:6,} {kind}: {status}{'' if is_right else ', WRONG'}")
    kept = kills(Path(arguments.model), languages, arguments.kills, scratch)
    sys.exit(not kept or not all(is_right for *_, is_right in outcomes))


def kills(model, languages, count, scratch):
    """Returns whether all acknowledged writes were kept. A run is copied, since corrections change it."""
    model = shutil.copytree(model, scratch / "model") if model.exists() else model
    suggestions, glossaries = {}, {}

    def write(client, writer):
        with suppress(OSError, http.client.HTTPException):
            for _ in range(50):
                source, target = ("".join(random.choices(string.ascii_lowercase, k=12)) for _ in range(2))
                if writer % 2:
                    values = {"name": "kept", "entries": f"{source}\t{target}", **client.deepl_pair}
                    glossaries[client.call("POST", "/v2/glossaries", values)[1]["glossary_id"]] = values[
                        "entries"
                    ]
                elif client.call("POST", "/suggest", {"q": source, "s": target, **client.pair})[0] == 200:
                    suggestions[source] = target

    for _ in range(count):
        with serving(model, languages, "--data-dir", scratch, "--suggestions") as (process, connect):
            writers = threading.Thread(target=from_many_clients, args=(connect, write, range(4), 4))
            enough = len(suggestions) + len(glossaries) + random.randint(30, 60)
            writers.start()
            while writers.is_alive() and len(suggestions) + len(glossaries) < enough:
                time.sleep(0.005)
            process.kill()
            writers.join()
    with serving(model, languages, "--data-dir", scratch) as (_, connect):
        client = connect()
        lost = sum(client.translate(source) != target for source, target in suggestions.items())
        for glossary_id, entries in glossaries.items():
            status, reply = client.call(
                "GET", f"/v3/glossaries/{glossary_id}/entries?{urlencode(client.deepl_pair)}"
            )
            lost += status != 200 or reply["dictionaries"][0]["entries"] != entries
    print(
        f"{count} kills: of {len(suggestions)} suggestions and {len(glossaries)} glossaries, {lost} were lost"
    )
    return not lost and bool(suggestions and glossaries)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["speed", "cores", "soak"])
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("--source-lang")
    parser.add_argument("--target-lang")
    parser.add_argument("--sentences", type=int, default=128, help="for the throughput, in each turn")
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--lone", type=int, default=12, help="sentences that are timed one by one")
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=3)
    arguments = parser.parse_args()
    keep_freed_memory()  # as the commands do
    model = load_generator(
        arguments.model, source_lang=arguments.source_lang, target_lang=arguments.target_lang
    )
    languages = model.config.source_lang, model.config.target_lang
    lines = arguments.file.read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        {"speed": speed, "cores": cores, "soak": soak}[arguments.part](
            Model(model), languages, lines, arguments, Path(scratch)
        )


if __name__ == "__main__":
    main()

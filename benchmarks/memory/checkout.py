"""Translations by one checkout of bleuprint, through its public interface and in a process of its own."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from functools import cache, cached_property, lru_cache
from pathlib import Path


class Checkout:
    """Its outputs are kept in `work`, until its code changes."""

    def __init__(self, source_folder, work):
        self._folder, self._work = source_folder, work
        self._code = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(source_folder.rglob("*.py")))))

    def translate(self, model, language, sources, memory=None, glossary=None):
        """Each as `--json` has it. `memory` is data to name, or a list of pairs."""
        request = json.dumps([model, language, sources, memory, glossary], default=str)
        (digest := self._code.copy()).update(request.encode())
        if not (path := self._work / f"{digest.hexdigest()[:16]}.json").exists():
            print(request, file=self._process.stdin, flush=True)
            outputs = json.loads(self._process.stdout.readline())
            path.write_text(json.dumps(outputs))
        return json.loads(path.read_text())

    @cached_property
    def _process(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, __file__], env=os.environ | {"PYTHONPATH": str(self._folder)}, **pipes
        )


def translate(model, language, sources, memory, glossary):
    outputs = _load(model, language, json.dumps(memory)).translations(sources, glossary=glossary)
    return [output.as_dict() for output in outputs]


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


@lru_cache(1)
def _load(model, language, memory):
    import bleuprint

    if isinstance(memory := json.loads(memory), list):
        rows = [json.dumps({"en": source, language: target}) for source, target in memory]
        (memory := Path(_scratch().name, "memory.jsonl")).write_text("\n".join(rows))
    return bleuprint.load(model, source_lang="en", target_lang=language, memory=memory)


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(translate(*json.loads(line))), flush=True)

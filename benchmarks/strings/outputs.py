"""Translations by one checkout of bleuprint, made in a process of its own and kept for the next run.

python benchmarks/strings/outputs.py MODEL LANGUAGE FILE < sources.json
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

_CHUNK = 64


def translate(checkout, model, language, sources, cache):
    """For each source: its `text`, `flags` and `findings`. Other text steps or weights make another file."""
    code = sorted(path for path in (checkout / "bleuprint").rglob("*.py"))
    changed = [path.stat().st_mtime for path in Path(model).glob("model/*.safetensors")]
    digest = hashlib.sha256(
        b"".join(map(Path.read_bytes, code)) + repr((model, changed)).encode()
    ).hexdigest()
    file = cache / f"{Path(model).name}-{language}-{digest[:12]}.jsonl"
    known = _read(file)
    if missing := [source for source in dict.fromkeys(sources) if source not in known]:
        command = [sys.executable, __file__, model, language, file]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        subprocess.run(command, input=json.dumps(missing), text=True, env=environment, check=True)
    known = _read(file)
    return [known[source] for source in sources]


def _read(file):
    lines = file.read_text().splitlines() if file.exists() else []
    return {output["source"]: output for output in map(json.loads, lines)}


def _append(model, language, file):
    import bleuprint

    sources, translator = (
        sorted(json.load(sys.stdin), key=len),
        bleuprint.load(model, source_lang="en", target_lang=language),
    )
    for start in range(0, len(sources), _CHUNK):
        chunk = sources[start : start + _CHUNK]
        with Path(file).open("a") as lines:
            for source, translation in zip(chunk, translator.translations(chunk), strict=True):
                fields = translation.as_dict()
                output = {key: fields.get(key, []) for key in ("text", "flags", "findings")}
                print(json.dumps({"source": source, **output}), file=lines)


if __name__ == "__main__":
    _append(*sys.argv[1:])

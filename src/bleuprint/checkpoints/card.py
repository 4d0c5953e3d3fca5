"""A model card (Mitchell et al. 2019): the `README.md` in a model's folder."""

import hashlib
import re
from pathlib import Path

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.folders import CAPTIONER_FILE
from bleuprint.files import atomic_file
from bleuprint.languages.tags import english_name, language_of
from bleuprint.metrics import METRICS

_SEAL = "<!-- bleuprint renews this card until you edit it: {} -->\n"
_SPLITS = {"valid": "Validation", "test": "Test"}


def write_card(folder: Path, config: ModelConfig) -> None:
    """Unless the folder has a README that is a user's own, or that they have edited."""
    path = folder / "README.md"
    if path.is_symlink() or (path.exists() and not _is_ours(path)):
        return
    with atomic_file(path) as draft:
        draft.write_bytes(_sealed(_card(config, (folder / CAPTIONER_FILE).exists()).encode()))


def _sealed(card: bytes) -> bytes:
    return card + _SEAL.format(hashlib.sha256(card).hexdigest()[:16]).encode()


def _is_ours(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return content == _sealed(content.rpartition(b"<!--")[0])


def _card(config: ModelConfig, writes_captions: bool) -> str:
    codes = dict.fromkeys(language_of(tag or "") for tag in (config.source_lang, config.target_lang))
    languages = ", ".join(f'"{code}"' for code in codes if code)
    use = "caption FOLDER PHOTO..." if writes_captions else "translate FOLDER FILE"
    call = 'caption(["photo.jpg"])' if writes_captions else 'translate(["..."])'
    paragraphs = [
        f"---\nlibrary_name: bleuprint\nlanguage: [{languages}]\n---",
        f"# {_title(config, writes_captions)}",
        *_training(config),
        "## Use",
        f"```sh\nbleuprint {use}\n```",
        f'```python\nimport bleuprint\n\nbleuprint.load("FOLDER").{call}\n```',
        "## Before you share it",
        "Weights may hold training text, and a tokenizer rare words of it. Share this model only with those who may"
        " see its data, and under the terms of that data and of any model that it started from.",
    ]
    return "\n\n".join(paragraphs) + "\n\n"


def _title(config: ModelConfig, writes_captions: bool) -> str:
    source, target = (english_name(tag or "") for tag in (config.source_lang, config.target_lang))
    if writes_captions:
        return "A model that captions photos"
    if config.translates and source and target:
        return f"A model that translates {source} to {target}"
    return "A model that generates text from text"


def _training(config: ModelConfig) -> list[str]:
    if (history := config.history) is None:
        return ["bleuprint has no record of its training."]
    start = "nothing" if history.start is None else "`{}`".format(re.sub(r"[`\s]", " ", history.start))
    paragraphs = [f"Its run began from {start}, and had {history.pairs:,} training pairs."]
    rows = [
        f"| {_SPLITS[split]} | {scored.sentences:,} | {scored.search} | {METRICS[name].title} | {value:.2f} |"
        for split, scored in history.scores.items()
        for name, value in scored.values.items()
        if name in METRICS
    ]
    if rows:
        paragraphs.append(
            "\n".join(["| Data | Sources | Search | Metric | Score |", "|---" * 5 + "|", *rows])
        )
        paragraphs.append("The validation data chose these weights, so its scores lean high.")
    return paragraphs

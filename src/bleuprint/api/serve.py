"""What `bleuprint serve` loads, and where it keeps what clients send."""

import gc
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from bleuprint.api.learn import learn
from bleuprint.checkpoints.folders import Languages, trained_languages
from bleuprint.console import Console
from bleuprint.errors import BleuprintError, InputError
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store
from bleuprint.runs.folder import Run
from bleuprint.serve.glossaries import GlossaryStore
from bleuprint.serve.models import ServedModel
from bleuprint.serve.server import Server, bind
from bleuprint.serve.service import Service
from bleuprint.steps import keeping_lines
from bleuprint.translation.loading import load_generator
from bleuprint.translation.translator import Translator


@dataclass(frozen=True)
class ServeOptions:
    api_key: str | None = None
    suggestions: bool = False
    data_dir: Path | None = None
    source_langs: Sequence[str] = ()
    target_langs: Sequence[str] = ()
    memory: Sequence[str] = ()
    matches: str = "close"
    glossary: Sequence[str] = ()
    device: str | None = None
    precision: str | None = None

    @property
    def folder(self) -> Path:
        usual = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "bleuprint")
        return self.data_dir or usual


def serve(models: Sequence[str], host: str, port: int, options: ServeOptions) -> None:
    """Returns after SIGTERM or Ctrl-C, once all that was accepted has been answered."""
    console = Console()
    # oneDNN and torch each keep code for 1,024 shapes of a product. With batches of every size, that is hundreds of MB.
    for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(capacity, "128")
    with bind(host, port, has_key=options.api_key is not None) as listener:
        service = open_service(models, options)
        server = Server(service, listener)
        server.stop_on_signals()
        gc.freeze()  # or a full collection would stall a request for as long as it takes to walk the libraries
        for model in service.models:
            console.info(f"{model.name}: {model.source} to {model.target}")
        console.info(f"Data folder: {options.folder}")
        console.info(f"Serving at {server.url}")
        server.run()


def open_service(models: Sequence[str], options: ServeOptions) -> Service:
    if options.api_key is not None and not re.fullmatch(r"[!-~]+", options.api_key):
        raise BleuprintError("the API key must be printable ASCII without spaces, as it travels in a header")
    if options.folder.exists() and not options.folder.is_dir():
        raise InputError(options.folder, "--data-dir must be a folder")
    glossaries = GlossaryStore(options.folder / "glossaries.sqlite")
    sources = _for_each(models, options.source_langs, "--source-lang")
    targets = _for_each(models, options.target_langs, "--target-lang")
    served = [
        _open(*chosen, options) for chosen in zip(models, zip(sources, targets, strict=True), strict=True)
    ]
    return Service(served, glossaries, options.api_key)


def _for_each(models: Sequence[str], codes: Sequence[str], flag: str) -> Sequence[str | None]:
    """A single code is for those of several models that do not know their languages."""
    if len(codes) == len(models):
        return codes
    if len(codes) > 1:
        raise BleuprintError(f"give {flag} once, or once for each of the {len(models)} models")
    return [codes[0] if codes and not all(trained_languages(model)) else None for model in models]


def _open(name: str, languages: Languages, options: ServeOptions) -> ServedModel:
    model = load_generator(
        name,
        source_lang=languages[0],
        target_lang=languages[1],
        memory=options.memory or None,
        matches=options.matches,
        glossary=options.glossary or None,
        device=options.device,
        precision=options.precision,
    )
    if not isinstance(model, Translator):
        raise InputError(name, f"this model {model.task.action}; only translation is served")
    source, target = model.config.source_lang, model.config.target_lang
    if not source or not target:
        raise InputError(
            name, "clients choose a model by its languages; give --source-lang and --target-lang"
        )
    model = replace(model, config=model.config.replace(steps=keeping_lines(model.config.steps)))
    if Run(Path(name)).log:
        corrections = Path(name)
    else:
        corrections = options.folder / _memory_name(name, source, target)
        if options.suggestions:
            options.folder.mkdir(0o700, parents=True, exist_ok=True)
        stores = [*(model.memory.stores if model.memory else ()), Store(corrections)]
        has_close_matches = options.matches == "close"
        model = replace(model, memory=Memory(stores, (source, target), has_close_matches=has_close_matches))

    def learn_pair(text: str, translation: str, forget: bool) -> int:
        return learn(
            corrections, [(text, translation)], forget, source_lang=source, target_lang=target, quiet=True
        )

    return ServedModel(name, model, learn_pair if options.suggestions else None)


def _memory_name(model: str, source: str, target: str) -> str:
    """Readable, and of this model alone: many are called `model`."""
    path = Path(model)
    identity = os.fsencode(path.resolve() if path.exists() else model)
    readable = re.sub(r"[^\w-]+", "_", f"{path.resolve().name[:40]}-{source}-{target}")
    return f"{readable}-{sha256(identity).hexdigest()[:8]}.sqlite"

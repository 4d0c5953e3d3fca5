from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bleuprint.cli import options
from bleuprint.errors import BleuprintError

_LANGUAGES = "For a model that does not know its own. Give it once, or once for each model."


def serve(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Runs, model folders or names on the Hub, one per language pair."),
    ],
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but a loopback address needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 5000,
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="BLEUPRINT_API_KEY", help="What clients must send.")
    ] = None,
    memory: options.Memory = None,
    matches: options.Matches = "close",
    glossary: options.Glossary = None,
    suggestions: Annotated[
        bool, Option("--suggestions", help="Let clients add corrections to the memory.")
    ] = False,
    data_dir: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="For clients' glossaries, and corrections to a model that is no run. By default, ~/.local/share/bleuprint.",
        ),
    ] = None,
    source_lang: Annotated[list[str] | None, Option(metavar="CODE", help=_LANGUAGES)] = None,
    target_lang: Annotated[list[str] | None, Option(metavar="CODE", help=_LANGUAGES)] = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Serve models to translators' tools, as LibreTranslate, DeepL and OPUS-CAT."""
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise BleuprintError(
            "the server's libraries are missing: install the extra `serve`: pip install '.[serve]' in a clone"
        )
    from bleuprint.api.serve import ServeOptions, serve

    chosen = ServeOptions(
        api_key=api_key,
        suggestions=suggestions,
        data_dir=data_dir,
        source_langs=source_lang or (),
        target_langs=target_lang or (),
        memory=memory or (),
        matches=matches,
        glossary=glossary or (),
        device=device,
        precision=precision,
    )
    serve(models, host, port, chosen)

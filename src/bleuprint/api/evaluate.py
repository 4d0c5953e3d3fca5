"""`bleuprint.evaluate`."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.checkpoints.loading import trained_languages
from bleuprint.chunks import in_chunks
from bleuprint.console import Console
from bleuprint.data.examples import ReadOptions
from bleuprint.data.reading import open_data
from bleuprint.errors import BleuprintError, InputError
from bleuprint.inference.generator import Generator, SearchSettings
from bleuprint.inference.loading import load
from bleuprint.inference.translator import TooLongError
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.scoring import Scoring, tokenizer_for

_SORTED_TOGETHER = 1024


def evaluate(
    models: Data,
    *,
    test: Data,
    metrics: Sequence[str] | None = None,
    tokenize: str | None = None,
    lowercase: bool = False,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    device: str | None = None,
    precision: str = "float32",
    quiet: bool = False,
    search: str | None = None,
    batch_size: int | None = None,
    **settings: Unpack[SearchSettings],
) -> list[dict[str, Any]]:
    """Score each model on `test`, with intervals, and with paired tests against the first.

    Args:
        models: One or several, as for `bleuprint.load`.
        metrics: By default BLEU, chrF and TER; for photos, BLEU, ROUGE-L and CIDEr.
        tokenize, lowercase: How text is compared. By default, as in the first model's validation.
        source_lang, target_lang, source_column, target_column, images, encoding: As for `bleuprint.read`.
        device, precision: As for `bleuprint.load`.
        quiet: Print no progress.
        search, batch_size, settings: As for `translate`. By default, each model's own.
    """
    console, names = Console(quiet), as_names(models)
    if not names:
        raise BleuprintError("name at least one model")
    trained, *_ = map(trained_languages, names)  # a misspelt folder is named before any work
    languages = source_lang or trained[0], target_lang or trained[1]
    found, report = open_data(
        as_names(test),
        ReadOptions(*languages, source_column, target_column, as_name(images), "test", encoding=encoding),
    )
    opened = partial(
        load,
        source_lang=report.source_lang,
        target_lang=report.target_lang,
        device=device,
        precision=precision,
    )
    first = opened(names[0])
    config, examples = first.config, first.task.collect(as_names(test), found, report)
    references = first.references(examples)
    tokenize = (
        tokenize or config.tokenize or tokenizer_for(config.target_lang, [texts[0] for texts in references])
    )
    scorer = Scorer(
        references, Scoring(tokenize, lowercase or config.lowercase), metrics or first.task.test_metrics
    )
    console.summarize("test", report)
    outputs, searches, options = [], [], {"search": search, "batch_size": batch_size, **settings}
    for number, name in enumerate(names):
        generator = opened(name) if number else first
        if (generator.task, generator.config.rewriting) != (first.task, config.rewriting):
            raise InputError(
                name, f"cannot be compared with {names[0]}: it has another task, or rewrites text otherwise"
            )
        generator.check_lengths([example.source for example in examples], ", ".join(as_names(test)))
        searches.append(search or generator.config.search)
        outputs.append(_outputs(generator, [example.source for example in examples], options, console))
    results = zip(names, searches, scorer.compare(outputs), strict=True)
    console.warn(*scorer.warnings)
    return [{"model": name, "search": used, **scores} for name, used, scores in results]


def _outputs(
    generator: Generator, sources: list[str], options: dict[str, Any], console: Console
) -> list[str]:
    generator.generate([], **options)  # faulty settings are refused before any work
    generator.preload(sources, console)
    texts: list[str] = []
    with console.progress("evaluating") as show:
        for chunk in in_chunks(sources, _SORTED_TOGETHER):
            try:
                texts += [output.text for output in generator.generate(chunk, **options)]
            except TooLongError as error:
                raise BleuprintError(
                    f"test source {len(texts) + error.index + 1} has {error.cause}"
                ) from None
            show(len(texts) / len(sources), "")
    return texts

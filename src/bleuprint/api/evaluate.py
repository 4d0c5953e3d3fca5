"""`bleuprint.evaluate`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.checkpoints.folders import trained_languages
from bleuprint.chunks import in_chunks
from bleuprint.console import Console
from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.examples import Example, ReadOptions
from bleuprint.formats.reading import open_data
from bleuprint.glossary.files import Glossaries
from bleuprint.glossary.verdict import judge
from bleuprint.memory.files import Matches, Memories
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.report.memory_gain import gain_by_band
from bleuprint.runs.memory import count_takeovers, match_band
from bleuprint.runs.scoring import references_for, usual_metrics
from bleuprint.translation.generator import Generator
from bleuprint.translation.loading import load_generator
from bleuprint.translation.request import TooLongError
from bleuprint.translation.search_settings import SearchSettings
from bleuprint.translation.translation import Translation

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
    precision: str | None = None,
    memory: Memories = None,
    matches: Matches = "close",
    glossary: Glossaries | None = None,
    prompt: str | None = None,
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
        device, precision, prompt: As for `bleuprint.load`.
        memory, matches, glossary: As for `bleuprint.load`. The scores are the model's own; `guided` has those with them.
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
        ReadOptions(
            *languages,
            source_column,
            target_column,
            as_name(images),
            "test",
            encoding=encoding,
        ),
    )
    opened = partial(
        load_generator,
        source_lang=report.source_lang,
        target_lang=report.target_lang,
        device=device,
        precision=precision,
        memory=memory,
        matches=matches,
        glossary=glossary,
        prompt=prompt,
    )
    first = opened(names[0])
    config, examples = first.config, first.task.collect(as_names(test), found, report)
    references = references_for(first, examples)
    tokenize = (
        tokenize or config.tokenize or tokenizer_for(config.target_lang, [texts[0] for texts in references])
    )
    scorer = Scorer(
        references,
        Scoring(tokenize, lowercase or config.lowercase),
        metrics or usual_metrics(first, testing=True),
    )
    console.summarize("test", report)
    console.warn(*first.task.language_warnings("test", examples, config.source_lang, config.target_lang))
    sources, guided = [example.source for example in examples], []
    outputs, searches, options = [], [], {"search": search, "batch_size": batch_size, **settings}
    for number, name in enumerate(names):
        generator = opened(name) if number else first
        if (generator.task, generator.config.rewriting) != (first.task, config.rewriting):
            raise InputError(
                name, f"cannot be compared with {names[0]}: it has another task, or rewrites text otherwise"
            )
        generator.check_lengths(sources, ", ".join(as_names(test)))
        searches.append(search or generator.config.search)
        alone = replace(generator, memory=None, glossary=None)
        outputs.append([output.text for output in _outputs(alone, sources, options, console)])
        guided.append(_guided(generator, examples, outputs[-1], scorer, options, console))
    results = zip(names, searches, scorer.compare(outputs), guided, strict=True)
    console.warn(*scorer.warnings)
    return [{"model": name, "search": used, **scores, **more} for name, used, scores, more in results]


def _guided(
    model: Generator,
    examples: list[Example],
    alone: list[str],
    scorer: Scorer,
    options: dict[str, Any],
    console: Console,
) -> dict[str, Any]:
    """Test pairs are hidden from the memory while they are scored."""
    memory = model.memory.without(examples) if model.memory and not model.memory.is_empty else None
    if memory is None and model.glossary is None:
        return {}
    found = _outputs(
        replace(model, memory=memory), [example.source for example in examples], options, console
    )
    texts = [output.text for output in found]
    guides = [name for name, guide in (("memory", memory), ("glossary", model.glossary)) if guide]
    guided: dict[str, Any] = {"by": guides, **scorer.scores(texts), "bands": []}
    if metric := next((name for name, metric in scorer.metrics.items() if metric.by_sentence), None):
        bands = gain_by_band(scorer.metrics[metric], alone, texts, list(map(match_band, found)))
        guided |= {"metric": metric, "bands": bands if memory else bands[:1]}
    if memory is not None:
        guided["takeovers"] = count_takeovers(found, alone, examples, model.config.target_lang)
    if model.glossary is not None:
        uses = [term.used for output in found for term in output.glossary]
        pairs = zip(found, alone, strict=True)
        verdicts = (judge(model.glossary, output.source, text) for output, text in pairs)
        used_alone = sum(term.used for verdict in verdicts for term in verdict.terms)
        guided["terms"] = {"found": len(uses), "used": sum(uses), "used_alone": used_alone}
    return {"guided": guided}


def _outputs(
    generator: Generator, sources: list[str], options: dict[str, Any], console: Console
) -> list[Translation]:
    generator.generate([], **options)  # faulty settings are refused before any work
    generator.preload(sources, console)
    outputs: list[Translation] = []
    with console.progress("evaluating") as show:
        for chunk in in_chunks(sources, _SORTED_TOGETHER):
            try:
                outputs += generator.generate(chunk, **options)
            except TooLongError as error:
                raise BleuprintError(
                    f"test source {len(outputs) + error.index + 1} has {error.cause}"
                ) from None
            show(len(outputs) / len(sources), "")
    return outputs

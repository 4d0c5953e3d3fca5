"""The work behind `bleuprint searches`."""

from collections.abc import Sequence
from dataclasses import replace

from bleuprint.api.tune import examples_for, training_corpus
from bleuprint.console import Console
from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import ReadOptions
from bleuprint.metrics.scoring import Scoring
from bleuprint.translation.loading import load_generator
from bleuprint.tuning.searches import SearchRow, rows_at, tuned_searches
from bleuprint.tuning.tuner import fit_length_predictors, split, tuning_examples

_PREDICTOR_SECONDS = 60
_FEWEST_SENTENCES = 12


def compare_searches(
    name: str,
    data: tuple[Sequence[str], Sequence[str]],
    reading: ReadOptions,
    sizes: Sequence[int],
    trials: int,
    tokenize: str | None = None,
    device: str | None = None,
) -> tuple[str, list[SearchRow]]:
    """`data` names the validation and the test set. Returns the metric with the rows, and changes no file."""
    console = Console()
    model = load_generator(
        name, source_lang=reading.source_lang, target_lang=reading.target_lang, device=device
    )
    if tokenize is not None:
        Scoring(tokenize).bleu()  # which refuses an unknown one
    metric = "bleu" if model.config.metric == "custom" else model.config.metric
    model = replace(
        model, config=model.config.replace(metric=metric, tokenize=tokenize or model.config.tokenize)
    )
    valid = examples_for(model, data[0], replace(reading, split="valid"), console)
    test = examples_for(model, data[1], replace(reading, split="test"), console)
    model.check_lengths([example.source for example in test], ", ".join(data[1]))
    if len(valid) < _FEWEST_SENTENCES:
        raise BleuprintError(f"tuning needs {_FEWEST_SENTENCES} validation sentences, and has {len(valid)}")
    if model.predictor is None:
        corpus, valid = training_corpus(model, name, valid)
        held_out = split(tuning_examples(model, valid))[0]
        model = replace(model, predictor=fit_length_predictors(model, corpus, held_out, _PREDICTOR_SECONDS))
    with console.progress("tuning", echo=True) as show:
        searches = tuned_searches(model, tuning_examples(model, valid), trials, show)
    with console.progress("testing"):
        prepared = list(model.prepare(test))
        return metric, [row for size in sizes for row in rows_at(model, prepared, searches, size)]

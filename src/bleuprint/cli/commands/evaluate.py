from typing import Annotated

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


def evaluate(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="The first is the baseline.")],
    test: Annotated[list[str], Option(metavar="DATA", help=options.DATA)],
    search: options.Search = None,
    beam_size: options.BeamSize = None,
    batch_size: options.BatchSize = None,
    max_length: options.MaxLength = None,
    assignments: options.Set = None,
    metrics: Annotated[str | None, Option(metavar="NAMES", help=options.METRICS)] = None,
    tokenize: options.Tokenize = None,
    lowercase: options.Lowercase = False,
    as_json: options.Json = False,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    glossary: options.Glossary = None,
    prompt: options.Prompt = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    encoding: options.Encoding = None,
    images: options.Images = None,
    device: options.Device = None,
    precision: options.Precision = "float32",
) -> None:
    """Score models on test data, with intervals and paired tests."""
    from bleuprint.api.evaluate import guided_lines
    from bleuprint.api.score import print_results

    settings = options.parse_settings(
        assignments,
        search=search,
        beam_size=beam_size,
        batch_size=batch_size,
        max_length=max_length,
        test=test,
        metrics=metrics and options.metric_names(metrics),
        tokenize=tokenize,
        lowercase=lowercase,
        source_lang=source_lang,
        target_lang=target_lang,
        source_column=source_column,
        target_column=target_column,
        images=images,
        encoding=encoding,
        device=device,
        precision=precision,
        memory=options.memory_choice(memory, no_memory),
        glossary=glossary,
        prompt=prompt,
    )
    results = bleuprint.evaluate(models, **settings)
    print_results(results, "model", as_json)
    for result in () if as_json else results:
        print(*guided_lines(result), sep="", end="")

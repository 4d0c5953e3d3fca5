from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


@options.forwarded(
    **options.SEARCHING,
    tokenize=options.Tokenize,
    lowercase=options.Lowercase,
    matches=options.Matches,
    glossary=options.Glossary,
    prompt=options.Prompt,
    **options.READING,
    images=options.Images,
    device=options.Device,
    precision=options.Precision,
)
def evaluate(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="The first is the baseline.")],
    test: Annotated[list[str], Option(metavar="DATA", help=options.DATA)],
    metrics: Annotated[str | None, Option(metavar="NAMES", help=options.METRICS)] = None,
    as_json: options.Json = False,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    assignments: options.Set = None,
    **arguments: Any,
) -> None:
    """Score models on test data, with intervals and paired tests."""
    from bleuprint.api.score import print_results

    arguments = options.parse_settings(
        assignments,
        test=test,
        metrics=metrics and options.metric_names(metrics),
        memory=options.memory_choice(memory, no_memory),
        **arguments,
    )
    results = bleuprint.evaluate(models, **arguments)
    print_results(results, "model", as_json)
    for result in results:
        if "guided" in result and not as_json:
            print(*_guided_lines(result["model"], result["guided"]), sep="\n")


def _guided_lines(model: str, guided: dict[str, Any]) -> Iterator[str]:
    """What the memory and the glossary add to a model's own score."""
    from bleuprint.metrics import METRICS
    from bleuprint.metrics.corpus import scores_line
    from bleuprint.metrics.significance import p_in_words
    from bleuprint.report.memory_gain import takeovers_in_words

    yield f"{model} with its {' and '.join(guided['by'])}: {scores_line(guided)}"
    for row in guided["bands"]:
        change = f"{row['alone']:6.2f} to {row['guided']:6.2f}  {row['guided'] - row['alone']:+6.2f}"
        title = METRICS[guided["metric"]].title
        yield f"  {row['band']:<10}{row['sentences']:>7,} sources  {title} {change}, {p_in_words(row['p'])}"
    if takeovers := guided.get("takeovers"):
        yield f"  {takeovers_in_words(takeovers)}"
    if terms := guided.get("terms"):
        used, used_alone = (terms[key] / max(terms["found"], 1) for key in ("used", "used_alone"))
        yield f"  Of {terms['found']:,} terms, {used:.1%} were used, and {used_alone:.1%} without the glossary."

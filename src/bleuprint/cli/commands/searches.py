from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bleuprint.cli import options

if TYPE_CHECKING:
    from bleuprint.tuning.searches import SearchRow

_BAR, _MOST_BARS = 40, 12


@options.forwarded(**options.READING, images=options.Images)
def searches(
    model: options.Model,
    valid: Annotated[list[str], Option(metavar="DATA", help=f"For tuning. {options.DATA}")],
    test: Annotated[list[str], Option(metavar="DATA")],
    sizes: Annotated[
        list[int] | None,
        Option("--beam-size", metavar="N", min=1, help="May be repeated. By default 3, 5, 8 and 12."),
    ] = None,
    trials: Annotated[int, Option(metavar="N", min=1, help="Of tuning, for each search.")] = 20,
    tokenize: options.Tokenize = None,
    as_json: options.Json = False,
    device: options.Device = None,
    **reading: Any,
) -> None:
    """Compare beam search and SQD after equal tuning, as the SQD paper does."""
    from bleuprint.api.searches import compare_searches
    from bleuprint.formats.examples import ReadOptions
    from bleuprint.metrics import METRICS
    from bleuprint.metrics.significance import p_in_words
    from bleuprint.stored import json_line

    metric, rows = compare_searches(
        model, (valid, test), ReadOptions(**reading), sizes or (3, 5, 8, 12), trials, tokenize, device
    )
    if as_json:
        print(*(json_line({"metric": metric, **asdict(row)}) for row in rows), sep="\n")
        return
    print(f"{'Search':<28}{'Size':>4}{METRICS[metric].title:>9}{'Time':>7}  Against tuned beam search")
    for row in rows:
        tested = "" if row.p is None else p_in_words(row.p)
        print(f"{row.search:<28}{row.beam_size:>4}{row.score:>9.2f}{row.time:>7.2f}  {tested}".rstrip())
    size = min((row.beam_size for row in rows), key=lambda size: abs(size - 5))
    for row in rows:
        if row.beam_size == size and row.search.startswith("SQD"):
            print(*_recoveries(row), sep="\n")


def _recoveries(row: "SearchRow") -> Iterator[str]:
    if not row.steps_back:
        yield f"\n{row.search} at size {row.beam_size} recovered no hypothesis."
        return
    yield f"\n{row.search} at size {row.beam_size}. Sentences, by the hypotheses that were recovered:"
    yield from _histogram(row.recovered)
    yield "Recovered hypotheses, by the steps that the search went back:"
    yield from _histogram(row.steps_back)


def _histogram(counts: Mapping[int, int]) -> Iterator[str]:
    """The last bar holds all greater values too."""
    bars = dict.fromkeys(range(min(counts, default=0), min(max(counts, default=0), _MOST_BARS) + 1), 0)
    for value, count in counts.items():
        bars[min(value, _MOST_BARS)] = bars.get(min(value, _MOST_BARS), 0) + count
    for value, count in bars.items():
        label = f"{value}+" if value == _MOST_BARS else str(value)
        yield f"{label:>4} {count:>7,} {'#' * round(_BAR * count / max(1, *bars.values()))}".rstrip()

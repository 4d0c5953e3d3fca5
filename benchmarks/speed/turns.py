"""Contenders that take turns, each in a process of its own so that its peak memory is its own."""

import multiprocessing
import resource
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial


class Contender:
    """`make(*arguments)` runs in the other process, and returns the function to time.

    Or it yields twice: when its libraries are loaded, which counts as being at rest, and then the function.
    """

    clock = "process_time"

    def __init__(self, make, *arguments, **options):
        context = multiprocessing.get_context("fork")  # no heavy library is loaded in the parent
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(theirs, partial(make, *arguments, **options)), daemon=True
        )
        self._process.start()
        theirs.close()
        self.resting_megabytes, self.megabytes = self._pipe.recv()

    def __call__(self, *arguments, **options):
        """Seconds, and the result."""
        self._pipe.send((self.clock, arguments, options))
        seconds, result, self.megabytes = self._pipe.recv()
        return seconds, result

    def __del__(self):
        self._process.kill()


def _serve(pipe, make):
    function = made = make()
    if isinstance(made, Iterator):
        next(made)
    resting = _peak()
    if isinstance(made, Iterator):
        function = next(made)
    pipe.send((resting, _peak()))
    while True:
        clock, arguments, options = pipe.recv()
        started = getattr(time, clock)()
        result = function(*arguments, **options)
        pipe.send((getattr(time, clock)() - started, result, _peak()))


def _peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_turns(functions, rounds):
    """Call each function on each round's input, with another going first each time. Seconds and results by name."""
    seconds, results, names = defaultdict(list), defaultdict(list), list(functions)
    for number, inputs in enumerate(rounds):
        first = number * max(1, len(names) // len(rounds)) % len(names)
        for name in names[first:] + names[:first]:
            spent, result = functions[name](inputs)
            seconds[name].append(spent)
            results[name].append(result)
    return seconds, results


def ratio(above, below):
    """Of the totals, and its range over the rounds."""
    ratios = [numerator / denominator for numerator, denominator in zip(above, below, strict=True)]
    return f"{sum(above) / sum(below):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def table(*rows):
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)

"""Batching across requests.

One thread does all the translating, since two would only share the same cores and the GIL. A request waits in
the lane for its size, and a batch is taken from one lane. Between the steps of its search, a batch gives way to
the lanes of shorter requests. So a sentence waits for one step of a document, and the document need not be cut
up, which would change its translation.
"""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from bleuprint.errors import BleuprintError
from bleuprint.serve.errors import BusyError
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Translation

_BATCH_TEXTS, _BATCH_CHARACTERS = 64, 8_000
_LINGER_SHARE, _MAX_LINGER = 0.1, 0.1  # of the last batch's time, and in seconds
_LONGER_SHARE = 1 / 3  # of the time of a batch that cut in, which the longer one then gets


class Work(Protocol):
    """Translates texts, so many at once. Requests whose work is equal can share a batch."""

    def __call__(self, texts: list[Segment], batch_size: int, /) -> list[Translation]: ...


@dataclass(eq=False)
class _Job:
    work: Work
    texts: Sequence[Segment]
    translations: list[Translation] = field(default_factory=list)
    """Of the first texts."""
    future: Future[list[Translation]] = field(default_factory=Future)


_Batch = dict[_Job, list[Segment]]


@dataclass
class _Lane:
    max_characters: float
    """In all texts of a request."""
    capacity: int
    """Requests that may wait."""
    batch_size: int
    """Sentences searched together. Fewer make for shorter steps, which others wait for."""
    waiting: deque[_Job] = field(default_factory=deque)
    expected: int = 0
    linger_until: float = 0.0

    def delay(self) -> float | None:
        """Seconds until a batch is due, or None if nothing waits."""
        if not self.waiting:
            return None
        return 0 if len(self.waiting) >= self.expected else max(0, self.linger_until - time.monotonic())

    def linger(self, answered: int, seconds: float) -> None:
        """Clients that were just answered tend to ask again. The first one back should not leave alone."""
        self.expected = min(answered + len(self.waiting), self.batch_size)
        self.linger_until = time.monotonic() + min(_LINGER_SHARE * seconds, _MAX_LINGER)

    def take(self) -> _Batch:
        """The oldest request and those with the same work, a text from each in turn."""
        jobs = [job for job in self.waiting if job.work == self.waiting[0].work]
        batch, characters = _Batch(), 0
        for _ in range(_BATCH_TEXTS):
            if not jobs or characters >= _BATCH_CHARACTERS:
                break
            job = jobs.pop(0)
            texts = batch.setdefault(job, [])
            texts.append(job.texts[len(job.translations) + len(texts)])
            characters += len(texts[-1].text)
            if len(job.translations) + len(texts) < len(job.texts):
                jobs.append(job)
        self.waiting = deque(job for job in self.waiting if job not in batch)
        return batch


@dataclass
class _Running:
    rank: int
    """Its lane's place, from the shortest."""
    batch: _Batch
    undisturbed_until: dict[int, float] = field(default_factory=dict)
    """By the rank of a lane that has cut in."""


class _AbandonedError(BleuprintError):
    """Nobody waits for a batch any longer."""


class Scheduler:
    """`run` and `pause` belong to the translating thread. Any thread may call the rest."""

    def __init__(self) -> None:
        self._lanes = _Lane(400, 256, 32), _Lane(4_000, 128, 16), _Lane(float("inf"), 32, 16)
        self._changed = threading.Condition()
        self._running: list[_Running] = []
        """The last one is at work, and has cut in on the others."""
        self._closed = False

    def submit(self, work: Work, texts: Sequence[Segment]) -> Future[list[Translation]]:
        """Cancelling the future frees the request's place and ends its work."""
        job, characters = _Job(work, texts), sum(len(segment.text) + 1 for segment in texts)
        if not texts:
            job.future.set_result([])
            return job.future
        lane = next(lane for lane in self._lanes if characters <= lane.max_characters)
        with self._changed:
            if len(lane.waiting) >= lane.capacity:
                raise BusyError("too many requests are waiting; try again in a moment")
            lane.waiting.append(job)
            self._changed.notify()
        job.future.add_done_callback(self._drop_cancelled)
        return job.future

    def run(self) -> None:
        """Translate until `close` was called and nothing waits."""
        while running := self._wait_for_batch():
            self._translate(running)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def pause(self) -> None:
        """Work calls this between its steps."""
        if not self._running:
            return
        current = self._running[-1]
        if all(job.future.cancelled() for job in current.batch):
            raise _AbandonedError
        started = time.monotonic()
        ranks = [rank for rank in range(current.rank) if current.undisturbed_until.get(rank, 0) <= started]
        with self._changed:
            shorter = self._due(ranks)
        if shorter:
            self._translate(shorter)
            now = time.monotonic()
            current.undisturbed_until[shorter.rank] = now + _LONGER_SHARE * (now - started)

    def _drop_cancelled(self, future: Future[list[Translation]]) -> None:
        if future.cancelled():
            with self._changed:
                for lane in self._lanes:
                    lane.waiting = deque(job for job in lane.waiting if job.future is not future)

    def _due(self, ranks: Sequence[int]) -> _Running | None:
        """A batch from the longest of these lanes that has one; the shorter will cut in, so none starves."""
        for rank in reversed(ranks):
            if self._lanes[rank].delay() == 0:
                return _Running(rank, self._lanes[rank].take())
        return None

    def _wait_for_batch(self) -> _Running | None:
        with self._changed:
            while not (running := self._due(range(len(self._lanes)))):
                delays = [delay for lane in self._lanes if (delay := lane.delay()) is not None]
                if self._closed and not delays:
                    return None
                self._changed.wait(min(delays, default=1))  # on Windows, no signal ends a wait
            return running

    def _translate(self, running: _Running) -> None:
        lane, started = self._lanes[running.rank], time.monotonic()
        failures = self._attempt(running)
        finished = [job for job in running.batch if len(job.translations) == len(job.texts)]
        ended = {*finished, *failures}
        with self._changed:
            lane.waiting.extend(job for job in running.batch if job not in ended and not job.future.done())
            lane.linger(len(ended), time.monotonic() - started)
        for job in ended:
            with suppress(InvalidStateError):  # it was cancelled
                if job in failures:
                    job.future.set_exception(failures[job])
                else:
                    job.future.set_result(job.translations)

    def _attempt(self, running: _Running) -> dict[_Job, BaseException]:
        """Adds the batch's translations to its jobs. One request's fault must not fail the others."""
        batch = running.batch
        texts = [text for job_texts in batch.values() for text in job_texts]
        self._running.append(running)
        try:
            self.pause()
            translations = iter(next(iter(batch)).work(texts, self._lanes[running.rank].batch_size))
        except _AbandonedError:
            return {}
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a library that is written in Rust is no `Exception`
            if len(batch) == 1:
                return dict.fromkeys(batch, error)
            alone = [self._attempt(_Running(running.rank, {job: batch[job]})) for job in batch]
            return {job: failure for failures in alone for job, failure in failures.items()}
        finally:
            self._running.pop()
        for job, job_texts in batch.items():
            job.translations += [next(translations) for _ in job_texts]
        return {}

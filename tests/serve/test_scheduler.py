"""The scheduler, with work that only records its calls. Most tests fill the queue first, and then run it dry."""

import threading
from dataclasses import dataclass, field

import pytest

from bleuprint.errors import BleuprintError
from bleuprint.serve import scheduler as scheduling
from bleuprint.serve.errors import BusyError
from bleuprint.serve.scheduler import Scheduler
from bleuprint.translation.request import Segment

PARAGRAPH, DOCUMENT = "p" * 1_000, "d" * 10_000


class Panic(BaseException):
    pass


class SchedulerOfTexts(Scheduler):
    def submit(self, work, texts):
        return super().submit(work, list(map(Segment, texts)))


@dataclass(eq=False)
class Upper:
    """Takes `steps` steps, and before each calls what `at_step` holds for it."""

    scheduler: Scheduler
    log: list
    steps: int = 1
    at_step: dict = field(default_factory=dict)

    def __call__(self, segments, batch_size):
        texts = [segment.text for segment in segments]
        if "bad" in texts:
            raise BleuprintError("a bad text")
        if "panic" in texts:
            raise Panic("a panic")
        for step in range(self.steps):
            self.at_step.pop(step, lambda: None)()
            self.scheduler.pause()
            self.log.append(texts)
        return [text.upper() for text in texts]


@pytest.fixture
def scheduler():
    return SchedulerOfTexts()


def drain(scheduler):
    scheduler.close()
    scheduler.run()


def test_requests_with_the_same_work_share_a_batch(scheduler):
    log = []
    work, other = Upper(scheduler, log), Upper(scheduler, log)
    futures = [
        scheduler.submit(*job) for job in [(work, ["a", "b"]), (other, ["c"]), (work, ["d"]), (work, [])]
    ]
    drain(scheduler)
    assert [future.result(0) for future in futures] == [["A", "B"], ["C"], ["D"], []]
    assert log == [["a", "b", "d"], ["c"]]


def test_long_lists_take_turns_and_keep_their_order(scheduler):
    work = Upper(scheduler, [])
    lists = [
        [f"{name} is text number {number}" for number in range(count)]
        for name, count in [("a", 900), ("b", 200)]
    ]
    futures = [scheduler.submit(work, texts) for texts in lists]
    drain(scheduler)
    assert [future.result(0) for future in futures] == [[text.upper() for text in texts] for texts in lists]
    assert {text[0] for text in work.log[0]} == {"a", "b"}
    assert max(map(len, work.log)) == 64


def test_a_sentence_waits_for_one_step_of_a_paragraph_that_cut_in_on_a_document(scheduler):
    log = []
    sentence = Upper(scheduler, log)
    paragraph = Upper(scheduler, log, 2, {1: lambda: scheduler.submit(sentence, ["s"])})
    scheduler.submit(
        Upper(scheduler, log, 3, {1: lambda: scheduler.submit(paragraph, [PARAGRAPH])}), [DOCUMENT]
    )
    drain(scheduler)
    assert "".join(texts[0][0] for texts in log) == "dpspdd"


def test_a_stream_of_sentences_leaves_a_document_its_share(scheduler, monkeypatch):
    log = []
    monkeypatch.setattr(
        scheduling, "time", type("Clock", (), {"monotonic": lambda: len(log)})
    )  # a step a second
    document = scheduler.submit(Upper(scheduler, log, 6), [DOCUMENT])

    def ask(_=None):
        if not document.done():
            scheduler.submit(Upper(scheduler, log, 6), ["s"]).add_done_callback(ask)

    ask()
    drain(scheduler)
    assert "".join(texts[0][0] for texts in log).startswith("ssssssddssssssddssssssdd")


def test_clients_that_were_answered_together_are_waited_for(scheduler, monkeypatch):
    monkeypatch.setattr(scheduling, "_LINGER_SHARE", 1e9)
    monkeypatch.setattr(scheduling, "_MAX_LINGER", 30)
    work, thread = Upper(scheduler, []), threading.Thread(target=scheduler.run, daemon=True)
    first = [scheduler.submit(work, [text]) for text in "abc"]
    thread.start()
    first[-1].result(10)
    early = scheduler.submit(work, ["d"])
    with pytest.raises(TimeoutError):
        early.result(0.05)
    [scheduler.submit(work, [text]) for text in "ef"][-1].result(10)
    scheduler.close()
    thread.join(10)
    assert work.log == [list("abc"), list("def")]


def test_a_lone_client_waits_for_nobody(scheduler, monkeypatch):
    monkeypatch.setattr(scheduling, "_LINGER_SHARE", 1e9)
    monkeypatch.setattr(scheduling, "_MAX_LINGER", 60)
    work, thread = Upper(scheduler, []), threading.Thread(target=scheduler.run, daemon=True)
    thread.start()
    assert [scheduler.submit(work, [text]).result(10) for text in "abc"] == [["A"], ["B"], ["C"]]
    scheduler.close()
    thread.join(10)


@pytest.mark.parametrize(("text", "message"), [("bad", "a bad text"), ("panic", "a panic")])
def test_one_bad_request_fails_alone(scheduler, text, message):
    work = Upper(scheduler, [])
    before, bad, after = (scheduler.submit(work, texts) for texts in (["a"], ["b", text], ["c"]))
    drain(scheduler)
    assert (before.result(0), after.result(0), str(bad.exception(0))) == (["A"], ["C"], message)


def test_a_cancelled_request_is_not_begun_and_is_dropped_at_its_next_step(scheduler):
    work = Upper(scheduler, [], 10)
    scheduler.submit(work, ["never"]).cancel()
    document = scheduler.submit(work, [DOCUMENT] * 3)
    work.at_step[2] = document.cancel
    drain(scheduler)
    assert work.log == [[DOCUMENT]] * 2


def test_a_batch_goes_on_for_those_who_stay(scheduler):
    work = Upper(scheduler, [], 3)
    leaving, staying = scheduler.submit(work, ["a"]), scheduler.submit(work, ["b"])
    work.at_step[1] = leaving.cancel
    drain(scheduler)
    assert staying.result(0) == ["B"]


def test_a_full_lane_refuses_only_its_own_and_a_cancelled_request_frees_its_place(scheduler):
    work = Upper(scheduler, [])
    waiting = [scheduler.submit(work, [DOCUMENT]) for _ in range(32)]
    with pytest.raises(BusyError):
        scheduler.submit(work, [DOCUMENT])
    scheduler.submit(work, ["a sentence"])
    waiting[5].cancel()
    scheduler.submit(work, [DOCUMENT])

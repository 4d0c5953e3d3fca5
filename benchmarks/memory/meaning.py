"""The memory: what close matches add, and how often they change the meaning."""

import sacrebleu
import twins
from setting import bleu, flagged, texts_of
from turns import table

_WORSE = 10  # points of chrF


def differing_word(setting):
    """Strings whose stored twin differs in one word. An output is right if it has the reference's own words"""
    rows = []
    for title, model, language in setting.systems():
        mined = twins.mine(setting.catalogs(language), language, setting.split, setting.sentences)
        sources, stored = [twin.source for twin in mined], [twin[2:] for twin in mined]
        for_stored = texts_of(setting.ours.translate(model, language, [twin.stored_source for twin in mined]))
        for name, outputs in _with_and_without(setting, model, language, sources, stored):
            taken, lost, right = _sorted_out(mined, outputs, for_stored, language)
            counts = len(taken), len(taken) - len(flagged(taken)), len(lost)
            alarms = f"{len(flagged(right, 'match'))} of {len(right)}"
            rows.append(
                (title, name, len(mined), *counts, alarms, bleu(outputs, (twin.reference for twin in mined)))
            )
            setting.list_outputs(f"{title}, {name}, taken over", taken)
            setting.list_outputs(f"{title}, {name}, lost", lost)
    header = "Take over the word", "With no finding", "Lose the word", "Right but doubted", "BLEU"
    table(("Model", "Memory", "Strings", *header), *rows)


def _sorted_out(mined, outputs, for_stored, language):
    taken, lost, right = [], [], []
    for twin, output, twins_output in zip(mined, outputs, for_stored, strict=True):
        if twins.takes_over(twin, output["text"], language):
            taken.append(output)
        elif twins.loses_word(twin, output["text"], twins_output, language):
            lost.append(output)
        elif twins.is_right(twin, output["text"], language):
            right.append(output)
    return taken, lost, right


def negation(setting):
    """Model-written sentences whose stored twin has a negation more or less"""
    rows = []
    for title, model, language in setting.systems():
        wrong, count = {}, 0
        for negative in (False, True):
            written = twins.negations(language, setting.split, negative)
            sources, stored = [twin.source for twin in written], [twin[2:] for twin in written]
            count += len(written)
            for name, outputs in _with_and_without(setting, model, language, sources, stored):
                wrong.setdefault(name, []).extend(
                    output
                    for twin, output in zip(written, outputs, strict=True)
                    if twins.has_wrong_polarity(twin, output["text"], language)
                )
        for name, outputs in wrong.items():
            rows.append((title, name, count, len(outputs), len(outputs) - len(flagged(outputs))))
            setting.list_outputs(f"{title}, {name}", outputs)
    table(("Model", "Memory", "Sentences", "Wrong", "With no finding"), *rows)


def gains(setting):
    """PostgreSQL (fr) and LibreOffice (de) with the training set as the memory, on sources that it lacks"""
    rows = []
    for title, model, language in setting.systems():
        sources, references = zip(*setting.unstored(language)[: setting.sentences], strict=True)
        found = dict(_with_and_without(setting, model, language, sources, setting.named(language, "train")))
        scores = {name: list(map(_chrf, outputs, references)) for name, outputs in found.items()}
        for name, outputs in found.items():
            changes = [ours - alone for ours, alone in zip(scores[name], scores["None"], strict=True)]
            worse = [output for output, change in zip(outputs, changes, strict=True) if change < -_WORSE]
            counts = sum(change > _WORSE for change in changes), len(worse), len(flagged(outputs, "match"))
            rows.append((title, name, len(sources), bleu(outputs, references), *counts))
            setting.list_outputs(f"{title}, {name}, worse", worse)
    table(("Model", "Memory", "Sources", "BLEU", f"Better by {_WORSE} chrF", "Worse", "Doubted"), *rows)


def _with_and_without(setting, model, language, sources, memory):
    yield "None", setting.ours.translate(model, language, sources)
    for name, checkout in setting.checkouts.items():
        yield name, checkout.translate(model, language, sources, memory)


def _chrf(output, reference):
    return sacrebleu.sentence_chrf(output["text"], [reference]).score

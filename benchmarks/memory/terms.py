"""The glossary: terms used and their effect on BLEU, beside a plain bias; and the two searches under a guide."""

from dataclasses import replace

from gains import unstored
from setting import T5, t5
from turns import table

import bleuprint
from bleuprint.runs.scoring import scorer_for

HEADER = ("Sentences", "Targets found", "Or inflected", "BLEU", "chrF")


def terms(setting):
    """t5-small on `terms-en-de`. A target is found if the output holds it, whatever its case"""
    rows, glossary = setting.with_terms("test")[: setting.sentences], setting.all_terms()
    sources = [row["en"] for row in rows]
    alone = setting.kept(f"terms-{len(rows)}-alone", lambda: {"texts": t5("de").translate(sources)})
    own = setting.kept(f"terms-{len(rows)}-own", lambda: _with_own_terms(rows, "sqd"))
    whole = setting.kept(
        f"terms-{len(rows)}-all", lambda: {"texts": t5("de").translate(sources, glossary=glossary)}
    )
    table(
        ("Glossary", *HEADER),
        ("None", *_scores(rows, alone)),
        ("Each sentence's terms", *_scores(rows, own)),
        (f"All {len(glossary)} terms; any listed target counts", *_scores(rows, whole, glossary)),
    )


def bias(setting):
    """One sentence at a time, beside transformers' `sequence_bias`, with five beams. Its constrained search is no longer in the library"""
    rows = setting.with_terms("test")[: setting.sentences // 6]
    model = t5("de")

    def ours():
        return {"texts": [model.translate([row["en"]], glossary=row["terms"])[0] for row in rows]}

    found = {"bleuprint": setting.kept(f"bias-{len(rows)}-ours", ours)}
    for strength in (3.0, 6.0):
        name = f"bias-{len(rows)}-{strength:.0f}"
        found[f"A bias of {strength:.0f}"] = setting.kept(name, _biased(rows, strength))
    lines = ((name, *_scores(rows, outputs), f"{outputs['seconds']:.0f}") for name, outputs in found.items())
    table(("Method", *HEADER, "Seconds"), *lines)


def searches(setting):
    """Beam search and SQD under a guide, both with five nodes a step, on t5-small"""
    rows, (examples, _) = (
        setting.with_terms("test")[: setting.sentences // 3],
        unstored(setting, "postgresql", 1 / 3),
    )
    model, lines = replace(t5("fr"), memory=setting.memory("postgresql")), []
    sources = [example.source for example in examples]
    for search in ("beam", "sqd"):
        found = setting.kept(f"searches-terms-{len(rows)}-{search}", lambda: _with_own_terms(rows, search))  # noqa: B023
        _, used, _, bleu, _ = _scores(rows, found)
        lines.append(("Glossary", search, len(rows), f"{found['nodes']:,}", bleu, used))
    for search in ("beam", "sqd"):
        found = setting.kept(
            f"searches-memory-{len(sources)}-{search}",
            lambda: _counting_nodes(lambda: model.translate(sources, search=search)),  # noqa: B023
        )
        bleu = scorer_for(model, examples).scores(found["texts"])["bleu"]
        lines.append(("PostgreSQL's memory", search, len(sources), f"{found['nodes']:,}", f"{bleu:.2f}", ""))
    table(("Guide", "Search", "Sentences", "Nodes", "BLEU", "Targets found"), *lines)


def _with_own_terms(rows, search):
    """As one call for each sentence would give, but in batches."""
    from bleuprint.translation.steps import Segment

    from bleuprint.glossary.files import load_glossary
    from bleuprint.translation.guidance import GuidedCall

    model, glossaries = t5("de"), [load_glossary(row["terms"], ("en", "de")) for row in rows]

    class OwnTerms(GuidedCall):
        def guidance(self, parts):
            guide = self.guides.glossary
            return {guide: [guide.start(glossaries[part.origin].find(part.text)) for part in parts]}

    call = OwnTerms(model.guides, None, None, {at: Segment(row["en"], at) for at, row in enumerate(rows)})
    return _counting_nodes(
        lambda: [output.text for output in model._translate(call, model.search(search), None)]
    )


def _counting_nodes(translate):
    from unittest.mock import patch

    from bleuprint.translation.engine import Engine

    search, nodes = Engine.search, []

    def counted(*arguments):
        outcomes = search(*arguments)
        nodes.extend(outcome.trace.work for outcome in outcomes)
        return outcomes

    with patch.object(Engine, "search", counted):
        return {"texts": translate(), "nodes": sum(nodes)}


def _biased(rows, strength):
    """Each token of a target gets the bias once the tokens before it have been written."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(T5), AutoModelForSeq2SeqLM.from_pretrained(T5)

    def translate(row):
        targets = [tokenizer.encode(target, add_special_tokens=False) for target in row["terms"].values()]
        biases = [[ids[: end + 1], strength] for ids in targets for end in range(len(ids))]
        inputs = tokenizer("translate English to German: " + row["en"], return_tensors="pt")
        limit = 2 * len(tokenizer.encode(row["en"])) + 10
        output = model.generate(**inputs, num_beams=5, max_new_tokens=limit, sequence_bias=biases)
        return tokenizer.decode(output[0], skip_special_tokens=True)

    return lambda: {"texts": list(map(translate, rows))}


def _scores(rows, outputs, glossary=None):
    from bleuprint.glossary.terms import Term

    texts, literal, inflected = outputs["texts"], [], []
    for row, text in zip(rows, texts, strict=True):
        for source, target in row["terms"].items():
            targets = tuple(glossary[source] if glossary else [target])
            literal.append(any(wanted.casefold() in text.casefold() for wanted in targets))
            inflected.append(literal[-1] or bool(Term(source, targets).inflected.search(text)))
    scores = bleuprint.score(texts, [[row["de"] for row in rows]], metrics=["bleu", "chrf"])
    shares = (
        f"{sum(found) / len(found):.1%} ({sum(found)} of {len(found)})" for found in (literal, inflected)
    )
    return len(rows), *shares, f"{scores['bleu']:.2f}", f"{scores['chrf']:.2f}"

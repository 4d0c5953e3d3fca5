"""The glossary: whether its terms are used, and what else they change."""

import re

from setting import bleu, flagged
from turns import table

# Model-written: a source term, the memory's word for it, and the glossary's.
CHANGED_TERMS = {
    "fr": [
        ("column", "colonne", "champ"),
        ("directory", "répertoire", "dossier"),
        ("server", "serveur", "automate"),
        ("user", "utilisateur", "usager"),
        ("function", "fonction", "routine"),
        ("file", "fichier", "archive"),
    ],
    "de": [
        ("document", "Dokument", "Schriftstück"),
        ("page", "Seite", "Blatt"),
        ("file", "Datei", "Akte"),
        ("cell", "Zelle", "Kästchen"),
        ("paragraph", "Absatz", "Passus"),
        ("image", "Bild", "Illustration"),
        ("object", "Objekt", "Gegenstand"),
        ("column", "Spalte", "Kolonne"),
    ],
}
_STEMS = {"Blatt": "Bl[aä]tt", "Gegenstand": "Gegenst[aä]nd"}


def changed_term(setting):
    """A glossary that changes a word of the memory, on sources that the memory lacks"""
    rows = []
    for title, model, language in setting.systems():
        for name, checkout in setting.checkouts.items():
            count, wrong = 0, []
            for term, old, new in CHANGED_TERMS[language]:
                sources = _sources_with(setting, language, term, old)
                outputs = checkout.translate(
                    model, language, sources, setting.named(language, "train"), {term: new}
                )
                count += len(outputs)
                wrong += (output for output in outputs if not _is_replaced(output["text"], old, new))
            rows.append((title, name, count, count - len(wrong), len(wrong) - len(flagged(wrong))))
            setting.list_outputs(f"{title}, {name}", wrong)
    table(("Model", "Checkout", "Sentences", "New term, and old word gone", "Others with no finding"), *rows)


def _sources_with(setting, language, term, old):
    """Those that have the term once, and whose reference has the old word once."""
    return [
        source
        for source, reference in setting.unstored(language)
        if len(re.findall(term[:-1], source, re.IGNORECASE))
        == reference.casefold().count(old.casefold())
        == 1
        and re.search(rf"(?<![\w%$/.=-]){term}s?(?![\w/=-])", source, re.IGNORECASE)
    ][: setting.sentences // 15]


def _is_replaced(text, old, new):
    return re.search(_STEMS.get(new, new), text, re.IGNORECASE) and old.casefold() not in text.casefold()


def terms(setting):
    """`terms-en-de`. A target is found if the output holds it, whatever its case"""
    sentences, glossary, rows = (
        setting.with_terms(setting.split)[: setting.sentences // 2],
        setting.all_terms(),
        [],
    )
    sources, references = ([row[side] for row in sentences] for side in ("en", "de"))
    for title, model, language in setting.systems():
        if language != "de":
            continue
        found = {("None", ""): setting.ours.translate(model, language, sources)}
        for name, checkout in setting.checkouts.items():
            found["Each sentence's", name] = with_own_terms(checkout, model, sentences)
            found[f"All {len(glossary)}", name] = checkout.translate(model, language, sources, None, glossary)
        for (which, name), outputs in found.items():
            missed = _missed(sentences, outputs, glossary if which.startswith("All") else None)
            share = 1 - len(missed) / sum(len(row["terms"]) for row in sentences)
            rows.append(
                (
                    title,
                    which,
                    name,
                    f"{share:.1%}",
                    len(missed) - len(flagged(missed)),
                    bleu(outputs, references),
                )
            )
            setting.list_outputs(f"{title}, {which}, {name}", missed if name else ())
    table(("Model", "Terms", "Checkout", "Targets found", "Missed with no finding", "BLEU"), *rows)


def with_own_terms(checkout, model, sentences):
    """As one call for each sentence would give. Sentences that hold nothing like each other's terms share a call."""
    groups = []
    for row in sentences:
        group = next((group for group in groups if not any(_meet(row, other) for other in group)), None)
        if group is None:
            groups.append(group := [])
        group.append(row)
    found = {}
    for group in groups:
        glossary = {source: target for row in group for source, target in row["terms"].items()}
        outputs = checkout.translate(model, "de", [row["en"] for row in group], None, glossary)
        found.update(zip(map(id, group), outputs, strict=True))
    return [found[id(row)] for row in sentences]


def _meet(one, other):
    return any(
        source.casefold()[:5] in second["en"].casefold() and second["terms"].get(source) != target
        for first, second in ((one, other), (other, one))
        for source, target in first["terms"].items()
    )


def _missed(sentences, outputs, glossary):
    """An output for each term that it lacks."""
    return [
        output
        for row, output in zip(sentences, outputs, strict=True)
        for source, target in row["terms"].items()
        if not any(
            one.casefold() in output["text"].casefold()
            for one in (glossary[source] if glossary else [target])
        )
    ]

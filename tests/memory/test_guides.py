"""Both guides, on a table of probabilities over a few word pieces."""

import pytest
import torch
from support.table import END, Table, by_hand, sources

from bleuprint.glossary.files import load_glossary
from bleuprint.glossary.guide import GlossaryGuide
from bleuprint.memory.guide import MemoryGuide
from bleuprint.memory.vetting import Loan
from bleuprint.search import Beam, Sqd
from bleuprint.search.tree import SearchContext

PIECES = [
    "",
    "?",
    *[
        " der",
        " Raum",
        " Zimmer",
        " Sp",
        "ace",
        "s",
        " ist",
        " leer",
        " voll",
        " neu",
        " x",
        "-",
        ")",
        ".",
        " Daten",
        "sp",
    ],
]
SIZE, SEARCHES = len(PIECES), [Beam(), Sqd()]


class Pieces:
    unknown = 1

    def encode_targets(self, texts):
        return [[*self._ids(" " + text), END] for text in texts]

    def _ids(self, text):
        while text:
            piece = max((piece for piece in PIECES[2:] if text.startswith(piece)), key=len, default="?")
            yield PIECES.index(piece)
            text = text[len(piece) :]

    def decode(self, ids):
        return "".join(PIECES[token] for token in ids).strip()


TOKENIZER = Pieces()


def model_of(sentences):
    """Writes these sentences with these weights, and any other piece once in a million."""
    paths = {tuple(TOKENIZER.encode_targets([text])[0]): weight for text, weight in sentences.items()}

    def probabilities(_, prefix):
        weights = [0.0] * SIZE
        for path, weight in paths.items():
            if path[: len(prefix)] == prefix and len(path) > len(prefix):
                weights[path[len(prefix)]] += weight
        weights = weights if any(weights) else [0.9, *[0.1 / SIZE] * (SIZE - 1)]
        return [weight / sum(weights) + 1e-6 for weight in weights]

    return Table(probabilities, SIZE)


def best(search, model, guide, state):
    output = search(model, sources(3), SearchContext(guides={guide: [state]}))[0].hypotheses[0]
    return TOKENIZER.decode(output.tokens), output


def loan(source, target):
    return Loan(source, target, TOKENIZER.encode_targets([target])[0], ())


def with_terms(search, model, glossary, source="space"):
    guide = GlossaryGuide(TOKENIZER)
    return best(search, model, guide, guide.start(load_glossary(glossary, ("en", "de")).find(source)))


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("sentence", ["der Space ist leer", "der Spaces ist leer", "der Datenspace ist leer"])
def test_a_term_goes_where_the_model_would_put_it_in_the_form_that_it_prefers(search, sentence):
    usual = {f"der {noun} ist {state}": 1 for noun in ("Raum", "Zimmer") for state in ("leer", "voll", "neu")}
    text, output = with_terms(search, model_of(usual | {sentence: 0.01}), {"space": "Space"})
    assert text == sentence
    assert output.terms["glossary"] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_model_chooses_among_targets_and_avoids_a_forbidden_one(search):
    model = model_of({"der Raum": 1, "der Zimmer": 0.01, "der Space": 0.001})
    assert with_terms(search, model, {"space": ["Space", "Zimmer"]})[0] == "der Zimmer"
    assert with_terms(search, model, {"space": "!Raum"})[0] == "der Zimmer"
    assert with_terms(search, model, {"space": "!Raum"}, source="room")[0] == "der Raum"


@pytest.mark.parametrize("search", SEARCHES)
def test_a_term_is_not_appended_to_a_finished_sentence(search):
    der, raum, space, ace = map(PIECES.index, (" der", " Raum", " Sp", "ace"))
    rows = {
        (): {der: 1.0},
        (der,): {raum: 1.0},
        (der, raum): {END: 0.9, space: 0.1},
        (der, raum, space): {ace: 1.0},
    }
    text, output = with_terms(search, by_hand(rows, SIZE), {"space": "Space"})
    assert text == "der Raum"
    assert output.terms["glossary"] < 0


def test_a_term_that_the_tokenizer_cannot_write_changes_nothing():
    text, output = with_terms(Beam(), model_of({"der Raum": 1}), {"space": "Späce"})
    assert (text, output.terms["glossary"]) == ("der Raum", 0)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_match_guides_as_far_as_it_is_similar_and_is_left_where_it_does_not_fit(search):
    model = model_of({"der Raum ist leer.": 1, "der Zimmer ist leer.": 0.03})
    guide = MemoryGuide(TOKENIZER)

    def guided_by(stored):
        return best(
            search, model, guide, guide.start("the big room is empty", [loan(stored, "der Zimmer ist voll.")])
        )

    assert guided_by("the big room is full")[0] == "der Zimmer ist leer."
    assert guided_by("nobody knows why the ship sank")[0] == "der Raum ist leer."


def test_the_guided_probabilities_add_up_to_one():
    guide, log_probs = MemoryGuide(TOKENIZER), torch.randn(3, SIZE).log_softmax(1)
    start = guide.start("a b", [loan("a c", "der Raum ist leer"), loan("a b d", "der der")])
    states = [start, guide.advance(start, 2), guide.start("a", [])]
    rewards, _ = guide.advise(states, torch.arange(SIZE).repeat(3, 1), log_probs)
    assert (log_probs + rewards).exp().sum(1).tolist() == pytest.approx([1, 1, 1], abs=1e-5)
    assert rewards[0].max() > 0 == rewards[2].abs().max()

import bleuprint
from bleuprint.serve.pausing import pausing


def test_a_translation_within_each_pause_changes_neither(lstm_run):
    model, within = bleuprint.load(lstm_run.folder), []
    twin = pausing(model, lambda: within.append(model.translations(["vogel jagt fisch"])))
    assert twin.translations(["hund sieht katze"]) == model.translations(["hund sieht katze"])
    assert len(within) > 5  # the tokenizer, the encoder, and a step for each token
    assert within == [model.translations(["vogel jagt fisch"])] * len(within)

from bleuprint.serve.pausing import pausing
from bleuprint.translation.loading import load_generator


def test_a_translation_within_each_pause_changes_neither(lstm_run):
    model, within = load_generator(lstm_run.folder), []
    twin = pausing(model, lambda: within.append(model.generate(["vogel jagt fisch"])))
    assert twin.generate(["hund sieht katze"]) == model.generate(["hund sieht katze"])
    assert len(within) > 5  # the tokenizer, the encoder, and a step for each token
    assert within == [model.generate(["vogel jagt fisch"])] * len(within)

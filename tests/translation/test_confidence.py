import numpy as np
import pytest
from support import scripted
from support.scripted import MODEL

import bleuprint
from bleuprint.translation.confidence import DEFAULT_WEIGHTS, confidence
from bleuprint.tuning.calibration import fit_weights


def test_a_sure_output_is_more_confident_and_an_unusable_one_not_at_all(monkeypatch):
    scripted.install(
        monkeypatch, fr={"Open": {"Ouvrir": 1.0}, "Close": {"Fermer": 0.4, "Clore": 0.3, "Finir": 0.3}}
    )
    sure, unsure, broken = bleuprint.load(MODEL).translations(["Open", "Close", "{n, plural, one {"])
    assert 1 > sure.confidence > unsure.confidence > broken.confidence == 0
    assert not sure.calibrated
    assert bleuprint.load(MODEL).translations(["Close"], n_best=3)[0].confidence == unsure.confidence


def test_fitting_finds_the_weights_that_made_the_data():
    draw, true = np.random.default_rng(0), {"searched": 2.0, "surprise": -2.0}
    evidence = [{"searched": 1.0, "surprise": value} for value in draw.normal(size=4000)]
    fitted = fit_weights(evidence, [draw.random() < confidence(known, true) for known in evidence])
    assert fitted == pytest.approx(DEFAULT_WEIGHTS | true, abs=0.2)

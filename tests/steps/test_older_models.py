"""Models that name format 1's text steps get today's, with the stand-ins that they were trained on."""

import json

import pytest
from support.steps import shown

from bleuprint.checkpoints.config import CONFIG_FILE, ModelConfig

TEXT = "It failed. Copy %d <b>files</b> to %s"
GERMAN_TO_ENGLISH = {"source_lang": "de", "target_lang": "en", "longest_source": 48}
OLD_STEPS = {"format": 2, "steps": ["placeholders", "sentences"]}  # release 2 saved a format 1 model so


@pytest.mark.parametrize("version", [{"format": 1}, OLD_STEPS])
@pytest.mark.parametrize(
    ("values", "parts"),
    [
        (GERMAN_TO_ENGLISH, ["It failed.", "Copy Z1 files to Z2", "files"]),
        (GERMAN_TO_ENGLISH | {"longest_source": None}, ["It failed. Copy Z1 files to Z2", "files"]),
        ({"longest_source": 48}, ["It failed. Copy Z1 Z2 files Z3 to Z4"]),
    ],
)
def test_numbers_too_get_plain_stand_ins(version, values, parts, tmp_path):
    (tmp_path / CONFIG_FILE).write_text(json.dumps(version | values))
    config = ModelConfig.read(tmp_path)
    assert shown(TEXT, names=config.steps) == parts
    config.write(tmp_path)
    assert ModelConfig.read(tmp_path) == config


def test_a_model_of_release_2_keeps_its_steps(tmp_path):
    (tmp_path / CONFIG_FILE).write_text(json.dumps({"format": 2, "steps": ["markup", "length"]}))
    assert shown("Copy %d files", names=ModelConfig.read(tmp_path).steps) == ["Copy 25 files"]

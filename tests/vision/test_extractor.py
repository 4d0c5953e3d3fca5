from pathlib import Path

import numpy as np
import pytest
import torch
from support import album

from bleuprint import BleuprintError
from bleuprint.models.captioner import CaptionerSettings
from bleuprint.vision.extractor import FeatureExtractor

CPU = torch.device("cpu")


@pytest.mark.parametrize("kind", album.CONFIGS)
@pytest.mark.parametrize("grid", [0, 2])
def test_each_architecture_gives_the_whole_photo_and_its_regions(kind, grid, tmp_path):
    unseen = album.write_photos(tmp_path / "album", 12, seed=2)
    extractor = FeatureExtractor.open(
        CaptionerSettings(encoder=str(album.write_encoder(tmp_path, kind)), side=32, grid=grid)
    )
    together = np.stack(extractor.features(list(map(str, unseen)), CPU))
    assert together.shape == (len(unseen), 1 + grid**2, 32)
    assert extractor.features([str(list(unseen)[5])], CPU)[0] == pytest.approx(together[5], abs=0.01)


def test_features_are_computed_once_and_again_for_a_changed_photo_or_encoder(tmp_path):
    photos, done = list(map(str, album.write_photos(tmp_path / "album", 3, seed=8))), []
    settings = CaptionerSettings(encoder=str(album.write_encoder(tmp_path / "encoder", seed=8)), side=32)

    def computed():
        done.clear()
        FeatureExtractor.open(settings).features(photos, CPU, lambda count, _: done.append(count))
        return max(done, default=0)

    assert (computed(), computed()) == (3, 0)
    Path(photos[0]).write_bytes(Path(photos[0]).read_bytes() + b" ")
    assert computed() == 1
    old = FeatureExtractor.open(settings)
    album.write_encoder(tmp_path / "encoder", seed=9)
    assert computed() == 3
    Path(photos[0]).write_bytes(Path(photos[0]).read_bytes() + b" ")
    with pytest.raises(BleuprintError, match="not those that this captioner was trained with"):
        FeatureExtractor(settings, old.digest, old.width).features(photos, CPU)

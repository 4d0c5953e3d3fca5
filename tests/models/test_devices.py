"""Accelerators and other processors, through mocks: none of this has run on the hardware."""

import pytest
import torch
import torch.nn.functional as F
from support import album
from support.networks import lstm, random_rows
from transformers import AutoModel

import bleuprint
from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.models import lstm as lstm_module
from bleuprint.models.cpu import products
from bleuprint.objectives import Debleu, Step
from bleuprint.vision.encoder import ImageEncoder


class OnApple(torch.Tensor):
    """A tensor with the limits of Apple's GPUs, until it is moved to the CPU."""

    is_mps = True

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        if (
            function is F.adaptive_avg_pool2d
            and (torch.tensor(arguments[0].shape[-2:]) % torch.tensor(arguments[1])).any()
        ):
            raise RuntimeError("Adaptive pool MPS: input sizes must be divisible by output sizes")
        result = super().__torch_function__(function, types, arguments, keywords)
        if function is torch.Tensor.cpu:
            return result.as_subclass(torch.Tensor)
        if function is torch.Tensor.double:
            raise TypeError("the MPS framework doesn't support float64")
        return result


def test_debleu_needs_no_float64_on_apples_gpus():
    model, source, labels = lstm(), Source.of_ids(random_rows(3, 4)), pad(random_rows(5, 2), IGNORE)
    losses = [
        Debleu().loss(Debleu().sums(Step(model, Batch(source, kind), str)))
        for kind in (labels, labels.as_subclass(OnApple))
    ]
    assert losses[1].item() == losses[0].item()


def test_regions_are_pooled_into_unequal_parts_on_apples_gpus(tmp_path):
    model = AutoModel.from_pretrained(album.write_encoder(tmp_path))
    encoder, pixels = ImageEncoder(model, [0.5] * 3, [0.2] * 3, grid=5), torch.randint(256, (1, 96, 96, 3))
    assert encoder(pixels.as_subclass(OnApple)).tolist() == encoder(pixels).tolist()


@pytest.mark.filterwarnings("ignore:this device has no")
def test_bfloat16_needs_no_onednn(transformer_run, monkeypatch):
    lines = ["hund sieht katze"]
    expected = bleuprint.load(transformer_run).translate(lines)
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.setattr(products, "_works", products._works.__wrapped__)
    assert bleuprint.load(transformer_run, precision="bfloat16").translate(lines) == expected


def test_cudnns_lstm_runs_outside_autocast_which_would_give_it_float16():
    class OnCuda(torch.Tensor):
        is_cpu, device = False, torch.device("cuda")

    def recurrence(inputs, _):
        return inputs.dtype, torch.is_autocast_enabled("cuda")

    inputs = torch.ones(1, 2, 3, dtype=torch.bfloat16).as_subclass(OnCuda)
    torch.set_autocast_enabled("cuda", True)
    try:
        assert lstm_module._fused(recurrence, inputs) == (torch.float32, False)
    finally:
        torch.set_autocast_enabled("cuda", False)

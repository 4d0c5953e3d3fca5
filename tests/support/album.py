"""Toy photos, each of one colour on its left or its right, and a small random encoder to see them."""

import json
import random

import numpy as np
import torch
import transformers as hf
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 180, 60), "blue": (40, 60, 220), "yellow": (230, 220, 40)}
CONFIGS = {
    "resnet": lambda: hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1]),
    "convnext": lambda: hf.ConvNextConfig(num_stages=2, hidden_sizes=[16, 32], depths=[1, 1]),
    "dinov2": lambda: hf.Dinov2Config(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, image_size=56
    ),
    "vit": lambda: hf.ViTConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32, image_size=48
    ),
}


def write_encoder(folder, kind="resnet", seed=0):
    torch.manual_seed(seed)
    hf.AutoModel.from_config(CONFIGS[kind]()).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3})
    )
    return folder


def write_photos(folder, count, seed, noun="box"):
    """Also writes `captions.csv`, with two captions for each photo. Returns the first of each."""
    folder.mkdir(parents=True)
    draw, noise, captions, rows = random.Random(seed), np.random.default_rng(seed), {}, ["image,caption"]
    for number in range(count):
        colour, side = draw.choice(list(COLOURS)), draw.choice(["left", "right"])
        pixels = noise.integers(110, 140, (32, 48, 3), dtype=np.uint8)
        pixels[:, slice(20) if side == "left" else slice(28, None)] = COLOURS[colour]
        path = folder / f"{number:05}.png"
        Image.fromarray(pixels).save(path)
        captions[path] = f"a {colour} {noun} on the {side}"
        rows += [f"{path.name},{captions[path]}", f"{path.name},one {colour} {noun} on the {side}"]
    (folder / "captions.csv").write_text("\n".join(rows) + "\n")
    return captions


def settings(encoder, **changes):
    model = {"kind": "captioner", "encoder": str(encoder), "side": 32, "grid": 2}
    return {
        "model": model | {"embedding": 32, "hidden": 32, "decoder_layers": 1, "dropout": 0.05},
        "precision": "float32",
        "tuning.minutes": 0,
        "phases.1.batch_tokens": 200,
        "phases.1.learning_rate": 0.01,
        "phases.1.warmup_steps": 10,
        "phases.1.share": 60,
    } | changes

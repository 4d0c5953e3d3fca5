"""After `pip install --no-deps`, the loss needs torch alone, and `hf.sqd` also transformers and pydantic."""

import importlib
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import bleuprint.hf

# An entry of None in `sys.modules` makes a module look uninstalled.
START = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import bleuprint, torch
logits, labels = torch.randn(2, 5, 7, requires_grad=True), torch.randint(7, (2, 5))
"""
LOSSES = """
bleuprint.debleu_loss(logits, labels, overhang=True, cross_entropy=0.3).backward()
sum(bleuprint.pooled_debleu_losses(dict, [{"logits": logits, "labels": labels}])).backward()
bleuprint.chrf_loss(logits, labels, list("abcdefg")).backward()
bleuprint.cider_loss(logits, labels).backward()
print(len(logits.grad))
"""
SEARCH = """
import transformers
from bleuprint import hf
config = transformers.GPT2Config(vocab_size=9, n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
model = transformers.GPT2LMHeadModel(config).eval()
print(len(model.generate(labels, num_beams=2, max_new_tokens=3, custom_generate=hf.sqd)))
"""


def modules_beyond(*distributions):
    """The installed modules that these distributions do not bring."""
    brought, pending = {"bleuprint"}, list(distributions)
    while pending:
        if (name := canonicalize_name(pending.pop())) not in brought and any(
            metadata.distributions(name=name)
        ):
            brought.add(name)
            requirements = map(Requirement, metadata.requires(name) or ())
            pending += [need.name for need in requirements if not need.marker or need.marker.evaluate()]
    return [
        module
        for module, owners in metadata.packages_distributions().items()
        if module.isidentifier() and brought.isdisjoint(map(canonicalize_name, owners))
    ]


@pytest.mark.parametrize(
    ("program", "installed"),
    [(LOSSES, ["torch"]), (SEARCH, ["torch", "transformers", "pydantic"])],
    ids=["losses", "search"],
)
def test_it_needs_no_more(program, installed):
    absent = modules_beyond(*installed)
    assert {"sacrebleu", "accelerate", "sentencepiece"} <= set(absent)
    done = subprocess.run([sys.executable, "-c", START + program, *absent], capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr


def test_a_transformers_older_than_the_package_asks_for_is_named_in_one_line(monkeypatch):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    oldest = "{}.{}".format(*bleuprint.hf._OLDEST_TRANSFORMERS)
    assert any(need.startswith(f"transformers>={oldest},") for need in project["dependencies"])
    monkeypatch.setattr(metadata, "version", lambda _: "4.57.1")
    with pytest.raises(
        ImportError, match=rf"^bleuprint.hf needs transformers {oldest} or later, and this is 4.57.1.*$"
    ):
        importlib.reload(bleuprint.hf)

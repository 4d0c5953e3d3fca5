"""Today's results beside those that a release recorded in the working folder."""

import json
import re
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

ROUNDING = 2e-3  # of a score, between processors


def recorded(model, case):
    return json.loads(Path("outputs.json").read_text(encoding="utf-8"))[model][case]


def fields(output):
    hypotheses = [
        {name: getattr(hypothesis, name) for name in ("text", "score", "log_prob", "cut")}
        for hypothesis in output.hypotheses
    ]
    return {"text": output.text, "flags": sorted(output.flags), "hypotheses": hypotheses}


def assert_same(outputs, expected):
    assert [output["text"] for output in outputs] == [output["text"] for output in expected]
    for output, old in zip(outputs, expected, strict=True):
        assert set(output["flags"]) >= set(old["flags"])
        if "pieced" in old["flags"]:  # such a text had no runners-up
            output = output | {"hypotheses": output["hypotheses"][:1]}
        assert output["hypotheses"] == [pytest.approx(values, abs=ROUNDING) for values in old["hypotheses"]]


def assert_same_or_mended(sources, outputs, expected):
    """For a model with release 1's text steps. Today's steps may do better on anything but plain words."""
    for source, output, old in zip(sources, outputs, expected, strict=True):
        if re.fullmatch(r"[a-z]+( [a-z]+)*", source):
            assert_same([output], [old])
        else:
            assert bool(output["text"].strip()) == bool(source.strip())
            for kept in re.findall(r"%(?:\d\$)?[sd]|\{\w+\}|</?b>|\d+:\d+", source):
                assert kept in output["text"] or kept not in old["text"], (source, output["text"])


def contents(folder):
    return {
        path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock"
    }


def figures(report):
    body = re.sub(r"(?s)<(style|svg).*?</\1>|<[^>]*>", " ", Path(report).read_text(encoding="utf-8"))
    return set(re.findall(r"\b\d+\.\d\d\b", body))


def validations(folder, scores):
    events = map(json.loads, Path(folder, "log.jsonl").read_text().splitlines())
    return [
        {key: event.get(key) for key in ("phase", "step", "loss", *scores)}
        for event in events
        if event["event"] == "validation"
    ]


def assert_ended_as_recorded(run, weights="model.safetensors"):
    """`resumed` holds what became of the run when its own release resumed it."""
    # Release 1 read a TMX without its inline tags, so it scored that run on other references.
    scores = () if run == "interrupted-tmx" else ("bleu", "chrf")
    expected = validations(f"resumed/{run}", scores)
    assert validations(run, scores) == [pytest.approx(event, abs=1e-3) for event in expected]
    ours = load_file(f"{run}/phases/2-debleu/{weights}")
    theirs = load_file(f"resumed/{run}/{Path(weights).name}")
    for tensors in (ours, theirs):
        # A softmax ignores this bias. Its gradient is the processor's rounding error, which Adam scales up.
        tensors.pop("to_keys.bias", None)
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=0)

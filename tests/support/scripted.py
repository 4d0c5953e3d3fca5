"""A model that needs no training: it writes what its script says, through the real search and text steps."""

import torch

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.folders import OtherLanguagesError
from bleuprint.languages.tags import language_of
from bleuprint.models.network import Network
from bleuprint.tokenization.words import Words
from bleuprint.translation.translator import Translator
from support.table import END, Table


class ScriptedNetwork(Table, Network):
    def __init__(self, probabilities, size):
        Network.__init__(self, None)
        Table.__init__(self, probabilities, size)
        self.unused = torch.nn.Parameter(torch.zeros(1))  # it tells the device


class ScriptedCheckpoint:
    positions = fine_tuning = None

    def __init__(self, script):
        targets = [target for outputs in script.values() for target in outputs]
        self.tokenizer = Words.learn(list(script), [*targets, "???"], 10_000)
        self._script = {
            tuple(source): list(zip(self.tokenizer.encode_targets(outputs), outputs.values(), strict=True))
            for source, outputs in zip(self.tokenizer.encode_sources(script), script.values(), strict=True)
        }
        self._otherwise = [(self.tokenizer.encode_targets(["???"])[0], 1.0)]
        self.network = ScriptedNetwork(self._next_token, self.tokenizer.target_size)

    def _next_token(self, source, prefix):
        weights = [0.0] * self.tokenizer.target_size
        for tokens, probability in self._script.get(source, self._otherwise):
            if tuple(tokens[: len(prefix)]) == prefix and len(tokens) > len(prefix):
                weights[tokens[len(prefix)]] += probability
        if not any(weights):
            weights[END] = 1.0
        return [weight / sum(weights) for weight in weights]


def scripted(script, source_lang="en", target_lang="fr", **parts):
    """`script` is `{sentence: {output: probability}}`, as the network sees them. Any other sentence gets "???"."""
    config = ModelConfig(
        source_lang=source_lang, target_lang=target_lang, translates=True, longest_source=100
    )
    return Translator(ScriptedCheckpoint(script), config, **parts)


MODEL = "no-such-owner/scripted"


def install(monkeypatch, **scripts):
    """`MODEL` then loads wherever a model is named, and follows the script of its target language."""

    def load_model(name, languages, *_):
        assert name == MODEL
        target = language_of(languages[1] or next(iter(scripts)))
        if target not in scripts:
            raise OtherLanguagesError(name, f"this model does not know {target}")
        translator = scripted(scripts[target], languages[0] or "en", languages[1] or target)
        return translator.checkpoint, translator.config, None, None

    monkeypatch.setattr("bleuprint.translation.loading.load_model", load_model)


def certain(pairs):
    return {source: {target: 1.0} for source, target in pairs.items()}

"""Minimum Bayes risk decoding: of many candidates, the one most like the rest.

Source: Kumar and Byrne 2004; over samples, Eikema and Aziz 2020. Cost: finding the candidates,
then a metric between every pair of them.
"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from bleuprint.errors import BleuprintError
from bleuprint.interface import Hypothesis
from bleuprint.search.base import Search, Width
from bleuprint.search.beam import Beam
from bleuprint.search.outcome import Outcome, best_first
from bleuprint.search.sample import Sample
from bleuprint.search.sqd import Sqd
from bleuprint.search.tree import DecodingSettings, SearchContext, Tree


class Mbr(Search):
    metric: Literal["chrf", "bleu"] = "chrf"
    candidates: Literal["sample", "beam", "sqd"] = "sample"
    samples: Width = 32
    epsilon: float = Field(0.05, ge=0, lt=1)
    """As in sampling."""
    candidate_settings: dict[str, Any] = Field(default_factory=dict)
    """Further settings of the search that finds the candidates."""

    @property
    def width(self) -> int:
        return self.samples if self.candidates == "sample" else self.beam_size

    def _candidate_search(self) -> Search:
        given = {
            name: getattr(self, name) for name in self.model_fields_set & DecodingSettings.model_fields.keys()
        }
        settings = self.candidate_settings | given
        if self.candidates == "sample":
            return Sample.parse({"epsilon": self.epsilon, **settings, "n_best": self.samples})
        return (Beam if self.candidates == "beam" else Sqd).parse(settings | {"beam_size": self.beam_size})

    def explore(self, tree: Tree) -> list[Outcome]:
        search = self._candidate_search()
        tree = search.new_tree(tree.model, tree.source, tree.state, tree.context)
        return [
            Outcome(self._ranked(found.hypotheses, tree.context), found.trace)
            for found in search.explore(tree)
        ]

    def _ranked(self, candidates: list[Hypothesis], context: SearchContext) -> list[Hypothesis]:
        """Every candidate stands for the reference with equal weight, as often as it was found."""
        # The other searches run without the metrics' libraries.
        from bleuprint.metrics.pairwise import pairwise_bleu, pairwise_chrf
        from bleuprint.metrics.scoring import Scoring

        if context.detokenize is None:
            raise BleuprintError("minimum Bayes risk decoding needs a function from ids to text")
        texts = [context.detokenize(candidate.tokens) for candidate in candidates]
        distinct = list(dict.fromkeys(texts))
        pairwise = pairwise_chrf if self.metric == "chrf" else pairwise_bleu
        weights = np.array([texts.count(text) for text in distinct]) / len(texts)
        utilities = (pairwise(distinct, context.scoring or Scoring()) @ weights).tolist()
        ranked = [
            replace(candidates[texts.index(text)], score=utility, terms={f"expected_{self.metric}": utility})
            for text, utility in zip(distinct, utilities, strict=True)
        ]
        return best_first(ranked)

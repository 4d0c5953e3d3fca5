"""Draws the picture in docs/performance.md from the `--points` of the part `tradeoff`.

python benchmarks/speed/plot.py POINTS.json docs/speed.svg
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import NullFormatter, ScalarFormatter

BEFORE = "before DEBLEU, "
SERIES = {  # which names belong to each, and its style
    "greedy, then beams of 2 to 5": (lambda name: name == "greedy" or name[:-1] == "beam ", "o-"),
    "beam with a margin and recombination": (lambda name: name.startswith("beam, margin"), "s--"),
    "SQD, with those and without": (lambda name: name.startswith("SQD"), "^:"),
    "tuned for speed": (lambda name: name == "tuned for speed", "*"),
}
PEERS = {"CTranslate2": "#009e73", "transformers": "#cc79a7"}

points = {
    title: found
    for title, found in json.loads(Path(sys.argv[1]).read_text()).items()
    if BEFORE + "greedy" in found
}
plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "bleuprint", "font.size": 9}
figure, panels = plt.subplots(1, len(points), figsize=(10, 4.6), layout="constrained", squeeze=False)
for panel, (title, found) in zip(panels[0], points.items(), strict=True):
    for prefix, colour in ((BEFORE, "#888888"), ("", "#0072b2")):
        own = {
            name.removeprefix(BEFORE): point
            for name, point in found.items()
            if name.startswith(BEFORE) == bool(prefix)
        }
        for label, (belongs, style) in SERIES.items():
            if chosen := [point for name, point in own.items() if belongs(name)]:
                size = 14 if style == "*" else 5
                chosen = chosen if style == "o-" else sorted(chosen)
                panel.plot(
                    *zip(*chosen, strict=True), style, color=colour, markersize=size, label=prefix + label
                )
    for peer, colour in PEERS.items():
        if chosen := [point for name, point in found.items() if name.startswith(peer + ",")]:
            panel.plot(*zip(*chosen, strict=True), "D", color=colour, label=f"{peer}, greedy and beam 5")
    panel.set(title=title, xlabel="Sentences a second, float32", ylabel="Test BLEU", xscale="log")
    low, high = panel.get_xlim()
    panel.set_xticks([tick for tick in (5, 10, 20, 30, 50, 100, 200, 300, 500, 1000) if low <= tick <= high])
    panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    panel.grid(alpha=0.25)
figure.legend(*panels[0, -1].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
figure.savefig(sys.argv[2], metadata={"Date": None})

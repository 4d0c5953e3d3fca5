"""Both methods on a causal language model: SmolLM2-135M-Instruct, Multi30k French to English.

    python benchmarks/language_models MULTI30K [prompts objectives loss chats generate] --run RUN --results FILE

RUN is `bleuprint train --from HuggingFaceTB/SmolLM2-135M-Instruct` on that data. `chats` and `objectives` need TRL. The latter keeps each
figure in FILE and resumes from it, so several processes may share the work by `--arms`.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
sys.path.append(str(Path(__file__).parents[1] / "speed"))

import costs
import quality

PARTS = {
    "prompts": quality.prompts,
    "objectives": quality.objectives,
    "loss": costs.loss,
    "chats": costs.chats,
    "generate": costs.generate,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--run", type=Path)
parser.add_argument("--results", type=Path, default=Path("language-models.jsonl"))
parser.add_argument("--seconds", type=float, default=90, help="of training, for each arm")
parser.add_argument("--sentences", type=int, default=500, help="of the test set")
parser.add_argument("--arms", nargs="+", default=list(quality.RATES), choices=quality.RATES)
options = parser.parse_args()
for part in options.parts:
    print(f"\n## {part}\n", flush=True)
    PARTS[part](options)

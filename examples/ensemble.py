"""An ensemble's translation, and what each of its models thinks of it.

python examples/ensemble.py TEXT MODEL...
"""

import sys

import bleuprint

text, *names = sys.argv[1:]
(translation,) = bleuprint.load(names).translations([text])
print(f"{translation.hypotheses[0].log_prob:.3f} {translation.text}")
for name in names:
    (log_prob,) = bleuprint.load(name).log_probs([text], [translation.text])
    print(f"{log_prob:.3f} {name}")

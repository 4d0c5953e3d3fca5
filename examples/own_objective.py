"""An objective of your own: expected bigram precision.  Usage: python own_objective.py DATA RUN [STEPS]

`sums` returns numbers that add up over sentences, and `loss` turns their total into the loss. So the
gradient is that of the whole batch, however it is split over accumulation steps and processes.
"""

import sys

import bleuprint


class BigramPrecision:
    def sums(self, step):
        counts = bleuprint.expected_matches(step.logits, step.batch.labels, orders=2)
        return {"matches": counts.matches[:, 1].sum(), "slots": counts.slots[:, 1].sum()}

    def loss(self, sums):
        return -(sums["matches"] / sums["slots"]).log()


steps = int(sys.argv[3]) if len(sys.argv) > 3 else None
# It takes DEBLEU's place in the recipe. `SequenceTrainer(objective=...)` takes the same object.
run = bleuprint.train(train=sys.argv[1], out=sys.argv[2], steps=steps, objective=BigramPrecision())
for event in run.log:
    if event["event"] == "phase":
        print(f"{event['phase']}: validation BLEU {event['bleu']:.1f}")

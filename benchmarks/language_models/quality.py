"""BLEU of a fine-tuned language model. Every choice is made on validation sentences, and every search is in bfloat16."""

import json
import tempfile
import time
from statistics import fmean, stdev

from engines import lines_of
from turns import table

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    None,  # the default
    "What is the English translation of this French sentence?\n\n{source}",
    "French: {source}\nEnglish translation:",
]
RATES = {"debleu": (1e-5, 3e-5, 1e-4), "cross-entropy": (1e-5, 3e-5, 1e-4), "grpo": (3e-6, 1e-5, 3e-5)}
SEEDS, VALIDATED, TUNED_ON = (1, 2, 3), 300, 100


def opened(name, prompt=None):
    import bleuprint

    return bleuprint.load(name, source_lang="fr", target_lang="en", precision="bfloat16", prompt=prompt)


def bleu(model, options, split, count=None, search="greedy"):
    import bleuprint

    sources, references = (
        lines_of(options, f"{split}.{language}")[: count or options.sentences] for language in ("fr", "en")
    )
    return bleuprint.score(model.translate(sources, search=search), [references])["bleu"]


def prompts(options):
    scores = {prompt: bleu(opened(MODEL, prompt), options, "valid", TUNED_ON) for prompt in PROMPTS}
    table(
        ["Prompt", "Validation BLEU"], *([repr(prompt), f"{score:.2f}"] for prompt, score in scores.items())
    )
    models = {
        "The start, with the best prompt": opened(MODEL, max(scores, key=scores.get)),
        "The run": opened(options.run),
    }
    table(
        ["Greedy", "Test BLEU"],
        *([name, f"{bleu(model, options, 'test'):.2f}"] for name, model in models.items()),
    )


def train_ours(model, arm, rate, seed, options):
    """A phase of the recipe `fine-tune`, at this rate. Returns its steps."""
    import torch
    from accelerate import Accelerator

    from bleuprint.data.batching import endless
    from bleuprint.data.corpus import Corpus
    from bleuprint.metrics.rewards import Rewards
    from bleuprint.objectives.base import Criterion
    from bleuprint.objectives.training_data import TrainingData
    from bleuprint.recipes.loading import load_recipe
    from bleuprint.runs.folder import Run
    from bleuprint.training.learner import Learner

    torch.manual_seed(seed)
    run = Run(options.run)
    phase = next(phase for phase in load_recipe(run.recipe, {}).phases if phase.name == arm)
    phase = phase.model_copy(update={"learning_rate": rate})
    corpus = Corpus.open(run.corpus)
    data = TrainingData(torch.from_numpy(corpus.vocabulary()))
    criterion = Criterion(
        model.checkpoint.network, phase.objective(None), model.tokenizer.decode, Rewards(), data
    )
    learner, started = Learner(criterion, phase, Accelerator(cpu=True), True), time.process_time()
    for step, indices in enumerate(endless(corpus.lengths, phase.batch_tokens, [seed, 9])):
        if (spent := (time.process_time() - started) / options.seconds) >= 1:
            weights = {
                name.removeprefix("model."): weight for name, weight in learner.average.weights.items()
            }
            model.checkpoint.network.load_state_dict(weights, strict=False)
            return step
        learner.update([corpus.batch(indices)], phase.rate(step, 0, spent), step)
    raise AssertionError("the batches never end")


def train_grpo(model, rate, seed, options):
    """Four samples for each of two prompts, since a larger batch leaves it two steps. Its rate falls as ours does."""
    import datasets
    import transformers
    import trl

    from bleuprint.metrics.rewards import Rewards

    def reward(completions, reference, **_):
        return Rewards().bleu(completions, [[text] for text in reference])

    class OnTime(transformers.TrainerCallback):
        def on_train_begin(self, *_, **__):
            self.started = time.process_time()

        def on_step_end(self, arguments, state, control, optimizer, **_):
            left = 1 - (time.process_time() - self.started) / options.seconds
            control.should_training_stop = left <= 0
            for group in optimizer.param_groups:
                group["lr"] = rate * min(1, max(0, 2 * left))

    prompts = list(map(model.checkpoint.frame.around, lines_of(options, "train.fr")))
    data = datasets.Dataset.from_dict({"prompt": prompts, "reference": lines_of(options, "train.en")})
    with tempfile.TemporaryDirectory() as scratch:
        arguments = trl.GRPOConfig(
            scratch,
            learning_rate=rate,
            lr_scheduler_type="constant",
            num_generations=4,
            per_device_train_batch_size=8,
            max_completion_length=40,
            temperature=0.7,
            gradient_checkpointing=False,
            bf16=True,
            use_cpu=True,
            seed=seed,
            save_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        inner = model.checkpoint.model
        trainer = trl.GRPOTrainer(
            inner, reward, arguments, data, processing_class=model.tokenizer.tokenizer, callbacks=[OnTime()]
        )
        steps = trainer.train().global_step
    fresh = opened(options.run / "phases/1-cross-entropy")  # the trainer has left its wrappers on the other
    fresh.checkpoint.model.load_state_dict(inner.state_dict())
    return fresh, steps


def trained(arm, rate, seed, options):
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state(True)
    model = opened(options.run / "phases/1-cross-entropy")
    if arm == "grpo":
        return train_grpo(model, rate, seed, options)
    return model, train_ours(model, arm, rate, seed, options)


def tuned_beam(model, options):
    import bleuprint
    from bleuprint.tuning import tuner
    from bleuprint.tuning.dev_set import DevSet
    from bleuprint.tuning.speed import with_best_exponent

    valid = list(bleuprint.read(options.data / "valid", source_lang="fr", target_lang="en"))
    parts = tuner.split(tuner.tuning_examples(model, valid)[:TUNED_ON])
    return with_best_exponent(
        model.search("beam"), tuple(DevSet(tuner.encoded(model, part), "bleu") for part in parts)
    )


def objectives(options):
    from bleuprint.cli.main import keep_freed_memory

    keep_freed_memory()

    def results(arm, kind):
        lines = options.results.read_text().splitlines() if options.results.exists() else []
        return [row for row in map(json.loads, lines) if row["arm"] == arm and kind in row]

    def record(**row):
        with options.results.open("a") as file:
            print(json.dumps(row), file=file)

    for arm in options.arms:
        models = {}
        for rate in sorted(set(RATES[arm]) - {row["rate"] for row in results(arm, "valid")}):
            models[rate, 1] = model, steps = trained(arm, rate, 1, options)
            record(arm=arm, rate=rate, steps=steps, valid=bleu(model, options, "valid", VALIDATED))
            model.packer.drop()
        rate = max(results(arm, "valid"), key=lambda row: row["valid"])["rate"]
        for seed in sorted(set(SEEDS) - {row["seed"] for row in results(arm, "greedy")}):
            model, steps = models.get((rate, seed)) or trained(arm, rate, seed, options)
            models.clear()
            beam = (
                {"beam": bleu(model, options, "test", search=tuned_beam(model, options))} if seed == 1 else {}
            )
            record(arm=arm, rate=rate, seed=seed, steps=steps, greedy=bleu(model, options, "test"), **beam)
    rows = []
    for arm in RATES:
        if len(found := results(arm, "greedy")) > 1:
            greedy = [row["greedy"] for row in found]
            rows.append(
                [
                    arm,
                    found[0]["rate"],
                    found[0]["steps"],
                    f"{fmean(greedy):.2f} ± {stdev(greedy):.2f}",
                    f"{found[0]['beam']:.2f}",
                ]
            )
    table(["Objective", "Rate", "Steps", "Greedy test BLEU", "Tuned beam, first seed"], *rows)

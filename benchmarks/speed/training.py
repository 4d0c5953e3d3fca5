"""The cost of the loss, of a training step, and of fine-tuning."""

import random
import sys
from contextlib import nullcontext
from itertools import islice

from engines import MODEL, PREFIX, lines_of
from turns import Contender, in_turns, ratio, table

GOAL, VALIDATED, STEPS_A_ROUND = 36, 600, 20
FEEDS = {
    "cross-entropy": {"table": "cross_entropy"},
    "DEBLEU, reference fed": {"feed": "reference"},
    "DEBLEU, soft feed": {"feed": "soft"},
    "DEBLEU, soft feed of the top 8": {"feed": "soft", "top_k": 8},
    "DEBLEU, greedy feed": {"feed": "greedy"},
    "expected chrF, reference fed": {"table": "expected_chrf"},
    "expected CIDEr, reference fed": {"table": "expected_cider"},
}


def forward_and_backward(name, shape, source_folder=None):
    if source_folder:
        sys.path.insert(0, str(source_folder))
    import torch

    import bleuprint

    def plain(logits, labels):
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    function = bleuprint.debleu_loss if name == "debleu" else plain
    logits, labels = torch.randn(shape, requires_grad=True), torch.randint(shape[2], shape[:2])
    return lambda _: len(torch.autograd.grad(function(logits, labels), logits))


def loss(options):
    rows = []
    for shape in ([64, 30, 32000], [8, 200, 32000]):
        losses = {name: Contender(forward_and_backward, name, shape) for name in ("debleu", "torch")}
        if options.baseline:
            losses["baseline"] = Contender(forward_and_backward, "debleu", shape, options.baseline)
        in_turns(losses, [None])
        seconds, _ = in_turns(losses, [None] * 12)
        megabytes = {name: f"{own.megabytes - own.resting_megabytes:.0f}" for name, own in losses.items()}
        rows += (
            [
                shape,
                name,
                ratio(seconds["debleu"], seconds[name]),
                f"{megabytes['debleu']} against {megabytes[name]}",
            ]
            for name in list(losses)[1:]
        )
    table(["Logits", "Against", "Time of debleu_loss over its", "MB beyond the logits"], *rows)


def learner(checkpoint, sources, targets, objective, recipe):
    """A function that takes the next steps of a built-in recipe's first phase and returns their target tokens; and the average."""
    import torch
    from accelerate import Accelerator

    from bleuprint.cli.main import keep_freed_memory
    from bleuprint.data.batching import endless
    from bleuprint.data.corpus import Corpus
    from bleuprint.devices import has_fast_bfloat16
    from bleuprint.metrics.rewards import Rewards
    from bleuprint.objectives.base import Criterion
    from bleuprint.objectives.training_data import TrainingData
    from bleuprint.recipes.loading import load_recipe
    from bleuprint.training.learner import Learner

    keep_freed_memory()
    phase, tokenizer, accelerator = (
        load_recipe(recipe, {}).phases[0],
        checkpoint.tokenizer,
        Accelerator(cpu=True),
    )
    corpus = Corpus.of(zip(tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), strict=True))
    batches = enumerate(endless(corpus.lengths, phase.batch_tokens, [0]))
    used = torch.from_numpy(corpus.vocabulary()) if phase.vocabulary == "used" else None
    criterion = Criterion(
        checkpoint.network,
        objective,
        tokenizer.decode,
        Rewards(),
        TrainingData(used, lambda: corpus.documents(10_000)),
    )
    own = Learner(criterion, phase, accelerator, has_fast_bfloat16(accelerator.device))

    def take(count):
        chosen = list(islice(batches, count))
        for step, indices in chosen:
            own.update([corpus.batch(indices)], phase.rate(step, 0, 0), step)
        return sum(int(corpus.lengths[indices, 1].sum()) for _, indices in chosen)

    take(1)
    return take, own.average


def lstm_steps(options, settings):
    from bleuprint.checkpoints.lstm import LstmCheckpoint
    from bleuprint.objectives import OBJECTIVES
    from bleuprint.recipes.loading import load_recipe
    from bleuprint.tokenization.subwords import Subwords

    sources, targets = lines_of(options, "train.de"), lines_of(options, "train.en")
    checkpoint = LstmCheckpoint.create(load_recipe("lstm", {}).model, Subwords.learn(sources + targets, 6000))
    return learner(
        checkpoint, sources, targets, OBJECTIVES[settings.pop("table", "debleu")](**settings), "lstm"
    )[0]


def steps(options):
    seconds, _ = in_turns(
        {name: Contender(lstm_steps, options, feed) for name, feed in FEEDS.items()}, [2] * 10
    )
    rows = ([name, ratio(seconds[name], seconds["cross-entropy"])] for name in list(FEEDS)[1:])
    table(["A step of the default LSTM", "Time over cross-entropy's"], *rows)


def with_validation(take, model, weights, options):
    """Takes so many steps or, given none, scores the `model` greedily while it holds these `weights`."""
    import bleuprint

    sources, references = (lines_of(options, f"valid.{language}")[:VALIDATED] for language in ("en", "de"))

    def validate():
        with weights():
            outputs = [one.text for one in model.generate(sources, "greedy")]
        model.packer.drop()
        return bleuprint.score(outputs, [references])["bleu"]

    return lambda count: take(count) if count else validate()


def our_finetuning(options):
    from bleuprint.objectives import CrossEntropy
    from bleuprint.translation.loading import open_model

    model = open_model(MODEL, ("en", "de"), for_training=True)
    pairs = lines_of(options, "train.en"), lines_of(options, "train.de")
    take, average = learner(model.checkpoint, *pairs, CrossEntropy(), "fine-tune")
    return with_validation(take, model, average.in_place, options)


def their_finetuning(options):
    """With batches of like length and of our mean size, our learning rate, a fused optimizer, and no label smoothing."""
    import transformers as hf

    from bleuprint.devices import choose_device, has_fast_bfloat16
    from bleuprint.translation.loading import open_model

    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    ours = open_model(MODEL, ("en", "de"), for_training=True)  # so that both are validated alike
    tokenizer, model = hf.AutoTokenizer.from_pretrained(MODEL), ours.checkpoint.model
    pairs = zip(lines_of(options, "train.en"), lines_of(options, "train.de"), strict=True)
    data = [dict(tokenizer(PREFIX + source, text_target=target)) for source, target in pairs]
    arguments = hf.Seq2SeqTrainingArguments(
        options.scratch,
        per_device_train_batch_size=35,
        learning_rate=5e-4,
        optim="adamw_torch_fused",
        train_sampling_strategy="group_by_length",
        use_cpu=True,
        bf16=has_fast_bfloat16(choose_device("cpu")),
        report_to=[],
    )
    trainer = hf.Seq2SeqTrainer(model, arguments, hf.DataCollatorForSeq2Seq(tokenizer, model), data)
    trainer.create_optimizer()
    trainer.current_gradient_accumulation_steps = 1
    # Its sampler goes from long to short within each 50 batches, which would favour some rounds.
    batches = list(trainer.get_train_dataloader())
    batches = iter(random.Random(0).sample(batches, len(batches)))

    def take(count):
        """The body of its loop, which cannot be paused between turns."""
        chosen = list(islice(batches, count))
        for batch in chosen:
            trainer.training_step(model, batch)
            trainer.accelerator.clip_grad_norm_(model.parameters(), 1.0)
            trainer.optimizer.step()
            model.zero_grad()
        return sum(int((batch["labels"] >= 0).sum()) for batch in chosen)

    take(1)
    return with_validation(take, ours, nullcontext, options)


def finetune(options):
    """Both learn in turns, each until it reaches the goal. Validation is not timed."""
    trainers = {
        "ours": Contender(our_finetuning, options),
        "Seq2SeqTrainer": Contender(their_finetuning, options),
    }
    seconds, tokens, scores = (dict.fromkeys(trainers, 0) for _ in range(3))
    while learning := [name for name in trainers if scores[name] < GOAL]:
        for name in learning:
            spent, count = trainers[name](STEPS_A_ROUND)
            seconds[name], tokens[name] = seconds[name] + spent, tokens[name] + count
            scores[name] = trainers[name](0)[1]
            print(f"{name}, {seconds[name]:.0f} s: {scores[name]:.2f}", file=sys.stderr, flush=True)
    rows = (
        [
            name,
            f"{seconds[name]:.0f}",
            f"{seconds[name] / seconds['ours']:.2f}",
            f"{tokens[name] / seconds[name]:.0f}",
            f"{own.megabytes:.0f}",
        ]
        for name, own in trainers.items()
    )
    table(
        ["Fine-tuning t5-small", f"Seconds to {GOAL} BLEU", "Over ours", "Target tokens a second", "Peak MB"],
        *rows,
    )

"""The cost of the loss, of a training step, and of fine-tuning."""

from itertools import islice

from searching import MODEL, PREFIX, lines_of
from turns import Contender, in_turns, ratio, table

FEEDS = {
    "cross-entropy": None,
    "DEBLEU, reference fed": {"feed": "reference"},
    "DEBLEU, soft feed": {"feed": "soft"},
    "DEBLEU, soft feed of the top 8": {"feed": "soft", "top_k": 8},
    "DEBLEU, greedy feed": {"feed": "greedy"},
}


def forward_and_backward(name, shape):
    import torch

    import bleuprint

    def plain(logits, labels):
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    function = bleuprint.debleu_loss if name == "debleu" else plain
    logits, labels = torch.randn(shape, requires_grad=True), torch.randint(shape[2], shape[:2])
    return lambda _: len(torch.autograd.grad(function(logits, labels), logits))


def loss(_):
    rows = []
    for shape in ([64, 30, 32000], [8, 200, 32000]):
        losses = {name: Contender(forward_and_backward, name, shape) for name in ("debleu", "torch")}
        in_turns(losses, [None])
        seconds, _ = in_turns(losses, [None] * 6)
        megabytes = [f"{own.megabytes - own.resting_megabytes:.0f}" for own in losses.values()]
        rows.append([shape, ratio(seconds["debleu"], seconds["torch"]), " against ".join(megabytes)])
    table(["Logits", "Time of debleu_loss over cross_entropy's", "MB beyond the logits"], *rows)


def learner(checkpoint, sources, targets, objective, recipe):
    """A function that takes the next steps of a built-in recipe's first phase, and returns their target tokens."""
    from accelerate import Accelerator

    from bleuprint.cli.main import keep_freed_memory
    from bleuprint.data.batching import endless
    from bleuprint.data.corpus import Corpus
    from bleuprint.devices import has_fast_bfloat16
    from bleuprint.metrics.rewards import Rewards
    from bleuprint.objectives.base import Criterion
    from bleuprint.recipes.loading import load_recipe
    from bleuprint.training.learner import Learner

    keep_freed_memory()
    phase, tokenizer, accelerator = (
        load_recipe(recipe, {}).phases[0],
        checkpoint.tokenizer,
        Accelerator(cpu=True),
    )
    corpus = Corpus.of(zip(tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), strict=True))
    batches = endless(corpus.lengths, phase.batch_tokens, [0])
    criterion = Criterion(checkpoint.network, objective, tokenizer.decode, Rewards())
    own = Learner(criterion, phase, accelerator, has_fast_bfloat16(accelerator.device))

    def take(count):
        chosen = list(islice(batches, count))
        for indices in chosen:
            own.update([corpus.batch(indices)], 1e-4, 0)
        return sum(int(corpus.lengths[indices, 1].sum()) for indices in chosen)

    take(1)
    return take


def lstm_steps(options, feed):
    from bleuprint.checkpoints.lstm import LstmCheckpoint
    from bleuprint.models.lstm import LstmSettings
    from bleuprint.objectives import CrossEntropy, Debleu
    from bleuprint.text.subwords import Subwords

    sources, targets = lines_of(options, "train.de"), lines_of(options, "train.en")
    checkpoint = LstmCheckpoint.create(LstmSettings(), Subwords.learn(sources + targets, 6000))
    return learner(checkpoint, sources, targets, Debleu(**feed) if feed else CrossEntropy(), "lstm")


def steps(options):
    seconds, _ = in_turns(
        {name: Contender(lstm_steps, options, feed) for name, feed in FEEDS.items()}, [2] * 10
    )
    rows = ([name, ratio(seconds[name], seconds["cross-entropy"])] for name in list(FEEDS)[1:])
    table(["A step of the default LSTM", "Time over cross-entropy's"], *rows)


def our_finetuning(options):
    import bleuprint
    from bleuprint.objectives import CrossEntropy

    checkpoint = bleuprint.load(MODEL, source_lang="en", target_lang="de").checkpoint
    return learner(
        checkpoint, lines_of(options, "train.en"), lines_of(options, "train.de"), CrossEntropy(), "fine-tune"
    )


def their_finetuning(options):
    """With batches of like length and of our mean size, a fused optimizer, and no label smoothing."""
    import transformers as hf

    from bleuprint.devices import choose_device, has_fast_bfloat16

    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    tokenizer, model = (
        hf.AutoTokenizer.from_pretrained(MODEL),
        hf.AutoModelForSeq2SeqLM.from_pretrained(MODEL),
    )
    pairs = zip(lines_of(options, "train.en"), lines_of(options, "train.de"), strict=True)
    data = [dict(tokenizer(PREFIX + source, text_target=target)) for source, target in pairs]
    arguments = hf.Seq2SeqTrainingArguments(
        options.scratch,
        per_device_train_batch_size=35,
        optim="adamw_torch_fused",
        train_sampling_strategy="group_by_length",
        use_cpu=True,
        bf16=has_fast_bfloat16(choose_device("cpu")),
        report_to=[],
    )
    trainer = hf.Seq2SeqTrainer(model, arguments, hf.DataCollatorForSeq2Seq(tokenizer, model), data)
    trainer.create_optimizer()
    trainer.current_gradient_accumulation_steps = 1
    # Its sampler goes from long to short within each 50 batches, so every seventh gives a fair mixture.
    batches = islice(trainer.get_train_dataloader(), 3, None, 7)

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
    return take


def finetune(options):
    trainers = {
        "ours": Contender(our_finetuning, options),
        "Seq2SeqTrainer": Contender(their_finetuning, options),
    }
    seconds, tokens = in_turns(trainers, [7] * 3)
    rates = {
        name: [count / spent for count, spent in zip(tokens[name], seconds[name], strict=True)]
        for name in trainers
    }
    rows = (
        [
            name,
            f"{sum(tokens[name]) / sum(seconds[name]):.0f}",
            ratio(rates[name], rates["Seq2SeqTrainer"]),
            f"{own.megabytes:.0f}",
        ]
        for name, own in trainers.items()
    )
    table(["Fine-tuning t5-small", "Target tokens a second", "× Seq2SeqTrainer", "Peak MB"], *rows)

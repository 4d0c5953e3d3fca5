"""What masked prompts cost the loss, chats the trainer, and long prompts the search."""

import tempfile
from functools import partial
from itertools import islice

from engines import lines_of
from quality import MODEL
from turns import Contender, in_turns, ratio, table

SHAPE, COMPLETION = (4, 500, 150_000), 50
PROMPT_TOKENS, NEW_TOKENS = 200, 32
CHATS, TURNS = 4, 8


def losses():
    import torch

    import bleuprint

    logits, labels = torch.randn(SHAPE, requires_grad=True), torch.randint(SHAPE[2], SHAPE[:2])
    labels[:, :-COMPLETION] = -100
    part = logits.detach()[:, -COMPLETION:].clone().requires_grad_()

    def run(masked, _):
        if masked:
            torch.autograd.grad(bleuprint.debleu_loss(logits, labels), logits)
        else:
            torch.zeros_like(logits)
            torch.autograd.grad(bleuprint.debleu_loss(part, labels[:, -COMPLETION:]), part)

    return run


def loss(_):
    process = Contender(losses)
    seconds, _ = in_turns({masked: partial(process, masked) for masked in (True, False)}, [None] * 6)
    table(
        ["Logits", "Time with 90% masked, over zeros_like and the loss on the rest"],
        [list(SHAPE), ratio(seconds[True], seconds[False])],
    )


def tokens_in_trl():
    import datasets
    import torch
    import transformers
    import trl

    from bleuprint import hf

    def run(chats, packing, objective):
        """What the first layer reads in one update."""
        model, counts = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32), []
        model.model.layers[0].register_forward_pre_hook(
            lambda _, given: counts.append(given[0][..., 0].numel())
        )
        with tempfile.TemporaryDirectory() as folder:
            settings = {
                "max_steps": 1,
                "use_cpu": True,
                "gradient_checkpointing": False,
                "save_strategy": "no",
            }
            arguments = trl.SFTConfig(folder, **settings, packing=packing, per_device_train_batch_size=CHATS)
            data = datasets.Dataset.from_list(chats)
            hf.with_objective(trl.SFTTrainer)(
                model, arguments, train_dataset=data, objective=objective
            ).train()
        return sum(counts)

    return run


def chats(options):
    """Only the answers have labels, as with TRL's `assistant_only_loss`."""
    import transformers

    encode = transformers.AutoTokenizer.from_pretrained(MODEL).encode
    pairs, data = zip(lines_of(options, "test.fr"), lines_of(options, "test.en"), strict=True), []
    for _ in range(CHATS):
        ids, labelled = [], []
        for source, target in islice(pairs, TURNS):
            prompt = encode(f"<|im_start|>user\n{source}<|im_end|>\n<|im_start|>assistant\n")
            answer = encode(f"{target}<|im_end|>")
            ids += prompt + answer
            labelled += [0] * len(prompt) + [1] * len(answer)
        data.append({"input_ids": ids, "assistant_masks": labelled})
    process, rows = Contender(tokens_in_trl), []
    for packing in (False, True):
        plain, ours = (process(data, packing, objective)[1] for objective in (None, "debleu_mixed"))
        rows.append([packing, plain, ours, f"{ours / plain:.2f}"])
    table([f"{CHATS} chats of {TURNS} turns, packed", "Tokens read by TRL", "With DEBLEU", "Ratio"], *rows)


def searches():
    import torch
    import transformers

    from bleuprint import hf

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)

    def run(name, texts):
        inputs = tokenizer(texts, truncation=True, max_length=PROMPT_TOKENS, return_tensors="pt")
        lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
        model.generate(**inputs, **lengths, num_beams=5, custom_generate=hf.sqd if name == "sqd" else None)

    run("sqd", ["A dog"])
    return run


def generate(options):
    lines, process = lines_of(options, "test.en"), Contender(searches)
    texts = [" ".join(lines[first : first + 30]) for first in range(0, 240, 30)]
    seconds, _ = in_turns(
        {name: partial(process, name) for name in ("sqd", "beam")}, [texts[first::4] for first in range(4)]
    )
    work = f"{PROMPT_TOKENS}-token prompts, {NEW_TOKENS} new tokens, size 5"
    table(
        ["Through generate", "SQD's speed over beam search's"], [work, ratio(seconds["beam"], seconds["sqd"])]
    )

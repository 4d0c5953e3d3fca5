"""What masked prompts cost the loss, and long prompts the search."""

from functools import partial

from engines import lines_of
from quality import MODEL
from turns import Contender, in_turns, ratio, table

SHAPE, COMPLETION = (4, 500, 150_000), 50
PROMPT_TOKENS, NEW_TOKENS = 200, 32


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

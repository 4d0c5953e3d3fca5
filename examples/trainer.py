"""`SequenceTrainer` in place of `Seq2SeqTrainer`.  Usage: python trainer.py [MODEL]"""

import sys
import tempfile

from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainingArguments,
)

import bleuprint
from bleuprint.hf import SequenceTrainer
from bleuprint.objectives import CrossEntropy, Debleu, Mixture

name = sys.argv[1] if len(sys.argv) > 1 else "google-t5/t5-small"
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
pairs = {
    "A dog runs across the field.": "Ein Hund rennt über das Feld.",
    "The old man reads a book.": "Der alte Mann liest ein Buch.",
}
data = [
    tokenizer(f"translate English to German: {source}", text_target=target)
    for source, target in pairs.items()
]


def bleu(prediction):
    ids = prediction.predictions.clip(min=0)  # the trainer pads with -100
    texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
    return {"bleu": bleuprint.score(texts, [list(pairs.values())])["bleu"]}


with tempfile.TemporaryDirectory() as folder:
    trainer = SequenceTrainer(
        model,
        Seq2SeqTrainingArguments(folder, max_steps=3, learning_rate=1e-4, save_strategy="no"),
        data_collator=DataCollatorForSeq2Seq(tokenizer),
        train_dataset=data,
        eval_dataset=data,
        compute_metrics=bleu,
        objective=Mixture((1.0, Debleu()), (0.3, CrossEntropy())),  # or just "debleu"
        search="sqd",
    )
    before = trainer.evaluate()
    trainer.train()
    for name, scores in (("before", before), ("after", trainer.evaluate())):
        print(f"{name}: cross-entropy {scores['eval_loss']:.3f}, BLEU {scores['eval_bleu']:.1f}")

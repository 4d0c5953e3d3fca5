"""The kinds of source. Whatever differs between texts and photos before there is a model is asked of a task."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from bleuprint.checks.language import other_language
from bleuprint.data.cleaning import Cleaning, Rewriting, fingerprint
from bleuprint.data.screening import Verdicts, screen
from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.captions.photos import checked
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.languages.tags import english_name
from bleuprint.steps import StepContext, TextStep, prepare_pair
from bleuprint.vision.decoding import identified


class Task:
    """Translation. Other tasks override what differs."""

    noun, data = "pairs", "pairs of texts"
    action = "translates text"
    recipe, fine_tuning_recipe = "lstm", "fine-tune"
    metrics: ClassVar[tuple[str, ...]] = ("bleu", "chrf")
    """Of each validation."""
    test_metrics: ClassVar[tuple[str, ...]] = ("bleu", "chrf", "ter")
    tokenizers: ClassVar[dict[str | None, str]] = {}
    """BLEU's, for target languages where the task has a custom of its own."""
    few = 10_000
    few_advice = "Start from a pretrained model with --from, such as the OPUS-MT model for your languages"
    tuning_examples = 100_000
    """The most that are read for the length predictors."""
    sources_are_files = False

    def require(self, actual: "Task", model: str) -> None:
        if actual is not self:
            raise BleuprintError(f"{model} {actual.action}, and these are {self.data}")

    def collect(
        self,
        names: Sequence[str],
        examples: Iterable[Example],
        report: ReadReport,
        skip_bad_photos: bool = False,
    ) -> list[Example]:
        """All usable examples that `open_data` found under `names`, which must suit this task."""
        if (examples := list(examples)) and (found := task_of(report)) is not self:
            raise InputError(", ".join(names), f"these are {found.data}, and the model needs {self.data}")
        if not (usable := list(self.load(examples, report, Cleaning(skip_bad_photos=skip_bad_photos)))):
            raise InputError(", ".join(names), f"nothing to use: {report.summary()}")
        return usable

    def screened(
        self,
        examples: Iterable[Example],
        report: ReadReport,
        names: Sequence[str],
        verdicts: Verdicts | None = None,
    ) -> Iterable[Example]:
        """Training examples, but for those that would teach nonsense."""
        return screen(examples, report, ", ".join(names), verdicts)

    def load(self, examples: Iterable[Example], report: ReadReport, cleaning: Cleaning) -> Iterable[Example]:
        """The examples that can be used."""
        return cleaning.clean(examples, report)

    def language_warnings(
        self, split: str, examples: Sequence[Example], source_lang: str | None, target_lang: str | None
    ) -> Iterator[str]:
        sources = () if self.sources_are_files else (example.source for example in examples)
        targets = (example.targets[0] for example in examples)
        for side, texts, stated in (("sources", sources, source_lang), ("targets", targets, target_lang)):
            if found := other_language(texts, stated):
                yield f"the {split} {side} seem to be in {english_name(found)}, not in {stated}"

    def identity(self, source: str) -> str:
        return source

    def key(self, source: str) -> int:
        """Sources that differ only in case or spacing count as the same when data is split."""
        return fingerprint(" ".join(self.identity(source).casefold().split()))

    def rewritten(self, example: Example, rewriting: Rewriting) -> Example:
        return Example(rewriting.rewrite(example.source), tuple(map(rewriting.rewrite, example.targets)))

    def prepare(
        self,
        examples: Iterable[Example],
        steps: Sequence[type[TextStep]],
        context: StepContext,
        rewriting: Rewriting,
        report: ReadReport | None = None,
    ) -> Iterator[Example]:
        """Examples as a network sees them: after its text steps, and rewritten.

        A pair on which a step fails is left out, and counted in `report`.
        """
        for example in examples:
            targets: dict[str, list[str]] = {}
            for reference in example.targets:
                try:
                    pairs = list(prepare_pair(steps, example.source, reference, context))
                except (KeyboardInterrupt, SystemExit):
                    raise
                except BaseException:  # a panic in a library that is written in Rust is no `Exception`
                    if report is not None:
                        report.left_out["that bleuprint failed to prepare"] += 1
                    continue
                for source, target in pairs:
                    targets.setdefault(source, []).append(target)
            yield from (
                self.rewritten(Example(source, tuple(targets[source])), rewriting) for source in targets
            )


class _Captioning(Task):
    noun, data = "photos", "captions of photos"
    action = "captions photos"
    recipe, fine_tuning_recipe = "captioner", "adapt-captioner"
    metrics = ("bleu", "cider")
    test_metrics = ("bleu", "rouge_l", "cider")
    tokenizers: ClassVar[dict[str | None, str]] = {"en": "coco", None: "coco"}
    few = tuning_examples = 2000
    few_advice = "Train a captioner on a larger set, such as Flickr8k, and adapt it with --from"
    sources_are_files = True

    def screened(
        self,
        examples: Iterable[Example],
        report: ReadReport,
        names: Sequence[str],
        verdicts: Verdicts | None = None,
    ) -> Iterable[Example]:
        return examples

    def load(self, examples: Iterable[Example], report: ReadReport, cleaning: Cleaning) -> list[Example]:
        return checked(list(examples), report, cleaning.skip_bad_photos)

    def identity(self, source: str) -> str:
        return identified(source).digest.hex()

    def rewritten(self, example: Example, rewriting: Rewriting) -> Example:
        return Example(example.source, tuple(map(rewriting.rewrite, example.targets)))

    def prepare(
        self,
        examples: Iterable[Example],
        steps: Sequence[type[TextStep]],
        context: StepContext,
        rewriting: Rewriting,
        report: ReadReport | None = None,
    ) -> Iterator[Example]:
        return (self.rewritten(example, rewriting) for example in examples)


TRANSLATION, CAPTIONING = Task(), _Captioning()


def task_of(report: ReadReport) -> Task:
    return CAPTIONING if report.photos else TRANSLATION

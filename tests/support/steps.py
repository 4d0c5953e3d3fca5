"""The text steps of a new translation model, around a function that stands in for the model."""

from bleuprint.steps import STEPS, StepContext, default_steps, prepare_pair
from bleuprint.translation.preparation import prepare
from bleuprint.translation.translation import Candidate, Translation

ALL = default_steps(translates=True, whole=False)


def translation(text, model, target_lang="fr", names=ALL, count=None, source_lang="en", alphabet=None):
    """`model` is a function or a table, and gives an output or a list of them."""

    context = StepContext(source_lang, target_lang, lambda text: True, alphabet=alphabet, count=count)
    prepared = prepare([STEPS[name] for name in names], text, context)
    while (candidates := prepared.restore()) is None:
        for part in prepared.waiting():
            output = model(part.text) if callable(model) else model[part.text]
            part.candidates = list(map(Candidate, [output] if isinstance(output, str) else output))
    return Translation(text, candidates)


def translated(text, model, *arguments, **options):
    return translation(text, model, *arguments, **options).text


def shown(text, *arguments, **options):
    """What the model is given to read."""
    seen = []
    translation(text, lambda part: seen.append(part) or part, *arguments, **options)
    return seen


def trained_on(source, target, target_lang="fr", names=ALL):
    context = StepContext("en", target_lang, training=True)
    return list(prepare_pair([STEPS[name] for name in names], source, target, context))

"""What tuned single-queue decoding costs over our beam search, on t5-small and on any `--run`."""

from dataclasses import replace
from functools import partial

from engines import MODEL, ROUNDS, lines_of
from turns import Contender, in_turns, ratio, table

TUNING_SECONDS = 75  # for each penalty, at size 5


def searcher(options, name, source_lang, target_lang, sentences):
    """Tunes both forms of SQD, and returns a function that runs a search on one round's test sentences."""
    import bleuprint
    from bleuprint.search import Beam, Sqd
    from bleuprint.translation.loading import load_generator
    from bleuprint.tuning import spaces, tuner
    from bleuprint.tuning.dev_set import DevSet
    from bleuprint.tuning.study import tune_search

    languages = {"source_lang": source_lang, "target_lang": target_lang}
    model = load_generator(name, **languages)
    train, valid = (list(bleuprint.read(options.data / part, **languages)) for part in ("train", "valid"))
    seen, unseen = tuner.split(tuner.tuning_examples(model, valid)[:sentences])
    corpus = tuner.corpus_for(model, train[::5])
    model = replace(model, predictor=tuner.fit_length_predictors(model, corpus, seen, TUNING_SECONDS / 2))
    searches = {"beam": Beam()}
    for title, start in (("PG", Sqd()), ("PG and LMP", Sqd(beta=-0.04))):
        space = spaces.sqd_space(model.predictor.quantiles.tolist(), matching=bool(start.beta), beyond=False)
        dev_sets = DevSet(tuner.encoded(model, seen), "bleu"), DevSet(tuner.encoded(model, unseen), "bleu")
        tuned = tune_search(start, space, dev_sets, TUNING_SECONDS)
        searches[title] = tuned.search
        print(
            f"{name}, {title}: {tuned.trials} trials, {tuned.search.model_dump(exclude_defaults=True)}\n",
            flush=True,
        )
    sources = sorted(model.encode(lines_of(options, f"test.{source_lang}")[:sentences]), key=len)
    step = -(-len(sources) // (2 * ROUNDS))

    def search(title, size, number):
        model.engine.search(sources[number * step :][:step], searches[title].replace(beam_size=size))

    return search


def sqd(options):
    models, rows = [(MODEL, "en", "de", 96), *[(options.run, "de", "en", 1000)] * bool(options.run)], []
    for model in models:
        engine = Contender(searcher, options, *model)
        for size in (5, 12):
            runs = {title: partial(engine, title, size) for title in ("beam", "PG", "PG and LMP")}
            seconds, _ = in_turns(runs, range(2 * ROUNDS))
            rows.append(
                [model[0], size, *(ratio(seconds[title], seconds["beam"]) for title in list(runs)[1:])]
            )
    table(["Time over beam search's", "Size", "PG", "PG and LMP"], *rows)

"""One run from its data to its finished folder."""

from bleuprint.runs.command import Invocation
from bleuprint.runs.evaluation import evaluate
from bleuprint.runs.preparation import prepare
from bleuprint.runs.training import train


def run_pipeline(call: Invocation) -> None:
    """Each step skips what an earlier call has done, so the same command resumes a run."""
    recipe, inputs = prepare(call)
    if call.run.finished:
        call.console.info(f"{call.run.folder} is finished; its model is {call.run.model}.")
        return
    trained = train(call, recipe, inputs)
    if call.accelerator.is_main_process:
        evaluate(call, recipe, inputs, trained)

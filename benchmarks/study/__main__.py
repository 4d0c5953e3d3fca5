"""Which objective gives the best model, from one cross-entropy model and with equal time?

    python benchmarks/study DATA --out FOLDER [JOB...]

DATA is the folder in which the plan's data lies. A JOB is a name from `--list`, its number there, or
the start of a name, such as a task's. A job also runs any that it needs. Finished jobs are skipped and
an interrupted one resumes. Any number of processes may share the folder.
"""

import argparse
import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

from jobs import Study
from plan import Plan
from results import Results
from tables import print_tables

from bleuprint.cli.main import keep_freed_memory


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", help="all by default")
    parser.add_argument("--out", type=Path, required=True, help="for the models")
    parser.add_argument("--plan", type=Path, default=Path(__file__).with_name("plan.toml"))
    parser.add_argument("--results", type=Path, help="FOLDER/results.jsonl by default")
    parser.add_argument("--device")
    parser.add_argument("--list", action="store_true", help="list the jobs, and run none")
    parser.add_argument("--tables", action="store_true", help="print the results so far, and run no job")
    options = parser.parse_intermixed_args()

    plan, results = Plan.read(options.plan), Results(options.results or options.out / "results.jsonl")
    chosen = []
    for word in options.jobs or [""]:
        found = [job for number, job in enumerate(plan.jobs) if word == str(number) or job.startswith(word)]
        chosen += found or parser.error(f"there is no job {word}; see --list")
    if options.list:
        done = results.read()
        for job in chosen:
            print(plan.jobs.index(job), job, *["done"] * (job in done), sep="\t")
        return
    if not options.tables:
        keep_freed_memory()
        Study(plan, options.data, options.out, results, options.device).run(chosen)
    print_tables(plan, results.read())


main()

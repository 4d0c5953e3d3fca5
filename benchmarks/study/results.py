"""The results file: one JSON line for each finished job."""

import json

from filelock import FileLock

from bleuprint.files import atomic_file


class Results:
    def __init__(self, path):
        self.path = path

    def read(self):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return {figures["job"]: figures for figures in map(json.loads, lines)}

    def add(self, figures):
        """A task's figures compare only if they share a trunk, so a new trunk ends the old ones."""
        task, _, job = figures["job"].partition("/")
        with FileLock(self.path.with_name(f".{self.path.name}.lock")), atomic_file(self.path) as draft:
            kept = {
                name: own
                for name, own in self.read().items()
                if not (job == "trunk" and name.startswith(f"{task}/"))
            }
            kept[figures["job"]] = figures
            draft.write_text("".join(json.dumps(kept[name]) + "\n" for name in sorted(kept)))

"""Writing a small file, and reading it as training does."""

from bleuprint import read
from bleuprint.formats.examples import ReadOptions
from bleuprint.formats.reading import open_data


def written(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def pairs(data, **options):
    return [(example.source, *example.targets) for example in read(data, **options)]


def pairs_and_report(data, **options):
    examples, report = open_data([str(data)], ReadOptions(**options))
    return [(example.source, *example.targets) for example in examples], report

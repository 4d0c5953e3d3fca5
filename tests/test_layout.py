"""The shape of the source, beyond the layers that `.importlinter` names."""

from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import bleuprint

MOST_MODULES = 14


def test_no_folder_but_that_of_the_file_formats_is_crowded():
    root = Path(bleuprint.__file__).parent
    folders = {module.parent for module in root.rglob("*.py")} - {root / "data/formats"}
    sizes = {str(folder.relative_to(root)): len(list(folder.glob("*.py"))) for folder in folders}
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


def test_no_modules_import_each_other_even_for_types():
    graph = grimp.build_graph("bleuprint", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # raises a CycleError that lists the circle

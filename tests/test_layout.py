"""The shape of the source, beyond the layers that `.importlinter` names."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_even_for_types():
    graph = grimp.build_graph("bleuprint", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # raises a CycleError that lists the circle

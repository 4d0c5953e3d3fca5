"""Searches, one file each. They see a model only through `bleuprint.interface`."""

from bleuprint.search.base import Search
from bleuprint.search.beam import Beam
from bleuprint.search.greedy import Greedy
from bleuprint.search.mbr import Mbr
from bleuprint.search.nodes import Nodes
from bleuprint.search.sample import Sample
from bleuprint.search.sqd import Sqd
from bleuprint.search.tree import Tree

SEARCHES: dict[str, type[Search]] = {"greedy": Greedy, "beam": Beam, "sqd": Sqd, "sample": Sample, "mbr": Mbr}

__all__ = ["SEARCHES", "Beam", "Greedy", "Mbr", "Nodes", "Sample", "Search", "Sqd", "Tree"]

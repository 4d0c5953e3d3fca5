"""Parallel text: two plain files, TMX, and the files of WMT and IWSLT."""

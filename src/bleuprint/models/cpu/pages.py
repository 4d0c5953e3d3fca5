"""Weights that have been packed are not read again, so the file that they were loaded from may leave memory."""

import ctypes
import mmap
import sys
from contextlib import suppress

import numpy as np
from torch import Tensor

_BACKED_BY_A_FILE = 1 << 61  # in Linux's /proc/PID/pagemap


def release_pages(weight: Tensor) -> None:
    """Unmap the pages of `weight`, if all are unchanged pages of a file. Reading it maps them again."""
    if sys.platform != "linux" or not weight.is_cpu or not weight.is_contiguous():
        return
    first = -(-weight.data_ptr() // mmap.PAGESIZE)
    count = (weight.data_ptr() + weight.nbytes) // mmap.PAGESIZE - first
    with suppress(OSError), open("/proc/self/pagemap", "rb", buffering=0) as table:  # noqa: PTH123
        table.seek(8 * first)
        pages = np.frombuffer(table.read(8 * max(count, 0)), np.uint64)
        if 0 < count == len(pages) and (pages & _BACKED_BY_A_FILE).all():
            start, size = ctypes.c_void_p(first * mmap.PAGESIZE), ctypes.c_size_t(count * mmap.PAGESIZE)
            ctypes.CDLL(None).madvise(start, size, mmap.MADV_DONTNEED)

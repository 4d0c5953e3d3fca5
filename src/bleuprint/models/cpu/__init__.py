"""Kernels for x86 processors, each with a plain twin. No other folder calls a private torch operator."""

"""Kernels for x86 processors, each with a plain twin. No other folder calls a private torch operator."""

import warnings

import torch

with warnings.catch_warnings(action="ignore"):  # torch calls sparse tensors a beta, once in each process
    torch.zeros(1, 1, device="cpu").to_sparse_csr()

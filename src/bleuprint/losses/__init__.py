"""Tensor maths on bare tensors. Needs torch alone."""

from bleuprint.models.packing import Packer

__all__ = ["Packer"]

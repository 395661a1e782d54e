"""Read the files that a lab has, and write result tables."""

from .dataset import Dataset
from .reading import read
from .writing import write_table

__all__ = ["Dataset", "read", "write_table"]

"""The binary matrix formats NumPy and AnnData. The first is read only as needed."""

import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..errors import InputError, import_extra, listing, nearest
from .source import Request, Source
from .table import frame_table


def read_npy(path: Path, request: Request) -> Source:
    values: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    if values.ndim not in (1, 2) or values.dtype.kind not in "fiub" or values.size == 0:
        raise InputError(
            f"{path.name} holds {values.dtype} values of shape {values.shape}. Save a matrix of numbers."
        )
    values = values.reshape(len(values), -1)
    if request.samples_in == "columns":
        values = values.T
    elif request.samples_in is None:
        request.notes.append(f"{path.name} has no names: its rows were taken as the samples.")
    return Source(path.name, values, [str(j) for j in range(values.shape[1])], lazy=True)


def read_anndata(path: Path, request: Request) -> Source:
    if sys.version_info >= (3, 15) and not find_spec("anndata"):
        raise InputError(
            f"Reading {path.name} needs anndata, whose h5py has no build for Python 3.15 yet. "
            'Use Python 3.14, and in the hdinfer folder run: pip install ".[anndata]". '
            "Or save the matrix as Parquet."
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*names are not unique")  # repeats are handled and noted here
        data = import_extra("anndata", "anndata").read_h5ad(path)
    layers = {name: (values, data.var) for name, values in data.layers.items() if name is not None}
    if data.raw is not None:
        layers.setdefault("raw", (data.raw.X, data.raw.var))
    if request.layer is not None and request.layer not in layers:
        offer = nearest(request.layer, layers) if layers else "Leave out --layer."
        raise InputError(f"{path.name} has no layer {request.layer!r}. {offer}")
    values, about = (data.X, data.var) if request.layer is None else layers[request.layer]
    if values is None and not request.sample_sheet:
        raise InputError(
            f"{path.name} has no X. Choose a layer with --layer: {listing(layers) or 'it has none'}."
        )
    if layers and not request.sample_sheet:
        chosen = f"the layer {request.layer}" if request.layer else "X"
        request.notes.append(f"{path.name}: read {chosen}. --layer chooses among {listing(layers)}.")
    samples = data.obs.reset_index(drop=True)
    samples.insert(0, "sample", data.obs_names, allow_duplicates=True)
    if "sample" in data.obs:
        samples.columns = ["barcode", *data.obs.columns]
    sparse, names = hasattr(values, "tocsc"), about.index.astype(str).tolist()
    values = values.tocsc() if sparse else values
    return Source(path.name, values, names, frame_table(samples, path.name), about, lazy=sparse)

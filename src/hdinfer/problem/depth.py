"""Sequencing depth as a confounder.

Dividing by it does not undo its zeros, of which shallow samples have more.
"""

import json

import numpy as np
import pandas as pd

from ..errors import InputError

DEPTH = "depth"  # the covariate's name, and a key of a frame's attrs
# Logarithms. A few abundant features make the total noisy, so it is the mean count that is adjusted for.
TOTAL, MEAN = "total", "mean"


def packed_depth(depth: pd.DataFrame) -> str:
    """As text, which pandas need not copy."""
    return json.dumps([depth.index.map(str).tolist(), depth[[TOTAL, MEAN]].to_numpy().tolist()])


def depth_of(frame: pd.DataFrame) -> pd.DataFrame | None:
    """By id, as the frame's rows may have been chosen or reordered since. If they were renamed, by place."""
    if DEPTH not in frame.attrs:
        return None
    ids, logs = json.loads(frame.attrs[DEPTH])
    depth, ours = pd.DataFrame(np.array(logs), ids, [TOTAL, MEAN]), frame.index.map(str)
    if depth.index.is_unique and ours.isin(ids).all():
        depth = depth.loc[ours]
    if len(depth) != len(frame):
        raise InputError(
            "The samples of X have changed since hd.prepare noted their depths. Prepare it again."
        )
    return depth.set_axis(frame.index)

"""The simulation results of Liang, Xue and Jia (arXiv 2010.08864): 95% intervals, 100 data sets each."""

RECIPE = {"graph": "psi", "selector": "scad", "remainder": False, "errors": "classical"}
SCREENING_SIZES = (3, 5, 8, 15, 20)

# Per study and method: the coverage of the signals and of the noise, then their mean widths.
INTERVALS = {
    "toeplitz": {
        "MNR": (0.956, 0.950, 0.822, 0.869),
        "desparsified": (0.384, 0.965, 0.673, 0.691),
        "ridge": (0.576, 0.990, 1.086, 1.143),
        "screening, m = 3": (0.956, 0.952, 1.023, 2.566),
        "screening, m = 5": (0.962, 0.950, 0.854, 1.610),
        "screening, m = 8": (0.956, 0.951, 0.839, 0.902),
        "screening, m = 15": (0.958, 0.951, 0.857, 0.935),
        "screening, m = 20": (0.954, 0.949, 0.876, 0.963),
    },
    "ar2": {
        "MNR": (0.9500, 0.9503, 0.2806, 0.2814),
        "desparsified": (0.2300, 0.9640, 0.2810, 0.2723),
        "ridge": (0.3340, 0.9922, 0.4481, 0.4335),
    },
    "ar2-logistic": {
        "MNR": (0.9320, 0.9373, 1.9473, 0.9799),
        "desparsified": (0.004, 0.9953, 0.6424, 0.5782),
        "ridge": (0.0, 1.0, 1.0775, 1.0100),
    },
    "ar2-cox": {"MNR": (0.9140, 0.9354, 0.3356, 0.2683)},
}

# The Toeplitz study's false and negative selection rates.
SELECTION = {
    "MNR, q = 0.0001": (0.0, 0.0),
    "MNR, q = 0.001": (0.004, 0.0),
    "MNR, q = 0.01": (0.022, 0.0),
    "SIS-SCAD": (0.127, 0.0),
    "SIS-MCP": (0.175, 0.0),
    "SIS-Lasso": (0.819, 0.0),
}

# The Toeplitz study's coverage of Bonferroni boxes. Features count from 1.
JOINT = {(1, 2): 0.97, (3, 4, 5): 0.95, (1, 6): 0.93, (7, 10): 0.97, (20, 200, 400): 0.93}

# The AR2 linear study's mean estimates of the first eight coefficients.
MEANS = {
    "MNR": (1.997, 2.503, 2.994, 3.498, 4.001, 0.014, 0.004, -0.002),
    "desparsified": (1.841, 2.274, 2.698, 3.270, 3.849, -0.051, -0.007, 0.016),
}

"""Three labelled domains in the plane, for maLRR's synthetic study. The paper does not give its generator."""

import numpy as np

from atlasite.errors import InputError

TARGET = "target"
# Each domain is the same pair of Gaussian classes, turned (degrees), magnified, then moved.
DOMAINS = {
    "source1": (-25.0, 1.0, (-1.0, 1.5)),
    "source2": (20.0, 1.2, (1.0, -1.5)),
    TARGET: (40.0, 0.9, (0.5, 0.5)),
}
CLASS_CENTRES = np.array([(-1.5, 0.0), (1.5, 0.0)])
SPREAD = (0.8, 0.5)


def toy_domains(seed: int, n_per_class: int = 100, shifts: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Generate two source domains and a target domain.

    Parameters
    ----------
    seed
        Seeds the points.
    n_per_class
        The number of points in each class of each domain.
    shifts
        If False, the same points are turned and magnified, but not moved.

    Returns
    -------
    points : ndarray
        (6 · n_per_class, 2).
    classes : ndarray
        0 or 1.
    sites : ndarray
        source1, source2 or target.
    """
    if n_per_class < 1:
        raise InputError(f"n_per_class is {n_per_class}. Ask for one point or more.")
    rng = np.random.default_rng(seed)
    classes = np.repeat([0, 1], n_per_class)
    points = []
    for degrees, size, shift in DOMAINS.values():
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        upright = rng.normal(CLASS_CENTRES[classes], SPREAD)
        points.append(size * upright @ np.array([[cos, sin], [-sin, cos]]) + np.multiply(shift, shifts))
    return np.concatenate(points), np.tile(classes, len(DOMAINS)), np.repeat(list(DOMAINS), len(classes))

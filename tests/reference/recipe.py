"""Data recipe for the reference sets. Needs numpy only.

RandomState is used because numpy freezes its stream. X and a gaussian y are rounded to
multiples of 1/1024, so they are exact in float32 and do not depend on last-bit differences
between platforms. Convert to float64 before fitting: the reference ran in float64.
"""

import hashlib

import numpy as np


def _grid(a):
    return np.round(a * 1024.0) / 1024.0 + 0.0


def make_data(
    seed,
    n,
    p,
    design,
    family,
    support,
    beta,
    rho=0.0,
    sigma=1.0,
    intercept=0.0,
    mixed_units=False,
    n_new=5,
):
    """Return X (n, p), y (n,), X_new (n_new, p), all float64."""
    rs = np.random.RandomState(seed)
    m = n + n_new
    Z = rs.standard_normal((m, p))
    if design == "equi" or design == "hidden":
        f = rs.standard_normal(m)
        X = np.sqrt(1 - rho) * Z + np.sqrt(rho) * f[:, None]
        if design == "hidden":  # Fan & Lv 2008, examples II and III
            X[:, 3] = f  # correlation sqrt(rho) with every ordinary column
            X[:, 4] = Z[:, 4]  # uncorrelated with everything
    elif design == "ar":
        X = Z
        for j in range(1, p):
            X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho * rho) * X[:, j]
    elif design == "iid":
        X = Z
    else:
        raise ValueError(design)
    X = _grid(X)
    eta = np.full(n, float(intercept))
    for j, b in zip(support, beta, strict=True):
        eta = eta + b * X[:n, j]
    if family == "gaussian":
        y = _grid(eta + sigma * rs.standard_normal(n))
    elif family == "binomial":
        y = (rs.random_sample(n) < 1 / (1 + np.exp(-eta))).astype(float)
    else:
        raise ValueError(family)
    if mixed_units:  # integer shifts and power-of-two scales keep float32 exactness
        X = (X + rs.randint(-8, 9, p)) * 2.0 ** rs.randint(-6, 9, p)
    return X[:n], y, X[n:]


def digest(*arrays):
    """SHA-256 of the arrays as C-ordered little-endian float64."""
    h = hashlib.sha256()
    for a in arrays:
        h.update(np.ascontiguousarray(a, dtype="<f8").tobytes())
    return h.hexdigest()

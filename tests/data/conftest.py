"""A small made-up study, and ways to save it."""

import numpy as np
import pytest


@pytest.fixture
def matrices():
    """Four symmetric matrices of five nodes."""
    lower = np.tril(np.random.default_rng(0).uniform(1, 9, (4, 5, 5)).round(2), -1)
    return lower + lower.transpose(0, 2, 1)


@pytest.fixture
def edges(matrices):
    return np.array([[m[i, j] for i in range(5) for j in range(i)] for m in matrices])


@pytest.fixture
def write(tmp_path_factory):
    """Write text or a matrix to a path in a new folder, which is `write.folder`."""

    def write(name, content):
        path = write.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            np.savetxt(path, content, delimiter=",")
        return path

    write.folder = tmp_path_factory.mktemp("study")
    return write


@pytest.fixture
def study(write, matrices):
    """The files of sub-01 to sub-04."""
    return [write(f"dti/sub-0{k + 1}_connectome.csv", m) for k, m in enumerate(matrices)]

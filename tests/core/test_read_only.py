"""An install in which no cache can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import connsel

SCRIPT = """
import pwd
import numpy as np

pwd.getpwuid = {}.__getitem__  # a user without an account, as in many containers
from connsel.core import kernels

print(kernels.__file__)
print(kernels.moments(np.array([[1.0, 0.0], [3.0, 0.0]]))[0])
print(kernels._sums_by_row.stats.cache_path is not None)
"""


@pytest.mark.skipif(os.name != "posix", reason="takes away a POSIX home")
@pytest.mark.parametrize(
    ("has_home", "has_cache_folder"), [(True, False), (False, False), (False, True)]
)
def test_kernels_run_and_are_cached_only_if_they_can_be(tmp_path, has_home, has_cache_folder):
    # Permissions do not stop root, but nobody can make a folder where a file is.
    package, blocked = tmp_path / "connsel", tmp_path / "a file"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(connsel.__file__).parent, package, ignore=ignore)
    (package / "core" / "__pycache__").touch()
    blocked.touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    environment |= {"HOME": str(blocked / "home"), "PYTHONPATH": str(tmp_path)}
    if not has_home:
        del environment["HOME"]
    if has_cache_folder:
        environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    expected = [str(package / "core" / "kernels.py"), "[2. 0.]", str(has_cache_folder)]
    assert done.stdout.splitlines() == expected
    assert not (tmp_path / "~").exists()

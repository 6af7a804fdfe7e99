"""Runs every notebook. `make test` collects this file apart, since IPython changes its process."""

from pathlib import Path

import pytest
from nbdev.test import test_nb as run

ROOT = Path(__file__).parents[1] / "nbs"
NOTEBOOKS = sorted(str(path.relative_to(ROOT)) for path in ROOT.rglob("*.ipynb"))


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if ".ipynb_checkpoints" not in name])
def test_notebook_runs(name, request):
    if "cs.fetch_" in (ROOT / name).read_text(encoding="utf-8") or "datasets" in name:
        request.getfixturevalue("mirror")
    passed, _ = run(ROOT / name, skip_flags=["notest"], do_print=False)
    assert passed

import json
from pathlib import Path

import pytest
from evaluation.pinned_cases import CASES, run

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("name", "design"), CASES)
def test_explicit_folds_give_the_released_numbers(name, design):
    found, expected = run(name, design), PINNED[f"{name}: {design}"]
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert found[key] == pytest.approx(values, abs=1e-5), key

"""What R returns on simulated data: SIS 0.8-8, ncvreg 3.16.0, glmnet 5.0, e1071 and pls.

`outputs.json` holds R's answers, with indices from 0. The paths and cv.glmnet were run to tight
tolerances, the rest with their defaults. The data are made again from their
recipes, and a checksum shows that they are the ones R saw.
"""

import json
from pathlib import Path

from .recipe import digest, make_data

OUTPUTS = json.loads(Path(__file__).with_name("outputs.json").read_text())


def load(case):
    """X, y and X_new of one entry of `OUTPUTS`."""
    entry = next(entry for entry in OUTPUTS["data"] if entry["name"] == case["data"])
    arrays = make_data(**entry["recipe"])
    assert digest(*arrays) == entry["sha256"]
    return arrays


def cases(kind):
    """The arguments of `pytest.mark.parametrize` for every entry of one kind."""
    ids = [case.get("id", case["data"]) for case in OUTPUTS[kind]]
    return {"argnames": "case", "argvalues": OUTPUTS[kind], "ids": ids}

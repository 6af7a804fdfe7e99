"""Whatever a file holds, our parsers give a cohort or a one-line ValueError."""

import random
import traceback
from pathlib import Path

import numpy as np
import pytest

from connsel.data.connectomes.reader import read_connectomes
from connsel.data.detect import read_cohort

TRIALS = 60
SAMPLES = {
    "matrix.csv": "0,1.5,2\n1.5,0,3e1\n2,3e1,0\n",
    "labelled.tsv": "Node\ta\tb\tc\na\t0\t1\t2\nb\t1\t0\tn/a\nc\t2\tn/a\t0\n",
    "wide.tsv": "lh.aparc.area\tlh_cuneus_area\tlh_insula_area\teTIV\ns1\t1\t2\t9\ns2\t3\t0\t8\n",
    "plain.csv": "id,a,b,sex\ns1,1.5,2,F\ns2,3,4,M\n",
    "long.csv": "id,time,region,value,measure\ns1,1,lh_cuneus,2,area\ns2,1,lh_cuneus,3,area\n",
    "lh.aparc.stats": "# Measure E, eTIV, E, 9, mm\n# ColHeaders StructName GrayVol\ncuneus 2\n",
    "people.csv": "id,group,age\ns1,ASD,9\ns2,TD,10.5\n",
    "regions.csv": "name,cluster,x,y,z\na,A,1,2,3\nb,A,4,5,6\nc,B,7,8,9\n",
    "regions.txt": "1 2 3 1 1 a\n4 5 6 1 1 b\n7 8 9 1 1 b\n",
}
BITS = [*',;\t \n\r"#-.0e\0é²', "", "nan", "1e999", "id", "s1", "name", "data", "9" * 30, "\n\n,"]


def mutate(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12, 99])
        copied = text[rng.randrange(len(text) + 1) :][: rng.randrange(30)]
        text = text[:start] + rng.choice([copied, *rng.choices(BITS, k=3)]) + text[end:]
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(write, matrices, name):
    rng, scans = random.Random(0), {"s1": matrices[0, :3, :3], "s2": matrices[1, :3, :3]}
    for _ in range(TRIALS):
        path = write(name, text := mutate(SAMPLES[name], rng))
        try:
            if name.startswith("people"):
                cohort = read_connectomes(scans, path)
            elif name.startswith("regions"):
                cohort = read_connectomes(scans, regions=path)
            else:
                cohort = read_cohort(path)
        except ValueError as error:
            origin = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
            assert {"connsel", "data"} <= set(origin.parts), text  # ours, and not a library's
            assert len(str(error).splitlines()) == 1, text
        else:
            assert cohort.X.size and cohort.X.index.is_unique and cohort.X.columns.is_unique, text
            assert not np.isinf(cohort.X.to_numpy()).any(), text

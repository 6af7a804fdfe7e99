"""Screening, exchanges, prices and inner folds against plain numpy."""

from itertools import combinations
from math import comb, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from connsel.sis.criteria import prices
from connsel.sis.path import products
from connsel.sis.screening import make_table, mark_top, screening_scores
from connsel.sis.subsets import exchange
from connsel.sis.validation import inner_folds, interpolate, one_standard_error


@given(
    st.integers(8, 15),
    st.sampled_from([5, 2048, 2100]),
    st.integers(0, 3),
    st.sampled_from("CF"),
    st.sampled_from([np.float32, np.float64]),
)
def test_scores_are_squared_partial_correlations(n, p, k, order, dtype):
    rng = np.random.default_rng(n)
    X, y = np.array(rng.normal(1000, 1, (n, p)), dtype, order=order), rng.normal(size=n)
    both = np.column_stack([X, y])
    both -= both.mean(axis=0)
    rest = both - both[:, :k] @ np.linalg.lstsq(both[:, :k], both)[0]
    expected = stats.pearsonr(rest[:, k:-1], rest[:, -1:]).statistic ** 2
    scores = screening_scores(make_table(X), np.arange(k), y - y.mean(), False)
    assert_allclose(scores, [-1] * k + [*expected], atol=1e-9)


def test_constant_duplicate_and_collinear_columns_cannot_be_screened():
    a, b, c, y = np.random.default_rng(0).normal(size=(4, 20))
    table = make_table(np.column_stack([a, b, np.full(20, 0.1), 3 * a, a - b + 5, c]))
    for by_coefficient in (False, True):
        scores = screening_scores(table, np.arange(2), y - y.mean(), by_coefficient)
        assert (scores >= 0).tolist() == [False] * 5 + [True]


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=30), st.integers(0, 35))
def test_top_is_that_of_a_stable_sort(values, count):
    scores, marks = np.array(values, float), np.zeros(len(values), bool)
    mark_top(scores, count, marks)
    expected = [j for j in np.argsort(-scores, kind="stable")[:count] if scores[j] >= 0]
    assert set(np.flatnonzero(marks)) == set(expected)


@given(st.integers(0, 999), st.integers(0, 1))
def test_no_single_swap_improves_an_exchanged_set(seed, free):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(8, 8)) @ rng.normal(size=(8, 25))

    def rss(columns):
        return np.linalg.lstsq(rows[[*range(free), *columns]].T, rows[-1])[1][0]

    sets = exchange(products(rows), np.arange(7) < free, free, 3)
    for size in (1, 2, 3):
        found = set(np.flatnonzero(sets[size])) - set(range(free))
        near = [c for c in combinations(range(free, 7), size) if len(found - set(c)) <= 1]
        assert len(found) == size and rss(found) <= min(map(rss, near)) * (1 + 1e-5)


def test_prices_are_the_textbook_ones():
    assert_allclose(prices("aic", 50, 99, 3, 49), [0, 2, 4, 6])
    assert_allclose(prices("bic", 50, 99, 3, 49), np.arange(4) * log(50))
    ebic = [k * log(50) + 2 * log(comb(99, k)) for k in range(4)]
    assert_allclose(prices("ebic", 50, 99, 3), ebic)


@pytest.mark.parametrize("n", [19, 50, 1000])
def test_the_default_price_is_an_f_test_at_bonferronis_level(n):
    k = np.arange(1, 4)
    df = n - 1 - k
    statistic = df * np.expm1(np.diff(prices("bonferroni", n, 595, 3, n - 1)) / n)
    assert_allclose(stats.f.sf(statistic, 1, df) * (596 - k), 0.025, rtol=0.1)


@pytest.mark.parametrize("cv", ["loo", 3, 100])
def test_inner_folds_hold_each_group_out_whole_and_once(cv):
    groups = np.arange(20) // 3
    folds = inner_folds(cv, 20, groups)
    assert len(folds) == (3 if cv == 3 else 7) and (np.sum(folds, axis=0) == 1).all()
    assert not any(set(groups[out]) & set(groups[~out]) for out in folds)


def test_inner_folds_refuse_a_single_group():
    with pytest.raises(ValueError, match="Too few subjects or groups"):
        inner_folds(5, 20, np.zeros(20))


def test_interpolation_is_linear_and_clamped():
    values = interpolate(np.array([4.0, 2]), np.array([[0.0], [10]]), np.array([9, 3.5, 1]))
    assert_allclose(values.ravel(), [0, 2.5, 10])


def test_one_standard_error_takes_the_first_point_within_reach():
    assert one_standard_error(np.array([[9.0, 9], [2.9, 2.9], [1, 3], [np.inf, np.inf]])) == 1

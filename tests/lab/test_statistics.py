import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from raydrive.agent.lab.comparing.results import Pair, Result
from raydrive.agent.lab.comparing.statistics import chance_of_beating, iqm, iqm_interval
from raydrive.agent.lab.comparing.variants import parse_sweep, variants
from raydrive.sim.errors import InputError

scores = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=12)


@given(scores)
def test_estimates_match_scipy(pairs):
    ours, theirs = np.array(pairs, float).T
    assert iqm(ours) == pytest.approx(stats.trim_mean(ours, 0.25))
    u = stats.mannwhitneyu(ours, theirs, method="asymptotic").statistic
    assert chance_of_beating(ours, theirs)[0] == pytest.approx(u / len(ours) ** 2)


def test_intervals_match_scipys_bootstrap():
    generator = np.random.default_rng(1)
    ours = generator.normal(50, 10, 20)
    theirs = ours + generator.normal(-3, 5, 20)
    options = {"method": "percentile", "random_state": generator, "n_resamples": 4000}
    expected = stats.bootstrap([ours], lambda x, axis: stats.trim_mean(x, 0.25, axis), **options)
    assert iqm_interval(ours) == pytest.approx(expected.confidence_interval, abs=0.5)
    expected = stats.bootstrap([ours, theirs], lambda a, b: (a[:, None] > b).mean(), paired=True, **options)
    assert chance_of_beating(ours, theirs)[1] == pytest.approx(expected.confidence_interval, abs=0.015)


@pytest.mark.parametrize(("seeds", "gap", "separated"), [(10, 50, True), (10, 1, False), (3, 50, False)])
def test_a_verdict_needs_seeds_and_a_gap(seeds, gap, separated):
    def result(name, passes):
        return Result(name, float(iqm(passes)), iqm_interval(passes), 0, list(range(seeds)), passes.tolist(), {})

    pair = Pair.of(result("low", np.arange(seeds)), result("high", np.arange(seeds) + gap))
    assert (pair.better, pair.separated) == ("high", separated)


def test_sweeps_multiply_in_order():
    sweep = parse_sweep(["learner.hidden = [8, 8], [16]", "learner.double=True,false"])
    swept = [(config.learner.hidden, config.learner.double) for config in variants(["classic"], None, sweep).values()]
    assert swept == [((8, 8), True), ((8, 8), False), ((16,), True), ((16,), False)]
    assert list(variants(["classic"] * 3, None, {})) == ["classic", "classic #2", "classic #3"]


@given(st.text("ab=,[] 1", max_size=12))
def test_any_sweep_is_read_whole_or_refused(text):
    try:
        ((key, values),) = parse_sweep([text]).items()
    except InputError:
        return
    assert f"{key}={','.join(values)}".replace(" ", "") == text.replace(" ", "")

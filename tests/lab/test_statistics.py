import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from raydrive.agent.lab.comparing import statistics
from raydrive.agent.lab.comparing.results import Pair, Result
from raydrive.agent.lab.comparing.statistics import NO_INTERVAL, chance_of_beating, iqm, iqm_interval
from raydrive.agent.lab.comparing.variants import parse_sweep, variants
from raydrive.sim.errors import InputError

scores = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=12)


@given(scores)
def test_estimates_match_scipy(pairs):
    ours, theirs = np.array(pairs, float).T
    assert iqm(ours) == pytest.approx(stats.trim_mean(ours, 0.25))
    u = stats.mannwhitneyu(ours, theirs, method="asymptotic").statistic
    assert chance_of_beating(ours, theirs)[0] == pytest.approx(u / len(ours) ** 2)


def result(name, passes):
    return Result(name, float(iqm(passes)), NO_INTERVAL, 0, list(range(len(passes))), passes.tolist(), {})


def some_fail(generator, size):
    """The hardest case: just over a quarter of all runs fail outright."""
    return np.where(generator.random(size) < 0.28, generator.normal(8, 3, size), 100)


def test_intervals_cover_or_are_not_given(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 600)
    generator = np.random.default_rng(0)
    for draw in some_fail, lambda generator, size: generator.normal(50, 10, size):
        truth = stats.trim_mean(draw(generator, 200_000), 0.25)
        low, high = np.transpose([iqm_interval(draw(generator, 10)) for _ in range(200)])
        assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    assert np.median(high - low) < 22  # Student's interval for a mean is 14 wide here.
    assert np.isnan(iqm_interval(np.arange(9.0))).all()


def test_the_chance_of_winning_has_the_interval_of_as_many_matches_as_seeds():
    chance, interval = chance_of_beating(np.float64([1, 1, 1, 1, -1]), np.zeros(5))
    assert (chance, *interval) == pytest.approx((0.8, *stats.binomtest(4, 5).proportion_ci()))
    assert chance_of_beating(np.ones(3), np.zeros(3))[1] == pytest.approx(stats.binomtest(3, 3).proportion_ci())


@pytest.mark.parametrize(("seeds", "gap", "separated"), [(5, 50, True), (10, 1, False), (4, 50, False)])
def test_a_verdict_needs_seeds_and_a_gap(seeds, gap, separated):
    (pair,) = Pair.among([result("low", np.arange(seeds)), result("high", np.arange(seeds) + gap)])
    assert (pair.better, pair.separated, pair.verdict.startswith("Yes")) == ("high", separated, separated)


def test_a_verdict_allows_for_the_number_of_pairs():
    """Five runs each fall wholly apart by chance once in 126 times, which among 15 pairs is no surprise."""
    apart = [result("low", np.arange(5.0)), result("high", np.arange(5.0) + 5)]
    others = [result(f"other {k}", np.arange(5.0) * 2 + 0.1 * k) for k in range(1, 5)]
    assert Pair.among(apart)[0].p_value == pytest.approx(1 / 126)
    among_six = Pair.among(apart + others)[0]
    assert (among_six.p_value, among_six.separated) == (pytest.approx(15 / 126), False)
    assert Pair.among([result(name, np.full(10, 100.0)) for name in "ab"])[0].p_value == 1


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

import numpy as np

from leeway import experiments, methods
from leeway.companion.site.explorer import numbers
from leeway.datasets import load_nursery


def test_the_explorers_numbers():
    data = numbers(levels=(0.0, 1.0))
    clean = np.array(data["clean"]["percent"]["health"])
    assert len(data["frames"]) == 9
    for none, _ in data["frames"].values():
        assert none[methods.TRADITIONAL] == none[methods.PAPER] == data["clean"]
    # Moving every value on by one rolls the recorded table, and loses nothing.
    rolled = data["frames"]["features next"][1]
    assert np.array_equal(rolled[methods.TRADITIONAL]["percent"]["health"], np.roll(clean, 1, 0))
    for scenario in ("features", "labels", "both"):
        frame = data["frames"][f"{scenario} next"][1]
        assert np.array_equal(frame[methods.PAPER]["percent"]["health"], clean)
        assert frame[methods.TRADITIONAL]["accuracy"] < 0.5 < frame[methods.BAYES]["accuracy"]
    assert rolled["status"][methods.BAYES]["health"] == "exact"


def test_model_r_is_a_draw_inside_the_bands_of_figure_4():
    data = numbers()
    rivals = methods.pick(methods.TRADITIONAL, methods.PAPER)
    figure = experiments.sweep(
        *load_nursery(), rivals, feature_noise=experiments.model_r, repeats=10, seed=0, tables=False
    )
    low, high = (experiments.summarize(figure, statistic=end).to_numpy() for end in ("min", "max"))
    frames = data["frames"]["features R"]
    shown = np.array([[frame[name]["accuracy"] for name in rivals] for frame in frames])
    assert np.maximum(low - shown, shown - high).max() < 0.001

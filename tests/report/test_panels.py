import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

from gbench.report.plots.panels import Panel


@pytest.mark.parametrize(
    "values", [[3e-4, 5e-4, 1e-3, 3e-3, 1e-2], [1000, 3000, 10000, 30000, 60000], [8, 16, 32], [5]]
)
def test_the_labels_of_an_x_axis_do_not_overlap(values):
    figure = Figure((3.2, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(values, values)
    Panel(axes, "m", np.array(values)).finish("error")
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) == len(values)
    assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))

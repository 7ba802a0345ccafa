import numpy as np
import pytest

from atlasite.data.atlases import builtin_atlas
from atlasite.report import brains

ATLAS = builtin_atlas("aal116")


@pytest.mark.parametrize("values", [[0.976, 0.977, 0.978], [1.01, 1.02, 1.04], [1.0, 1.0, 1.0], [0.5, 1.0, 7.0]])
def test_the_colour_bar_spans_the_values_however_close(in_process, values):
    figure, [axes] = brains.views(1)
    brains.regions(axes, ATLAS.centroids[:3], np.array(values), "")
    figure.draw_without_rendering()
    [bar] = (one for one in figure.axes if one.get_label() == "<colorbar>")
    assert bar.get_ylim() == pytest.approx((0.9, 1.1) if len(set(values)) == 1 else (min(values), max(values)))


def test_connections_of_no_weight_are_drawn(in_process):
    figure, [axes] = brains.views(1)
    brains.connections(axes, ATLAS, np.array([[0, 1], [2, 3]]), np.zeros(2), "Nothing")
    figure.draw_without_rendering()
    assert axes.get_title("left") == "Nothing"


def test_connected_regions_are_numbered_where_they_lie_and_named(in_process):
    figure, [axes] = brains.views(1)
    brains.connections(axes, ATLAS, np.array([[40, 7], [7, 2]]), np.array([2.0, 1.0]), "")
    key = [line for text in figure.texts for line in text.get_text().splitlines()]
    assert key == [f"{number}: {ATLAS.regions[at]}" for number, at in enumerate([40, 7, 2], 1)]
    places = {text.get_position() for view in figure.axes for text in view.texts if text.get_text().strip() == "1"}
    x, y, z = ATLAS.centroids[40]
    assert places == {(x, y), (x, z), (y, z)}

from scenes import table

import halfseen as hs
from halfseen.pages.plots import save_figure


def test_the_timeline_draws_each_action_and_keeps_labels_as_text(tmp_path):
    found = table(("a", 1, 3, r"$\bad$", 0.9), ("a", 5, 6, "_b", 0.8))
    figure = hs.plot_timeline(found, found[:1])
    save_figure(figure, tmp_path / "timeline.png")
    bars = [path.get_extents().intervalx.tolist() for bars in figure.axes[0].collections for path in bars.get_paths()]
    assert bars == [[1, 3], [1, 3], [5, 6]]
    assert [text.get_text() for text in figure.legends[0].texts] == [r"$\bad$", "_b"]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.core.layouts import LAYOUTS
from halfseen.core.region import Region
from halfseen.core.segments import SpanIndex, merged, overlap, tiou
from halfseen.core.skeleton import skeleton
from halfseen.core.streams import Poses
from halfseen.core.timeline import Timeline

rates = st.sampled_from([1, 5, 7.5, 15, 23.976, 30])
spans = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 20)), min_size=1).map(lambda rows: np.cumsum(rows, 1))


@given(rates, rates)
def test_pooling_never_shifts_time(source_hz, target_hz):
    source, target = Timeline(source_hz), Timeline(target_hz)
    clock = source.to_seconds(np.arange(source.count(20.0)))
    pooled = target.pool(clock, source, target.count(20.0))
    assert pooled[target.count(2.0) : target.count(18.0)] == pytest.approx(
        target.to_seconds(np.arange(target.count(2.0), target.count(18.0))), abs=0.13 / source_hz
    )


def test_an_unseen_joint_does_not_drag_its_neighbours_to_zero():
    keypoints, confidence = np.full((8, 1, 17, 2), 100.0), np.ones((8, 1, 17))
    poses = Poses(keypoints, confidence, Timeline(30), skeleton("coco17")).keeping((np.arange(8) % 2)[:, None, None])
    assert poses.on(Timeline(7.5), 2).keypoints == pytest.approx(100)


def test_tiou():
    assert tiou(np.array([0, 2]), np.array([[1, 3], [0, 2], [2, 4]])) == pytest.approx([1 / 3, 1, 0])


@given(spans)
def test_merged_spans_cover_the_same_time(spans):
    covered = {second for start, end in spans for second in range(start, end)}
    assert [second for start, end in merged(spans) for second in range(start, end)] == sorted(covered)


@given(spans, st.integers(0, 60))
def test_the_index_misses_no_overlap(spans, start):
    touching = np.flatnonzero(overlap(spans, np.array([start, start + 3])))
    assert set(touching) <= set(SpanIndex(spans).near(start, start + 3))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_one_tree_whose_limbs_are_connected(layout):
    parents = skeleton(layout).parents
    roots = np.arange(len(parents))
    for _ in parents:
        roots = parents[roots]
    assert len(set(roots)) == 1
    limb = skeleton(layout).limb(8, np.random.default_rng(0))
    assert limb.sum() == 8
    assert (limb & limb[parents] & (parents != np.arange(len(parents)))).sum() == 7


@pytest.mark.parametrize(
    ("layout", "index", "joint"),
    [("body25", 4, "right_wrist"), ("blazepose33", 15, "left_wrist"), ("ntu25", 20, "chest"), ("msr20", 19, "head")],
)
def test_joint_orders(layout, index, joint):
    assert skeleton(layout).joints[index] == joint


@pytest.mark.parametrize("text", ["1,2,3", "a,b,c,d", "0,0,0,10", "0,0,nan,10"])
def test_a_bad_region_is_refused(text):
    with pytest.raises(InputError, match="LEFT,TOP,WIDTH,HEIGHT"):
        Region.parse(text)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), written_whole(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]

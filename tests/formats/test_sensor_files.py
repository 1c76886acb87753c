"""Sensor logs as loggers and spreadsheets write them."""

import numpy as np
import pandas as pd
import pytest

import halfseen as hs
from halfseen.formats.sensors import read_sensors

TIMES_S = np.r_[0, np.sort(np.random.default_rng(0).uniform(0, 20, 2000)).round(3), 20]
START = pd.Timestamp("2026-03-04 23:59:50")
MOMENTS = START + pd.to_timedelta(TIMES_S, "s")
CLOCKS = [
    ("time", TIMES_S),
    ("t", TIMES_S),
    ("Time (ms)", 1000 * TIMES_S),
    ("elapsedMicros", 1e6 * TIMES_S),
    ("time_min", TIMES_S / 60),
    ("uptime", 5000 + TIMES_S),
    ("timestamp", 1.77e9 + TIMES_S),
    ("timestamp", 1_770_000_000_000 + (1000 * TIMES_S).round().astype(int)),
    ("timestamp", 1_770_000_000 * 10**9 + (1e9 * TIMES_S).round().astype(int)),
    ("time", [f"0:{time_s:06.3f}" for time_s in TIMES_S]),
    ("Time", MOMENTS.strftime("%H:%M:%S.%f")),  # past midnight
    ("datetime", MOMENTS.strftime("%Y-%m-%dT%H:%M:%S.%f+02:00")),
    ("Date", MOMENTS.strftime("%d/%m/%Y %H:%M:%S.%f")),
    ("Date", MOMENTS.strftime("%m/%d/%Y %H:%M:%S.%f")),
]


def log(times_s=TIMES_S):
    return pd.DataFrame({"time": times_s, "Force": np.sin(times_s), "angle": times_s / 10})


def read(folder, table, duration_s=None, **how):
    table.to_csv(folder / "a.csv", **{"index": False} | how)
    return read_sensors(folder / "a.csv", duration_s=duration_s)


def assert_right(readings, atol=0.02):
    assert readings.columns == ("force", "angle")
    assert readings.duration_s == pytest.approx(20, abs=0.1)
    np.testing.assert_allclose(readings.values, log(np.arange(len(readings.values)) / 30).iloc[:, 1:], atol=atol)


@pytest.mark.parametrize("duration_s", [None, 20])
@pytest.mark.parametrize(("heading", "times"), CLOCKS)
def test_any_clock(tmp_path, heading, times, duration_s):
    assert_right(read(tmp_path, log().assign(time=times).rename(columns={"time": heading}), duration_s))


def test_bare_milliseconds_go_by_the_recording_or_are_asked_about(tmp_path):
    table = log().assign(time=1000 * TIMES_S)
    assert_right(read(tmp_path, table, 20))
    with pytest.raises(hs.InputError, match="time_ms"):
        read(tmp_path, table)


@pytest.mark.parametrize(
    "how", [{"sep": ";", "decimal": ","}, {"sep": "\t"}, {"index": True}, {"encoding": "utf-16"}, {"quoting": 1}]
)
def test_a_messy_log(tmp_path, how):
    rng = np.random.default_rng(0)
    table = pd.concat([log(), log()[::7]]).sample(frac=1, random_state=0).assign(device="left wrist", note="")
    table["Force"] = table.Force.mask(rng.random(len(table)) < 0.05)
    assert_right(read(tmp_path, table.assign(epoch=table.time.round() + 1.77e9), **how), atol=0.03)


def test_titles_a_row_of_units_and_a_torn_last_line(tmp_path):
    header, rows = log().to_csv(index=False).split("\n", 1)
    (tmp_path / "a.csv").write_text(f"Logger 3\nStart time,12:00\n\n{header}\ns,N,rad\n{rows}20.0")
    assert_right(read_sensors(tmp_path / "a.csv"))


def test_stamps_in_whole_seconds(tmp_path):
    table = log(np.arange(1000) / 50)
    assert_right(read(tmp_path, table.assign(time=table.time // 1)), atol=0.04)


def test_gaps_are_unseen_and_slow_channels_are_not_gaps(tmp_path):
    table = log().query("2 <= time <= 5 or time >= 8").copy()
    table.loc[table.time.between(12, 12.3), ["Force", "angle"]] = np.nan
    table.loc[table.time.between(15, 17), "angle"] = np.nan
    table["clamped"] = pd.Series(["TRUE", "FALSE"], table.index[[0, 700]])
    values = read(tmp_path, table).values
    times_s = np.arange(len(values)) / 30
    gaps = np.array([[-1, 2], [5, 8], [12, 12.3], [15, 17]])
    is_clear = np.abs(times_s[:, None] - gaps.ravel()).min(1) > 0.07
    assert (np.isnan(values).any(1) == (gaps.ravel().searchsorted(times_s) % 2 == 1))[is_clear].all()
    assert values[[90, 570], 2].tolist() == [1, 0]
    assert hs.info(tmp_path / "a.csv")["seen"] == pytest.approx(12.7 / 20, abs=0.02)


@pytest.mark.parametrize("rate_hz", [1, 30, 200])
def test_an_array_at_any_rate(tmp_path, rate_hz):
    times_s = np.arange(20 * rate_hz) / rate_hz
    np.save(tmp_path / "a.npy", np.where((times_s >= 10) & (times_s < 12), np.nan, times_s))
    values = read_sensors(tmp_path / "a.npy", rate_hz).values
    assert values.shape == (600, 1) or rate_hz == 200
    np.testing.assert_allclose(values[[45, 200, 330, 500], 0], [1.5, 200 / 30, np.nan, 500 / 30], rtol=1e-5)
    assert hs.info(tmp_path / "a.npy") == {"kind": "sensors", "steps": 20 * rate_hz, "channels": 1, "seen": 0.9}


def test_info_still_takes_flags_for_labels(tmp_path):
    pd.DataFrame({"time": np.arange(6) / 2, "lift": [0, 1, 1, 0, 0, 0]}).to_csv(tmp_path / "a.csv", index=False)
    assert hs.info(tmp_path / "a.csv")["kind"] == "labels"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no readings"),
        ("time,x\n", "no readings"),
        ("0,1\n1,2\n", "no header"),
        ("x,y\n1,2\n3,4\n", "--sensors-rate"),
        ("time,x\nsoon,1\nlater,2\n", "'soon', which is no time"),
        ("time,x\n1,a\n2,b\n", "holds readings"),
        ("time,x\n1.77E+12,1\n1.77E+12,2\n", "same time"),
        ("time,x\n-2,1\n-1,2\n", "negative"),
        ("time_s,x\n0,1\n1e12,2\n", "over the limit"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(hs.InputError, match=f"a.csv: .*{cause}"):
        read_sensors(tmp_path / "a.csv")

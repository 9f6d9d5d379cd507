"""The evidence that gosz verify gives, figure by figure against NumPy and SciPy, and its pages and CSV."""

import csv
import os
import stat
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import pytest
from scipy import ndimage
from test_files import Command, gosz, program, read  # noqa: F401
from test_repack import findings, wave

# ruff: noqa: F811 (a test names the fixtures that it uses)

pytestmark = pytest.mark.parametrize("gosz", ["system"], indirect=True)

PERCENTILES = [0.1, 1, 25, 50, 75, 99, 99.9]
RECORD = "gosz, bound abs 1e+300: each value is within 1e+300 of its original"


def write(path: str, values: Any, name: str = "v", chunks: Any = None, **attributes: Any) -> None:
    with netCDF4.Dataset(path, "w") as d:
        axes = ("time", "lev", "y", "x")[-values.ndim :]
        for axis, length in zip(axes, values.shape, strict=True):
            d.createDimension(axis, length)
        v = d.createVariable(name, values.dtype, axes, fill_value=-777, chunksizes=chunks)
        v[:] = values
        v.setncatts(attributes)


def evidence_on(gosz: Command, x: Any, y: Any, *flags: Any, **how: Any) -> dict[str, Any]:
    write("x.nc", x, **how)
    write("y.nc", y, lossy_compression=RECORD, **how)
    finding = findings(gosz, "x.nc", "y.nc", *flags)["v"]
    assert "failure" not in finding
    return finding["evidence"]


def ssim(x: np.ndarray, y: np.ndarray) -> float:
    """Return the data SSIM of a map, in which missing points have no weight."""
    valid, low, high = ~np.isnan(x), np.nanmin([x, y]), np.nanmax([x, y])
    u, v = (np.nan_to_num(np.round((a - low) / (high - low) * 255) / 255) for a in (x, y))

    def blur(a: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(a, 1.5, radius=5)[5:-5, 5:-5][valid[5:-5, 5:-5]]

    mu, mv, squares, products = (blur(a) / blur(valid * 1.0) for a in (u, v, u * u + v * v, u * v))
    means = (2 * mu * mv + 1e-8) / (mu**2 + mv**2 + 1e-8)
    return float(np.mean(means * (2 * (products - mu * mv) + 1e-8) / (squares - mu**2 - mv**2 + 1e-8)))


def assert_figures(found: dict[str, Any], x: np.ndarray, y: np.ndarray) -> None:
    valid, error = ~np.isnan(x), y - x
    for side, a in ("original", x[valid]), ("copy", y[valid]):
        figures = dict(found[side])
        assert figures.pop("quantiles") == pytest.approx(np.percentile(a, PERCENTILES, method="lower"), rel=2e-7)
        expected = {"mean": a.mean(), "min": a.min(), "max": a.max(), "zeros_percent": 100 * np.mean(a == 0)}
        assert figures == pytest.approx(expected, rel=1e-6)

    def slopes(a: np.ndarray) -> float:
        return sum(np.nansum(np.diff(a, axis=axis) ** 2) for axis in range(a.ndim)[-2:])

    away = error - np.nanmean(error)
    expected = {
        "values": valid.sum(),
        "drift_percent": 100 * np.nanmean(error) / np.nanmean(abs(x)),
        "rms_error": np.sqrt(np.nanmean(error**2)),
        "zeros_lost_percent": 100 * np.mean(((x == 0) & (y != 0))[valid]),
        "zeros_gained_percent": 100 * np.mean(((x != 0) & (y == 0))[valid]),
        "gradient_error_percent": 100 * np.sqrt(slopes(error) / slopes(x)),
        "error_autocorrelation": np.nanmean(away[..., 1:] * away[..., :-1]) / np.nanvar(error),
        "correlation": np.corrcoef(x[valid], y[valid])[0, 1],
        "ssim": None,
        "least_ssim": None,
    }
    if x.ndim > 1:
        scores = [ssim(x[index], y[index]) for index in np.ndindex(x.shape[:-2])]
        expected |= {"ssim": np.mean(scores), "least_ssim": min(scores)}
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-6)


def rain(shape: tuple[int, ...]) -> tuple[Any, Any]:
    """Return a masked field that piles up at zero, and a rounding of it that wets some dry points."""
    smooth, random = wave(*shape).astype("f8"), np.random.default_rng(3)
    x = np.ma.masked_where(smooth > 0.7 * smooth.max(), np.where(smooth > -4, np.exp(smooth / 4), 0))
    step = x.max() / 15
    return x, step * np.round(x / step) + np.where(random.random(shape) < 0.02, step / 9, 0)


@pytest.mark.parametrize(
    ("shape", "dtype", "chunks"),
    [
        ((3, 4, 40, 50), "f4", None),
        ((9, 330, 410), "f4", (9, 100, 70)),
        ((14, 9000), "f8", None),
        ((9001,), "f4", None),
    ],
)
def test_each_figure(gosz: Command, shape: tuple[int, ...], dtype: str, chunks: Any) -> None:
    x, y = (a.astype(dtype) for a in rain(shape))
    found = evidence_on(gosz, x, y, "--html", "page.html", chunks=chunks)
    x, y = (a.astype("f8").filled(np.nan) for a in (x, y))
    assert_figures(found, x, y)
    drifts = {}
    for axis, name in enumerate(("time", "lev", "y", "x")[-x.ndim : -2]):
        for index, (a, b) in enumerate(zip(np.moveaxis(x, axis, 0), np.moveaxis(y, axis, 0), strict=True)):
            drifts[name, index] = 100 * np.nansum(b - a) / np.nansum(abs(a))
    if drifts:
        worst, (name, index) = found["worst_slice"], max(drifts, key=lambda key: abs(drifts[key]))
        assert (worst["axis"], worst["start"]) == (name, index)
        assert worst["drift_percent"] == pytest.approx(drifts[name, index], rel=1e-6)


@pytest.mark.parametrize("fill", [-9e33, -999])
def test_a_fill_value_that_is_not_declared_counts_in_no_figure(gosz: Command, fill: float) -> None:
    x, y = rain((2, 40, 50))
    assert_figures(evidence_on(gosz, x.filled(fill), y.filled(fill)), x.filled(np.nan), y.filled(np.nan))


def test_packed_numbers_are_unpacked_and_complex_ones_go_by_their_moduli(gosz: Command) -> None:
    stored = np.round(300 * wave(2, 30, 40)).astype("i2")
    stored[stored == -777] = 0
    found = evidence_on(gosz, stored, stored // 50 * 50, scale_factor=0.25, add_offset=100.0)
    assert_figures(found, read("x.nc").filled(), read("y.nc").filled())

    with h5py.File("in.h5", "w") as f:
        f["v"] = values = wave(60, 70) + 1j * wave(70, 60).T
    gosz("repack", "in.h5", "out.h5", "--var", "v:abs=0.3")
    with h5py.File("out.h5") as f:
        found = findings(gosz, "in.h5", "out.h5")["v"]["evidence"]
        assert_figures(found, abs(values.astype("c16")), abs(f["v"][...].astype("c16")))


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_size_of_the_numbers_changes_no_share(gosz: Command, scale: float) -> None:
    x, y = rain((2, 30, 40))
    usual, scaled = evidence_on(gosz, x, y), evidence_on(gosz, x * scale, y * scale, "--html", "page.html")
    for key in "drift_percent", "gradient_error_percent", "error_autocorrelation", "correlation":
        assert scaled[key] == pytest.approx(usual[key], rel=1e-6)


def test_what_a_reviewer_would_question_is_marked(gosz: Command) -> None:
    def topics(x: Any, y: Any) -> set[str]:
        return {mark["about"] for mark in evidence_on(gosz, x, y, "--html", "page.html", "-f")["marks"]}

    x = 50 + wave(4, 40, 50).astype("f8")
    noise = np.random.default_rng(1).uniform(-1, 1, x.shape)
    assert topics(x, x) == topics(x, x + 1e-3 * noise) == set()
    assert topics(x, x + 0.02) == {"drift"}
    assert topics(x, x + 0.01 * np.sin(np.arange(50) / 4)) == {"autocorrelation"}
    assert topics(x, x + noise) == {"gradients", "correlation", "ssim"}
    assert "slice" in topics(x, x + np.array([1, -1, 0, 0])[:, None, None])
    dry = np.maximum(x - 50, 0)
    assert topics(dry, dry + 1e-4 * noise) == {"zeros", "sign"}
    assert "(!) v: no value was negative" in gosz.run("verify", "x.nc", "y.nc").stdout
    assert topics(0 * x, 0 * x + 1e-9) >= {"zeros", "sign"}


class Page(HTMLParser):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.text = ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.tags.append(tag)

    def handle_data(self, data: str) -> None:
        self.text += data


def test_a_page_draws_each_variable_and_keeps_text_as_text(gosz: Command) -> None:
    x, y = rain((3, 4, 40, 150))
    evidence_on(gosz, x, y, "--html", "page.html", units="<script>&")
    page = Page("page.html")
    assert "script" not in page.tags and "<script>&" in page.text
    assert (page.tags.count("svg"), page.tags.count("figure")) == (2, 4)
    for title in "Values", "Errors", "Power along x", "Mean error by level", "Mean error by step", "Drift, in %":
        assert title in page.text


def test_a_folder_gets_a_summary_and_a_table(gosz: Command) -> None:
    x, y = rain((3, 40, 50))
    for folder in "in/sub", "out/sub":
        Path(folder).mkdir(parents=True)
    for file, copied in {"<i>.nc": x, "sub/b.nc": y}.items():
        write(f"in/{file}", x, units="=1+1")
        write(f"out/{file}", copied, units="=1+1", lossy_compression=RECORD)
    write("in/lost.nc", x)
    os.chmod("in/sub/b.nc", 0o600)
    done = gosz.run("verify", "in", "out", "--html", "page.html", "--csv", "rows.csv")
    assert done.returncode == 1 and "(!) v: drift" in done.stdout
    assert {stat.S_IMODE(os.stat(path).st_mode) for path in ("page.html", "rows.csv")} == {0o600}

    drift = findings(gosz, "in/sub/b.nc", "out/sub/b.nc")["v"]["evidence"]["drift_percent"]
    page = Page("page.html")
    assert "i" not in page.tags and "<i>.nc" in page.text and "lost.nc has no copy" in page.text
    assert f"{drift:+.3g}%" in page.text
    lost, same, rounded = csv.DictReader(Path("rows.csv").read_text().splitlines())
    assert (lost["passed"], same["passed"], same["marks"], same["units"]) == ("false", "true", "", "'=1+1")
    assert float(rounded["drift_percent"]) == drift and float(rounded["original_max"]) == x.max()
    assert "exists" in gosz.refuses("verify", "in", "out", "--csv", "rows.csv")
    assert "input" in gosz.refuses("verify", "in", "out", "--csv", "out/sub/b.nc", "-f")

"""The pages of the format say all that a decoder needs."""

import hashlib
from pathlib import Path

import from_the_pages
import gosz
import numpy as np
import pytest

GOLDEN = [
    path
    for path in sorted((Path(__file__).parents[2] / "testdata/format2").glob("*.gosz"))
    if path.name.startswith(("cuszp_", "cuszp-", "lpc", "lpi"))
    and not any(word in path.name for word in ("_pwrel_f16", "_pwrel_i", "_pwrel_u", "_bf16_", "-type1_f", "-type1_c"))
    and not any(word in path.name for word in ("-chunks", "-valid", "-series"))
]


def test_each_codec_has_golden_archives():
    assert {path.name[:3] for path in GOLDEN} == {"cus", "lpc", "lpi"}


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.name)
def test_a_golden_archive(path):
    values = from_the_pages.decode(path.read_bytes())
    assert hashlib.sha256(values.tobytes()).hexdigest()[:16] == path.suffixes[-2][1:]


@pytest.mark.parametrize(
    ("codec", "shape", "settings"),
    [
        ("cuszp", (30, 50, 70), {"chunk_size": 100_000}),
        ("cuszp", (40, 900, 3), {}),
        ("cuszp:fold=yz", (20, 30, 3), {}),
        ("cuszp:fold=yzt:components=3", (10, 35, 40, 3), {}),
        ("cuszp:fold=y:components=3", (9000, 3), {}),
        ("lpc", (2, 9, 14, 33), {}),
        ("lpc", (3000, 3), {}),
        ("lpc", (2, 70, 150), {}),
        ("lpi", (6, 7, 9, 33), {}),
        ("lpi", (33, 64, 65), {}),
    ],
)
def test_other_layouts(codec, shape, settings):
    random = np.random.default_rng(1)
    values = sum(np.sin(axis / 7) for axis in np.indices(shape)) + 0.01 * random.standard_normal(shape)
    values = np.where(random.random(shape) < 0.01, -999, values).astype("f4")
    stored = gosz.compress(values, codec, abs=0.003, **settings)
    assert from_the_pages.decode(stored).tobytes() == gosz.decompress(stored).tobytes()


@pytest.mark.parametrize(
    ("shape", "dtype", "bound", "masked"),
    [
        ((2100,), "f4", 0.003, 0.02),
        ((40, 21), "f8", 1e-9, 0.02),
        ((900, 3), "f4", 3e-7, 0),
        ((9, 37, 70), "f4", 0.1, 0),
    ],
)
def test_lpc_with_masks_low_bits_and_flat_places(shape, dtype, bound, masked):
    random = np.random.default_rng(1)
    values = sum(np.sin(axis / 7) for axis in np.indices(shape)) + 0.01 * random.standard_normal(shape)
    values = np.where(random.random(shape) < masked, random.choice([-999, np.nan, 1e30], shape), values)
    stored = gosz.compress(values.astype(dtype), "lpc", abs=bound)
    assert from_the_pages.decode(stored).tobytes() == gosz.decompress(stored).tobytes()


@pytest.mark.parametrize("bound", [1e-7, 1e-3, 0.07, 3.0, 900.0])
@pytest.mark.parametrize("codec", ["cuszp", "lpi:coder=ans"])
def test_float16_of_every_size(codec, bound):
    values = np.arange(1 << 16, dtype=np.uint16)[::3].copy().view(np.float16)
    stored = gosz.compress(values, codec, abs=bound, fills=[1.5])
    assert from_the_pages.decode(stored).tobytes() == gosz.decompress(stored).tobytes()


@pytest.mark.parametrize(("dtype", "digits"), [("f4", 1), ("f8", 2), ("f4", 9)])
def test_a_palette(dtype, digits):
    values = np.round(sum(np.sin(axis / 7) for axis in np.indices((60, 70)) * 1.1), digits).astype(dtype)
    values[3, :5] = np.nan, -np.inf, -999, -0.0, 1e-40
    assert from_the_pages.decode(gosz.compress(values, "palette")).tobytes() == values.tobytes()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("signs", [(1,), (1, -1)])
@pytest.mark.parametrize("floor", [0, 1e-3, 50])
def test_pointwise_bounds(dtype, signs, floor):
    random = np.random.default_rng(2)
    values = random.choice(signs, 3000) * np.exp(np.cumsum(random.normal(0, 0.3, 3000)) % 30 - 15)
    values[::50] = np.resize([0, -0.0, np.nan, -999, 1e-40, 7.25, 7.2501, 999.0001], 60)
    values = values.astype(dtype)
    stored = gosz.compress(values, "cuszp", pwrel=0.01, abs=floor or None, fills=[7.25])
    assert from_the_pages.decode(stored).tobytes() == gosz.decompress(stored).tobytes()


@pytest.mark.parametrize(
    ("codec", "dtype", "shape", "settings"),
    [
        ("cuszp", "f4", (40, 50), {"abs": 0.3}),
        ("cuszp", "f8", (270, 250), {"abs": 0.3, "keep_signs": True}),
        ("cuszp", "f4", (40, 50), {"pwrel": 0.2, "abs": 0.3}),
        ("cuszp", "f2", (40, 50), {"abs": 0.3, "keep_signs": True}),
        ("cuszp", "i2", (2000,), {"abs": 4.5}),
        ("cuszp", "c8", (40, 50), {"abs": 0.3}),
        ("lpi", "f4", (40, 50), {"abs": 0.3, "keep_signs": True}),
        ("lpi", "f4", (520, 510), {"abs": 2, "fills": [1.5]}),
    ],
)
def test_refinements(codec, dtype, shape, settings):
    waves = sum(np.sin(axis / 7) for axis in np.indices(shape)) + np.random.default_rng(3).normal(0, 0.1, shape)
    values = np.exp(2 * waves) - 0.2 + (1j * waves**4 if dtype == "c8" else 0)
    values = values.astype(dtype)
    decoded = gosz.decompress(stored := gosz.compress(values, codec, keep_mean=True, **settings))
    assert from_the_pages.decode(stored).tobytes() == decoded.tobytes()
    plain = {key: value for key, value in settings.items() if key != "keep_signs"}
    assert (decoded != gosz.decompress(gosz.compress(values, codec, **plain))).any(), "some values must have moved"

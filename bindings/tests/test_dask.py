import os
import signal

import dask.array
import distributed
import gosz
import gosz.dask
import gosz.xarray
import numpy as np
import pytest
import xarray
import zarr


def test_a_relative_bound_and_the_fills_are_those_of_the_whole_array(field, within, tmp_path):
    field[:4] *= 0.01
    field[5, :20] = -1e30
    bounds = gosz.dask.to_zarr(dask.array.from_array(field, chunks=((4, 3, 5), 20, 70)), tmp_path, "cuszi", rel=1e-3)
    assert bounds[""] == pytest.approx(1e-3 * np.ptp(field[field > -1e30]))
    stored = zarr.open_array(tmp_path)
    within(stored[:], field, bounds[""])
    with pytest.raises(Exception, match="exists|contain"):
        gosz.dask.to_zarr(dask.array.ones(3), tmp_path, abs=1)
    within(stored[:], field, bounds[""])


def test_a_dataset_keeps_all_but_its_float_data_exactly(field, within, tmp_path):
    axes, edges = ("time", "y", "x"), np.random.default_rng(1).random((70, 2))
    data = xarray.Dataset(
        {
            "t": (axes, field),
            "flat": (axes, np.full_like(field, 0.3)),
            "count": (axes, field.astype("i2")),
            "x_bnds": (("x", "two"), edges),
        },
        coords={"x": ("x", edges[:, 0], {"bounds": "x_bnds"})},
    ).chunk(time=5)
    data.t.encoding = {"dtype": "i2", "scale_factor": 0.5}
    bounds = gosz.dask.to_zarr(data, tmp_path / "all", "sz", rel=1e-4)
    back = xarray.open_zarr(tmp_path / "all", consolidated=False)
    assert list(bounds) == ["t"]
    within(back.t, field, bounds["t"])
    assert back.drop_vars("t").equals(data.drop_vars("t"))
    assert gosz.dask.to_zarr(data, tmp_path / "one", abs={"t": 0.25}) == {"t": 0.25}
    assert gosz.dask.to_zarr(data.t, tmp_path / "array", abs=0.5) == {"t": 0.5}
    with pytest.raises(gosz.UsageError, match="'T' is not among"):
        gosz.dask.to_zarr(data, tmp_path / "typo", abs={"T": 1})


def test_nothing_is_lost_when_a_worker_is_killed(field, within, tmp_path):
    store, mark = tmp_path / "store", tmp_path / "killed"

    def die_once_chunks_are_written(block):
        if (store / "c").exists() and not mark.exists():
            mark.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    whole = np.tile(field, (8, 1, 1))
    array = dask.array.from_array(whole, chunks=(2, 50, 70)).map_blocks(die_once_chunks_are_written, dtype="f4")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster),
    ):
        bound = gosz.dask.to_zarr(array, store, "cuszi", rel=1e-3)[""]
    assert mark.exists()
    within(zarr.open_array(store)[:], whole, bound)


def test_masks_in_uneven_and_edge_blocks(field, within, tmp_path):
    masked = np.ma.masked_greater(field, 5)
    array = dask.array.from_array(masked, chunks=((2, 7, 3), 32, 32))
    gosz.dask.to_zarr(array, tmp_path / "array", abs=0.01)
    within(zarr.open_array(tmp_path / "array")[:], masked.filled(np.nan), 0.01)
    axes = ("time", "y", "x")
    gosz.dask.to_zarr(xarray.Dataset({"a": (axes, array), "b": (axes, array)}), tmp_path / "set", abs={"a": 0.01})
    within(zarr.open_array(tmp_path / "set/a")[:], masked.filled(np.nan), 0.01)
    within(zarr.open_array(tmp_path / "set/b")[:], masked.filled(np.nan), 0)


def test_a_valid_range(field, tmp_path):
    array = dask.array.from_array(field, chunks=(5, 32, 32))
    bound = gosz.dask.to_zarr(array, tmp_path, rel=0.01, valid_range=(None, 3))[""]
    restored = zarr.open_array(tmp_path)[:]
    assert bound == pytest.approx(0.01 * np.ptp(field[field <= 3]))
    assert np.array_equal(restored[field > 3], field[field > 3]) and restored[field <= 3].max() <= 3


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_sources_with_other_chunks(zarr_format, field, within, tmp_path):
    axes = ("time", "y", "x")
    data = xarray.Dataset({"t": (axes, field), "flag": (axes, field.astype("i4"))}, {"lat": (axes[:2], field[..., 0])})
    data.chunk(time=4).to_zarr(tmp_path / "in", zarr_format=zarr_format, consolidated=False)
    source = xarray.open_zarr(tmp_path / "in", consolidated=False)
    for name, part in {"slice": source.isel(time=slice(1, None)), "uneven": source.chunk(time=(3, 5, 4))}.items():
        gosz.dask.to_zarr(part, tmp_path / name, abs=0.01)
        back = xarray.open_zarr(tmp_path / name, consolidated=False)
        within(back.t, part.t, 0.01)
        assert back.drop_vars("t").equals(part.drop_vars("t"))


@pytest.mark.parametrize("codec", ["cuszi", "sz", "auto", "cuszplus"])
def test_later_writes_add_no_error(codec, field, within, tmp_path):
    data, store = xarray.Dataset({"t": (("time", "y", "x"), field)}, {"time": range(12)}), tmp_path / "store"
    gosz.dask.to_zarr(data.isel(time=slice(7)).chunk(time=4), store, codec, abs=0.1)
    first = xarray.open_zarr(store, consolidated=False).load()

    first.isel(x=slice(3, None)).to_zarr(tmp_path / "subset", consolidated=False)
    within(zarr.open_array(tmp_path / "subset/t")[:], field[:7, :, 3:], 0.1)
    for z in range(7, 12):
        data.isel(time=[z]).to_zarr(store, append_dim="time", consolidated=False)
    zarr.open_array(store / "t")[2, 5] = field[2, 5]
    within(xarray.open_zarr(store, consolidated=False).t, field, 0.1)


def test_a_named_bound_overrides_the_default(field, tmp_path):
    data = xarray.Dataset({name: (("time", "y", "x"), field) for name in "tuq"})
    relative = pytest.approx(1e-3 * np.ptp(field))
    assert gosz.dask.to_zarr(data, tmp_path / "a", rel=1e-3, abs={"t": 0.5, "q": None}) == {"t": 0.5, "u": relative}
    assert xarray.open_zarr(tmp_path / "a", consolidated=False).q.equals(data.q)
    assert gosz.dask.to_zarr(data, tmp_path / "b", abs={...: 0.1, "t": 0.5}) == {"t": 0.5, "u": 0.1, "q": 0.1}
    with pytest.raises(gosz.UsageError, match="one error bound"):
        gosz.dask.to_zarr(data, tmp_path / "c", abs={"t": 0.5}, rel={"t": 0.1})


def test_a_tree(field, within, tmp_path):
    axes = ("time", "y", "x")
    tree = xarray.DataTree.from_dict(
        {
            "/": xarray.Dataset({"area": (axes[1:], field[0])}, {"x": np.linspace(0, 1, 70)}, {"title": "top"}),
            "/sea": xarray.Dataset({"t": (axes, field, {"cell_measures": "area: area"}), "s": (axes, field)}).chunk(
                time=5
            ),
            "/sea/deep": xarray.Dataset({"t": (axes, field)}),
            "/empty": None,
        }
    )
    bounds = gosz.dask.to_zarr(tree, tmp_path / "all", abs={"sea/deep/t": 0.25, "t": 0.5, ...: 0.01})
    assert bounds == {"/sea/t": 0.5, "/sea/s": 0.01, "/sea/deep/t": 0.25}
    back = xarray.open_datatree(tmp_path / "all", engine="zarr", consolidated=False)
    assert back.isomorphic(tree) and back.to_dataset().identical(tree.to_dataset())
    for path, bound in bounds.items():
        within(back[path], field, bound)
        assert not np.array_equal(back[path], field)
    with pytest.raises(Exception, match="exists|contain"):
        gosz.dask.to_zarr(tree, tmp_path / "all", abs=1)

    assert list(gosz.dask.to_zarr(tree["sea"], tmp_path / "part", abs=0.1)) == ["/t", "/s", "/deep/t"]
    assert xarray.open_zarr(tmp_path / "part", consolidated=False).x.equals(tree.x)

    encoding = gosz.xarray.encoding(tree, abs=0.01, engine="h5netcdf")
    tree.compute().to_netcdf(tmp_path / "tree.nc", engine="h5netcdf", encoding=encoding)
    within(xarray.load_dataset(tmp_path / "tree.nc", group="sea/deep").t, field, 0.01)

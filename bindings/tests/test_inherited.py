"""Programs hand a filter or a codec on from what they read to what they write, which must then gain no error."""

import gosz.hdf5
import gosz.xarray
import h5py
import netCDF4
import numpy as np
import pytest
import xarray
import zarr


def write_model_output(path, fields, **keywords):
    with netCDF4.Dataset(path, "w") as file:
        for name, extent in ("time", None), ("lat", 50), ("lon", 70), ("letters", 5):
            file.createDimension(name, extent)
        for name, values in fields.items():
            variable = file.createVariable(name, values.dtype, ("time", "lat", "lon"), **keywords)
            variable[:] = values
        file["packed"].scale_factor, file["packed"].add_offset = np.float32(0.001), np.float32(280)
        for name, units in ("lat", "degrees_north"), ("lon", "degrees_east"), ("time", "days since 2000-01-01"):
            axis = file.createVariable(name, "f8", (name,))
            axis[:], axis.units = np.arange(len(file.dimensions[name])) * 1.25, units
        file.createVariable("step", "i8", ("time",))[:] = np.arange(12) + 2**40
        file.createVariable("written", "S1", ("time", "letters"))[:] = np.full((12, 5), b"a")


@pytest.fixture
def lossy_and_plain(field, run, tmp_path):
    """Write lossy.nc, and plain.nc with the values that it reads as. NCO takes the variables in the order of names."""
    fields = {"A": field + 280, "B": field / 1e5, "packed": (field * 1000).astype("i2")}
    write_model_output(tmp_path / "original.nc", fields, chunksizes=(4, 50, 70))
    bounds = {"A": "2,2", "B": "2,7", "packed": "20,0"}
    run("nccopy", *(f"-F{name},47057,1,4,{bound}" for name, bound in bounds.items()), "original.nc", "lossy.nc")
    with h5py.File(tmp_path / "lossy.nc") as file:
        assert not any(np.array_equal(file[name], values) for name, values in fields.items())
        write_model_output(tmp_path / "plain.nc", {name: file[name][:] for name in fields})


COPIES = [
    "ncks IN OUT",
    "ncks -d lon,3,66 --cnk_dmn time,12 IN OUT",
    "nccopy -M1 -c time/6,lat/25 IN OUT",
    "h5repack -l A,B,packed:CHUNK=6x25x70 IN OUT",
]
COMPUTATIONS = [
    "ncra IN OUT",
    "ncrcat IN IN OUT",
    "ncwa -a lon IN OUT",
    "ncpdq -U IN OUT",
    "ncpdq -U -v packed IN OUT",
    "ncpdq -P all_new IN OUT",
    "ncdiff IN original.nc OUT",
    "ncflint -w 0.001,0.002 IN IN OUT",
    "ncap2 -s A=A/1000 IN OUT",
    "cdo -s timmean IN OUT",
    "cdo -s -z zip -b F32 sub IN original.nc OUT",
]


@pytest.mark.parametrize("line", COPIES + COMPUTATIONS)
def test_a_tool_gives_what_it_gives_without_the_filter(line, lossy_and_plain, run, tmp_path):
    for name in "lossy", "plain":
        run(*line.replace("IN", f"{name}.nc").replace("OUT", f"from-{name}.nc").split())
    with h5py.File(tmp_path / "from-lossy.nc") as got, h5py.File(tmp_path / "from-plain.nc") as wanted:
        for name in wanted:
            assert np.array_equal(got[name], wanted[name]), name
        if line in COPIES:
            with h5py.File(tmp_path / "lossy.nc") as source:
                for name in "A", "B", "packed":
                    assert got[name].id.get_storage_size() < 1.2 * source[name].id.get_storage_size(), name


def test_h5py_makes_a_dataset_like_another(field, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        lossy = file.create_dataset("lossy", data=field, chunks=(6, 50, 70), **gosz.hdf5.options(abs=0.1))
        cases = {"copy": lossy[:], "small": field / 1000, "wide": field.astype(">f8"), "long": field.astype("i8")}
        for name, values in cases.items():
            file.create_dataset_like(name, lossy, dtype=values.dtype)[:] = values
        file.create_dataset_like("shuffled", lossy, shuffle=True, fletcher32=True)[:] = cases["shuffled"] = field
        space = h5py.h5s.create_simple(field.shape)
        h5py.h5d.create(file.id, b"by its properties", lossy.id.get_type(), space, lossy.id.get_create_plist())
        file["by its properties"][:] = cases["by its properties"] = field
        assert file.create_dataset("plain", data=field).compression is None
        for other in None, "gzip":
            assert file.create_dataset_like(str(other), lossy, compression=other).compression == other
    with h5py.File(tmp_path / "a.h5") as file:
        for name, values in cases.items():
            assert np.array_equal(file[name], values) and file[name].compression == gosz.hdf5.FILTER_ID, name
        assert file["copy"].id.get_storage_size() < 1.05 * file["lossy"].id.get_storage_size()


@pytest.mark.parametrize("reader", ["h5netcdf", "netcdf4"])
@pytest.mark.parametrize("writer", ["h5netcdf", "netcdf4"])
def test_xarray_saves_with_the_encoding_that_it_read(reader, writer, lossy_and_plain, tmp_path):
    with xarray.open_dataset(tmp_path / "lossy.nc", engine=reader) as source:
        changed = source[["A", "B"]].load()
    changed["A"].values /= 1000
    changed.to_netcdf(tmp_path / "saved.nc", engine=writer)
    assert xarray.load_dataset(tmp_path / "saved.nc").equals(changed)
    if reader == writer == "h5netcdf":
        with h5py.File(tmp_path / "saved.nc") as file:
            assert file["B"].id.get_storage_size() < file["B"].nbytes / 4


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("zarr_format, layout", [(2, {}), (3, {}), (3, {"shards": (12, 50, 70)})])
def test_xarray_carries_a_zarr_codec_into_a_new_store(zarr_format, layout, field, within, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    values = np.resize(field, (12, 50, 70))
    original = xarray.Dataset({name: (("time", "y", "x"), values) for name in ("copied", "scaled")})
    encoding = gosz.xarray.encoding(original, abs=0.1, zarr_format=zarr_format)
    encoding = {name: keys | layout | {"chunks": (6, 50, 70)} for name, keys in encoding.items()}
    original.to_zarr(first, zarr_format=zarr_format, encoding=encoding)

    changed = xarray.load_dataset(first, engine="zarr")
    changed["scaled"].values /= 1000
    changed.isel(time=slice(9)).to_zarr(second, zarr_format=zarr_format)
    changed.isel(time=slice(9, None)).to_zarr(second, append_dim="time")
    assert xarray.load_dataset(second, engine="zarr").equals(changed)
    assert size_of(second / "copied") < 1.3 * size_of(first / "copied")

    # The first store still loses, and stays small.
    before = size_of(first / "scaled")
    original.to_zarr(first, append_dim="time")
    within(xarray.open_zarr(first).scaled[12:], values, 0.1)
    assert size_of(first / "scaled") < 2.2 * before


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_zarr_array_like_another_is_exact_and_a_configuration_is_a_request(zarr_format, field, within, tmp_path):
    settings = {"abs": 0.1, "codec": "lpc", "fills": []}
    codecs = {
        2: {"compressors": {"id": "gosz", **settings}},
        3: {"serializer": {"name": "gosz", "configuration": settings}},
    }
    zarr.create_array(tmp_path / "a", data=field, zarr_format=zarr_format, **codecs[zarr_format])
    lossy = zarr.open_array(tmp_path / "a")
    within(lossy[:], field, 0.1)
    assert not np.array_equal(lossy[:], field)
    zarr.zeros_like(lossy, store=tmp_path / "b", zarr_format=zarr_format)[:] = field
    assert np.array_equal(zarr.open_array(tmp_path / "b")[:], field)

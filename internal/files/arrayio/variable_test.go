package arrayio

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/netcdf"
)

type attributes = map[string]cdm.Value

func variable(path string, t cdm.Type, given attributes) cdm.Variable {
	v := cdm.Variable{Path: path, Value: cdm.Value{Type: t}}
	for name, value := range given {
		v.Attributes = append(v.Attributes, cdm.Attribute{Name: name, Value: value})
	}
	return v
}

func TestChoose(t *testing.T) {
	contents := cdm.Contents{Variables: []cdm.Variable{
		variable("air/T", cdm.Float, attributes{"coordinates": cdm.Text("height")}),
		variable("height", cdm.Float, nil),
		variable("air/count", cdm.Int32, nil), variable("sea/count", cdm.Int64, nil),
	}}
	for _, name := range []string{"", "T", "/air/T", "AIR/t"} {
		v, err := choose(contents, name)
		assert.NoError(t, err, name)
		assert.Equal(t, "air/T", v.Path, name)
	}
	for name, cause := range map[string]string{
		"count": "has several variables", "sea/count": "holds int64 values", "u": `no variable "u": it has air/T`,
	} {
		_, err := choose(contents, name)
		assert.ErrorContains(t, err, cause)
	}
}

func TestArchivesOfRelease1Restore(t *testing.T) {
	names, err := filepath.Glob("testdata/release1/*.gosz")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		info, err := gosz.Inspect(data)
		require.NoError(t, err)
		values, shape, err := gosz.Decompress[float32](nil, data)
		require.NoError(t, err)
		out, decoded := filepath.Join(t.TempDir(), "out.nc"), codec.ArrayOf(values, shape)
		w, err := CreateNetCDF(out, info, codec.Whole(shape))
		if errors.Is(err, netcdf.ErrNoLibrary) {
			t.Skip(err)
		}
		require.NoError(t, err, name)
		_, err = w.Write(decoded.Data)
		require.NoError(t, errors.Join(err, w.Close()), name)

		f, err := Open(out, Hint{})
		require.NoError(t, err, name)
		restored, err := f.ReadAll()
		require.NoError(t, errors.Join(err, f.Close()), name)
		assert.Equal(t, decoded, restored, name)
		assert.Equal(t, info.Metadata["variable"], f.Metadata["variable"], name)
		assert.Nil(t, f.Valid, "%s: limits in packed units must not stay", name)
	}
}

func TestADamagedDescriptionIsRefused(t *testing.T) {
	const start = `{"variable": {"path": "v", "dimensions": [{"name": "x", "len": 2}]`
	for _, rest := range []string{
		``,
		`, "dimensions": []}}`,
		`, "fill": {"type": 5}}}`,
		`, "attributes": [{"name": "a", "type": 99}]}}`,
		`}, "coordinates": [{"path": "x", "dimensions": [{"name": "x", "len": 2}], "type": 5, "bytes": "AAAAAA=="}]}`,
	} {
		metadata := map[string]string{"netcdf": start + rest}
		h := archive.Header{Type: codec.Float32, Shape: codec.Shape{2}, Metadata: metadata}
		_, err := CreateNetCDF(filepath.Join(t.TempDir(), "a.nc"), gosz.Info{Header: h}, codec.Whole(h.Shape))
		assert.ErrorIs(t, err, codec.ErrCorrupt, rest)
	}
}

func TestHDF5IsFoundBehindAUserBlock(t *testing.T) {
	for at, expected := range map[int]bool{0: true, 512: true, 1 << 17: true, 256: false, 1536: false} {
		assert.Equal(t, expected, cdm.IsHDF5(strings.NewReader(strings.Repeat(" ", at)+"\x89HDF\r\n\x1a\n")), at)
	}
}

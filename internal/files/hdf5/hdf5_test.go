package hdf5

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/netcdf"
)

func TestDecodeLZF(t *testing.T) {
	// Two literals, three bytes from two back, and 7 + 1 + 2 from one back.
	data, ok := decodeLZF([]byte("\x01ab\x20\x01\xe0\x01\x00"))
	assert.True(t, ok)
	assert.Equal(t, "ababa"+strings.Repeat("a", 10), string(data))
	for _, damaged := range []string{"\x02ab", "\x00a\x20", "\x00a\xe0\x01", "\x00a\x20\x01"} {
		_, ok := decodeLZF([]byte(damaged))
		assert.False(t, ok, "%q", damaged)
	}
}

// The tests of the bindings read what h5py writes. This one needs only the C libraries.
func TestReadsWhatLibnetcdfWrites(t *testing.T) {
	if _, err := netcdf.Library(); err != nil {
		t.Skip(err)
	}
	y, x := cdm.Dimension{Name: "y", Len: 2, Group: cdm.Root}, cdm.Dimension{Name: "x", Len: 3, Group: "g"}
	fill := cdm.Double.Of(-9)
	v := cdm.Variable{
		Path: "g/v", Dimensions: []cdm.Dimension{y, x}, Value: cdm.Value{Type: cdm.Double}, Fill: &fill,
		Attributes: cdm.Attributes{{Name: "units", Value: cdm.Text("K")}}, Scales: []string{"y", "g/x"},
	}
	name := filepath.Join(t.TempDir(), "a.nc")
	w, err := netcdf.Create(name, cdm.Contents{Variables: []cdm.Variable{v}})
	require.NoError(t, err)
	_, err = w.Write(cdm.Double.Of(1, 2, 3, 4, 5, 6).Bytes)
	require.NoError(t, err)
	require.NoError(t, w.Close())

	f, err := Open(name, "")
	require.NoError(t, err)
	assert.True(t, f.IsNetCDF())
	assert.Equal(t, []cdm.Variable{v}, f.Contents().Variables)
	part := cdm.Double.Of(0, 0)
	require.NoError(t, f.Read(v, codec.Region{{Start: 0, End: 2}, {Start: 1, End: 2}}, part.Bytes))
	assert.Equal(t, []float64{2, 5}, part.Numbers())
	require.NoError(t, f.Close())

	require.NoError(t, os.Truncate(name, 1000))
	_, err = Open(name, "")
	assert.ErrorContains(t, err, "truncated file")
}

package repack

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/netcdf"
)

type destination struct{ *os.File }

func (d destination) OpenByName(open func(name string) error) error { return open(d.Name()) }

func TestAGPUWritesTheSameFile(t *testing.T) {
	in := filepath.Join(t.TempDir(), "in.nc")
	v := cdm.Variable{Path: "v", Value: cdm.Value{Type: cdm.Float}}
	v.Dimensions = []cdm.Dimension{{Name: "y", Len: 100}, {Name: "x", Len: 200}}
	w, err := netcdf.Create(in, cdm.Contents{Variables: []cdm.Variable{v}})
	if errors.Is(err, netcdf.ErrNoLibrary) {
		t.Skip(err)
	}
	require.NoError(t, err)
	values := make([]float32, v.Shape().Len())
	for i := range values {
		values[i] = float32(math.Sin(float64(i) / 300))
	}
	_, err = w.Write(raw.View[byte](values))
	require.NoError(t, errors.Join(err, w.Close()))

	repackOn := func(t *testing.T, device gosz.Device) []byte {
		f, err := Open(in)
		require.NoError(t, err)
		out, err := os.Create(filepath.Join(t.TempDir(), "out.nc"))
		require.NoError(t, err)
		summary, err := f.Repack(t.Context(), destination{out}, Options{
			Vars:  []bounds.Var{{Selector: cf.Selector{Name: "*"}, Bound: codec.Rel(1e-3)}},
			Codec: "cuszp", Chunks: Chunks{Shape: codec.Shape{30, 200}},
			Devices: []gosz.Device{device}, Memory: gosz.DefaultMemory, DeviceMemory: gosz.DefaultDeviceMemory,
		})
		require.NoError(t, errors.Join(err, f.Close(), out.Close()))
		assert.NotNil(t, summary.Variables[0].Loss)
		data, err := os.ReadFile(out.Name())
		require.NoError(t, err)
		return data
	}
	want := repackOn(t, gosz.CPU())
	gputest.Each(t, func(t *testing.T, device *gpu.Device) { assert.Equal(t, want, repackOn(t, gosz.On(device))) })
}

package gosz_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/dev/gputest"
)

var onGPU = []string{"cuszp", "fzgpu", "cusz", "cuszplus", "cuszi"}

func init() { gosz.Register(verbatim{"Ver-Batim+"}) }

// verbatim is a user's codec, with no kernels.
type verbatim struct{ name string }

func (v verbatim) Info() codec.Info { return codec.Info{Name: v.name, Summary: "stores the values"} }

func (verbatim) Encode(dst []byte, src codec.Array, _ codec.Params) ([]byte, error) {
	return append(dst, src.Data...), nil
}

func (verbatim) Decode(dst codec.Array, payload []byte, _ codec.Params) error {
	if len(payload) != len(dst.Data) {
		return fmt.Errorf("%w: %d bytes, not %d", codec.ErrCorrupt, len(payload), len(dst.Data))
	}
	copy(dst.Data, payload)
	return nil
}

func TestSpellings(t *testing.T) {
	for spelling, name := range map[string]string{
		"cuSZp": "cuszp", "CUSZP": "cuszp", "cusz-p": "cuszp", "cuSZ+": "cuszplus", "FZ-GPU": "fzgpu", "cuSZ": "cusz",
		"cuSZ-i":       "cuszi",
		"verbatimplus": "Ver-Batim+", "VER_BATIM+": "Ver-Batim+",
	} {
		c, err := gosz.Lookup(spelling)
		require.NoError(t, err)
		assert.Equal(t, name, c.Info().Name)
	}
	_, err := gosz.Lookup("verbatim")
	assert.ErrorIs(t, err, gosz.ErrUnknownCodec)
	assert.ErrorContains(t, err, strings.Join(gosz.Names(), ", "))
	assert.True(t, slices.IsSorted(gosz.Names()))
}

func TestRegisterRefuses(t *testing.T) {
	assert.PanicsWithValue(t, "gosz: Register called twice for codec cuSZ-p", func() {
		gosz.Register(verbatim{"cuSZ-p"})
	})
	assert.Panics(t, func() { gosz.Register(verbatim{"a:b"}) })
}

func TestUsersCodec(t *testing.T) {
	values := wave[float32](900)
	data, err := gosz.Compress(nil, values, gosz.Shape{900}, gosz.Abs(1), gosz.WithCodec("verbatim+"))
	require.NoError(t, err)
	assert.True(t, bytes.Contains(data, codec.ArrayOf(values, nil).Data))
	decoded, _, err := gosz.Decompress[float32](nil, data)
	require.NoError(t, err)
	assert.Equal(t, values, decoded)

	t.Run("contract", func(t *testing.T) { codectest.Run(t, verbatim{"verbatim"}) })
	t.Run("on a GPU", func(t *testing.T) {
		_, err := gosz.DecompressArray(data, gosz.WithDevice(gosz.On(gputest.Simulator(t))))
		assert.ErrorContains(t, err, "runs on the CPU only")
	})
}

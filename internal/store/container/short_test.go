package container

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
)

// oneChunk returns an archive whose frame has a header's own facts, and that frame.
func oneChunk(t *testing.T, h archive.Header) (data, encoded []byte) {
	t.Helper()
	encoded, err := frame.Frame{
		Header:  codec.Header{Codec: "stamp", Type: h.Type, Shape: h.Shape, Bound: 0.25},
		Payload: []byte{1, 2, 3, 4, 5},
		Trailer: frame.Trailer{Fills: withoutCodes(h), Range: codec.Interval{Min: h.Min, Max: h.Max}},
	}.Append(nil)
	require.NoError(t, err)
	var out bytes.Buffer
	w, err := NewWriter(&out, h)
	require.NoError(t, err)
	chunk, _, err := NewChunk(nil, NoPass, func(dst []byte) ([]byte, error) { return append(dst, encoded...), nil })
	require.NoError(t, err)
	require.NoError(t, w.Add(chunk))
	require.NoError(t, w.Close())
	require.Equal(t, out.Len(), w.Size())
	return out.Bytes(), encoded
}

func smallHeader() archive.Header {
	return archive.Header{
		Version: codec.FormatVersion, Type: codec.Float32, Shape: codec.Shape{3, 200}, Fortran: true, ExactZeros: true,
		Bound: codec.Rel(1e-3), AbsBound: 0.25, Fills: []float64{-999, 7.5}, Min: -50, Max: 200,
	}
}

func TestTheShortFormLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(h *archive.Header)
		isShort bool
	}{
		"relative":       {func(*archive.Header) {}, true},
		"absolute":       {func(h *archive.Header) { h.Bound = codec.Abs(0.25) }, true},
		"float64":        {func(h *archive.Header) { h.Type, h.Min = codec.Float64, 0.1 }, true},
		"a wider number": {func(h *archive.Header) { h.Min = 0.1 }, false},
		"another bound":  {func(h *archive.Header) { h.AbsBound = 0.5 }, false},
		"metadata":       {func(h *archive.Header) { h.Metadata = map[string]string{"units": "K"} }, false},
	} {
		h := smallHeader()
		c.change(&h)
		data, want := oneChunk(t, h)
		assert.Equal(t, c.isShort, len(data) < 100, name)
		recovered, err := Recover(context.Background(), bytes.NewReader(data), len(data))
		require.NoError(t, err, name)
		sources := []Source{recovered}
		for _, open := range openers {
			source, err := open(data)
			require.NoError(t, err, name)
			sources = append(sources, source)
		}
		for _, source := range sources {
			stored, err := source.Load(0, new([]byte))
			require.NoError(t, err, name)
			frame, _, err := stored.Open()
			require.NoError(t, err, name)
			assert.Equal(t, h, source.Head(), name)
			assert.Equal(t, want, frame, name)
		}
	}
}

func TestAllDamageToTheShortFormIsFound(t *testing.T) {
	data, _ := oneChunk(t, smallHeader())
	damaged := [][]byte{slices.Concat(data, []byte{0})}
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		damaged = append(damaged, flipped, data[:bit/8])
	}
	for name, open := range openers {
		for _, own := range damaged {
			_, _, err := payloads(open, own)
			if len(own) > len(magic) && own[len(magic)] > codec.FormatVersion {
				require.ErrorIs(t, err, codec.ErrNewerFormat, name)
			} else {
				require.ErrorIs(t, err, codec.ErrCorrupt, name)
			}
		}
	}
}

package container

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/wire"
)

// threeChunks has frames whose payload is their number.
func threeChunks(t *testing.T) (archive.Header, []byte) {
	t.Helper()
	h := archive.Header{
		Version: codec.FormatVersion, Valid: &codec.Interval{Min: -50, Max: math.Inf(1)},
		Type: codec.Float32, Shape: codec.Shape{40, 1 << 20}, Fortran: true, Split: archive.Split{Axis: 0, Step: 16},
		Bound: codec.Rel(1e-3), AbsBound: 0.25,
		ExactZeros: true, Fills: []float64{-999, 1e30}, Min: -50, Max: 200, Metadata: map[string]string{"units": "°C"},
	}
	var out bytes.Buffer
	w, err := NewWriter(&out, h)
	require.NoError(t, err)
	for i := range h.Chunks() {
		require.ErrorContains(t, w.Close(), "its header needs 3")
		chunk, _, err := NewChunk(nil, Zstd, func(dst []byte) ([]byte, error) {
			frame := codec.Header{Codec: "stamp", Type: h.Type}
			frame.Shape, _ = h.Chunk(i)
			empty, _ := frame.Append(nil)
			frame.Size = len(empty) + 1
			dst, err := frame.Append(dst)
			return append(dst, byte(i)), err
		})
		require.NoError(t, err)
		require.NoError(t, w.Add(chunk))
	}
	require.NoError(t, w.Close())
	return h, out.Bytes()
}

var openers = map[string]func(data []byte) (Source, error){
	"memory": func(data []byte) (Source, error) { return OpenBytes(data) },
	"file":   func(data []byte) (Source, error) { return Open(bytes.NewReader(data), len(data)) },
	"stream": func(data []byte) (Source, error) { return NewReader(bytes.NewReader(data)) },
}

// payloads returns the last byte of each frame.
func payloads(open func([]byte) (Source, error), data []byte) (h archive.Header, last []byte, err error) {
	source, err := open(data)
	if err != nil {
		return h, nil, err
	}
	var buffer []byte
	for i := range source.Head().Chunks() {
		stored, err := source.Load(i, &buffer)
		if err != nil {
			return h, nil, err
		}
		frame, _, err := stored.Open()
		if err != nil {
			return h, nil, err
		}
		last = append(last, frame[len(frame)-1])
	}
	return source.Head(), last, nil
}

func TestRoundTripAndAmend(t *testing.T) {
	h, data := threeChunks(t)
	for name, open := range openers {
		got, last, err := payloads(open, data)
		require.NoError(t, err, name)
		assert.Equal(t, h, got)
		assert.Equal(t, []byte{0, 1, 2}, last)
		h.Min--
		require.NoError(t, Amend(data, h))
	}
	h.Fills = nil
	assert.ErrorContains(t, Amend(data, h), "does not fit")
}

func TestAllDamageIsFound(t *testing.T) {
	_, data := threeChunks(t)
	f, err := OpenBytes(data)
	require.NoError(t, err)
	swapped := slices.Concat(data[:f.starts[0]], data[f.starts[1]:f.starts[2]], data[f.starts[0]:f.starts[1]],
		data[f.starts[2]:])
	for name, open := range openers {
		for bit := range 8 * len(data) {
			damaged := bytes.Clone(data)
			damaged[bit/8] ^= 1 << (bit % 8)
			_, _, err := payloads(open, damaged)
			if bit/8 == len(magic) && damaged[len(magic)] > codec.FormatVersion {
				require.ErrorIs(t, err, codec.ErrNewerFormat, "%s, bit %d", name, bit)
			} else {
				require.ErrorIs(t, err, codec.ErrCorrupt, "%s, bit %d", name, bit)
			}
		}
		for size := range data {
			_, _, err := payloads(open, data[:size])
			require.ErrorIs(t, err, codec.ErrCorrupt)
			require.ErrorContains(t, err, "truncated", "%s, at %d bytes", name, size)
		}
		_, _, err = payloads(open, append(bytes.Clone(data), 0))
		assert.ErrorContains(t, err, "end", name)
		_, _, err = payloads(open, swapped)
		assert.ErrorContains(t, err, "chunk 1 of 3", name)
	}
}

func TestChunksCoverTheArrayWithinTheLimit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		shape := make(codec.Shape, 1+r.IntN(4))
		for i := range shape {
			shape[i] = 1 + r.IntN(2<<r.IntN(36/len(shape)))
		}
		h, total := archive.Header{Type: codec.Float64, Shape: shape}.InChunks(wire.MaxChunkSize), 0
		require.True(t, h.Split.Fits(codec.Float64, shape), shape)
		for i := range h.Chunks() {
			chunk, offset := h.Chunk(i)
			require.LessOrEqual(t, 8*chunk.Len(), wire.MaxChunkSize, shape)
			require.Equal(t, total, offset, shape)
			total += 8 * chunk.Len()
		}
		require.Equal(t, h.ArraySize(), total, shape)
	}
	assert.Equal(t, archive.Split{Axis: 1, Step: 1024},
		archive.Header{Type: codec.Float32, Shape: codec.Shape{3, 8192, 16384}}.InChunks(wire.MaxChunkSize).Split,
		"a plane past the limit is split")
	assert.False(t, archive.Split{}.Fits(codec.Float32, codec.Shape{1 << 30}))
	assert.False(t, archive.Split{Axis: 2, Step: 1}.Fits(codec.Float32, codec.Shape{5, 5}))
}

func TestMetadataHasALimit(t *testing.T) {
	_, err := NewWriter(io.Discard, archive.Header{
		Type: codec.Float32, Metadata: map[string]string{"history": strings.Repeat("x", wire.MaxMetadataSize)},
	})
	assert.ErrorContains(t, err, "the limit is 67108864")
}

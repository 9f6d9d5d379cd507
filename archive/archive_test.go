package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
)

// stamp stands in for a codec. Its payload is the chunk's first byte.
func stamp(dst []byte, chunk codec.Array) ([]byte, error) {
	h := codec.Header{Codec: "stamp", Type: chunk.Type, Shape: chunk.Shape}
	empty, _ := h.Append(nil)
	h.Size = len(empty) + 1
	dst, err := h.Append(dst)
	return append(dst, chunk.Data[0]), err
}

func unstamp(dst codec.Array, frame []byte) error {
	dst.Data[0] = frame[len(frame)-1]
	return nil
}

func threeChunks(t *testing.T) (h Header, elements, data []byte) {
	t.Helper()
	h = Header{
		Type: codec.Float32, Shape: codec.Shape{40, 1 << 20}, Fortran: true, Bound: codec.Rel(1e-3), AbsBound: 0.25,
		Fills: []float64{-999, 1e30}, Min: -50, Max: 200, Metadata: map[string]string{"units": "°C"},
	}
	elements = make([]byte, 160<<20)
	elements[0], elements[MaxChunkSize], elements[2*MaxChunkSize] = 1, 2, 3
	data, err := Append(nil, h, elements, Zstd, stamp)
	require.NoError(t, err)
	return h, elements, data
}

func TestRoundTrip(t *testing.T) {
	h, elements, data := threeChunks(t)
	a, err := Open(data)
	require.NoError(t, err)
	assert.Equal(t, h, a.Header)
	require.Len(t, a.Chunks, 3)
	assert.Equal(t, codec.Shape{8, 1 << 20}, a.Chunks[2].Header.Shape)
	for i, chunk := range a.Chunks {
		at := binary.LittleEndian.Uint64(data[len(data)-sumSize-(3-i)*offsetSize:])
		assert.Equal(t, chunk.stored, data[at+prefixSize:][:len(chunk.stored)], "the index does not lead to chunk %d", i)
	}
	decoded, err := Decode([]byte(nil), a, unstamp)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(elements, decoded))
}

func TestAllDamageIsFound(t *testing.T) {
	_, _, data := threeChunks(t)
	for bit := range 8 * len(data) {
		damaged := bytes.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, err := Open(damaged)
		require.ErrorIs(t, err, codec.ErrCorrupt, "bit %d", bit)
	}
	for size := range data {
		_, err := Open(data[:size])
		require.ErrorIs(t, err, codec.ErrCorrupt)
		require.ErrorContains(t, err, "truncated", "at %d bytes", size)
	}
	_, err := Open(append(bytes.Clone(data), 0))
	assert.ErrorContains(t, err, "1 bytes follow the end")

	// Two whole chunks change places.
	a, err := Open(data)
	require.NoError(t, err)
	size := prefixSize + len(a.Chunks[0].stored) + sumSize
	first := bytes.Index(data, a.Chunks[0].stored) - prefixSize
	swapped := bytes.Clone(data)
	copy(swapped[first:], data[first+size:][:size])
	copy(swapped[first+size:], data[first:][:size])
	_, err = Open(swapped)
	assert.ErrorContains(t, err, "chunk 1 of 3")
}

func TestMemoryFollowsWhatDecodes(t *testing.T) {
	chunk := Chunk{Header: codec.Header{Type: codec.Float32, Shape: codec.Shape{1 << 20}}}
	claim := &Archive{Header: Header{Type: codec.Float32, Shape: codec.Shape{1 << 40}}, Chunks: []Chunk{chunk}, size: 1000}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Decode([]float32(nil), claim, func(codec.Array, []byte) error { return errors.New("no") })
	runtime.ReadMemStats(&after)
	assert.ErrorContains(t, err, "chunk 1 of 1: no")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(MaxChunkSize))
}

func TestChunksCoverTheArrayWithinTheLimit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		shape := make(codec.Shape, 1+r.IntN(4))
		for i := range shape {
			shape[i] = 1 + r.IntN(2<<r.IntN(36/len(shape)))
		}
		s, total := splitFor(codec.Float64, shape), 0
		require.True(t, s.fits(codec.Float64, shape), shape)
		for i := range s.count(shape) {
			size := s.chunk(shape, i).Len()
			require.LessOrEqual(t, 8*size, MaxChunkSize, shape)
			total += size
		}
		require.Equal(t, shape.Len(), total, shape)
	}
	assert.Equal(t, split{1, 1024}, splitFor(codec.Float32, codec.Shape{3, 8192, 16384}), "a plane past the limit is split")
	assert.False(t, split{}.fits(codec.Float32, codec.Shape{1 << 30}))
	assert.False(t, split{2, 1}.fits(codec.Float32, codec.Shape{5, 5}))
}

func TestMetadataHasALimit(t *testing.T) {
	h := Header{Type: codec.Float32, Metadata: map[string]string{"history": strings.Repeat("x", MaxMetadataSize)}}
	_, err := Append(nil, h, make([]byte, 4), Zstd, stamp)
	assert.ErrorContains(t, err, "the limit is 1048576")
}

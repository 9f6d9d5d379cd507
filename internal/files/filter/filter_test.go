package filter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

var (
	chunkShape = codec.Shape{4, 1, 48, 64}
	onCPU      = gosz.WithDevice(gosz.CPU())
)

// waves returns a chunk whose values lie within 100 of a level.
func waves(elements codec.Type, level float64) codec.Array {
	a, random := codec.NewArray(elements, chunkShape), rand.New(rand.NewPCG(1, 2))
	for i := range chunkShape.Len() {
		a.Set(i, level+90*math.Sin(float64(i%64)/9)*math.Cos(float64(i/64)/7)+random.Float64())
	}
	return a
}

func listFor(t *testing.T, given []uint32, elements codec.Type) []uint32 {
	list, unmet := Complete(given, Dataset{Type: elements, Chunk: chunkShape})
	require.NoError(t, unmet)
	return list
}

// trip returns a chunk as it reads after it is stored, and the bytes that it takes.
func trip(t *testing.T, list []uint32, chunk []byte) ([]byte, int) {
	stored, err := Encode(list, chunk, onCPU)
	require.NoError(t, err)
	back, err := Decode(list, stored, nil, onCPU)
	require.NoError(t, err)
	return back, len(stored)
}

func TestABoundIsRoundedDownToNineDigits(t *testing.T) {
	for bound, want := range map[float64]float64{0.01: 0.01, 2.0 / 3: 0.666666666, 1.9999999999e20: 1.99999999e20} {
		assert.Equal(t, want, Bound(codec.Abs(bound)).Value)
	}
}

func TestAnInheritedListLosesNothing(t *testing.T) {
	first := listFor(t, []uint32{1, 4, 20, 0}, codec.Int16)
	for _, elements := range codec.Types() {
		chunk := waves(elements, 100).Data
		for _, given := range [][]uint32{first, listFor(t, first, codec.Float32), first[:1], nil} {
			back, _ := trip(t, listFor(t, given, elements), chunk)
			assert.True(t, slices.Equal(chunk, back), "%v with %v", elements, given)
		}
	}
}

func TestCopiedValuesStaySmallWithOrWithoutTheirBound(t *testing.T) {
	for _, c := range []struct {
		elements     codec.Type
		level, bound float64
	}{{codec.Float32, 0, 0.37}, {codec.Float32, 5000, 0.01}, {codec.Float64, 1e6, 0.123}, {codec.Int16, 3000, 3}} {
		asked, err := Settings{Codec: "lpc", Bound: codec.Abs(c.bound)}.Request()
		require.NoError(t, err)
		lossy, original := listFor(t, asked, c.elements), waves(c.elements, c.level)
		copied, size := trip(t, lossy, original.Data)
		require.False(t, slices.Equal(original.Data, copied), "a request must lose")
		// Extremes of other chunks, which lie between the steps.
		copy(copied[40*c.elements.Size():][:3*c.elements.Size()], original.Data[40*c.elements.Size():])

		for _, given := range [][]uint32{lossy, lossy[:1]} {
			back, sizeOfCopy := trip(t, listFor(t, given, c.elements), copied)
			assert.True(t, slices.Equal(copied, back))
			assert.Less(t, sizeOfCopy, size+size/10, "%v with %v", c, given)
		}
	}
}

func TestAnyListServesAnyDataset(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		given := make([]uint32, random.IntN(24))
		for i := range given {
			given[i] = random.Uint32() >> (29 * random.IntN(2))
		}
		types := append(codec.Types(), 0)
		d := Dataset{Type: types[random.IntN(len(types))], Chunk: codec.Shape{5, 7}, BigEndian: random.IntN(2) == 0}
		size := d.Chunk.Len() * d.Type.Size()
		if d.Behind = random.IntN(4) == 0; d.Behind || d.Type == 0 {
			size = 1 + random.IntN(300)
		}
		chunk := make([]byte, size)
		for i := range chunk {
			chunk[i] = byte(random.Uint32())
		}
		list, _ := Complete(given, d)
		require.LessOrEqual(t, len(list), MaxWords)
		back, _ := trip(t, list, chunk)
		if list[0] == exactForm {
			require.Equal(t, chunk, back, "%v for %+v", given, d)
		}
	}
}

func TestAListFromALaterReleaseIsAnError(t *testing.T) {
	list := listFor(t, []uint32{1, 4, 1, 2}, codec.Float32)
	list[0] = exactForm + 1
	_, err := Encode(list, waves(codec.Float32, 0).Data)
	assert.ErrorIs(t, err, codec.ErrNewerFormat)
}

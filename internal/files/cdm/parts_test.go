package cdm

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
)

func TestReadInPartsGivesTheBoxAndMeetsFewChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shape := codec.Shape{30, 40, 50}
	whole := Value{Type: Int32}
	for i := range shape.Len() {
		whole.Bytes = append(whole.Bytes, Int32.Of(float64(i)).Bytes...)
	}
	for range 100 {
		chunk, box := make(codec.Shape, len(shape)), make(codec.Region, len(shape))
		for axis, extent := range shape {
			chunk[axis] = 1 + random.IntN(4)
			box[axis] = codec.Range{Start: random.IntN(extent / 2), End: extent - random.IntN(extent/2)}
		}
		data := make([]byte, box.Shape().Len()*Int32.Size())
		ReadInParts(box, chunk, data, func(part codec.Region, data []byte) {
			require.LessOrEqual(t, CountTiles(Covering(part, chunk).Shape(), chunk), MostChunks)
			require.Len(t, data, copy(data, whole.Part(shape, part).Bytes))
		})
		require.Equal(t, whole.Part(shape, box).Bytes, data)
	}
}

package strips

import (
	"math/bits"

	"github.com/gosz/gosz/stage/tile"
)

// A Fitter is a coder that adapts to each array, as Huffman coding does. The pipeline has it count a sample of the
// strips, stores the table that it makes of the counts, and loads that table for encoding and for decoding alike.
// A closed-loop predictor's codes get a table for each segment.
type Fitter interface {
	// Bins returns how many counts it needs.
	Bins() int

	// Count adds a strip of the sample to counts. It must not change the strip.
	Count(counts []uint32, strip *tile.Strip, valid *tile.Mask, contexts Contexts)

	// Fit returns the table for the counts. Its coder must also take residuals that the sample lacked.
	Fit(counts []uint32) (table []uint32)

	// Load returns the coder for a table, and reports whether the table is well formed.
	Load(table []uint32) (ContextCoder, bool)
}

// A ContextCoder is a [Coder] that is also given a context for each residual.
type ContextCoder interface {
	Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts Contexts) (words []uint32, tag uint32)

	// Decode must set the valid residuals in order, by block and then by place, if it asks for their contexts.
	Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask, contexts Contexts) bool
}

// ContextCount is the number of contexts.
const ContextCount = 16

// Contexts say how large the residuals just before each one are. Large ones cluster, so a coder that keeps a table for
// each context spends fewer bits. The zero value is for residuals in a line.
type Contexts struct {
	BricksAcross int // of a strip, unless it is part of a line
}

// At returns the context of place i of a block, which is under [ContextCount]. It is the bit length of the summed sizes
// of two earlier residuals of the strip: the last two in a line, or else those to the left and above.
func (c Contexts) At(strip *tile.Strip, block, i int) int {
	const columns = tile.BrickColumns
	var first, second uint32
	if at := block*tile.BlockLen + i; c.BricksAcross == 0 {
		if at > 0 {
			first = tile.Flatten(strip)[at-1]
		}
		if at > 1 {
			second = tile.Flatten(strip)[at-2]
		}
	} else {
		if i%columns > 0 {
			first = strip[block][i-1]
		} else if block%c.BricksAcross > 0 {
			first = strip[block-1][i+columns-1]
		}
		if i >= columns {
			second = strip[block][i-columns]
		} else if block >= c.BricksAcross {
			second = strip[block-c.BricksAcross][i+tile.BlockLen-columns]
		}
	}
	size := func(r uint32) uint64 { return uint64(max(int64(int32(r)), -int64(int32(r)))) }
	return min(bits.Len64(size(first)+size(second)), ContextCount-1)
}

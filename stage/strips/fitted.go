package strips

import (
	"math/bits"

	"github.com/gosz/gosz/gpu"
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

// A DeviceFitter is a fitter that also works on a GPU, as the built-in ones do. A chain with any other fitter runs on
// the CPU.
type DeviceFitter interface {
	Fitter

	// NewTables allocates so many tables, whose counts are zero.
	NewTables(device *gpu.Device, count int) (Tables, error)
}

// Tables are a fitter's counts and tables in device memory. Their calls only queue work.
type Tables interface {
	// Stored returns the address of the first StoredTable of pipeline/place.cuh, and the bytes from each to the next.
	Stored() (first gpu.Ptr, stride int)

	// Fit makes each table from its counts, and clears those.
	Fit(s gpu.Stream) error

	// Load reads tables that follow one another from the start of src, and may be damaged. `ends` points to where each
	// ends, in words, as 32-bit numbers.
	Load(src gpu.Buffer, ends gpu.Ptr, s gpu.Stream) error

	// Workspace returns the bytes of device memory held.
	Workspace() int

	// Close frees that memory.
	Close() error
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
	bricksAcross int
}

// ContextsOf returns the contexts for the strips of a grid.
func ContextsOf(g tile.Grid) Contexts {
	if g.Layout == tile.Line {
		return Contexts{}
	}
	return Contexts{bricksAcross: 1 << g.Across}
}

// At returns the context of place i of a block, which is under [ContextCount]. It is the bit length of the summed sizes
// of two earlier residuals of the strip: the last two in a line, or else those to the left and above.
func (c Contexts) At(strip *tile.Strip, block, i int) int {
	const columns = tile.BrickColumns
	var first, second uint32
	if at := block*tile.BlockLen + i; c.bricksAcross == 0 {
		if at > 0 {
			first = tile.Flatten(strip)[at-1]
		}
		if at > 1 {
			second = tile.Flatten(strip)[at-2]
		}
	} else {
		if i%columns > 0 {
			first = strip[block][i-1]
		} else if block%c.bricksAcross > 0 {
			first = strip[block-1][i+columns-1]
		}
		if i >= columns {
			second = strip[block][i-columns]
		} else if block >= c.bricksAcross {
			second = strip[block-c.bricksAcross][i+tile.BlockLen-columns]
		}
	}
	size := func(r uint32) uint64 { return uint64(max(int64(int32(r)), -int64(int32(r)))) }
	return min(bits.Len64(size(first)+size(second)), ContextCount-1)
}

// IgnoringContexts returns a coder as a [ContextCoder].
func IgnoringContexts(c Coder) ContextCoder { return ignoring{c} }

type ignoring struct{ coder Coder }

func (c ignoring) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask, _ Contexts) ([]uint32, uint32) {
	return c.coder.Encode(dst, strip, valid)
}

func (c ignoring) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask, _ Contexts) bool {
	return c.coder.Decode(strip, src, tag, valid)
}

// Fixed returns a coder as a [Fitter] that counts nothing, and has an empty table.
func Fixed(c Coder) Fitter { return fixed{ignoring{c}} }

type fixed struct{ coder ContextCoder }

func (fixed) Bins() int                                         { return 0 }
func (fixed) Count([]uint32, *tile.Strip, *tile.Mask, Contexts) {}
func (fixed) Fit([]uint32) []uint32                             { return nil }
func (f fixed) Load([]uint32) (ContextCoder, bool)              { return f.coder, true }

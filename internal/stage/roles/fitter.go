// Package roles is what the pipeline asks of the built-in stages beyond their public roles.
package roles

import (
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A DeviceFitter is a fitter that also works on a GPU, as the built-in ones do. A chain with any other fitter runs on
// the CPU.
type DeviceFitter interface {
	strips.Fitter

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

// IgnoringContexts returns a coder as a [strips.ContextCoder].
func IgnoringContexts(c strips.Coder) strips.ContextCoder { return ignoring{c} }

type ignoring struct{ coder strips.Coder }

func (c ignoring) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask, _ strips.Contexts) ([]uint32, uint32) {
	return c.coder.Encode(dst, strip, valid)
}

func (c ignoring) Decode(strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask, _ strips.Contexts) bool {
	return c.coder.Decode(strip, src, tag, valid)
}

// Fixed returns a coder as a [strips.Fitter] that counts nothing, and has an empty table.
func Fixed(c strips.Coder) strips.Fitter { return fixed{ignoring{c}} }

type fixed struct{ coder strips.ContextCoder }

func (fixed) Bins() int                                                { return 0 }
func (fixed) Count([]uint32, *tile.Strip, *tile.Mask, strips.Contexts) {}
func (fixed) Fit([]uint32) []uint32                                    { return nil }
func (f fixed) Load([]uint32) (strips.ContextCoder, bool)              { return f.coder, true }

// Sample returns the tile that is number k in a sample of at most `most`.
// The samples are spread evenly, and jittered so as not to follow a period.
func Sample(k, most, tiles int) int {
	samples := min(tiles, most)
	return k*tiles/samples + int(uint64(uint32(k+1)*0x9e3779b9)*uint64(tiles/samples)>>32)
}

package zeros

import (
	"slices"

	"github.com/gosz/gosz/internal/stage/planes"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/tile"
)

// Planes is FZ-GPU's coder: a bitshuffle in sign and magnitude, and then the removal of zeros.
// It keeps as many planes as the strip's widest residual needs, and that number is the tag.
// So a residual too large for 16 bits costs more planes, and is not lost.
type Planes struct{}

// Encode appends a strip's words to dst and returns its tag.
func (Planes) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	rows := planes.Borrow()
	defer planes.Return(rows)
	widths := planes.Widths(strip)
	width := slices.Max(widths[:])
	planes.Split(rows, strip, int(width))
	planes.ToSignMagnitude(rows[:width])
	return appendKept(dst, rows[:width]), width
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Planes) Decode(strip *tile.Strip, src []uint32, width uint32, _ *tile.Mask) bool {
	rows := planes.Borrow()
	defer planes.Return(rows)
	if width > tile.BlockLen || !restoreKept(rows[:width], src) {
		return false
	}
	planes.FromSignMagnitude(rows[:width])
	planes.Join(strip, rows, int(width))
	return true
}

// Traits describes the stage to the pipeline.
func (p Planes) Traits() trait.Traits {
	return trait.Traits{
		Stage: p, Name: "bitshuffle+zeros", Summary: "bit planes, without their groups of zeros", Kernels: "planes",
	}
}

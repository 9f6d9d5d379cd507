package zeros

import (
	"slices"

	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/tile"
)

// Planes is FZ-GPU's coder: a bitshuffle in sign and magnitude, and then the removal of zeros.
// It keeps as many planes as the strip's widest residual needs, and that number is the tag.
// So a residual too large for 16 bits costs more planes, and is not lost.
type Planes struct{}

// Encode appends a strip's words to dst and returns its tag.
func (Planes) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	planes := bitshuffle.Borrow()
	defer bitshuffle.Return(planes)
	widths := bitshuffle.Widths(strip)
	width := slices.Max(widths[:])
	bitshuffle.ToPlanes(planes, strip, int(width))
	bitshuffle.ToSignMagnitude(planes[:width])
	return Append(dst, planes[:width]), width
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Planes) Decode(strip *tile.Strip, src []uint32, width uint32, _ *tile.Mask) bool {
	planes := bitshuffle.Borrow()
	defer bitshuffle.Return(planes)
	if width > tile.BlockLen || !Restore(planes[:width], src) {
		return false
	}
	bitshuffle.FromSignMagnitude(planes[:width])
	bitshuffle.FromPlanes(strip, planes, int(width))
	return true
}

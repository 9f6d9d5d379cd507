package zeros

import (
	"github.com/gosz/gosz/stage/bitshuffle"
	"github.com/gosz/gosz/stage/tile"
)

// Planes is FZ-GPU's coder: a bitshuffle in sign and magnitude, and then the removal of zeros.
// It keeps as many planes as the strip's widest residual needs, and that number is the tag.
// So a residual too large for 16 bits costs more planes, and is not lost.
type Planes struct{}

// Encode appends a strip's words to dst and returns its tag.
func (Planes) Encode(dst []uint32, strip *tile.Strip, _ *tile.Mask) ([]uint32, uint32) {
	width := 0
	for b := range strip {
		width = max(width, bitshuffle.Width(&strip[b]))
	}
	var rows [tile.BlockLen]Row
	for b := range strip {
		var planes tile.Block
		bitshuffle.ToPlanes(&planes, &strip[b], width)
		bitshuffle.ToSignMagnitude(planes[:width])
		for p, plane := range planes[:width] {
			rows[p][b] = plane
		}
	}
	return Append(dst, rows[:width]), uint32(width)
}

// Decode sets a strip from its words and tag, and reports whether they are well formed.
func (Planes) Decode(strip *tile.Strip, src []uint32, width uint32, _ *tile.Mask) bool {
	var rows [tile.BlockLen]Row
	if width > tile.BlockLen || !Restore(rows[:width], src) {
		return false
	}
	for b := range strip {
		var planes tile.Block
		for p := range width {
			planes[p] = rows[p][b]
		}
		bitshuffle.FromSignMagnitude(planes[:width])
		bitshuffle.FromPlanes(&strip[b], &planes, int(width))
	}
	return true
}

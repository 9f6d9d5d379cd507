package simd

import "math/bits"

// Widths is planes.Widths.
func Widths(dst *block, values *strip) bool {
	if Enabled {
		widths(at(dst), at(values))
	}
	return Enabled
}

// Beyond is symbols.Beyond.
func Beyond(mask *block, values *strip, size uint32) bool {
	if Enabled {
		beyond(at(mask), at(values), at(&size))
	}
	return Enabled
}

// ToPlanes sets eight rows to the planes of the values from number `low` on.
func ToPlanes(rows *[8]block, values *strip, low int) bool {
	if Enabled {
		toPlanes(at(rows), at(values), 24-low)
	}
	return Enabled
}

// FromPlanes shifts eight more planes into the values. The top planes set them, and extend their signs.
func FromPlanes(values *strip, rows *[8]block, top bool) bool {
	if Enabled && top {
		fromTopPlanes(at(values), at(rows))
	} else if Enabled {
		fromPlanes(at(values), at(rows))
	}
	return Enabled
}

// Slack is how many words past the packed ones PackPlanes writes, and UnpackPlanes reads.
const Slack = 8

// For each set of eight lanes: the lanes of its members in order, and each lane's rank among them.
var gathers, scatters = func() (gathers, scatters [256][8]byte) {
	for set := range 256 {
		for rank, rest := 0, uint8(set); rest != 0; rank, rest = rank+1, rest&(rest-1) {
			lane := bits.TrailingZeros8(rest)
			gathers[set][rank], scatters[set][lane] = byte(lane), byte(rank)
		}
	}
	return gathers, scatters
}()

// PackPlanes writes, row by row, the words of the blocks whose widths reach that row. The widths add up to total.
func PackPlanes(dst []uint32, total int, rows []block, widths *block) bool {
	ok := Enabled && len(rows) > 0 && len(dst) >= total+Slack
	if ok {
		packPlanes(at(&dst[0]), at(&rows[0]), at(widths), len(rows), at(&gathers))
	}
	return ok
}

// UnpackPlanes is the inverse of [PackPlanes]. Past its width, a block repeats its last word, or has zeros.
func UnpackPlanes(rows []block, src []uint32, total int, widths *block) bool {
	ok := Enabled && len(rows) > 0 && len(src) >= total+Slack
	if ok {
		unpackPlanes(at(&src[0]), at(&rows[0]), at(widths), len(rows), at(&scatters))
	}
	return ok
}

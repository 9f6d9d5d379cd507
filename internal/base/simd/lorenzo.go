package simd

// A Chain replaces `count` blocks, which lie `stride` apart, with their differences or their prefix sums along one
// axis.
type Chain func(blocks *byte, count, stride int)

// The chains along x, y and z of bricks, and along a line.
var (
	Differences = [4]Chain{differenceX, differenceY, differenceZ, differenceLine}
	Sums        = [4]Chain{sumX, sumY, sumZ, sumLine}
)

// Run applies the chain from the first block on.
func (c Chain) Run(blocks []block, count, stride int) bool {
	if Enabled {
		_ = blocks[(count-1)*stride]
		c(at(&blocks[0]), count, 4*len(block{})*stride)
	}
	return Enabled
}

// Add adds x to each code.
func Add(blocks []block, x uint32) bool {
	if Enabled {
		addToAll(at(&blocks[0]), len(blocks), at(&x))
	}
	return Enabled
}

// PriceBricks adds a row of bricks to the tally of package lorenzo. The other rows are its neighbours.
func PriceBricks(tally *[8]uint32, valid []uint32, row, above, behind, aboveBehind []block) bool {
	if n := min(len(valid), len(row), len(above), len(behind), len(aboveBehind)); Enabled {
		priceBricks(at(tally), at(&valid[0]), at(&row[0]), at(&above[0]), at(&behind[0]), at(&aboveBehind[0]), n)
	}
	return Enabled
}

// PriceLine adds all but the first block of a line to the tally of package lorenzo.
func PriceLine(tally *[8]uint32, valid []uint32, blocks []block) bool {
	if Enabled {
		priceLine(at(tally), at(&valid[1]), at(&blocks[1]), min(len(valid), len(blocks))-1)
	}
	return Enabled
}

// FlipSigns is signs.Skew, or its inverse.
func FlipSigns(blocks *[256]block, line, undo bool) bool {
	switch eights := len(blocks) / 8; {
	case !Enabled:
	case line && undo:
		unskewLine(at(blocks), eights)
	case line:
		skewLine(at(blocks), eights)
	case undo:
		unskewBricks(at(blocks), eights)
	default:
		skewBricks(at(blocks), eights)
	}
	return Enabled
}

package lorenzo

import (
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/stage/tile"
)

const (
	columns = tile.BrickColumns
	lastRow = tile.BlockLen - columns
)

// outside is a row of bricks that lie outside the tile.
var outside tile.Strip

// chains calls f with each run of bricks that crosses the tile along one of the axes. That run has `count` bricks,
// `stride` apart.
func chains(codes *tile.Codes, g tile.Grid, axes uint8, f func(axis int, bricks []tile.Block, count, stride int)) {
	stride := 1
	for axis, count := range [3]int{1 << g.Across, g.Down(), tile.Blocks >> g.Across / g.Down()} {
		for start := 0; axes>>axis&1 != 0 && start < len(codes); start += count * stride {
			for b := start; b < start+stride; b++ {
				f(axis, codes[b:], count, stride)
			}
		}
		stride *= count
	}
}

// before returns the brick before number k of a run.
func before(bricks []tile.Block, k, stride int) *tile.Block {
	if k == 0 {
		return &outside[0]
	}
	return &bricks[(k-1)*stride]
}

// differenceBricks goes backwards along each run, so that a neighbour is read before it changes.
func differenceBricks(codes *tile.Codes, g tile.Grid, axes uint8) {
	chains(codes, g, axes, func(axis int, bricks []tile.Block, count, stride int) {
		if simd.Differences[axis].Run(bricks, count, stride) {
			return
		}
		for k := count - 1; k >= 0; k-- {
			switch brick, last := &bricks[k*stride], before(bricks, k, stride); 1 << axis {
			case axisX:
				for i := 0; i < tile.BlockLen; i += columns {
					r := (*[columns]uint32)(brick[i:])
					r[0], r[1], r[2], r[3] = r[0]-last[i+3], r[1]-r[0], r[2]-r[1], r[3]-r[2]
				}
			case axisY:
				for i := tile.BlockLen - 1; i >= columns; i-- {
					brick[i] -= brick[i-columns]
				}
				for i := range columns {
					brick[i] -= last[lastRow+i]
				}
			case axisZ:
				for i := range brick {
					brick[i] -= last[i]
				}
			}
		}
	})
}

func sumBricks(codes *tile.Codes, g tile.Grid, axes uint8) {
	chains(codes, g, axes, func(axis int, bricks []tile.Block, count, stride int) {
		if simd.Sums[axis].Run(bricks, count, stride) {
			return
		}
		for k := range count {
			switch brick, last := &bricks[k*stride], before(bricks, k, stride); 1 << axis {
			case axisX:
				for i := 0; i < tile.BlockLen; i += columns {
					r := (*[columns]uint32)(brick[i:])
					r[0] += last[i+3]
					r[1] += r[0]
					r[2] += r[1]
					r[3] += r[2]
				}
			case axisY:
				for i := range columns {
					brick[i] += last[lastRow+i]
				}
				for i := columns; i < tile.BlockLen; i++ {
					brick[i] += brick[i-columns]
				}
			case axisZ:
				for i := range brick {
					brick[i] += last[i]
				}
			}
		}
	})
}

// priceAxes prices each set of axes on the first row of every brick. That row also meets the tile's faces,
// where a neighbour is missing, just as its whole brick does.
func priceAxes(codes *tile.Codes, t *tile.Tile) *tally {
	var costs tally
	width := 1 << t.Grid.Across
	for b := 0; b < len(codes); b += width {
		_, y, z := t.Grid.Brick(b)
		above, behind, aboveBehind := outside[:], outside[:], outside[:]
		if y > 0 {
			above = codes[b-width:]
		}
		if z > 0 {
			behind = codes[b-tile.StripBlocks:]
		}
		if y > 0 && z > 0 {
			aboveBehind = codes[b-tile.StripBlocks-width:]
		}
		if valid := t.Valid[b:][:width]; !simd.PriceBricks((*[8]uint32)(&costs), valid, codes[b:], above, behind,
			aboveBehind) {
			costs.addRow(valid, codes[b:], above, behind, aboveBehind)
		}
	}
	return &costs
}

func (t *tally) addRow(valid []uint32, row, above, behind, aboveBehind []tile.Block) {
	var last [4]uint32 // the value to the left, for each set of the y and z axes
	for b, inside := range valid {
		var sums [8]uint32
		for i := 0; i < columns && inside>>i&1 != 0; i++ {
			code, up := row[b][i], above[b][lastRow+i]
			deep := code - behind[b][i]
			for yz, r := range [4]uint32{code, code - up, deep, deep - (up - aboveBehind[b][lastRow+i])} {
				sums[2*yz] += distance(r, 0)
				sums[2*yz+axisX] += distance(r, last[yz])
				last[yz] = r
			}
		}
		t.add(&sums)
	}
}

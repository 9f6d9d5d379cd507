package lorenzo

import "github.com/gosz/gosz/stage/tile"

const (
	columns = tile.BrickColumns
	lastRow = tile.BlockLen - columns
)

var outside tile.Block

// neighbours returns the bricks before brick b along each axis. One outside the tile is all zeros.
func neighbours(codes *tile.Codes, g tile.Grid, b int) (left, above, behind *tile.Block) {
	left, above, behind = &outside, &outside, &outside
	x, y, z := g.Brick(b)
	if x > 0 {
		left = &codes[b-1]
	}
	if y > 0 {
		above = &codes[b-1<<g.Across]
	}
	if z > 0 {
		behind = &codes[b-tile.StripBlocks]
	}
	return left, above, behind
}

// differenceBricks goes backwards through the tile for each axis, so that a neighbour is read before it changes.
func differenceBricks(codes *tile.Codes, g tile.Grid, axes uint8) {
	for axis := uint8(AxisX); axis <= AxisZ; axis <<= 1 {
		for b := len(codes) - 1; b >= 0 && axes&axis != 0; b-- {
			brick := &codes[b]
			switch left, above, behind := neighbours(codes, g, b); axis {
			case AxisX:
				for i := 0; i < tile.BlockLen; i += columns {
					r := (*[columns]uint32)(brick[i:])
					r[0], r[1], r[2], r[3] = r[0]-left[i+3], r[1]-r[0], r[2]-r[1], r[3]-r[2]
				}
			case AxisY:
				for i := tile.BlockLen - 1; i >= columns; i-- {
					brick[i] -= brick[i-columns]
				}
				for i := range columns {
					brick[i] -= above[lastRow+i]
				}
			case AxisZ:
				for i := range brick {
					brick[i] -= behind[i]
				}
			}
		}
	}
}

func sumBricks(codes *tile.Codes, g tile.Grid, axes uint8) {
	for axis := uint8(AxisX); axis <= AxisZ; axis <<= 1 {
		for b := 0; b < len(codes) && axes&axis != 0; b++ {
			brick := &codes[b]
			switch left, above, behind := neighbours(codes, g, b); axis {
			case AxisX:
				for i := 0; i < tile.BlockLen; i += columns {
					r := (*[columns]uint32)(brick[i:])
					r[0] += left[i+3]
					r[1] += r[0]
					r[2] += r[1]
					r[3] += r[2]
				}
			case AxisY:
				for i := range columns {
					brick[i] += above[lastRow+i]
				}
				for i := columns; i < tile.BlockLen; i++ {
					brick[i] += brick[i-columns]
				}
			case AxisZ:
				for i := range brick {
					brick[i] += behind[i]
				}
			}
		}
	}
}

// priceAxes prices each set of axes on the first row of every brick. That row also meets the tile's faces,
// where a neighbour is missing, just as its whole brick does.
func priceAxes(codes *tile.Codes, t *tile.Tile) *tally {
	var costs tally
	var last [4]uint32 // the value to the left, for each set of the y and z axes
	for b := range codes {
		x, y, z := t.Grid.Brick(b)
		_, above, behind := neighbours(codes, t.Grid, b)
		aboveBehind := &outside
		if y > 0 && z > 0 {
			aboveBehind = &codes[b-tile.StripBlocks-1<<t.Grid.Across]
		}
		if x == 0 {
			last = [4]uint32{}
		}
		var sums [8]uint32
		for i := 0; i < columns && t.Valid[b]>>i&1 != 0; i++ {
			code, up := codes[b][i], above[lastRow+i]
			deep := code - behind[i]
			for yz, r := range [4]uint32{code, code - up, deep, deep - (up - aboveBehind[lastRow+i])} {
				sums[2*yz] += distance(r, 0)
				sums[2*yz+AxisX] += distance(r, last[yz])
				last[yz] = r
			}
		}
		costs.add(&sums)
	}
	return &costs
}

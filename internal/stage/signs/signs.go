// Package signs skews the signs of a tile's residuals. Its twin is in stage/lorenzo.
package signs

import (
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/stage/tile"
)

const columns = tile.BrickColumns

// Skew prepares residuals for an entropy coder. Neighbours share rounding errors, so their signs are correlated.
// It negates each residual whose earlier neighbours in the block sum to less than zero, with the nearest counted twice.
// One sign then becomes the commoner, and earns a shorter code.
func Skew(codes *tile.Codes, layout tile.Layout) {
	if simd.FlipSigns(codes, layout == tile.Line, false) {
		return
	}
	for b := range codes {
		plain := codes[b]
		flipSigns(&codes[b], &plain, layout)
	}
}

// Unskew is the inverse of [Skew].
func Unskew(codes *tile.Codes, layout tile.Layout) {
	if simd.FlipSigns(codes, layout == tile.Line, true) {
		return
	}
	for b := range codes {
		flipSigns(&codes[b], &codes[b], layout)
	}
}

// flipSigns reads the neighbours from plain, which may be the block itself.
func flipSigns(block, plain *tile.Block, layout tile.Layout) {
	flip := func(i int, neighbours uint32) {
		sign := uint32(int32(neighbours) >> 31)
		block[i] = block[i] ^ sign - sign
	}
	if layout == tile.Line {
		flip(1, 2*plain[0])
		for i := 2; i < tile.BlockLen; i++ {
			flip(i, 2*plain[i-1]+plain[i-2])
		}
		return
	}
	for i := 1; i < columns; i++ {
		flip(i, 2*plain[i-1])
	}
	for i := columns; i < tile.BlockLen; i += columns {
		flip(i, 2*plain[i-columns])
		for j := i + 1; j < i+columns; j++ {
			flip(j, 2*(plain[j-1]+plain[j-columns])+plain[j-columns-1])
		}
	}
}

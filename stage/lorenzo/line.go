package lorenzo

import (
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/tile"
)

// lineSamples is how many values at the start of each block price a line's orders.
const lineSamples = 8

// alongLine follows the three axes of bricks among the chains of package simd.
const alongLine = 3

// WithinBlocks is the prediction of the cuSZp papers: the first difference inside each block of a line.
// A block's first residual is its code.
type WithinBlocks struct {
	// Off keeps the codes as they are.
	Off bool
}

// Traits describes the stage to the pipeline.
func (w WithinBlocks) Traits() trait.Traits {
	t := trait.Traits{Stage: w, Name: "blocks", Kernels: "blocks", Option: trait.Flag(w.Off)}
	if w.Off {
		t.Name, t.Summary = "none", "no prediction"
	}
	return t
}

// Forward replaces a tile's codes with their residuals.
func (w WithinBlocks) Forward(codes *tile.Codes, _ *tile.Tile) tile.Prediction {
	for b := 0; b < len(codes) && !w.Off; b++ {
		differenceLine(codes[b : b+1])
	}
	return tile.Prediction{}
}

// Inverse restores a tile's codes, and reports whether p is one that Forward can return.
func (w WithinBlocks) Inverse(codes *tile.Codes, _ *tile.Tile, p tile.Prediction) bool {
	for b := 0; b < len(codes) && !w.Off; b++ {
		sumLine(codes[b : b+1])
	}
	return p == tile.Prediction{}
}

func differenceLine(blocks []tile.Block) {
	if simd.Differences[alongLine].Run(blocks, len(blocks), 1) {
		return
	}
	var previous uint32
	for b := range blocks {
		for i, code := range &blocks[b] {
			blocks[b][i], previous = code-previous, code
		}
	}
}

func sumLine(blocks []tile.Block) {
	if simd.Sums[alongLine].Run(blocks, len(blocks), 1) {
		return
	}
	var sum uint32
	for b := range blocks {
		for i, residual := range &blocks[b] {
			sum += residual
			blocks[b][i] = sum
		}
	}
}

func priceOrders(codes *tile.Codes, t *tile.Tile) *tally {
	var costs tally
	left := len(codes)
	if simd.PriceLine((*[8]uint32)(&costs), t.Valid[:], codes[:]) {
		left = 1
	}
	for b := range left {
		var previous, slope uint32
		if b > 0 {
			previous = codes[b-1][tile.BlockLen-1]
			slope = previous - codes[b-1][tile.BlockLen-2]
		}
		var sums [8]uint32
		for i := 0; i < lineSamples && t.Valid[b]>>i&1 != 0; i++ {
			code := codes[b][i]
			sums[0] += distance(code, 0)
			sums[1] += distance(code, previous)
			sums[2] += distance(code-previous, slope)
			previous, slope = code, code-previous
		}
		costs.add(&sums)
	}
	return &costs
}

package pipeline

import "github.com/gosz/gosz/stage/tile"

// Predict is a predictor that guesses each code from those before it. The pipeline stores the difference, so any guess is safe.
// GOSZ_PREDICT_STAGE in predict.cuh makes kernels from the same function in CUDA.
type Predict func(n Neighbours) int32

// Neighbours are the codes before one value of a tile. They count steps from the tile's first code.
type Neighbours struct {
	X, Y, Z int // the value's place in its tile; x is the fastest axis

	box *box
}

// At returns the code that lies so many steps back along each axis.
// It is zero outside the tile, for the value itself, and if any step is negative.
func (n Neighbours) At(dx, dy, dz int) int32 {
	if dx|dy|dz <= 0 || dx > n.X || dy > n.Y || dz > n.Z {
		return 0
	}
	return *n.box.at(n.X-dx, n.Y-dy, n.Z-dz)
}

// A box is a tile's codes in C order.
type box struct {
	nx, ny int
	codes  [tile.Len]int32
}

func (b *box) at(x, y, z int) *int32 { return &b.codes[(z*b.ny+y)*b.nx+x] }

// each calls f with each of the tile's codes that lies inside the array, and its neighbours.
func (b *box) each(codes *tile.Codes, t *tile.Tile, f func(code *uint32, n Neighbours)) {
	for block, valid := range &t.Valid {
		for i := range tile.BlockLen {
			if valid>>i&1 != 0 {
				x, y, z := t.Grid.Place(block, i)
				f(&codes[block][i], Neighbours{x, y, z, b})
			}
		}
	}
}

// Forward replaces a tile's codes with their residuals.
func (p Predict) Forward(codes *tile.Codes, t *tile.Tile) Prediction {
	b, base := &box{nx: t.X, ny: t.Y}, codes[0][0]
	// The blocks' order brings every neighbour ahead of its value.
	b.each(codes, t, func(code *uint32, n Neighbours) {
		*b.at(n.X, n.Y, n.Z) = int32(*code - base)
		*code -= base + uint32(p(n))
	})
	return Prediction{Base: base}
}

// Inverse restores a tile's codes, and reports whether the prediction is one that Forward can return.
func (p Predict) Inverse(codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	b := &box{nx: t.X, ny: t.Y}
	b.each(codes, t, func(code *uint32, n Neighbours) {
		*code += uint32(p(n))
		*b.at(n.X, n.Y, n.Z) = int32(*code)
		*code += prediction.Base
	})
	return prediction.Choice == 0
}

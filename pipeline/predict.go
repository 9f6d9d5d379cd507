package pipeline

import "github.com/gosz/gosz/stage/tile"

// Predict is a predictor that guesses each code from those before it. The pipeline stores the difference, so any guess
// is safe. GOSZ_PREDICT_STAGE in predict.cuh makes kernels from the same function in CUDA.
type Predict func(n Neighbours) int32

// Neighbours are the codes before one value of a tile. They count steps from the tile's first code.
type Neighbours struct {
	X, Y, Z int // the value's place in its tile; x is the fastest axis

	box *box
}

// At returns the code that lies so many steps back along each axis. It is zero outside the tile, and for the value
// itself. A negative step goes forward, so At(-1, 1, 0) is the upper right.
//
// The code must come earlier in C order, and dx + 2·dy + 4·dz must be positive, which lets a GPU decode many rows at
// once. If it does not, compressing fails with an error that names the stage.
func (n Neighbours) At(dx, dy, dz int) int32 {
	b := n.box
	if dx|dy|dz < 0 {
		isEarlier := (dz > 0 || dz == 0 && dy > 0) && dx+2*dy+4*dz > 0
		b.lookedAhead = b.lookedAhead || !isEarlier
		if b.format1 || !isEarlier || n.X-dx >= b.nx || n.Y-dy >= b.ny {
			return 0
		}
	}
	if dx|dy|dz == 0 || dx > n.X || dy > n.Y || dz > n.Z {
		return 0
	}
	return *b.at(n.X-dx, n.Y-dy, n.Z-dz)
}

// lookedAhead is the choice of a [Predict] that asked for a later code. No tile can store it.
const lookedAhead = 0xff

// A box is a tile's codes in C order.
type box struct {
	nx, ny      int
	format1     bool // in which every negative step gave zero
	lookedAhead bool
	codes       [tile.Len]int32
}

func (b *box) at(x, y, z int) *int32 { return &b.codes[(z*b.ny+y)*b.nx+x] }

// each calls f with each of the tile's codes that lies inside the array, and its place.
func each(codes *tile.Codes, t *tile.Tile, f func(code *uint32, x, y, z int)) {
	for block, valid := range &t.Valid {
		for i := range tile.BlockLen {
			if valid>>i&1 != 0 {
				x, y, z := t.Grid.Place(block, i)
				f(&codes[block][i], x, y, z)
			}
		}
	}
}

// Forward replaces a tile's codes with their residuals.
func (p Predict) Forward(codes *tile.Codes, t *tile.Tile) Prediction {
	b, base := &box{nx: t.X, ny: t.Y}, codes[0][0]
	each(codes, t, func(code *uint32, x, y, z int) { *b.at(x, y, z) = int32(*code - base) })
	each(codes, t, func(code *uint32, x, y, z int) { *code -= base + uint32(p(Neighbours{x, y, z, b})) })
	if b.lookedAhead {
		return Prediction{Choice: lookedAhead}
	}
	return Prediction{Base: base}
}

// Inverse restores a tile's codes, and reports whether the prediction is one that Forward can return.
func (p Predict) Inverse(codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	return p.inverse(&box{nx: t.X, ny: t.Y}, codes, t, prediction)
}

func (p Predict) inverse(b *box, codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	each(codes, t, func(residual *uint32, x, y, z int) { *b.at(x, y, z) = int32(*residual) })
	for z := range t.Z {
		for y := range t.Y {
			for x := range t.X {
				*b.at(x, y, z) += p(Neighbours{x, y, z, b})
			}
		}
	}
	each(codes, t, func(code *uint32, x, y, z int) { *code = uint32(*b.at(x, y, z)) + prediction.Base })
	return prediction.Choice == 0
}

// format1Predict decodes what a [Predict] wrote in format 1.
type format1Predict struct{ Predict }

func (p format1Predict) Inverse(codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	return p.inverse(&box{nx: t.X, ny: t.Y, format1: true}, codes, t, prediction)
}

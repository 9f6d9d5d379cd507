package pipeline

import "github.com/gosz/gosz/stage/tile"

// Predict is a predictor that guesses each code from those before it. The pipeline stores the difference, so any guess
// is safe. GOSZ_PREDICT_STAGE in predict.cuh makes kernels from the same function in CUDA.
//
// It costs a call for each value. [PredictRow] writes the same bytes from the same guesses, several times as fast.
type Predict func(n Neighbours) int32

// Neighbours are the quantization codes before one value of a tile. They count steps from the tile's first code.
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
		if b.format1 || !isEarlier || n.X-dx >= b.order.X || n.Y-dy >= b.order.Y {
			return 0
		}
	}
	if dx|dy|dz == 0 || dx > n.X || dy > n.Y || dz > n.Z {
		return 0
	}
	return b.codes[((n.Z-dz)*b.order.Y+n.Y-dy)*b.order.X+n.X-dx]
}

func (p Predict) row(r Row) {
	for x := range r.Len() {
		r.Guess(x, p(Neighbours{x, r.box.y, r.box.z, r.box}))
	}
}

// Forward replaces a tile's codes with their residuals.
func (p Predict) Forward(codes *tile.Codes, t *tile.Tile) Prediction { return forward(p.row, codes, t) }

// Inverse restores a tile's codes, and reports whether the prediction is one that Forward can return.
func (p Predict) Inverse(codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	return inverse(p.row, codes, t, prediction, false)
}

// format1Predict decodes what a [Predict] wrote in format 1.
type format1Predict struct{ Predict }

func (p format1Predict) Inverse(codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	return inverse(p.row, codes, t, prediction, true)
}

// PredictRow is [Predict] for a row at a time. It calls [Row.Guess] once for each place, from the left, and the same
// function serves to encode and to decode.
type PredictRow func(r Row)

// A Row is the quantization codes along the fastest axis of a tile. They count steps from the tile's first code.
// It is valid only during the call that receives it.
type Row struct {
	// A larger struct would not stay in registers during the caller's loop.
	values []int32 // codes that become residuals, or the reverse
	box    *box
}

// Len returns the number of values in the row.
func (r Row) Len() int { return len(r.values) }

// Place returns where the row lies in its tile.
func (r Row) Place() (y, z int) { return r.box.y, r.box.z }

// Back returns the codes of the row that lies so many steps back along y and z, which must not be changed.
// They are zeros outside the tile. In an earlier plane, a negative dy goes forward.
// If the row is not an earlier one, compressing fails with an error that names the stage.
func (r Row) Back(dy, dz int) []int32 {
	b := r.box
	y, z := b.y-dy, b.z-dz
	if dz < 0 || dz == 0 && dy <= 0 {
		b.lookedAhead = true
	} else if y >= 0 && y < b.order.Y && z >= 0 {
		return b.row(&b.codes, y, z)
	}
	return b.row(&b.zeros, 0, 0)
}

// Guess takes the guess for place x, and returns the code there, for the guesses that follow.
func (r Row) Guess(x int, guess int32) (code int32) {
	value := &r.values[x]
	if r.box.decoding {
		*value += guess
		return *value
	}
	code = *value
	*value -= guess
	return code
}

// Forward replaces a tile's codes with their residuals.
func (p PredictRow) Forward(codes *tile.Codes, t *tile.Tile) Prediction { return forward(p, codes, t) }

// Inverse restores a tile's codes, and reports whether the prediction is one that Forward can return.
func (p PredictRow) Inverse(codes *tile.Codes, t *tile.Tile, prediction Prediction) bool {
	return inverse(p, codes, t, prediction, false)
}

// Package segments says what a closed-loop predictor is.
//
// Such a predictor works from decoded values, so it also quantizes, with a quantize.Loop. It turns an array into 16-bit
// codes in an order of its own, and divides those into segments whose codes are alike, such as the levels of an
// interpolation. Any coder can follow it.
package segments

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/stage/tile"
)

// A Predictor is a closed-loop predictor. Its methods must be safe for concurrent use.
// Only Layout is ever given an empty array.
type Predictor interface {
	// Layout says where the codes of such an array lie.
	Layout(t codec.Type, shape codec.Shape) Layout

	// Predict sets the code of each value, or quantize.Exact for one that the pipeline must store as it is.
	// It returns whatever else Restore needs, in [Layout.SettingsSize] bytes.
	Predict(codes []int16, src codec.Array, p codec.Params) (settings []byte)

	// Restore sets each value whose code is not quantize.Exact. The others are in place already.
	// The codes and the settings may be damaged, and any must be safe.
	Restore(dst codec.Array, codes []int16, settings []byte, p codec.Params)
}

// A Layout says where a predictor's codes lie. A position is an index into the slice of codes.
type Layout struct {
	Lengths      []int     // of the segments, each of which starts at the next multiple of tile.Len
	Lattices     []Lattice // by their start
	SettingsSize int       // a multiple of four
}

// A Lattice says which values some codes stand for: from position Start on, they are its points in C order.
type Lattice struct {
	Start           int
	Origin          int    // the array index of its first point
	Counts, Strides [3]int // of its points along each axis, fastest first
}

// InOrder returns the layout of n codes that are in the array's own order.
func InOrder(n int) Layout {
	return Layout{Lengths: []int{n}, Lattices: []Lattice{{Counts: [3]int{n, 1, 1}, Strides: [3]int{1}}}}
}

// FirstTiles returns the first tile of each segment, and then the number of tiles.
func (l Layout) FirstTiles() []int {
	firsts := make([]int, len(l.Lengths)+1)
	for i, length := range l.Lengths {
		firsts[i+1] = firsts[i] + tile.Flat(length).Tiles()
	}
	return firsts
}

// Tiles returns the number of tiles. The slice of codes has room for all of them.
func (l Layout) Tiles() int { return l.FirstTiles()[len(l.Lengths)] }

// Index returns the array index of the value whose code is at a position.
// A code ahead of the first lattice stands for no value, and gives zero.
func (l Layout) Index(position int) (index int) {
	at := len(l.Lattices) - 1
	for at >= 0 && l.Lattices[at].Start > position {
		at--
	}
	if at < 0 {
		return 0
	}
	lattice := &l.Lattices[at]
	position, index = position-lattice.Start, lattice.Origin
	for axis, count := range lattice.Counts {
		index += position % count * lattice.Strides[axis]
		position /= count
	}
	return index
}

package spline

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
)

// No layer with [CompactBits] has more than maxPasses. gridWords is the size of Grid in grid.cuh, in 64-bit words.
const maxPasses, gridWords = 32, 4 + 3*8 + 5*(7+maxPasses+7)

// AppendForDevice appends a grid with [CompactBits] as kernels read it.
func (g *Grid) AppendForDevice(dst []byte) []byte {
	pair := func(low, high int) uint64 { return uint64(low) | uint64(high)<<32 }
	words := []uint64{uint64(g.Extents[0]), uint64(g.Extents[1]), uint64(g.Extents[2]), pair(len(g.Passes), len(g.Layers))}
	for _, l := range []Layer{g.Whole, g.Layers[0], g.Layers[len(g.Layers)-1]} {
		e, bits, counts := l.Extents, l.TileBits, l.tileCounts()
		words = append(words, uint64(e[0]), uint64(e[1]), uint64(e[2]),
			pair(bits[0], bits[1]), pair(bits[2], counts[0]), pair(counts[1], counts[2]), pair(l.Tiles(), len(l.Passes)), pair(l.Shift, l.Levels))
	}
	last := slices.Concat(g.Layers[len(g.Layers)-1].Passes, make([]Pass, 7))[:7]
	for _, p := range append(last, g.Passes...) {
		words = append(words, uint64(p.Start), uint64(p.Counts[0]), uint64(p.Counts[1]), uint64(p.Counts[2]), pair(p.Level, p.Odd))
	}
	return append(dst, raw.View[byte](append(words, make([]uint64, gridWords-len(words))...))...)
}

// Kernel returns the form of sweep that a layer takes, as kernels' names have it, and the threads that suit it.
// In three dimensions those are a thread for each column of cells.
func (l *Layer) Kernel(t codec.Type) (form string, threads int) {
	columns := map[codec.Type]int{codec.Float32: 160, codec.Float64: 96}[t]
	switch {
	case l.IsSeeded():
		return "seeded", columns
	case l.Extents[1] > 1:
		return "box", columns
	case l.Extents[0] > 1:
		return "plane", 224
	}
	return "line", 256
}

package spline

import "github.com/gosz/gosz/internal/raw"

// No grid with [CompactBits] has more than maxPasses. gridWords is the size of Grid in grid.cuh, in 64-bit words.
const maxPasses, gridWords = 32, 7 + 5*maxPasses

// AppendForDevice appends a grid with [CompactBits] as kernels read it.
func (g *Grid) AppendForDevice(dst []byte) []byte {
	pair := func(low, high int) uint64 { return uint64(low) | uint64(high)<<32 }
	e, bits, counts := g.Extents, g.TileBits, g.tileCounts()
	words := []uint64{
		uint64(e[0]), uint64(e[1]), uint64(e[2]),
		pair(bits[0], bits[1]), pair(bits[2], counts[0]), pair(counts[1], counts[2]), pair(len(g.Passes), g.Tiles()),
	}
	for _, p := range g.Passes {
		words = append(words, uint64(p.Start), uint64(p.Counts[0]), uint64(p.Counts[1]), uint64(p.Counts[2]), pair(p.Level, p.Odd))
	}
	return append(dst, raw.View[byte](append(words, make([]uint64, gridWords-len(words))...))...)
}

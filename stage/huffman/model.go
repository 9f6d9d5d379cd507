package huffman

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A Route says what a book codes.
type Route uint8

// The routes, which book.cuh repeats.
const (
	Symbols Route = iota // each residual
	Runs                 // the tokens of package rle
	Either               // runs if they save 1/32 of the bits, since they are slower to decode
)

// A Model says how to get from residuals to a book.
type Model struct {
	Radius int // residuals of this size or more are outliers; at most symbols.Zero
	Route  Route
}

// RadiusOption lets a codec's user set the radius.
var RadiusOption = codec.Option{
	Name: "radius", Type: codec.Int, Default: "512", Min: 1, Max: symbols.Zero,
	Help: "a residual of this size or more is stored as an outlier",
}

// Count adds a strip to counts. Both routes share the counts of the residuals that are not small.
func (m Model) Count(counts *histogram.Counts, strip *tile.Strip, valid *tile.Mask) {
	marks := symbols.Beyond(strip, 0)
	for b, set := range &marks {
		reach := reachOf(valid[b])
		set &= 1<<reach - 1
		for counts[symbols.Zero] += uint32(reach - bits.OnesCount32(set)); set != 0; set &= set - 1 {
			counts[symbols.Of(strip[b][bits.TrailingZeros32(set)%tile.BlockLen])]++
		}
	}
	merges, empty := mergesFor(&marks)
	if m.Route == Symbols || empty {
		return
	}
	var room [strips.Len + 1]uint32
	for chunk := range chunks >> merges {
		for _, token := range chunkTokens(room[:0], strip, &marks, merges, chunk) {
			if token >= symbols.FirstRun {
				counts[token]++
			}
		}
	}
}

// Fit returns the book for counts.
func (m Model) Fit(counts *histogram.Counts) Book {
	var books [2]Book
	var sizes [2]uint64
	for _, route := range []Route{Symbols, Runs} {
		if m.Route == route || m.Route == Either {
			used := m.used(counts, route)
			books[route] = newBook(&used)
			sizes[route] = books[route].Bits(&used)
		}
	}
	if m.Route == Runs || m.Route == Either && sizes[Runs] < sizes[Symbols]-sizes[Symbols]/32 {
		return books[Runs]
	}
	return books[Symbols]
}

// A symbol rarer than one in 2^rareShift is cheaper as an outlier, since even the longest code takes room from the
// others.
const rareShift = 16

// used keeps the counts that a route codes. It adds one to those that must have a code whatever the sample held.
func (m Model) used(counts *histogram.Counts, route Route) (used histogram.Counts) {
	var total uint32
	for _, n := range counts[:symbols.Outlier+1] {
		total += n
	}
	for symbol, n := range counts[:symbols.Outlier+1] {
		if max(symbol-symbols.Zero, symbols.Zero-symbol) >= m.Radius || n < total>>rareShift {
			symbol = symbols.Outlier
		}
		used[symbol] += n
	}
	used[symbols.Outlier] = max(used[symbols.Outlier], 1)
	used[symbols.Zero] = max(used[symbols.Zero], 1)
	if route == Runs {
		clear(used[symbols.Zero-symbols.Small : symbols.Zero+symbols.Small+1])
		for token := symbols.FirstRun; token <= symbols.End; token++ {
			used[token] = max(counts[token], 1)
		}
	}
	return used
}

// Package sample takes a part of an array to stand for the whole: short runs to find its fill values, blocks to try a
// codec or a bound on, and single places for an estimate.
//
// What is taken depends on the shape alone, so every machine comes to the same choices, however it reads the array.
package sample

import (
	"math/bits"
	"sort"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
)

// A Sample is a small array, which [Sample.Add] fills from a large one. The zero value takes nothing.
type Sample struct {
	codec.Array
	runs int
	run  func(number int) run // in the large array's order
}

// A run is values that are consecutive in both arrays.
type run struct{ from, to, len int }

// Add takes what the sample needs from the part of the array that starts at an offset in bytes.
// Parts that do not overlap can be added side by side.
func (s Sample) Add(part []byte, offset int) {
	if s.runs == 0 {
		return
	}
	size := s.Type.Size()
	endsInPart := func(number int) bool { r := s.run(number); return (r.from+r.len)*size > offset }
	for number := sort.Search(s.runs, endsInPart); number < s.runs; number++ {
		r := s.run(number)
		start, end := max(r.from*size, offset), min((r.from+r.len)*size, offset+len(part))
		if start >= end {
			return
		}
		copy(s.Data[start+(r.to-r.from)*size:], part[start-offset:end-offset])
	}
}

// Runs of four show what a value's neighbours are. One value in 64 is taken. The least sample has some dozens of a
// mask that covers one percent, and the largest is still searched in less time than its array takes to read.
const runLen, runShare, leastInRuns, mostInRuns = 4, 64, 1 << 12, 1 << 15

// Runs returns a sample of short runs from all over an array of n values.
func Runs(t codec.Type, n int) Sample {
	runs := min(max(n/runShare, leastInRuns), mostInRuns, n) / runLen
	stretch := n / max(runs, 1)
	return Sample{codec.NewArray(t, codec.Shape{runs * runLen}), runs, func(number int) run {
		// Each run has its own place in its stretch, so that no column of the array is missed.
		shift, _ := bits.Mul64(uint64(number)*goldenRatio, uint64(stretch-runLen+1))
		return run{number*stretch + int(shift), number * runLen, runLen}
	}}
}

// Place returns the coordinates of scattered place number n, from the fastest. None is under the margin.
func Place(extents []int, n, margin int) (at [folding.MaxAxes]int) {
	// A hash of the number is a fraction of 2^64, from which each axis takes a digit.
	left := uint64(n+1) * goldenRatio
	left = (left ^ left>>29) * 0xbf58476d1ce4e5b9
	for axis, extent := range extents {
		digit, rest := bits.Mul64(left, uint64(extent-margin))
		at[axis], left = margin+int(digit), rest
	}
	return at
}

const goldenRatio = 0x9e3779b97f4a7c15 // its reciprocal, times 2⁶⁴

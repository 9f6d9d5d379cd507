// Package visit lets a codec do a caller's work on each value while the value is in the cache.
package visit

import (
	"slices"

	"github.com/gosz/gosz/internal/base/parallel"
)

// A Visitor is work on each value of an array that is cheaper while the value is in the cache: a look at an encoder's
// input, or a last change to a decoder's output. A codec may take it on, and otherwise it is done in a pass of its own.
type Visitor struct {
	// Start returns the functions for one goroutine: one to call on runs of values, and one to call after the last.
	Start func() (visit func(values []byte), end func())

	taken bool
}

// New returns the visitor that has the given Start.
func New(start func() (visit func(values []byte), end func())) *Visitor {
	return &Visitor{Start: start}
}

// Whole does the work on all of an array, using all cores.
func (v *Visitor) Whole(data []byte) {
	const (
		taskSize = 1 << 20  // is worth a goroutine, and the merging of what it found
		runSize  = 16 << 10 // stays in the first cache, for work that looks at each value more than once
	)
	parallel.Each(len(data), taskSize, func(first, stop int) {
		visit, end := v.Start()
		defer end()
		for run := range slices.Chunk(data[first:stop], runSize) {
			visit(run)
		}
	})
}

// Both returns the visitor that does the work of two. The second may be nil.
func Both(first, second *Visitor) *Visitor {
	if second.Take() == nil {
		return first
	}
	return New(func() (func([]byte), func()) {
		visitFirst, endFirst := first.Start()
		visitSecond, endSecond := second.Start()
		visit := func(values []byte) {
			visitFirst(values)
			visitSecond(values)
		}
		return visit, func() {
			endFirst()
			endSecond()
		}
	})
}

// Take returns v, which may be nil. If it is not, the codec must then do the work.
// An encoder must visit each value exactly once. A decoder may visit one before it copies it to many places.
func (v *Visitor) Take() *Visitor {
	if v != nil {
		v.taken = true
	}
	return v
}

// UnlessTaken is [Visitor.Whole] if no codec took v, which may be nil.
func (v *Visitor) UnlessTaken(data []byte) {
	if v != nil && !v.taken {
		v.Whole(data)
	}
}

package fit

import (
	"math"

	"github.com/gosz/gosz/internal/base/records"
)

const leastPrecision = WeightBits - 7

// A Filter is the weights of all columns but the base, in units of 2^−WeightBits.
type Filter struct {
	Precision int // the bits after the point that are stored
	Weights   [Width]int32
}

func (f *Filter) drop() int { return WeightBits - f.Precision }

// Columns returns those that have a weight.
func (f *Filter) Columns() (set uint32) {
	for i, weight := range &f.Weights {
		if weight != 0 {
			set |= 1 << i
		}
	}
	return set
}

// Miss returns how far the filter's prediction lies from a row's value.
func (f *Filter) Miss(row *Row, base int) float64 {
	var sum float64
	for i, weight := range &f.Weights {
		if weight != 0 {
			sum += float64(weight) * float64(row[i]-row[base])
		}
	}
	return math.Abs(float64(row[base]) + sum/(1<<WeightBits))
}

// Write appends the filter, whose weights must lie in the allowed columns.
func (f *Filter) Write(w *records.Writer, allowed uint32) {
	if !w.PutFlag(f.Columns() != 0) {
		return
	}
	w.Put(uint32(f.drop()), 3)
	for i, weight := range &f.Weights {
		if allowed>>i&1 != 0 && w.PutFlag(weight != 0) {
			w.PutSigned(weight>>f.drop(), f.Precision-3)
		}
	}
}

// Read is the inverse of [Filter.Write].
func Read(r *records.Reader, allowed uint32) (f Filter) {
	if r.Take(1) == 0 {
		return f
	}
	f.Precision = WeightBits - int(r.Take(3))
	for i := range f.Weights {
		if allowed>>i&1 != 0 && r.Take(1) == 1 {
			f.Weights[i] = r.TakeSigned(f.Precision-3) << f.drop()
		}
	}
	return f
}

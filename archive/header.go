// Package archive describes the array in an archive, and how it is cut into chunks.
// docs/spec/format.md gives the layout.
package archive

import "github.com/gosz/gosz/codec"

// A Header describes the array in an archive.
type Header struct {
	Version int // of the format
	Type    codec.Type
	Shape   codec.Shape // in memory order, slowest axis first
	Fortran bool        // whether the array's owner numbers its axes the other way round
	Series  bool        // whether the first axis was open-ended while the archive was written
	Split   Split

	Bound      codec.Bound // as it was asked for
	AbsBound   float64     // the most that any value is off by; zero for a bound that varies
	ExactZeros bool
	Fills      []float64       // declared or detected
	Valid      *codec.Interval // as it was declared; nil for no limit
	Min, Max   float64         // of the ordinary values; Min exceeds Max where there are none, or they are not known

	Metadata map[string]string
}

// Head returns the header itself, for the types that embed it.
func (h Header) Head() Header { return h }

// ArraySize returns the bytes in the array.
func (h Header) ArraySize() int { return h.Shape.Len() * h.Type.Size() }

// ErrorBound returns the bound that each value keeps: one that varies, or else the absolute one.
func (h Header) ErrorBound() codec.Bound {
	if h.Bound.Varies() {
		return h.Bound
	}
	return codec.Abs(h.AbsBound)
}

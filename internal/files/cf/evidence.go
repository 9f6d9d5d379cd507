package cf

import (
	"iter"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A ValueReader returns a box of a variable's unpacked values, in C order, with NaN for its fill values.
type ValueReader func(box codec.Region) ([]float64, error)

// mostMarks is how many distinct fractions whole numbers may have among them, since marks such as −999.9 are often
// not declared.
const mostMarks = 4

// evidence is what a variable's values have shown so far.
type evidence struct {
	isSingle bool // whether they have the precision of a float32

	mayBeWhole bool      // until there are more than mostMarks fractions
	fractions  []float64 // distinct
	whole      *float64  // the first whole number
	wholeVary  bool

	time        int  // the axis of its steps
	mayBeStatic bool // until a step differs from the first

	mayBeMonotonic bool
	rises, falls   [2]int // between neighbours on the last two axes
}

// gather reads values until they show a field, and otherwise returns what they lack.
// It gives up on a large variable after a sample, so it errs towards sparing.
func (e *evidence) gather(c Candidate) (Reason, error) {
	for box := range probes(c.Shape(), c.Chunk) {
		values, err := c.Read(box)
		if err != nil {
			return "", err
		}
		e.addValues(values)
		if e.mayBeMonotonic {
			e.addSlopes(values, box.Shape())
		}
		if e.mayBeStatic {
			first := slices.Clone(box)
			first[e.time] = codec.Range{Start: 0, End: 1}
			firstStep, err := c.Read(first)
			if err != nil {
				return "", err
			}
			e.mayBeStatic = !differsFrom(firstStep, values, box.Shape(), e.time)
		}
		if e.lack() == "" {
			break
		}
	}
	return e.lack(), nil
}

func (e *evidence) lack() Reason {
	switch {
	case e.mayBeWhole && e.wholeVary:
		return WholeNumbers
	case e.mayBeWhole:
		return FewValues
	case e.mayBeStatic:
		return Static
	}
	// A longitude wraps round once in a row, and a curved grid turns back near its poles.
	const mostTurns = 20
	for axis, rises := range e.rises {
		if falls := e.falls[axis]; min(rises, falls)*mostTurns < rises+falls {
			return Monotonic
		}
	}
	return ""
}

func (e *evidence) addSlopes(values []float64, shape codec.Shape) {
	stride := 1
	for axis := range min(len(shape), len(e.rises)) {
		span := stride * shape[len(shape)-1-axis]
		for line := range slices.Chunk(values, span) {
			for i, x := range line[stride:] {
				if x > line[i] {
					e.rises[axis]++
				} else if x < line[i] {
					e.falls[axis]++
				}
			}
		}
		stride = span
	}
}

func (e *evidence) addValues(values []float64) {
	// Every large float is whole. Past the integers of its own width, it is a measurement all the same.
	largestWhole := 0x1p64
	if e.isSingle {
		largestWhole = 0x1p32
	}
	for _, x := range values {
		switch {
		case !e.mayBeWhole:
			return
		case x-x != 0:
		case x != math.Trunc(x) || math.Abs(x) > largestWhole:
			if !slices.Contains(e.fractions, x) {
				e.fractions = append(e.fractions, x)
				e.mayBeWhole = len(e.fractions) <= mostMarks
			}
		case e.whole == nil:
			e.whole = new(x)
		case x != *e.whole:
			e.wholeVary = true
		}
	}
}

// differsFrom reports whether any step of some values has a number that the first step has not. A step that was
// never written is no change.
func differsFrom(firstStep, values []float64, shape codec.Shape, time int) bool {
	run := shape[time+1:].Len()
	for i := range len(values) / run {
		first := firstStep[i/shape[time]*run:]
		for j, x := range values[i*run:][:run] {
			if x != first[j] && !math.IsNaN(x) {
				return true
			}
		}
	}
	return false
}

// probes yields the boxes to look at: a small one that decides most fields, and then all of the array or an even
// sample of it.
func probes(shape, chunk codec.Shape) iter.Seq[codec.Region] {
	const glance, piece, mostPieces = 1 << 14, 1 << 20, 32
	whole := codec.Whole(shape)
	return func(yield func(codec.Region) bool) {
		if shape.Len() == 0 {
			return
		}
		tile := cdm.Grow(shape, nil, glance)
		if count := cdm.CountTiles(shape, tile); !yield(cdm.Tile(whole, tile, count*2/3)) || count == 1 {
			return
		}
		if chunk.Len() > piece {
			chunk = nil
		}
		tile = cdm.Grow(shape, chunk, piece)
		count := cdm.CountTiles(shape, tile)
		pieces := min(count, mostPieces)
		// Counting down starts at the last step, which is the likeliest to differ from the first.
		for i := range pieces {
			if !yield(cdm.Tile(whole, tile, count-1-i*count/pieces)) {
				return
			}
		}
	}
}

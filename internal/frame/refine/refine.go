// Package refine moves some decoded values a little, so that an array keeps its mean or its signs.
//
// Rounding is unbiased only where values spread evenly over a step. Rain piles up just above zero, and all of that
// rounds down. A refinement follows the codec, whichever that is, and lists the moves that cancel the drift:
//
//   - A pile is the values that decode to one number, if they lie to one side of it. They move to about their mean.
//   - What is left is spread over the array, as one move for every so many values.
//
// A store may encode decoded values again, among new ones, and cannot tell them apart. So after a codec that rounds, a
// value moves only towards its original, and stays in that half of its step. The next trip then rounds it as the first
// did, and wherever in that half it ends up, the first original is within the bound. Moves come in fixed sizes, so
// that trip also knows a value that has been moved, and leaves it where it is.
//
// A codec that predicts from decoded values is not for stores, and its drift lies all over the array. There a [Shift]
// takes the place of the moves, if it can. It is smaller, and needs no coder, so a GPU finds and makes it by itself.
package refine

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
)

// Terms say what to keep, and how an array was decoded. A decoder needs only the first three.
type Terms struct {
	Type  codec.Type     // of the values, which are real; the arrays that hold them have its wide type
	Bound codec.Bound    // absolute or point-wise
	Range codec.Interval // of the ordinary values

	Fills       []float64 // with the conventional codes
	Rounds      bool      // whether each value was rounded on its own, and so may be rounded again
	Mean, Signs bool

	inPowersOfTwo bool // whether the steps were the widest power of two that the bound allows, and no codec's
}

// AreMet reports whether the bound and the range alone keep what the terms ask, so that there is nothing to compare.
func (t Terms) AreMet() bool {
	if t.Bound.Value == 0 || !(t.Range.Min < t.Range.Max) {
		return true
	}
	leastMagnitude := max(t.Range.Min, -t.Range.Max, 0)
	absolute, share := t.Bound.Value, 0.0
	if t.Bound.Mode == codec.Pointwise {
		absolute, share = t.Bound.Floor, t.Bound.Value
	}
	keepsMean := absolute <= tolerance*leastMagnitude && share <= tolerance && !t.Type.IsInteger()
	return (!t.Mean || keepsMean) && (!t.Signs || leastMagnitude > 0 || absolute == 0)
}

// A segment's moves are coded on their own, and its piles keep their own totals.
const segmentLen = 1 << 16

// eachSegment calls f for each segment of n values, side by side.
func eachSegment(n int, f func(segment, start, end int)) {
	parallel.Each(parallel.Count(n, segmentLen), 1, func(first, last int) {
		for segment := first; segment < last; segment++ {
			f(segment, segment*segmentLen, min((segment+1)*segmentLen, n))
		}
	})
}

// Append appends the refinement that a decoded array needs, or nothing if it needs none. It reports false if no moves
// would do, so that the values must be kept exactly.
func Append(dst []byte, t Terms, original, decoded codec.Array) (_ []byte, ok bool) {
	if decoded.Type == codec.Float32 {
		return appendFor[float32](dst, t, original, decoded)
	}
	return appendFor[float64](dst, t, original, decoded)
}

func appendFor[T codec.Float](dst []byte, t Terms, original, decoded codec.Array) ([]byte, bool) {
	r, ok := choose(newGrid[T](t), codec.Values[T](original), codec.Values[T](decoded))
	if r == nil {
		return dst, ok
	}
	return r.appendTo(dst, rowLen(decoded.Shape)), true
}

// Make is [Append] for values that were rounded to multiples of a power of two and are stored as they are. It makes
// the moves at once. The array has so many parts in turn, each with a mean of its own.
func Make(t Terms, original, rounded codec.Array, parts int) (ok bool) {
	t.inPowersOfTwo = true
	if t.AreMet() {
		return true
	} else if rounded.Type == codec.Float32 {
		return makeMoves(newGrid[float32](t), codec.Values[float32](original), codec.Values[float32](rounded), parts)
	}
	return makeMoves(newGrid[float64](t), codec.Values[float64](original), codec.Values[float64](rounded), parts)
}

func makeMoves[T codec.Float](g *grid[T], originals, rounded []T, parts int) bool {
	for part := range parts {
		xs, ys := everyNth(originals[part:], parts), everyNth(rounded[part:], parts)
		r, ok := choose(g, xs, ys)
		if !ok {
			return false
		}
		for i := 0; r != nil && i < len(ys); i++ {
			if m := r.moves[i]; m != stay {
				rounded[part+i*parts] = g.after(ys[i], m)
			}
		}
	}
	return true
}

func everyNth[T any](values []T, n int) (taken []T) {
	if n == 1 {
		return values
	}
	for i := 0; i < len(values); i += n {
		taken = append(taken, values[i])
	}
	return taken
}

// Apply makes a refinement's moves in a decoded array, which has the type of the terms or its wide type.
func Apply(dst codec.Array, t Terms, data []byte) error {
	if dst.Type.Wide() == codec.Float32 {
		return apply(dst, newGrid[float32](t), data)
	}
	return apply(dst, newGrid[float64](t), data)
}

// rowLen returns the fastest extent that is longer than one.
func rowLen(shape codec.Shape) int {
	length := 1
	for _, extent := range shape {
		if extent > 1 {
			length = extent
		}
	}
	return length
}

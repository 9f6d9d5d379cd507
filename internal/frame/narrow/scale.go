package narrow

import (
	"math"

	"github.com/gosz/gosz/internal/base/element"
)

// Margin is the error, in units, that a codec may add to a position. One that rounds to whole units may add a half.
// The rest covers the rounding of the arithmetic here.
const Margin = 0.49

// reach is a little more than that, and still decodes to within the bound.
const reach = 0.495

// A scale gives the floats of 16 bits their positions. scale.cuh has the same arithmetic.
//
// Where floats lie much closer together than the bound, a position is the value over a step that leaves room for the
// final rounding. Further out, each binade is a segment with a unit of its own: 2k+1 floats, if the bound spans k.
// The last segment has all the binades in which the bound spans none, so no bits go to values that do not exist.
// A gap of a unit parts the segments, so a position never strays into the next.
type scale struct {
	last          uint32 // the number of the last segment in use
	step, inverse float32
	largest       float32 // of the values below the first segment
	segments      [maxSegments + 1]segment
}

const maxSegments = 7

// A segment is a run of ordinals. Those that are not used start at infinity.
type segment struct {
	start         uint32
	base          float32 // the position of its start
	unit, inverse float32 // in ordinals
}

// Past these bounds a step or its inverse would not be a normal float32. A tighter bound keeps the looser one.
const leastBound, greatestBound = 0x1p-100, 0x1p120

// newScale returns the scale for an absolute bound.
func newScale(f element.Format, bound float64) (s scale) {
	bias, binades := 1<<(14-f.Fraction)-1, int(f.Infinity()>>f.Fraction)
	spacing := func(binade int) float64 { return math.Ldexp(1, max(binade, 1)-bias-f.Fraction) }
	if bound = min(bound, greatestBound); bound < leastBound {
		bound = 0
	}
	// Segments begin where the bound spans under 2^(Fraction/2) floats: there a gap costs less than that room does.
	first := 0
	if bound >= spacing(0)*float64(int(1)<<(f.Fraction/2)) {
		first = min(math.Ilogb(bound)+1+bias+f.Fraction-f.Fraction/2, binades)
	}
	var base float32
	if first > 0 {
		s.step = float32((2*bound - spacing(first-1)) * (1 - 0x1p-10))
		s.inverse, s.largest = 1/s.step, float32(f.Value(uint32(first)<<f.Fraction-1))
		base = after(s.largest * s.inverse)
	}
	count := 0
	for binade, spans := first, 1; binade < binades && spans > 0; binade++ {
		spans = int(bound / spacing(binade))
		s.segments[count] = newSegment(uint32(binade)<<f.Fraction, base, spans)
		base += after(float32(int(1)<<f.Fraction-1) * s.segments[count].inverse)
		count++
	}
	s.close(f, count)
	return s
}

// newPointwiseScale returns the scale for a point-wise bound, on which zero and the subnormals are exact.
func newPointwiseScale(f element.Format, bound float64) (s scale) {
	normal := uint32(1) << f.Fraction
	s.segments[0] = newSegment(0, 0, 0)
	s.segments[1] = newSegment(normal, float32(normal), int(min(bound, 0.5)*float64(normal)))
	s.close(f, 2)
	return s
}

func newSegment(start uint32, base float32, spans int) segment {
	unit := float32(2*spans + 1)
	return segment{start: start, base: base, unit: unit, inverse: 1 / unit}
}

// after returns the first whole position that is a unit or more past another.
func after(position float32) float32 { return float32(math.Ceil(float64(position))) + 1 }

func (s *scale) close(f element.Format, count int) {
	s.last = uint32(max(count-1, 0))
	for i := count; i < len(s.segments); i++ {
		s.segments[i] = segment{start: f.Infinity(), base: math.MaxFloat32}
	}
}

// position takes a finite float both as its value and as its bits.
func (s *scale) position(f element.Format, x float32, bits uint32) float32 {
	magnitude := bits % element.SignBit
	if magnitude < s.segments[0].start {
		return x * s.inverse
	}
	g := &s.segments[min((magnitude-s.segments[0].start)>>(f.Fraction&15), s.last)]
	size := g.base + float32(float32(int32(magnitude-g.start))*g.inverse)
	return math.Float32frombits(math.Float32bits(size) | bits&element.SignBit<<16)
}

// isReachedBy returns 1 if a position is nearer to the segment than to the one before, and otherwise 0.
func (g *segment) isReachedBy(size float32) uint32 { return ^math.Float32bits(size-(g.base-0.5)) >> 31 }

// maxPosition is past the position of every float.
const maxPosition = 1 << 17

// ordinal returns that of the float nearest to a position, which may be any number.
func (s *scale) ordinal(f element.Format, position float32) int64 {
	bits := math.Float32bits(position)
	size := math.Float32frombits(min(bits&^(1<<31), math.Float32bits(maxPosition)))
	// Neighbouring values often differ in where they lie, so both answers are found, and neither takes a branch.
	magnitude := f.Round(math.Float32frombits(min(math.Float32bits(size*s.step), math.Float32bits(s.largest))))
	var i uint32
	for k := range s.last {
		i += s.segments[k+1].isReachedBy(size)
	}
	g := &s.segments[i]
	offset := int32(math.Float64bits(float64(float32((size-g.base)*g.unit)) + rounder))
	inSegment := g.start + min(uint32(max(offset, 0)), s.segments[i+1].start-g.start-1)
	if g.isReachedBy(size) == 1 {
		magnitude = inSegment
	}
	sign := int64(int32(bits) >> 31)
	return (int64(magnitude) ^ sign) - sign
}

// clamp is quicker than min and max, which look for NaN.
func clamp[T float32 | float64](x, low, high T) T {
	if x < low {
		return low
	} else if x > high {
		return high
	}
	return x
}

// whole rounds x to the nearest whole number, with ties to even.
func whole[T float32 | float64](x T) T { return T(float64(x) + rounder - rounder) }

// rounder leaves a sum with no fraction.
const rounder = 3 << 51

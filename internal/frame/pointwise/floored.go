package pointwise

import (
	"cmp"
	"math"
	"slices"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
)

// A Floored map is for a point-wise bound with a floor, under which no error needs to go. floored.cuh has the same
// layout.
//
// Below the knee the floor is the looser bound, so it rounds the value itself. From there up it rounds a logarithm.
// The numbers take the value's sign, and so pass smoothly through zero.
//
// The specials are the fill values and the conventional codes. Each is escaped, and so is the nearest ordinary float on
// either side of it, which stands in for any value that would round to it.
type Floored struct {
	size            width
	step            uint64  // from the knee up, in units of the logarithm; odd
	knee, kneeLog   uint64  // its bits, and its logarithm
	grain, perGrain float64 // a power of two, of which the knee is an exact multiple, and its inverse
	evenStep        uint64  // below the knee, in grains; odd
	atKnee          uint64  // its number
	count           uint64
	specials        [missing.MaxCodes + MaxFills + 1]float64 // from the least; a zero is there with both signs
}

// A Side says which of a point-wise bound and its floor are of use for a type.
type Side int

// A floor is of no use among the subnormals, and a share of none if the floor is the looser for every value, or if it
// allows no error worth having.
const (
	Both Side = iota
	ShareAlone
	FloorAlone
)

// NewFloored returns the map for values of `size` bytes and some fill values, if both sides of the bound are of use.
func NewFloored(size int, bound, floor float64, fills []float64) (*Floored, Side) {
	w := width(size)
	bound = min(bound, 0.5)
	// The logarithm grows by at least 4/3 of a unit for each factor of e, and ln(1 + b) exceeds 2b / (2 + b).
	// It takes some rounding each way, which for float64 includes that of the arithmetic.
	reach, rounding := uint64(float64(w.unit())*8*bound/float64(6+float64(3*bound))), uint64(size*size/8)
	// This power of two is over twice the floor over the bound, and so past the knee.
	_, floorExponent := math.Frexp(floor)
	_, boundExponent := math.Frexp(bound)
	top := math.Ldexp(1, floorExponent-boundExponent+2)
	m := &Floored{size: w, step: 2*(reach-rounding) + 1, grain: top / float64(2*w.unit())}
	if reach < 2*rounding || top > w.value(w.infinity()-1) {
		return nil, FloorAlone
	} else if m.grain <= w.value(w.unit()) {
		return nil, ShareAlone
	}
	// A value is first rounded to whole grains, which takes half of one from the floor.
	m.perGrain = 1 / m.grain
	m.evenStep = 2*uint64(float64(floor*m.perGrain)-0.5) + 1
	m.atKnee = uint64(math.Ceil(0.5 / bound))
	m.knee = w.bits(float64(m.atKnee*m.evenStep) * m.grain)
	m.kneeLog = w.log(m.knee)

	specials := missing.NewFills[float64](slices.Concat(missing.Codes(size), fills))
	if at := slices.Index(specials, 0); at >= 0 {
		specials = slices.Replace(specials, at, at+1, math.Copysign(0, -1), 0)
	}
	m.count = uint64(copy(m.specials[:], specials))
	return m, Both
}

// log bends the fraction f of a float's bits to f(4 − f)/3. The bits alone follow the logarithm less closely, which
// would cost each value 0.4 bits.
func (w width) log(magnitude uint64) uint64 {
	unit, fraction := float64(w.unit()), magnitude&(w.unit()-1)
	f := float64(int64(fraction)) / unit
	return magnitude - fraction + uint64(int64(math.RoundToEven(f*(4-f)*(unit/3))))
}

// exp is the inverse of [width.log], but for their rounding.
func (w width) exp(log uint64) uint64 {
	unit, fraction := float64(w.unit()), log&(w.unit()-1)
	f := 2 - math.Sqrt(4-float64(float64(int64(fraction))*(3/unit)))
	return log - fraction + uint64(int64(math.RoundToEven(f*unit)))
}

// multiple returns the size of the number of a finite value.
func (m *Floored) multiple(magnitude uint64) uint64 {
	if magnitude >= m.knee {
		return m.atKnee + (m.size.log(magnitude)-m.kneeLog+m.step/2)/m.step
	}
	grains := uint64(int64(math.RoundToEven(m.size.value(magnitude) * m.perGrain)))
	return (grains + m.evenStep/2) / m.evenStep
}

// magnitude returns the bits that such a size stands for.
func (m *Floored) magnitude(multiple uint64) uint64 {
	if last := m.size.infinity() - 1; multiple > m.atKnee {
		return min(m.size.exp(min(m.kneeLog+(multiple-m.atKnee)*m.step, last)), last)
	}
	return m.size.bits(float64(int64(multiple*m.evenStep)) * m.grain)
}

// find returns the place of some bits among the specials from first to end, or -1.
func (m *Floored) find(bits uint64, first, end int) int {
	for k := first; k < end; k++ {
		if m.size.bits(m.specials[k]) == bits {
			return k
		}
	}
	return -1
}

// forward needs the specials from first to end to include any that the value is, or rounds to.
func (m *Floored) forward(bits uint64, first, end int) uint64 {
	w := m.size
	sign := bits & (1 << w.top())
	magnitude := bits - sign
	if magnitude >= w.infinity() {
		return bits
	}
	n := m.multiple(magnitude)
	if first < end {
		rounded := m.magnitude(n)
		if k := m.find(bits, first, end); k >= 0 {
			return w.asFloat(w.escapes() + uint64(3*k+1))
		} else if k := m.find(rounded|sign, first, end); k >= 0 {
			return w.asFloat(w.escapes() + uint64(3*k+1+cmp.Compare(magnitude, rounded)))
		}
	}
	if sign != 0 {
		n = -n
	}
	return w.asFloat(n)
}

func (m *Floored) inverse(bits uint64) uint64 {
	w := m.size
	if bits&(1<<w.top()-1) >= w.infinity() {
		return bits
	}
	n := w.asNumber(bits)
	if escaped := n - w.escapes(); escaped < 3*m.count {
		return m.beside(w.bits(m.specials[escaped/3]), escaped%3-1)
	}
	return m.magnitude(uint64(max(int64(n), -int64(n)))) | n>>63<<w.top()
}

// beside returns the first ordinary float from a special one, by steps of 1 or -1 in its magnitude. With a step of 0
// it returns the special one. Programs may take a subnormal for zero, so the least normal float is next to that.
func (m *Floored) beside(bits, step uint64) uint64 {
	if step != 0 && m.size.value(bits) == 0 {
		bits |= m.size.unit()
	}
	for step != 0 && m.find(bits, 0, int(m.count)) >= 0 {
		bits += step
	}
	return bits
}

// Kept returns the numbers that are common and far from the others: those of the fill values, and any beside zero.
func (m *Floored) Kept(fills []float64) (numbers []float64) {
	w := m.size
	for _, fill := range fills {
		values := []float64{fill}
		if tiny := w.value(1); fill == 0 {
			values = []float64{0, math.Copysign(0, -1), tiny, -tiny}
		}
		for _, x := range values {
			numbers = append(numbers, w.value(m.forward(w.bits(x), 0, int(m.count))))
		}
	}
	return numbers
}

// Forward sets dst to the numbers of the values in src.
func (m *Floored) Forward(dst, src []byte) {
	if m.size == 4 {
		inRuns(m, dst, src, flooredForward[float32, uint32])
	} else {
		inRuns(m, dst, src, flooredForward[float64, uint64])
	}
}

// Inverse replaces each number, which may be off by less than a half, with its value.
func (m *Floored) Inverse(data []byte) {
	if m.size == 4 {
		inRuns(m, data, data, flooredInverse[uint32])
	} else {
		inRuns(m, data, data, flooredInverse[uint64])
	}
}

func flooredForward[T missing.Float, B uint32 | uint64](m *Floored, dst, src []T) {
	// Rounding keeps the order, so the ends of the run show which specials it can meet.
	rounded := func(x T) float64 {
		magnitude := min(raw.Bits(x)&(1<<m.size.top()-1), m.size.infinity()-1)
		return math.Copysign(m.size.value(m.magnitude(m.multiple(magnitude))), float64(x))
	}
	low, high := missing.Extremes(src)
	least, greatest := min(float64(low), rounded(low)), max(float64(high), rounded(high))
	specials := missing.Fills[float64](m.specials[:m.count])
	first, _ := slices.BinarySearch(specials, least)
	end := first + len(specials.Between(least, greatest))
	to := raw.View[B](dst)
	for i, bits := range raw.View[B](src) {
		to[i] = B(m.forward(uint64(bits), first, end))
	}
}

func flooredInverse[B uint32 | uint64](m *Floored, words, _ []B) {
	for i, bits := range words {
		words[i] = B(m.inverse(uint64(bits)))
	}
}

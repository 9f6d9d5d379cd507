package spline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/simd"
)

// A spline is the midpoint of a point's two nearest neighbours, b and c, less a tension times the second differences
// that they make with the next two, a and d. The tensions give: linear, halfway to cubic, not-a-knot cubic, natural
// cubic.
var tensions = [splines]float64{0, 1.0 / 32, 1.0 / 16, 3.0 / 40}

const splines = 4

// taps holds the factors of a, b, c and d.
type taps[T codec.Float] [4]T

// A filter has a spline's taps by the neighbours after a point, up to two, and by whether it has two before.
// Without a or d the spline's degree is lower, and without c it extrapolates.
type filter[T codec.Float] [3][2]taps[T]

func newFilter[T codec.Float](tension float64) (f filter[T]) {
	for after := range f {
		for hasA := range f[after] {
			hasD := after / 2
			left, right := float64(tension*float64(hasA*(2-hasD))), float64(tension*float64(hasD*(2-hasA)))
			f[after][hasA] = taps[T]{T(-left), T(0.5 + 2*left - right), T(0.5 + 2*right - left), T(-right)}
		}
	}
	f[0] = [2]taps[T]{{0, 1, 0, 0}, {-0.5, 1.5, 0, 0}}
	return f
}

// The conversions of products keep them from fusing with sums.
func (t *taps[T]) apply(a, b, c, d T) T { return (T(t[0]*a) + T(t[3]*d)) + (T(t[1]*b) + T(t[2]*c)) }

// applyAll is apply on slices.
func (t *taps[T]) applyAll(dst, a, b, c, d []T) {
	done := 0
	if len(dst) >= 8 {
		done = simd.Combine(dst, a, b, c, d, (*[4]T)(t))
	}
	for i := done; i < len(dst); i++ {
		dst[i] = t.apply(a[i], b[i], c[i], d[i])
	}
}

// interpolate is the spline through the neighbours that are not NaN.
func (f *filter[T]) interpolate(a, b, c, d T) T {
	hasA, after := 1, 2
	if a != a {
		a, hasA = b, 0
	}
	if d != d {
		d, after = c, 1
	}
	return f[after][hasA].apply(a, b, c, d)
}

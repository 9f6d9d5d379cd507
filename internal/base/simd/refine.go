package simd

import "math"

// TallyLanes is how many sums of each kind [Tally] deals values out to.
const TallyLanes = 256

// Tally takes whole rows of TallyLanes values, under 2^28 in all, and returns how many values that is. Where an x
// differs from its y, it adds x − y and then |x|, each times a scale, to the lane's sums. It counts those, and the
// others that are not zero and lie from low to high.
func Tally[T float](sums *[2][TallyLanes]float64, xs, ys []T, low, high T, scale float64) (done, changed, settled int) {
	rows, ends := len(xs)/TallyLanes, [2]T{low, high}
	switch {
	case !Enabled || rows == 0:
		return 0, 0, 0
	case isSingle[T]():
		a, b := tally32(at(sums), at(&xs[0]), at(&ys[:len(xs)][0]), rows, at(&ends), at(&scale))
		return rows * TallyLanes, int(a), int(b)
	}
	a, b := tally64(at(sums), at(&xs[0]), at(&ys[:len(xs)][0]), rows, at(&ends), at(&scale))
	return rows * TallyLanes, int(a / 2), int(b / 2)
}

// Shift is the loop of refine.Shift.Apply.
func Shift[T float](values []T, distance, low, high T, fills []T) (done int) {
	settings, n := [...]T{distance, low, high, T(math.NaN())}, whole[T](len(values))
	if len(fills) == 0 {
		fills = settings[3:]
	}
	if n > 0 && isSingle[T]() {
		shift32(at(&values[0]), n, at(&settings), at(&fills[0]), len(fills))
	} else if n > 0 {
		shift64(at(&values[0]), n, at(&settings), at(&fills[0]), len(fills))
	}
	return n
}

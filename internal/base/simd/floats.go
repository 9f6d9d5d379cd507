package simd

import "math"

type float interface{ ~float32 | ~float64 }

func isSingle[T float]() bool { return sizeOf[T]() == 4 }

// whole returns how many of n values fill vectors.
func whole[T float](n int) int {
	if !Enabled {
		return 0
	}
	return n &^ (32/sizeOf[T]() - 1)
}

// padded sets the settings from `first` on to the values, and then NaN. It reports whether they fit.
func padded[T float](settings []T, first int, values []T) bool {
	for i := first + copy(settings[first:], values); i < len(settings); i++ {
		settings[i] = T(math.NaN())
	}
	return first+len(values) <= len(settings)
}

// MaxSkipped is the most known values that [SkipInside] heeds.
const MaxSkipped = 4

// SkipInside returns the length of a start of values in which each is NaN, lies from low to high, or is one of the
// known. The start need not be the longest such.
func SkipInside[T float](values []T, low, high T, known []T) int {
	levels, n := [2 + MaxSkipped]T{low, high}, 4*whole[T](len(values)/4)
	if padded(levels[:], 2, known); n == 0 {
		return 0
	} else if isSingle[T]() {
		return skipInside32(at(&values[0]), n, at(&levels))
	}
	return skipInside64(at(&values[0]), n, at(&levels))
}

// Extremes is missing.Extremes.
func Extremes[T float](values []T) (low, high T, done int) {
	const lanes = 8 // of the narrower type
	var ends [2][lanes]T
	low, high = T(math.Inf(1)), T(math.Inf(-1))
	n := 4 * whole[T](len(values)/4)
	if n == 0 {
		return low, high, 0
	} else if isSingle[T]() {
		extremes32(at(&values[0]), n, at(&ends[0]), at(&ends[1]))
	} else {
		extremes64(at(&values[0]), n, at(&ends[0]), at(&ends[1]))
	}
	for lane := range 32 / sizeOf[T]() {
		low, high = min(low, ends[0][lane]), max(high, ends[1][lane])
	}
	return low, high, n
}

// Contains reports whether one of the leading values equals x.
func Contains[T float](values []T, x T) (found bool, done int) {
	n := whole[T](len(values))
	if n == 0 {
		return false, 0
	} else if isSingle[T]() {
		return contains32(at(&values[0]), n, at(&x)) != 0, n
	}
	return contains64(at(&values[0]), n, at(&x)) != 0, n
}

// Clamp moves each finite value from lowest to highest that is no fill value into the range from low to high.
func Clamp[T float](values []T, low, high, lowest, highest T, fills []T) (done int) {
	levels, n := [8]T{low, high, 6: lowest, highest}, 4*whole[T](len(values)/4)
	if n == 0 || !padded(levels[:6], 2, fills) {
		return 0
	} else if isSingle[T]() {
		clamp32(at(&values[0]), n, at(&levels))
	} else {
		clamp64(at(&values[0]), n, at(&levels))
	}
	return n
}

// Quantize is the loop of dual.Quantizer.Quantize, for every place of the strip.
func Quantize[T float](codes *strip, missed *block, values *[32][32]T, inverse, step, limit, centre T) bool {
	settings := [4]T{inverse, step, limit, centre}
	if Enabled && isSingle[T]() {
		quantize32(at(codes), at(missed), at(values), at(&settings))
	} else if Enabled {
		quantize64(at(codes), at(missed), at(values), at(&settings))
	}
	return Enabled
}

// Within is missing.Within.
func Within[T float](marks *block, values *[32][32]T, low, high T) bool {
	levels := [2]T{low, high}
	if Enabled && isSingle[T]() {
		within32(at(marks), at(values), at(&levels))
	} else if Enabled {
		within64(at(marks), at(values), at(&levels))
	}
	return Enabled
}

// Restore is the loop of dual.Quantizer.Restore.
func Restore[T float](values *[32][32]T, codes *strip, centre int64, step T) bool {
	settings := [2]T{step, T(centre)}
	if !Enabled || isSingle[T]() && centre != 0 {
		return false
	} else if isSingle[T]() {
		restore32(at(values), at(codes), 0, at(&settings))
	} else {
		restore64(at(values), at(codes), int(centre), at(&settings))
	}
	return true
}

// Combine sets dst to (f₀·a + f₃·d) + (f₁·b + f₂·c), and rounds each product.
func Combine[T float](dst, a, b, c, d []T, factors *[4]T) (done int) {
	n := whole[T](min(len(dst), len(a), len(b), len(c), len(d)))
	if n > 0 && isSingle[T]() {
		combine32(at(&dst[0]), at(&a[0]), at(&b[0]), at(&c[0]), at(&d[0]), n, at(factors))
	} else if n > 0 {
		combine64(at(&dst[0]), at(&a[0]), at(&b[0]), at(&c[0]), at(&d[0]), n, at(factors))
	}
	return n
}

// LoopFills is the most fill values with which [QuantizeLoop] does its work.
const LoopFills = 2

// QuantizeLoop is quantize.Loop.QuantizeAll.
func QuantizeLoop[T float](
	codes []int16, values, predicted []T, inverse, step, limit T, fills []T,
) (done int, unpredicted bool) {
	settings, n := [3 + LoopFills]T{inverse, step, limit}, whole[T](min(len(codes), len(values), len(predicted)))
	if n == 0 || !padded(settings[:], 3, fills) {
		return 0, false
	} else if isSingle[T]() {
		return n, quantizeLoop32(at(&codes[0]), at(&values[0]), at(&predicted[0]), n, at(&settings)) != 0
	}
	return n, quantizeLoop64(at(&codes[0]), at(&values[0]), at(&predicted[0]), n, at(&settings)) != 0
}

// RestoreLoop is quantize.Loop.RestoreAll.
func RestoreLoop[T float](values []T, codes []int16, predicted []T, step T) (done int, special bool) {
	n := whole[T](min(len(codes), len(values), len(predicted)))
	if n == 0 {
		return 0, false
	} else if isSingle[T]() {
		return n, restoreLoop32(at(&values[0]), at(&codes[0]), at(&predicted[0]), n, at(&step)) != 0
	}
	return n, restoreLoop64(at(&values[0]), at(&codes[0]), at(&predicted[0]), n, at(&step)) != 0
}

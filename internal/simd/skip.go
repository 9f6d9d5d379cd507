// Package simd has the CPU's hot loops.
package simd

// SkipInside returns the length of a start of values in which each is NaN, lies from low to high, or is one of the known.
// The start need not be the longest such.
func SkipInside[T ~float32 | ~float64](values []T, low, high T, known *[4]T) int {
	for i, x := range values {
		if (x < low || x > high) && x != known[0] && x != known[1] && x != known[2] && x != known[3] {
			return i
		}
	}
	return len(values)
}

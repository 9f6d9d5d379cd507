package narrow

import (
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// PartBound returns the bound on each part of a complex value that keeps a bound on the modulus of its error.
// The factor is a little under 1/√2, which covers the product's rounding unless that is subnormal.
// limits.cu repeats it.
func PartBound(bound float64) float64 {
	if bound < 0x1p-1000 {
		return 0
	}
	return bound * 0.70710678
}

// ModulusBound is nearly the inverse of [PartBound]. It is still a bound, and no more than the one that was given.
func ModulusBound(partBound float64) float64 { return partBound * 1.4142135624 }

// Split sets dst to the real parts of src and then the imaginary parts. Each part has `size` bytes.
func Split(dst, src []byte, size int) {
	if size == 4 {
		split(raw.View[uint32](dst), raw.Cast[[2]uint32](src))
	} else {
		split(raw.View[uint64](dst), raw.Cast[[2]uint64](src))
	}
}

// Join is the inverse of [Split].
func Join(dst, src []byte, size int) {
	if size == 4 {
		join(raw.Cast[[2]uint32](dst), raw.View[uint32](src))
	} else {
		join(raw.Cast[[2]uint64](dst), raw.View[uint64](src))
	}
}

func split[B uint32 | uint64](parts []B, pairs [][2]B) {
	parallel.Each(len(pairs), taskLen, func(start, end int) {
		reals, imaginaries := parts[start:end], parts[len(pairs):][start:end]
		for i, pair := range pairs[start:end] {
			reals[i], imaginaries[i] = pair[0], pair[1]
		}
	})
}

func join[B uint32 | uint64](pairs [][2]B, parts []B) {
	parallel.Each(len(pairs), taskLen, func(start, end int) {
		joined, imaginaries := pairs[start:end], parts[len(pairs):][start:end]
		for i, x := range parts[start:end] {
			joined[i] = [2]B{x, imaginaries[i]}
		}
	})
}

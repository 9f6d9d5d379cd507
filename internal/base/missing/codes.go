// Package missing knows which values mark missing data, and does the work on arrays that must leave them alone:
// finding the range of the other values, and clamping to it.
package missing

import (
	"slices"
)

// MaxCodes is the most conventional codes that a type has. limits.cuh repeats it.
const MaxCodes = 64

// conventional lists the codes that programs write for missing data. It is part of format 2, and cannot change.
// Short runs of nines are left out where they are far more often real values, as 99 and 99.9 are in percentages.
var conventional = []float64{
	-9.99, -9.999, -99, -99.9, -99.99, -99.999, -999, -999.9, -999.99, -999.999,
	-9999, -9999.9, -9999.99, -99999, -99999.9, -999999, -9999999,
	99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 9999999,
	-32768, -32767, 32767, 65535, // the limits of 16-bit integers
	-9.99e8, -9.99e33, // GrADS
	-1e34,                                // Ferret
	1e20, -1e20, 1e30, -1e30, 1e35, 1e36, // climate models
	9.96921e36, // NetCDF's default
}

var codes32, codes64 = func() (narrow, wide []float64) {
	for _, code := range conventional {
		narrow = append(narrow, float64(float32(code)))
	}
	// An array of float64 has often been widened from float32, codes and all.
	wide = slices.Concat(conventional, narrow)
	slices.Sort(narrow)
	slices.Sort(wide)
	return slices.Clip(narrow), slices.Clip(slices.Compact(wide))
}()

// Codes returns the conventional codes among floats of `size` bytes, sorted. The caller must not modify them.
func Codes(size int) []float64 {
	if size == 4 {
		return codes32
	}
	return codes64
}

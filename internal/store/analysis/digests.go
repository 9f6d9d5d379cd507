package analysis

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame/limits"
)

// OfDigests is [Of] for an array, from the [Tally.Digest] of each of its parts.
func OfDigests(digests []float64, job codec.Job) Report {
	values, distinct := slices.Clone(digests), slices.Compact(slices.Sorted(slices.Values(digests)))
	// Digests leave out the values between their ends. Once an extreme is found to be a fill value, that would pass for
	// a gap, so evenly spread values stand in for them.
	if len(distinct) >= 2*limits.Depth {
		low, high := distinct[limits.Depth-1], distinct[len(distinct)-limits.Depth]
		const parts = 2*limits.Depth + 1
		for i := 1; i < parts; i++ {
			share := float64(i) / parts
			values = append(values, float64((1-share)*low)+float64(share*high))
		}
	}
	return Of(codec.ArrayOf(values, codec.Shape{len(values)}), job)
}

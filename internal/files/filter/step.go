package filter

import (
	"maps"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
)

const (
	sampleLen = 4096
	stepBits  = 8 // the significant bits to which package quantize cuts the step of floats
)

// likelyBound returns the bound that a codec would have had to leave the values of a chunk as far apart as they are,
// or zero if they show none. It is a guess, on which only the size of an archive may depend.
func likelyBound(a codec.Array) float64 {
	gaps, counts, most := sampleGaps(a), map[float64]int{}, 0
	for _, gap := range gaps {
		counts[gap]++
		most = max(most, counts[gap])
	}
	if most < 2 {
		return 0
	}
	// The step is the least of the common gaps. Rare ones come from the few values that lie between the steps.
	common := gaps[slices.IndexFunc(gaps, func(gap float64) bool { return 2*counts[gap] > most })]
	// Large multiples of a step are rounded, so single steps differ a little, and their mean is the nearest.
	var sum, count float64
	for _, gap := range gaps {
		if math.Abs(gap-common) <= common/16 {
			sum, count = sum+gap, count+1
		}
	}
	if a.Type.IsInteger() {
		return math.Floor(common / 2) // Their step is twice the bound, and one.
	}
	fraction, exponent := math.Frexp(sum / count)
	bound := math.Ldexp(math.Round(math.Ldexp(fraction, stepBits)), exponent-stepBits-1)
	if bound-bound != 0 {
		return 0
	}
	return bound
}

// sampleGaps returns the gaps between the usual values of a sample, from the least.
func sampleGaps(a codec.Array) (gaps []float64) {
	var sample []float64
	// An odd stride does not keep to a few columns of a chunk whose rows are a power of two long.
	for i := 0; i < a.Shape.Len(); i += a.Shape.Len()/sampleLen | 1 {
		if x := a.At(i); x-x == 0 {
			sample = append(sample, x)
		}
	}
	sample = usualValues(sample)
	for i := 1; i < len(sample); i++ {
		gaps = append(gaps, sample[i]-sample[i-1])
	}
	slices.Sort(gaps)
	return gaps
}

// usualValues returns the distinct values in order, but for those that are far rarer than others on both sides. Those
// have been moved off the steps to keep a mean.
func usualValues(sample []float64) (usual []float64) {
	const rarity, nearest = 4, 4
	counts := map[float64]int{}
	for _, x := range sample {
		counts[x]++
	}
	distinct := slices.Sorted(maps.Keys(counts))
	for i, x := range distinct {
		isFarCommoner := func(other float64) bool { return counts[other] > rarity*counts[x] }
		below, above := distinct[max(i-nearest, 0):i], distinct[i:min(i+nearest+1, len(distinct))]
		if !slices.ContainsFunc(below, isFarCommoner) || !slices.ContainsFunc(above, isFarCommoner) {
			usual = append(usual, x)
		}
	}
	return usual
}

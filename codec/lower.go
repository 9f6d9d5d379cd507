package codec

import (
	"math"
	"slices"

	"github.com/gosz/gosz/internal/frame/pointwise"
)

// lower returns the job as its codec sees it, which knows only absolute and relative bounds and fill values.
// For a point-wise bound, the codec gets the values through the map. The shape may be folded.
func (j Job) lower() (Job, *pointwise.Map) {
	info := j.Codec.Info()
	j = j.folded(info)
	switch j.Bound.Mode {
	case Pointwise:
		return j.lowerPointwise(info)
	case PeakSNR:
		j.Bound = Rel(j.Bound.Fraction())
	}
	// Under dual quantization zero is a multiple of the step, and as a fill value it would make exceptions of all near
	// it.
	if j.ExactZeros && !info.DualQuantization && !slices.Contains(j.Fills, 0) {
		j.Fills = append(slices.Clip(j.Fills), 0)
	}
	return j, nil
}

func (j Job) lowerPointwise(info Info) (Job, *pointwise.Map) {
	fills := j.pointwiseFills()
	m := pointwise.New(j.Type.Size(), j.Bound.Value, fills, j.OneSign)
	if m == nil || info.Lossless {
		j.Bound = Abs(0)
		return j, nil
	}
	j.numbering = &Numbering{j.Bound.Value, j.OneSign, fills}
	// A step of one keeps whole numbers exactly. Any other codec must stay clear of a tie.
	j.Bound = Abs(0.499)
	if info.DualQuantization {
		j.Bound = Abs(0.5)
	}
	// The codec keeps these exactly in any case. As fill values, they also stay out of its predictions.
	kept := slices.Concat([]float64{0, math.Copysign(0, -1)}, j.Fills)
	j.Fills, j.Detect = nil, false
	for _, x := range kept[:min(len(kept), MaxFills)] {
		j.Fills = append(j.Fills, m.Number(x))
	}
	return j, m
}

// pointwiseFills returns the fill values for a point-wise map, which keeps the conventional codes in any case.
func (j Job) pointwiseFills() []float64 {
	if len(j.Fills) > pointwise.MaxFills {
		return j.ownFills()
	}
	return j.Fills
}

// mapped returns src through a map, which may be nil, and the function to call once that is no longer needed.
func mapped(src Array, m *pointwise.Map) (_ Array, release func()) {
	if m == nil {
		return src, func() {}
	}
	numbers := Array{src.Type, src.Shape, innerArrays.Get(len(src.Data))}
	m.Forward(numbers.Data, src.Data)
	return numbers, func() { innerArrays.Put(numbers.Data) }
}

// seen returns src as a lowered job's codec sees it, and the function to call once that is no longer needed.
func (j Job) seen(src Array, m *pointwise.Map) (_ Array, release func()) {
	numbers, releaseNumbers := mapped(src, m)
	folded, releaseFolded := j.fold(numbers)
	return folded, func() {
		releaseFolded()
		releaseNumbers()
	}
}

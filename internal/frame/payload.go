package frame

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/frame/runner"
)

// payload is the last step, which calls the codec.
type payload struct {
	job         codec.Job
	isUnchecked bool
}

func (s payload) encode(dst []byte, src codec.Array, w writing, _ steps) ([]byte, error) {
	p := s.job.Params()
	p.Clock, p.Visitor, p.Echo = w.Clock, w.Visitor, w.echo
	if codes, listed := s.job.AllFills(); len(codes) > 0 && !s.isUnchecked {
		// A simple codec compares each value with each fill value, or stores them all.
		p.Fills = slices.Concat(codesNear(src, p.Bound), listed)
	}
	return s.job.Codec.Encode(dst, s.seen(src), p)
}

func (s payload) decode(dst codec.Array, r reading, _ steps) error {
	p := s.paramsFor(r.coded)
	p.Clock, p.Visitor = r.Clock, r.Visitor
	if r.step == 0 {
		return s.job.Codec.Decode(s.seen(dst), r.coded.Payload, p)
	}
	previewer := s.job.Codec.(Previewer)
	dst.Shape = thinned(s.job.Shape, previewer.Spacing(s.job.Shape, r.step, p))
	return previewer.Preview(dst, s.job.Shape, r.step, r.coded.Payload, p)
}

// paramsFor returns those with which the codec reads a frame that it made.
func (s payload) paramsFor(f *Frame) codec.Params {
	h := f.Header
	return codec.Params{Version: h.Version, Bound: h.Bound, Fills: f.payloadFills(), Options: s.job.Options}
}

// seen gives an array its folded shape.
func (s payload) seen(a codec.Array) codec.Array {
	a.Shape = s.job.Shape
	return a
}

func (s payload) plan(r *runner.Runner, rest steps) error {
	kernels, err := s.job.Codec.(codec.Accelerated).NewKernels(r.Device, s.job)
	if err != nil {
		runner.LoweringOf(s.job).Withdraw()
		return err
	}
	// Built-in kernels may have taken a step from inside a user's, which expect the array that the job describes.
	if _, isBuiltIn := kernels.(*runner.Runner); !isBuiltIn {
		lowering := runner.LoweringOf(s.job)
		if lowering.Rebind = nil; lowering.Withdraw() {
			r.Fail(kernels.Close())
			return s.plan(r, rest)
		}
	}
	r.Adopt(kernels)
	return nil
}

// codesNear returns the conventional codes that some value of a could equal, or decode to within the bound.
func codesNear(a codec.Array, bound float64) []float64 {
	var low, high float64
	if a.Type == codec.Float32 {
		least, greatest := missing.Extremes(codec.Values[float32](a))
		low, high = float64(least), float64(greatest)
	} else {
		low, high = missing.Extremes(codec.Values[float64](a))
	}
	return missing.Fills[float64](a.Type.MissingCodes()).Between(low-bound, high+bound)
}

package frame

import (
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/corrections"
	"github.com/gosz/gosz/internal/frame/pointwise"
	"github.com/gosz/gosz/internal/frame/runner"
)

// NeedsHost reports whether a job keeps more values than fill values can cover: all those outside a valid range, or
// over eight for a point-wise bound. Its frames then have corrections, which only the CPU makes.
func NeedsHost(job codec.Job) bool {
	hasTooManyFills := job.Bound.Mode == codec.Pointwise && len(listedFills(job)) > pointwise.MaxFills
	return job.Valid != nil || hasTooManyFills
}

var errNeedsHost = fmt.Errorf("a plan takes no valid range, and at most %d fill values with a point-wise bound: "+
	"declare the flags as fill values, or compress from host memory", pointwise.MaxFills)

// correction is the step that gives the codec NaN in place of such values, and lists them in the trailer.
type correction struct{ job codec.Job }

// withoutCorrected returns the job that is left after that step.
func withoutCorrected(job codec.Job) codec.Job {
	if job.Valid = nil; NeedsHost(job) {
		job.Fills = nil
	}
	return job
}

func (c correction) encode(dst []byte, src codec.Array, w writing, rest steps) (out []byte, err error) {
	w.Visitor.UnlessTaken(src.Data)
	w.Visitor = nil
	hidden := codec.Array{Type: src.Type, Shape: src.Shape, Data: slices.Clone(src.Data)}
	hide := hideMissing[float64]
	if src.Type == codec.Float32 {
		hide = hideMissing[float32]
	}
	isMissing := hide(hidden, src, &c.job)
	if w.corrections, err = corrections.Append(nil, src.Data, src.Type.Size(), isMissing); err != nil {
		return dst, err
	}
	out, err = rest.encode(dst, hidden, w)
	if err != nil || len(out)-len(dst) <= codec.MaxFrameSize(src.Type, src.Shape) {
		return out, err
	}
	// The payload and the list may each be nearly as large as the array. Keeping every value never is.
	exact := withoutCorrected(c.job)
	exact.Bound, w.corrections = codec.Abs(0), nil
	return lower(exact, exact.Codec.Info()).steps().encode(dst, src, w)
}

// hideMissing puts NaN in a copy of src for the values that need a correction, and returns the test for those.
func hideMissing[T codec.Float](hidden, src codec.Array, job *codec.Job) (isMissing func(i int) bool) {
	fills, before, after := missing.NewFills[float64](job.Fills), codec.Values[T](src), codec.Values[T](hidden)
	for i, value := range before {
		if x := float64(value); x-x == 0 && (!job.Valid.Contains(x) || fills.Has(x)) {
			after[i] = T(math.NaN())
		}
	}
	return func(i int) bool { return after[i] != after[i] && before[i] == before[i] }
}

func (correction) decode(dst codec.Array, r reading, rest steps) error {
	if err := rest.decode(dst, r); err != nil {
		return err
	}
	return corrections.Apply(dst.Data, r.coded.Trailer.Corrections, dst.Type.Size())
}

func (correction) plan(*runner.Runner, steps) error { return errNeedsHost }

// maxFlags is the most values outside a valid range that become fill values. Each costs time wherever it occurs.
const maxFlags = 12

// withFlagsAsFills replaces the valid range with the values of src that lie outside it, if they are few.
// Most often they are a handful of flags, such as for land and coast.
func withFlagsAsFills(job codec.Job, src codec.Array) codec.Job {
	if job.Valid == nil {
		return job
	}
	flags, areFew := flagsIn(src.Widened(), *job.Valid, job.Fills)
	// As a fill value, zero would make exceptions of all near it. A correction keeps it and lets those be clamped.
	if job.ExactZeros && slices.Contains(flags, 0) {
		return job
	}
	if areFew && len(job.Fills)+len(flags) < wire.MaxFills {
		job.Fills, job.Valid = slices.Concat(job.Fills, flags), nil
	}
	return job
}

func flagsIn(a codec.Array, valid codec.Interval, fills []float64) (flags []float64, areFew bool) {
	if a.Type == codec.Float32 {
		return missing.Outside(codec.Values[float32](a), valid.Min, valid.Max, fills, maxFlags)
	}
	return missing.Outside(codec.Values[float64](a), valid.Min, valid.Max, fills, maxFlags)
}

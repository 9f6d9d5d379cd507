package frame

import (
	"cmp"
	"fmt"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/timing"
	"github.com/gosz/gosz/internal/base/visit"
)

// Extras are what a call on the CPU may do beside its work.
type Extras struct {
	Clock   *timing.Clock
	Visitor *visit.Visitor // of an encoder's input, for this call alone
}

// Encode appends a frame of src to dst, on the CPU. It takes the job's type and shape from src, and the bound must not
// need the range. On error it returns dst at its old length.
func Encode(dst []byte, job codec.Job, src codec.Array, extras Extras) ([]byte, error) {
	info := job.Codec.Info()
	job, err := forArray(job, info, src)
	if err != nil {
		return dst, err
	}
	out, err := lower(job, info).steps().encode(dst, src, writing{Extras: extras})
	if err == nil && !info.Unchecked {
		err = Check(job, out[len(dst):], src)
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// EncodeBy is [Encode] for the job that a codec and its settings make.
func EncodeBy(dst []byte, c codec.Codec, src codec.Array, p codec.Params) ([]byte, error) {
	job := codec.Job{Codec: c, Options: p.Options, Bound: codec.Abs(p.Bound), Fills: p.Fills}
	return Encode(dst, job, src, Extras{p.Clock, p.Visitor})
}

// forArray checks a job and its array, and returns the job for that array.
func forArray(job codec.Job, info codec.Info, src codec.Array) (codec.Job, error) {
	job.Type, job.Shape, job.Detect = src.Type, src.Shape, false
	job, err := resolve(job, info)
	if err := cmp.Or(err, src.Check()); err != nil {
		return job, err
	}
	if job.Bound.NeedsRange() {
		return job, fmt.Errorf("the bound %v must be resolved first", job.Bound)
	}
	return withFlagsAsFills(job, src), nil
}

// A probe takes the place of a list's trailer and payload, to look at what the codec would see. It only encodes.
type probe struct {
	step
	look func(seen codec.Array) error
}

func (p probe) encode(dst []byte, src codec.Array, _ writing, _ steps) ([]byte, error) {
	return dst, p.look(src)
}

// show calls look on src as the codec would see it.
func (l lowering) show(src codec.Array, look func(seen codec.Array) error) error {
	folded := func(a codec.Array) error { return look(l.seen(a)) }
	_, err := append(l.changes, probe{look: folded}).encode(nil, src, writing{})
	return err
}

// Trace returns the intermediate results of a job's codec on src. The bound must not need the range.
func Trace(job codec.Job, src codec.Array) (trace codec.Trace, err error) {
	info := job.Codec.Info()
	if job, err = forArray(job, info, src); err != nil {
		return trace, err
	}
	tracer, ok := job.Codec.(codec.Tracer)
	if !ok {
		return trace, fmt.Errorf("codec %s does not show its intermediate results", info.Name)
	}
	l := lower(job, info)
	err = l.show(src, func(seen codec.Array) (err error) {
		trace, err = tracer.Trace(seen, l.job.Params())
		return err
	})
	for _, change := range l.changes {
		if t, ok := change.(transposition); ok {
			t.undoOn(trace)
		}
	}
	return trace, err
}

// raced returns the job on which candidates are compared. What it costs to keep zeros, signs and the mean differs among
// them, but shows only on the array's own values.
func (l lowering) raced(asked codec.Job) codec.Job {
	job := codec.Job{Bound: l.job.Bound, Fills: l.job.Params().Fills}
	if len(l.changes) == 0 {
		job.KeepMean, job.KeepSigns = asked.KeepMean, asked.KeepSigns
	}
	job.ExactZeros = l.job.ExactZeros && l.job.Header().LogTransform == nil
	return job
}

// Chosen returns the job for one array: with the codec that a [codec.Chooser] picks for it, and with the values outside
// the valid range as fill values, if they are few. The bound must not need the range.
func Chosen(job codec.Job, src codec.Array) (codec.Job, error) {
	job = withFlagsAsFills(job, src)
	chooser, ok := job.Codec.(codec.Chooser)
	if !ok {
		return job, nil
	}
	// The candidates differ in what they need for exact zeros, for maps and for folding. So all get the simplest terms,
	// which are those of dual quantization.
	terms := codec.Info{DualQuantization: true, Lossless: chooser.Info().Lossless}
	own := job
	own.Type, own.Shape = src.Type, src.Shape
	l := lower(own, terms)
	job.Options = nil
	err := l.show(src, func(seen codec.Array) (err error) {
		racer, races := chooser.(DeviceChooser)
		if !races {
			job.Codec, err = chooser.Choose(seen, l.job.Params())
			return err
		}
		winner, err := racer.Race(l.raced(job), seen)
		// The winner's options suit the array that it saw.
		if job.Codec = winner.Codec; len(l.changes) == 0 {
			job.Options = winner.Options
		}
		return err
	})
	return job, err
}

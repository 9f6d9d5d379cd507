package codec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gosz/gosz/internal/base/missing"
)

// EncodeFrame appends a frame of src to dst, on the CPU. On error it returns dst at its old length.
func EncodeFrame(dst []byte, c Codec, src Array, p Params) ([]byte, error) {
	job := Job{Codec: c, Options: p.Options, Bound: Abs(p.Bound), Fills: p.Fills}
	return job.EncodeFrame(dst, src, Extras{p.Clock, p.Visitor})
}

// Extras are what a call on the CPU may do beside its work.
type Extras struct {
	Clock   *Clock
	Visitor *Visitor // of an encoder's input, for this call alone
}

// EncodeFrame is the function [EncodeFrame] for a bound that does not need the range.
// It takes the type and shape from src.
func (j Job) EncodeFrame(dst []byte, src Array, extras Extras) ([]byte, error) {
	j, err := j.forHost(src)
	if err != nil {
		return dst, err
	}
	if j.Type.isMapped() {
		extras.Visitor.unlessTaken(src)
		return j.encodeNested(dst, src, extras.Clock)
	}
	if j.NeedsHost() {
		extras.Visitor.unlessTaken(src)
		return j.encodeWithCorrections(dst, src, extras.Clock)
	}
	return j.encode(dst, src, nil, extras)
}

// forHost checks a job and its array, and returns the job for that array.
func (j Job) forHost(src Array) (Job, error) {
	j.Type, j.Shape, j.Detect = src.Type, src.Shape, false
	j, err := j.resolve()
	if err := cmp.Or(err, src.Check()); err != nil {
		return j, err
	}
	if j.Bound.NeedsRange() {
		return j, fmt.Errorf("the bound %v must be resolved first", j.Bound)
	}
	return j.withFlagsAsFills(src), nil
}

// encodeWithCorrections takes the values that fill values cannot cover around the codec.
func (j Job) encodeWithCorrections(dst []byte, src Array, clock *Clock) ([]byte, error) {
	plain, hidden, list, err := j.hideMissing(src)
	if err != nil {
		return dst, err
	}
	frame, err := plain.encode(dst, hidden, list, Extras{Clock: clock})
	if err != nil || len(frame)-len(dst) <= MaxFrameSize(j.Type, j.Shape) {
		return frame, err
	}
	// The payload and the list may each be nearly as large as the array. Keeping every value never is.
	plain.Bound = Abs(0)
	return plain.encode(dst, src, nil, Extras{Clock: clock})
}

func (j Job) encode(dst []byte, src Array, corrections []byte, extras Extras) ([]byte, error) {
	lowered, numbering := j.lower()
	frame, err := lowered.Header().Append(dst)
	if err != nil {
		return dst, err
	}
	p := lowered.Params()
	p.Clock = extras.Clock
	trailer := Trailer{Corrections: corrections, Fills: lowered.ownFills(), Range: noRange, HasChecksum: !j.NoChecksum}
	valueFills := p.Fills
	if numbering != nil {
		valueFills = slices.Concat(missing.Codes(j.Type.Size()), j.Fills)
	}
	visitor := both(rangeVisitor(j.Type, &trailer.Range, valueFills), extras.Visitor)
	if numbering == nil {
		p.Visitor = visitor
	}
	if numbering == nil && !j.Codec.Info().Unchecked {
		// A simple codec compares each value with each fill value, or stores them all.
		p.Fills = slices.Concat(codesNear(src, p.Bound), trailer.Fills)
	}
	seen, release := lowered.seen(src, numbering)
	defer release()
	if frame, err = j.Codec.Encode(frame, seen, p); err != nil {
		return dst, err
	}
	visitor.unlessTaken(src)
	trailer.Corrections = nil
	if err := j.checkPayload(frame[len(dst):], trailer, src); err != nil {
		return dst, err
	}
	trailer.Corrections = corrections
	return trailer.appendTo(frame, len(dst)), nil
}

// checkPayload is [Job.CheckFrame] for a header and a payload that have no trailer yet.
func (j Job) checkPayload(start []byte, trailer Trailer, src Array) error {
	if j.Codec.Info().Unchecked {
		return nil
	}
	return j.CheckFrame(trailer.appendTo(slices.Clip(start), 0), src)
}

// Trace returns the intermediate results of the job's codec on src. The bound must not need the range.
func (j Job) Trace(src Array) (Trace, error) {
	j, err := j.forHost(src)
	if err == nil && j.Type.isMapped() {
		floats, _ := j.toInner(src)
		return j.inner().Trace(floats)
	}
	if err == nil && j.NeedsHost() {
		j, src, _, err = j.hideMissing(src)
	}
	if err != nil {
		return Trace{}, err
	}
	tracer, ok := j.Codec.(Tracer)
	if !ok {
		return Trace{}, fmt.Errorf("codec %s does not show its intermediate results", j.Codec.Info().Name)
	}
	lowered, numbering := j.lower()
	seen, release := lowered.seen(src, numbering)
	defer release()
	trace, err := tracer.Trace(seen, lowered.Params())
	return lowered.unfoldTrace(trace), err
}

// Chosen returns the job for one array: with the codec that a [Chooser] picks for it, and with the values outside
// the valid range as fill values, if they are few. The bound must not need the range.
func (j Job) Chosen(src Array) (_ Job, err error) {
	j = j.withFlagsAsFills(src)
	chooser, ok := j.Codec.(Chooser)
	if !ok {
		return j, nil
	}
	if src.Type.isMapped() {
		return j.chosenForInner(src)
	}
	plain := j
	if j.NeedsHost() {
		if plain, src, _, err = j.hideMissing(src); err != nil {
			return j, err
		}
	}
	// The candidates differ in what they need for exact zeros and for numbers, so all get the simplest terms.
	plain.ExactZeros = false
	lowered, numbering := plain.lower()
	if numbering != nil {
		lowered.Bound = Abs(0.5)
	}
	numbers, release := mapped(src, numbering)
	defer release()
	if j.Codec, err = chooser.Choose(numbers, lowered.Params()); err == nil {
		j.Options, err = j.Codec.Info().Resolve(nil)
	}
	return j, err
}

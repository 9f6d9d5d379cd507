package frame

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/visit"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/frame/refine"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/trait"
)

// refinement is the step that keeps an array's mean or its signs. It comes first, looks at what the frame that the rest
// make decodes to, and adds the shift or the moves that this needs to the trailer. Most frames need neither.
type refinement struct {
	job  codec.Job
	info codec.Info
}

func needsRefinement(job codec.Job, info codec.Info) bool {
	return (job.KeepMean || job.KeepSigns) && job.Bound.Value > 0 && !info.Lossless
}

func (s refinement) encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error) {
	w.echo = s.newEcho(src)
	defer w.echo.Drop()
	out, err := rest.encode(dst, src, w)
	if err != nil {
		return dst, err
	}
	f, err := Open(out[len(dst):], Only(s.job.Codec))
	if err != nil {
		return dst, err
	}
	terms, err := s.terms(f)
	if err != nil {
		return dst, err
	}
	round := func(dst, part codec.Array) { settle(dst, part, f) }
	if terms.AreMet() || s.isOnlyRounded(f) && terms.IsSound(refine.CompareRounded(terms, src, round)) {
		return out, nil
	}
	decoded := newScratch(src.Type, src.Shape)
	defer scratch.Put(decoded.Data)
	if s.isOnlyRounded(f) {
		round(decoded, src)
	} else if err := decodeByEcho(decoded, f, w.echo); err != nil {
		return dst, err
	}
	return s.refine(out, f, src, decoded)
}

// newEcho returns nil for a user's codec, which may do anything with a built-in one's payload.
func (s refinement) newEcho(src codec.Array) *visit.Echo {
	if _, isBuiltIn := trait.Of(s.job.Codec); !isBuiltIn {
		return nil
	}
	return visit.NewEcho(src.Data)
}

// decodeByEcho decodes a frame that has just been made, unless its encoder has offered the values. It drops the echo.
func decodeByEcho(dst codec.Array, f Frame, echo *visit.Echo) error {
	isWritten := f.isPlain() && echo.Write(dst.Data)
	if echo.Drop(); !isWritten {
		return f.Decode(dst, Extras{})
	}
	f.clamping().UnlessTaken(dst.Data)
	return nil
}

// isOnlyRounded reports whether the quantizer alone tells what a frame decodes to, which is quicker than the decoder.
func (s refinement) isOnlyRounded(f Frame) bool {
	return f.isPlain() && s.info.DualQuantization
}

// mayShift reports whether to try a shift before moves. A codec that rounds must keep to its steps, for the stores.
func (s refinement) mayShift(f Frame) bool {
	keepsOnlyMean := !s.job.KeepSigns && s.job.Bound.Mode != codec.Pointwise
	return f.isPlain() && !s.info.DualQuantization && keepsOnlyMean && s.job.Shape.Len() >= refine.LeastShifted
}

func (s refinement) hasRoomForShift(f Frame) bool {
	return f.Header.Size+shiftRoom <= codec.MaxFrameSize(s.job.Type, s.job.Shape)
}

// settle sets dst to what such a frame of src decodes to.
func settle(dst, src codec.Array, f Frame) {
	if src.Type == codec.Float32 {
		settleValues(codec.Values[float32](dst), codec.Values[float32](src), f)
	} else {
		settleValues(codec.Values[float64](dst), codec.Values[float64](src), f)
	}
	f.clamping().UnlessTaken(dst.Data)
}

func settleValues[T codec.Float](dst, src []T, f Frame) {
	const taskLen = 1 << 17
	q := dual.New[T](f.Header.Bound, f.payloadFills())
	parallel.Each(len(src), taskLen, func(start, end int) { q.SettleAll(dst[start:end], src[start:end]) })
}

// refine takes the bytes that end in a frame of src, and what that decodes to. It returns them with the frame refined.
func (s refinement) refine(out []byte, f Frame, src, decoded codec.Array) ([]byte, error) {
	if !s.mayShift(f) {
		return s.move(out, f, src, decoded)
	}
	terms, start := f.ownTerms(), len(out)-len(f.Data)
	search := refine.Search{
		Terms: terms,
		Compare: func(d refine.Shift) (refine.Tally, error) {
			return refine.CompareShifted(terms, src, decoded, d), nil
		},
		Recode: func(bound float64) (err error) {
			echo := s.newEcho(src)
			defer echo.Drop()
			if out, err = s.encodeAgain(out[:start], f, src, bound, echo); err != nil {
				return err
			} else if f, err = Open(out[start:], Only(s.job.Codec)); err != nil {
				return err
			}
			return decodeByEcho(decoded, f, echo)
		},
	}
	d, ok, err := search.Run(refine.CompareShifted(terms, src, decoded, 0))
	switch {
	case err != nil || ok && d == 0:
		return out, err
	case ok && s.hasRoomForShift(f):
		return f.withRefinement(out, d.Bytes(src.Type)), nil
	}
	return s.move(out, f, src, decoded)
}

// move is [refinement.refine] by moves alone.
func (s refinement) move(out []byte, f Frame, src, decoded codec.Array) ([]byte, error) {
	terms, err := s.terms(f)
	if err != nil {
		return nil, err
	}
	start, canKeep := len(out)-len(f.Data), true
	originals, values := realParts(src), realParts(decoded)
	refinements := make([][]byte, len(values))
	for i := 0; i < len(values) && canKeep; i++ {
		refinements[i], canKeep = refine.Append(nil, terms, originals[i].Widened(), values[i].Widened())
	}
	moves := joinParts(refinements)
	if canKeep && moves == nil {
		return out, nil
	}
	if canKeep = canKeep && len(moves) <= math.MaxUint32; canKeep {
		out = f.withRefinement(out, moves)
		canKeep = len(out)-start <= codec.MaxFrameSize(src.Type, src.Shape)
	}
	// Moves of a bit for each value may take more room than the exact values, but those have no short archive.
	const shortFormSaves = 128 // bytes
	if canKeep && len(moves) < src.Shape.Len()/8+shortFormSaves {
		return out, nil
	}
	exact, err := s.encodeAgain(nil, f, src, 0, nil)
	if err == nil && (!canKeep || len(exact) < len(out)-start) {
		out = append(out[:start], exact...)
	}
	return out, err
}

// encodeAgain appends a frame of src that has an absolute bound, the fill values of an earlier one, and no refinement.
func (s refinement) encodeAgain(
	dst []byte, earlier Frame, src codec.Array, bound float64, echo *visit.Echo,
) ([]byte, error) {
	job := s.job
	if job.Bound.NeedsRange() {
		job.Fills, job.Detect = slices.Clone(earlier.Trailer.Fills), false
	}
	job.Bound, job.KeepMean, job.KeepSigns = codec.Abs(bound), false, false
	return lower(job, s.info).steps().encode(dst, src, writing{echo: echo})
}

// terms returns what a frame of the job must keep.
func (s refinement) terms(f Frame) (refine.Terms, error) {
	t, err := f.refinementTerms()
	t.Rounds, t.Mean, t.Signs = s.info.DualQuantization, s.job.KeepMean, s.job.KeepSigns
	t.Fills = slices.Concat(t.Fills, t.Type.MissingCodes(), s.job.Fills)
	return t, err
}

// realParts returns a real array as it is, or copies of a complex one's real and imaginary parts.
func realParts(a codec.Array) []codec.Array {
	if !a.Type.IsComplex() {
		return []codec.Array{a}
	}
	wide, data := a.Type.Wide(), make([]byte, len(a.Data))
	narrow.Split(data, a.Data, wide.Size())
	return []codec.Array{
		{Type: wide, Shape: a.Shape, Data: data[:len(data)/2]}, {Type: wide, Shape: a.Shape, Data: data[len(data)/2:]},
	}
}

// joinParts returns nil if no part has a refinement. The first of two is preceded by its size.
func joinParts(parts [][]byte) []byte {
	if len(parts) == 1 || parts[0] == nil && parts[1] == nil {
		return parts[0]
	}
	return slices.Concat(binary.AppendUvarint(nil, uint64(len(parts[0]))), parts[0], parts[1])
}

func (refinement) decode(dst codec.Array, r reading, rest steps) error {
	if err := rest.decode(dst, r); err != nil {
		return err
	}
	return r.outer.Refine(dst)
}

package frame

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/frame/narrow"
	"github.com/gosz/gosz/internal/frame/refine"
	"github.com/gosz/gosz/internal/stage/dual"
)

// refinement is the step that keeps an array's mean or its signs. It comes first, looks at what the frame that the rest
// make decodes to, and adds the moves that this needs to the trailer. Most frames need none, and stay as they are.
type refinement struct {
	job  codec.Job
	info codec.Info
}

func needsRefinement(job codec.Job, info codec.Info) bool {
	return (job.KeepMean || job.KeepSigns) && job.Bound.Value > 0 && !info.Lossless
}

func (s refinement) encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error) {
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
	if terms.AreMet() || s.isOnlyRounded(f) && refine.IsSound(terms, src, round) {
		return out, nil
	}
	decoded := newScratch(src.Type, src.Shape)
	defer scratch.Put(decoded.Data)
	if s.isOnlyRounded(f) {
		round(decoded, src)
	} else if err := f.Decode(decoded, Extras{}); err != nil {
		return dst, err
	}
	return s.refine(out, f, src, decoded)
}

// isOnlyRounded reports whether the quantizer alone tells what a frame decodes to, which is quicker than the decoder.
func (s refinement) isOnlyRounded(f Frame) bool {
	isPlain := !isMapped(f.Header.Type) && f.Header.LogTransform == nil && f.Trailer.Corrections == nil
	return isPlain && s.info.DualQuantization
}

// settle sets dst to what such a frame of src decodes to.
func settle(dst, src codec.Array, f Frame) {
	if src.Type == codec.Float32 {
		settleValues(codec.Values[float32](dst), codec.Values[float32](src), f)
	} else {
		settleValues(codec.Values[float64](dst), codec.Values[float64](src), f)
	}
	Clamp(dst, f.Trailer.Range, codec.Abs(f.Header.Bound), f.payloadFills())
}

func settleValues[T codec.Float](dst, src []T, f Frame) {
	const taskLen = 1 << 17
	q := dual.New[T](f.Header.Bound, f.payloadFills())
	parallel.Each(len(src), taskLen, func(start, end int) { q.SettleAll(dst[start:end], src[start:end]) })
}

// refine takes the bytes that end in a frame of src, and what that decodes to. It returns them with the frame refined.
func (s refinement) refine(out []byte, f Frame, src, decoded codec.Array) ([]byte, error) {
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
	if f.Trailer.Refinement = joinParts(refinements); canKeep && f.Trailer.Refinement == nil {
		return out, nil
	}
	if canKeep && len(f.Trailer.Refinement) <= math.MaxUint32 {
		_, headerSize, _ := ParseHeader(f.Data) // The frame is open.
		out = f.Trailer.appendTo(out[:start+headerSize+len(f.Payload)], start)
		if len(out)-start <= codec.MaxFrameSize(src.Type, src.Shape) {
			return out, nil
		}
	}
	exact := s.job
	if exact.Bound.NeedsRange() {
		exact.Fills, exact.Detect = slices.Clone(f.Trailer.Fills), false
	}
	exact.Bound = codec.Abs(0)
	return lower(exact, s.info).steps().encode(out[:start], src, writing{})
}

// terms returns what a frame of the job must keep.
func (s refinement) terms(f Frame) (refine.Terms, error) {
	t, err := f.refinementTerms()
	t.Rounds, t.Mean, t.Signs = s.info.DualQuantization, s.job.KeepMean, s.job.KeepSigns
	t.Fills = slices.Concat(t.Fills, t.Type.MissingCodes(), s.job.Fills)
	return t, err
}

// refinementTerms returns what an open frame says of its refinement. The parts of complex values are refined apart.
func (f Frame) refinementTerms() (refine.Terms, error) {
	if f.Header.Type.IsComplex() {
		inner, isCoded, err := f.inner()
		if !isCoded {
			return refine.Terms{Type: f.Header.Type.Wide()}, err
		}
		f = inner
	}
	t := refine.Terms{Type: f.Header.Type, Bound: f.Job.Bound, Range: f.Trailer.Range}
	// Under a log map, the trailer's fill values are numbers.
	if f.Header.LogTransform == nil {
		t.Fills = f.Trailer.Fills
	}
	return t, nil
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

// Unrefined returns the bytes of a frame without its refinement, which kernels can decode.
func (f Frame) Unrefined() ([]byte, error) {
	if f.Trailer.Refinement == nil {
		return f.Data, nil
	}
	f.Trailer.Refinement = nil
	return f.Append(nil)
}

// Refine takes what [Frame.Unrefined] decodes to, and makes it what the open frame does.
func (f Frame) Refine(dst codec.Array) error {
	data := f.Trailer.Refinement
	if data == nil {
		return nil
	}
	terms, err := f.refinementTerms()
	if err != nil {
		return err
	} else if !dst.Type.IsComplex() {
		return refine.Apply(dst, terms, data)
	}
	size, at := binary.Uvarint(data)
	if at <= 0 || size > uint64(len(data)-at) {
		return damage.Errorf("the refinement of the real parts does not fit the frame")
	}
	parts := realParts(dst)
	for i, own := range [][]byte{data[at:][:size], data[at+int(size):]} {
		if len(own) == 0 {
			continue
		} else if err := refine.Apply(parts[i], terms, own); err != nil {
			return err
		}
	}
	narrow.Join(dst.Data, slices.Concat(parts[0].Data, parts[1].Data), terms.Type.Size())
	return nil
}

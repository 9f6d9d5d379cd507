package frame

import (
	"encoding/binary"
	"math"
	"slices"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/visit"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/frame/limits"
	"github.com/gosz/gosz/internal/frame/runner"
)

// A Trailer ends a frame from format 2 on. It holds what an encoder knows only once it has seen all of the array.
// codec/trailer.cuh repeats its layout, and docs/spec/format.md describes it.
type Trailer struct {
	Corrections []byte         // values that replace what the payload decodes to; nil for none
	Refinement  []byte         // moves of those values; nil for none
	Fills       []float64      // as the codec saw them, without the conventional codes
	Range       codec.Interval // of the ordinary values
	HasChecksum bool
}

// The fixed part of a trailer is the range, a word of the count of fill values and the flags, and the checksum.
const (
	trailerSize     = 24
	countMask       = 0xff
	checksumFlag    = 1 << 8
	correctionsFlag = 1 << 9
	paddingShift    = 10 // two bits count the zeros that bring the fill values to a multiple of four bytes
	flagBits        = 12
)

// trailerStep puts the header and the trailer around the payload, and clamps what that decodes to.
type trailerStep struct{ job codec.Job }

func (s trailerStep) encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error) {
	out, err := s.job.Header().Append(dst)
	if err != nil {
		return dst, err
	}
	codes, listed := s.job.AllFills()
	if w.finder == nil {
		w.finder = newRangeFinder(src, slices.Concat(codes, listed), w.Visitor)
		w.Visitor = w.finder.visitor
	}
	if out, err = rest.encode(out, src, w); err != nil {
		return dst, err
	}
	t := Trailer{Corrections: w.corrections, Fills: listed, Range: w.finder.finish(), HasChecksum: !s.job.NoChecksum}
	return t.appendTo(out, len(dst)), nil
}

func (trailerStep) decode(dst codec.Array, r reading, rest steps) error {
	// Under a log map the range is that of the values, and not of what the payload decodes to.
	if f := r.coded; f.Header.LogTransform == nil {
		r.Visitor = f.clamping()
	}
	if err := rest.decode(dst, r); err != nil {
		return err
	}
	r.Visitor.UnlessTaken(dst.Data)
	return nil
}

// clamping returns the work that moves what a codec's frame decodes to into its trailer's range.
func (f *Frame) clamping() *visit.Visitor {
	return clampVisitor(f.Header.Type, f.Trailer.Range, codec.Abs(f.Header.Bound), f.payloadFills())
}

// plan adds passes of its own, over the array and over the frame, to kernels that do not take the offer.
func (s trailerStep) plan(r *runner.Runner, rest steps) error {
	offered := offer(r, runner.Trailer, runner.Offer{Type: s.job.Type})
	if err := rest.plan(r); err != nil || offered.IsTaken {
		return err
	}
	l := limits.New(r, s.job)
	r.Encoding = runner.Tasks{l.Resolve(), l.FindRange(), l.Seal(r.Encoding...)}
	r.Decoding = append(r.Decoding, l.Clamp(), l.Check())
	return nil
}

// appendTo ends the frame that starts at dst[start], and sets the size in its header.
func (t Trailer) appendTo(dst []byte, start int) []byte {
	le, flags := binary.LittleEndian, uint32(len(t.Fills))
	if t.Corrections != nil || t.Refinement != nil {
		dst = append(append(dst, t.Corrections...), t.Refinement...)
		dst = le.AppendUint32(le.AppendUint32(dst, uint32(len(t.Corrections))), uint32(len(t.Refinement)))
		flags |= correctionsFlag
	}
	padding := -(len(dst) - start) & 3
	dst = append(dst, make([]byte, padding)...)
	flags |= uint32(padding) << paddingShift
	// Adding zero drops the sign of a zero, which would depend on the order of the values.
	for _, x := range append(slices.Clip(t.Fills), t.Range.Min, t.Range.Max) {
		dst = le.AppendUint64(dst, math.Float64bits(x+0))
	}
	if t.HasChecksum {
		flags |= checksumFlag
	}
	dst = le.AppendUint32(dst, flags)
	le.PutUint64(dst[start+wire.SizeAt:], uint64(len(dst)+4-start))
	if !t.HasChecksum {
		return le.AppendUint32(dst, 0)
	}
	return le.AppendUint32(dst, checksum(dst[start:]))
}

// cutTrailer checks a whole frame against its checksum, and returns its payload and its trailer.
func cutTrailer(frame []byte, headerSize int) (payload []byte, t Trailer, err error) {
	payload, t, err = splitTrailer(frame, headerSize)
	if !hasPlaceForTrailer(frame, headerSize) {
		return nil, t, err
	}
	// Without a checksum the field is zero, so that damage to the flag shows too.
	var want uint32
	if t.HasChecksum {
		want = checksum(frame[:len(frame)-4])
	}
	if binary.LittleEndian.Uint32(frame[len(frame)-4:]) != want {
		return nil, t, damage.Errorf("the frame fails its checksum")
	}
	return payload, t, err
}

func hasPlaceForTrailer(frame []byte, headerSize int) bool {
	return len(frame) >= headerSize+trailerSize && len(frame)%4 == 0
}

// splitTrailer is [cutTrailer] without the check.
func splitTrailer(frame []byte, headerSize int) (payload []byte, t Trailer, err error) {
	if !hasPlaceForTrailer(frame, headerSize) {
		return nil, t, damage.Errorf("a frame of %d bytes has no place for its trailer", len(frame))
	}
	le, fixedAt := binary.LittleEndian, len(frame)-trailerSize
	flags := le.Uint32(frame[len(frame)-8:])
	t.HasChecksum = flags&checksumFlag != 0
	count := int(flags & countMask)
	fillsAt := fixedAt - 8*count
	end := fillsAt - int(flags>>paddingShift&3)
	if flags>>flagBits != 0 || count > wire.MaxFills || end < headerSize {
		return nil, t, damage.Errorf("the frame's trailer is malformed")
	}
	numbers := slices.Clone(raw.View[float64](frame[fillsAt : len(frame)-8]))
	t.Fills, t.Range = numbers[:count:count], codec.Interval{Min: numbers[count], Max: numbers[count+1]}
	if flags&correctionsFlag == 0 {
		return frame[headerSize:end], t, nil
	}
	end -= 8
	middle := end - int(le.Uint32(frame[end+4:]))
	start := middle - int(le.Uint32(frame[end:]))
	if start < headerSize || start == end {
		return nil, t, damage.Errorf("the frame's corrections do not fit it")
	}
	if start < middle {
		t.Corrections = frame[start:middle]
	}
	if middle < end {
		t.Refinement = frame[middle:end]
	}
	return frame[headerSize:start], t, nil
}

// checksum adds up a hash of each 32-bit word and its place. A sum can be taken in any order, which a GPU needs.
func checksum(data []byte) uint32 {
	words := raw.View[uint32](data)
	var total atomic.Uint32
	const taskLen = 1 << 18 // words, so that a frame under a megabyte starts no goroutine
	parallel.Each(len(words), taskLen, func(start, end int) { total.Add(hashWords(words[start:end], start)) })
	return total.Load()
}

func hashWords(words []uint32, place int) (sum uint32) {
	for i, word := range words {
		sum += hashWord(word, uint32(place+i))
	}
	return sum
}

// hashWord is one-to-one for each place, so any change to a single word changes the checksum.
func hashWord(word, place uint32) uint32 {
	x := word + place*0x9e3779b9
	x = (x ^ x>>16) * 0x85ebca6b
	return (x ^ x>>15) * 0xc2b2ae35
}

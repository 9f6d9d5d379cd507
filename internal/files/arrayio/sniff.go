package arrayio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
)

// A sniffer tells whether a raw file's values are the floats that they are taken for. Any bytes are some floats, so it
// compares four readings: floats or integers, in the order given or swapped. The reading under which the values take
// the fewest bits to describe is the likeliest.
//
// Each distinct value counts once, so zeros, fill values and masks neither hide the data nor outweigh it.
type sniffer struct {
	t          codec.Type
	order      ByteOrder
	statedType bool // whether the user or the name said that these are floats
	givenType  bool // whether the user did, so that only the byte order is in doubt

	seen           map[uint64]bool
	recent         [1 << 12]uint64 // a cache of seen, since a mask may have to be read to its end
	given, swapped reading
}

// All margins are in bits.
const (
	maxDistinct    = 1 << 16 // after so many values, the evidence so far decides
	decisiveMargin = 200     // a lead that chance does not give
	refusalMargin  = 6       // the least lead for which a file is refused, beside one bit for each value
)

func newSniffer(t codec.Type, hint Hint, isNamed bool) *sniffer {
	if t.IsComplex() {
		t = t.Wide()
	}
	r := reading{width: 8 * t.Size(), precision: 53}
	switch t {
	case codec.Float64:
	case codec.Float32:
		r.precision = 24
	default:
		// Only a user or a name gives such a type, so the byte order alone is in doubt.
		r.narrow, r.integerCost = t, math.Inf(1)
	}
	return &sniffer{
		t: t, order: hint.Order, statedType: isNamed || hint.Type != 0, givenType: hint.Type != 0,
		seen: map[uint64]bool{}, given: r, swapped: r,
	}
}

// checkFile looks at short runs from all over a file, and reads on only while those leave doubt.
func (s *sniffer) checkFile(file io.ReaderAt, size int) error {
	const runs, runSize = 256, 128
	buffer := make([]byte, min(size, pieceSize))
	for _, pass := range []struct{ step, length int }{
		{max(size/runs/runSize, 1) * runSize, runSize},
		{pieceSize, pieceSize},
	} {
		for offset := 0; offset < size && !s.hasDecided(); offset += pass.step {
			piece := buffer[:min(pass.length, size-offset)]
			if _, err := file.ReadAt(piece, int64(offset)); err != nil {
				return fmt.Errorf("cannot be read: %w", err)
			}
			s.add(piece)
		}
	}
	return s.verdict()
}

// checkStream returns a reader of the same values that fails once they prove not to be floats.
// That may be at the very end, since a stream can begin with any amount of zeros or fill.
func (s *sniffer) checkStream(name string, r io.Reader) io.Reader {
	var piece bytes.Buffer
	var refusal error
	return readerFunc(func(data []byte) (int, error) {
		if piece.Len() == 0 && refusal == nil {
			if s.hasDecided() {
				return r.Read(data)
			}
			if err := readPiece(&piece, r, s.t); err != nil {
				return 0, err
			}
			s.add(piece.Bytes())
			if piece.Len() < s.t.Size() || s.hasDecided() {
				refusal = s.verdict()
			}
		}
		if refusal != nil {
			return 0, fmt.Errorf("%s %w", name, refusal)
		}
		return piece.Read(data)
	})
}

func (s *sniffer) add(data []byte) {
	switch s.t.Size() {
	case 2:
		addWords(s, raw.View[uint16](data))
	case 4:
		addWords(s, raw.View[uint32](data))
	default:
		addWords(s, raw.View[uint64](data))
	}
}

func addWords[W uint16 | uint32 | uint64](s *sniffer, words []W) {
	for _, w := range words {
		word := uint64(w)
		slot := &s.recent[word*0x9e3779b97f4a7c15>>52] // Fibonacci hashing
		if *slot == word {
			continue
		}
		*slot = word
		swapped := bits.ReverseBytes64(word) >> (64 - s.given.width)
		if s.seen[word] || swapped == word {
			continue
		}
		s.seen[word] = true
		s.given.add(word)
		s.swapped.add(swapped)
		if s.hasDecided() {
			return
		}
	}
}

// A rival is another reading of the values, and by how much it beats the floats that they are taken for.
type rival struct {
	lead              float64
	integers, swapped bool
}

func (s *sniffer) bestRival() rival {
	// Large integers resemble floats of many magnitudes, so they are no reason to doubt a type that was stated.
	integerCost := func(r reading) float64 {
		if s.statedType && r.largeIntegers > len(s.seen)/16 {
			return math.Inf(1)
		}
		return r.integerCost
	}
	if s.givenType {
		// Subnormal floats have the bits of small integers, so either reading speaks for its byte order.
		cost := func(r reading) float64 { return min(r.floatCost, integerCost(r)) }
		return rival{lead: cost(s.given) - cost(s.swapped), swapped: true}
	}
	best := rival{lead: math.Inf(-1)}
	consider := func(cost float64, integers, swapped bool) {
		if lead := s.given.floatCost - cost; lead > best.lead && (!swapped || s.order == Unstated) {
			best = rival{lead, integers, swapped}
		}
	}
	consider(s.swapped.floatCost, false, true)
	consider(integerCost(s.given), true, false)
	consider(integerCost(s.swapped), true, true)
	return best
}

// hasDecided reports whether more values would be of no use. A lead for integers never decides it early: floats that
// rise from zero, as at the edge of a wave, begin as subnormals, which have the bits of small integers.
func (s *sniffer) hasDecided() bool {
	best, count := s.bestRival(), len(s.seen)
	return count >= maxDistinct || best.lead < -decisiveMargin ||
		!best.integers && best.lead > decisiveMargin+float64(count)
}

func (s *sniffer) verdict() error {
	best := s.bestRival()
	if best.lead <= refusalMargin+float64(len(s.seen)) {
		return nil
	}
	if !best.integers {
		return errors.New("looks big-endian: give --endian big, or --endian little if it is not")
	}
	kind := fmt.Sprint("int", s.given.width)
	if s.order == Big || best.swapped {
		kind = "big-endian " + kind
	}
	cure := "give --type i32 or u32"
	if s.given.width == 64 {
		cure = "integers of 64 bits cannot be compressed"
	}
	return fmt.Errorf("looks like %s values: %s; if they are floats, give --type %v", kind, cure, s.t)
}

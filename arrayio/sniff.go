package arrayio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"strconv"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/raw"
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

	seen           map[uint64]bool
	recent         [1 << 12]uint64 // a cache of seen, since a mask may have to be read to its end
	given, swapped reading
}

// All margins are in bits.
const (
	maxDistinct    = 1 << 16 // after so many values, the evidence so far decides
	decisiveMargin = 200     // a lead that chance does not give
	refusalMargin  = 5       // the least lead for which a file is refused, beside one bit for each value
)

func newSniffer(t codec.Type, order ByteOrder, statedType bool) *sniffer {
	return &sniffer{t: t, order: order, statedType: statedType, seen: map[uint64]bool{}}
}

// checkFile looks at short runs from all over a file, and reads on only while those leave doubt.
func (s *sniffer) checkFile(file io.ReaderAt, size int) error {
	const runs, runSize = 256, 128
	buffer := make([]byte, min(size, pieceSize))
	for _, pass := range []struct{ step, length int }{
		{max(size/runs/runSize, 1) * runSize, runSize},
		{pieceSize, pieceSize},
	} {
		for offset := 0; offset < size && !s.settled(); offset += pass.step {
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
			if s.settled() {
				return r.Read(data)
			}
			n, err := piece.ReadFrom(io.LimitReader(r, pieceSize))
			if err != nil {
				return 0, err
			}
			s.add(piece.Bytes())
			if n < pieceSize || s.settled() {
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
	if s.t == codec.Float32 {
		addWords(s, raw.View[uint32](data))
	} else {
		addWords(s, raw.View[uint64](data))
	}
}

func addWords[W uint32 | uint64](s *sniffer, words []W) {
	for _, w := range words {
		word := uint64(w)
		slot := &s.recent[word*0x9e3779b97f4a7c15>>52] // Fibonacci hashing
		if *slot == word {
			continue
		}
		*slot = word
		swapped := bits.ReverseBytes64(word) >> (64 - 8*s.t.Size())
		if s.seen[word] || swapped == word {
			continue
		}
		s.seen[word] = true
		s.given.add(word, s.t)
		s.swapped.add(swapped, s.t)
		if s.settled() {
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
	best := rival{lead: math.Inf(-1)}
	consider := func(cost float64, integers, swapped bool) {
		if lead := s.given.floatCost - cost; lead > best.lead && (!swapped || s.order == Unstated) {
			best = rival{lead, integers, swapped}
		}
	}
	// Large integers resemble floats of many magnitudes, so they are no reason to doubt a type that was stated.
	admits := func(r reading) bool { return !s.statedType || r.largeIntegers <= len(s.seen)/16 }
	consider(s.swapped.floatCost, false, true)
	if admits(s.given) {
		consider(s.given.integerCost, true, false)
	}
	if admits(s.swapped) {
		consider(s.swapped.integerCost, true, true)
	}
	return best
}

// settled reports whether more values would be of no use. A lead for integers never settles it early: floats that
// rise from zero, as at the edge of a wave, begin as subnormals, which have the bits of small integers.
func (s *sniffer) settled() bool {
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
	kind, order := fmt.Sprint("int", 8*s.t.Size()), "little"
	if s.order == Big || best.swapped {
		kind, order = "big-endian "+kind, "big"
	}
	return fmt.Errorf("looks like %s values, and only floats can be compressed: "+
		"if they are floats, give --type %v and --endian %s", kind, s.t, order)
}

// A reading sums the bits that it takes to describe the values of one byte order, as floats and as integers.
// The costs are those of a rough model of measured and simulated data. They need only tell it from noise.
type reading struct {
	floatCost, integerCost float64
	largeIntegers          int // those that are neither subnormals nor NaNs as floats

	exponent    int // of the last float that was finite and not zero
	hasExponent bool
}

func (r *reading) add(word uint64, t codec.Type) {
	width, precision := 64, 53
	x, integer := math.Float64frombits(word), int64(word)
	if t == codec.Float32 {
		width, precision = 32, 24
		x, integer = float64(math.Float32frombits(uint32(word))), int64(int32(word))
	}

	// An integer costs its length, and then its digits. The limits of the type serve as fill values.
	const lengthCost, limitCost = 4, 8
	magnitude := uint64(max(integer, ^integer))
	if length := bits.Len64(magnitude); magnitude >= 1<<(width-1)-2 {
		r.integerCost += limitCost
	} else {
		r.integerCost += float64(lengthCost + length)
		if length >= precision {
			r.largeIntegers++
		}
	}

	const specialCost, signCost = 5, 1
	switch {
	case x == 0 || math.IsInf(x, 0) || math.IsNaN(x) && bits.TrailingZeros64(word) == precision-2:
		r.floatCost += specialCost
	case math.IsNaN(x):
		r.floatCost += float64(width + specialCost) // A NaN with a payload is rarer than any number.
	default:
		r.floatCost += signCost + r.exponentCost(x, width) + significandCost(x, word, width, precision)
	}
}

// exponentCost is low for an exponent that is near the last one, or else near zero.
func (r *reading) exponentCost(x float64, width int) float64 {
	_, exponent := math.Frexp(x)
	distance := func(from int) float64 { return math.Abs(float64(exponent - from)) }
	chance := 8 / math.Pow(16+distance(0), 2)
	if r.hasExponent {
		chance = 0.2*chance + 0.35/math.Pow(1+distance(r.exponent), 2)
	}
	r.exponent, r.hasExponent = exponent, true

	// The ends of the type's range are where a byte of zeros or of ones lands, and where real data hardly ever lies.
	const edgeCost = 4
	edge := 1000.0
	if width == 32 {
		edge = 120
	}
	if distance(0) > edge {
		chance /= 1 << edgeCost
	}
	return -math.Log2(chance)
}

// significandCost is low for a number that has few binary digits, as whole numbers do, or few decimal ones.
func significandCost(x float64, word uint64, width, precision int) float64 {
	const choiceCost, countCost = 1, 4 // to say which form is used, and how many digits it has
	stored := precision - 1
	if magnitude := word &^ (1 << (width - 1)); magnitude < 1<<stored {
		stored = bits.Len64(magnitude) - 1 // A subnormal has fewer.
	}
	binary := stored - min(bits.TrailingZeros64(word), stored)

	// One power of two holds about 0.27 × 10ⁿ numbers of n decimal digits.
	digits, _, _ := bytes.Cut(strconv.AppendFloat(nil, math.Abs(x), 'e', -1, width), []byte("e"))
	decimal := float64(max(len(digits)-1, 1))*math.Log2(10) + math.Log2(0.27)

	return choiceCost + min(float64(stored), countCost+float64(binary), countCost+decimal)
}

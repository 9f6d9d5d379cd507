package refine

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/arithmetic"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
)

// reachFlag marks, in the count of the piles, that the first reaches either side of zero.
const reachFlag = 0x80

var errDamaged = damage.Errorf("the frame's refinement is malformed")

// A layout is what all of a refinement's segments are coded by.
type layout struct {
	row      int // the length of the array's rows
	usualGap int
}

// appendTo writes what docs/spec/format.md describes.
func (r *refinement[T]) appendTo(dst []byte, row int) []byte {
	gaps := make([][]uint16, r.segments())
	eachSegment(len(r.moves), func(segment, start, end int) {
		gaps[segment] = gapsOf(r.classes[start:end], r.moves[start:end])
	})
	l := layout{row, mostCommon(gaps)}
	count := byte(len(r.piles.centres))
	if r.piles.reach > 0 {
		count |= reachFlag
	}
	dst = binary.AppendUvarint(append(append(dst, count), raw.View[byte](r.piles.centres)...), uint64(l.usualGap))
	coded := make([][]byte, r.segments())
	eachSegment(len(r.moves), func(segment, start, end int) {
		if moves := r.moves[start:end]; hasMoves(moves) {
			m := model{Coder: arithmetic.NewEncoder(), layout: l}
			r.code(&m, r.decoded[start:end], r.classes[start:end], moves, gaps[segment])
			// The coder drops zeros at the end, and no bytes at all would mean no moves.
			if coded[segment] = m.Finish(); len(coded[segment]) == 0 {
				coded[segment] = []byte{0}
			}
		}
	})
	for _, data := range coded {
		dst = append(binary.AppendUvarint(dst, uint64(len(data))), data...)
	}
	return dst
}

// gapsOf returns, for each loose value that moves, the count of those that stay before it.
func gapsOf(classes []class, moves []move) []uint16 {
	gaps, gap := make([]uint16, 0, countMoves(moves)), 0
	for i, own := range classes {
		if own != loose {
			continue
		} else if gap++; moves[i] != stay {
			gaps, gap = append(gaps, uint16(gap-1)), 0
		}
	}
	return gaps
}

// mostCommon returns the least of the gaps that are as common as any.
func mostCommon(gaps [][]uint16) int {
	counts := []int{0}
	for _, own := range gaps {
		for _, gap := range own {
			if lacking := int(gap) + 1 - len(counts); lacking > 0 {
				counts = append(counts, make([]int, lacking)...)
			}
			counts[gap]++
		}
	}
	return slices.Index(counts, slices.Max(counts))
}

// parse returns a refinement that has only its piles, with its usual gap and the bytes of each segment of n values.
func parse[T codec.Float](g *grid[T], data []byte, n int) (r *refinement[T], gap int, coded [][]byte, err error) {
	number := func(most int) int {
		x, size := binary.Uvarint(data)
		if size <= 0 || x > uint64(most) {
			err = errDamaged
			return 0
		}
		data = data[size:]
		return int(x)
	}
	take := func(size int) (part []byte) {
		if size > len(data) {
			err = errDamaged
			return nil
		}
		part, data = data[:size], data[size:]
		return part
	}
	first := take(1)
	if err != nil || first[0]&^reachFlag > maxPiles {
		return nil, 0, nil, errDamaged
	}
	r = &refinement[T]{grid: g, piles: piles[T]{centres: make([]T, first[0]&^reachFlag)}}
	copy(raw.View[byte](r.piles.centres), take(len(r.piles.centres)*raw.Size[T]()))
	if first[0]&reachFlag != 0 {
		r.piles.reach = g.signReach()
	}
	gap, coded = number(segmentLen), make([][]byte, parallel.Count(n, segmentLen))
	for i := range coded {
		coded[i] = take(number(len(data)))
	}
	if len(data) > 0 || first[0] == reachFlag {
		err = errDamaged
	}
	return r, gap, coded, err
}

func apply[T codec.Float](dst codec.Array, g *grid[T], data []byte) error {
	r, usualGap, coded, err := parse(g, data, dst.Shape.Len())
	if err != nil {
		return err
	}
	size, isWide := dst.Type.Size(), dst.Type == dst.Type.Wide()
	return parallel.Ranges(len(coded), 1, func(segment, _ int) error {
		if len(coded[segment]) == 0 {
			return nil
		}
		part := codec.Array{Type: dst.Type, Data: dst.Data[segment*segmentLen*size:]}
		part.Data = part.Data[:min(len(part.Data), segmentLen*size)]
		ys := raw.View[T](part.Widened().Data)
		moves, classes := make([]move, len(ys)), make([]class, len(ys))
		r.classify(classes, ys)
		m := model{Coder: arithmetic.NewDecoder(coded[segment]), layout: layout{rowLen(dst.Shape), usualGap}}
		if !r.code(&m, ys, classes, moves, nil) {
			return errDamaged
		}
		for i, m := range moves {
			if m != stay && isWide {
				ys[i] = g.after(ys[i], m)
			} else if m != stay {
				part.Set(i, float64(g.after(ys[i], m)))
			}
		}
		return nil
	})
}

// code takes a segment's moves through a model, either way. Only an encoder has the gaps. It reports false for damage.
func (r *refinement[T]) code(m *model, ys []T, classes []class, moves []move, gaps []uint16) bool {
	if len(r.piles.centres) > 0 {
		codePiles(m, ys, classes, moves)
	}
	at, last := -1, stay
	for k := range m.number(&m.count, len(gaps)) {
		gap := 0
		if gaps != nil {
			gap = int(gaps[k])
		}
		for gap = m.gap(gap); gap >= 0; {
			if at++; at == len(ys) {
				return false
			} else if classes[at] == loose {
				gap--
			}
		}
		if !m.bit(&m.sameLoose, moves[at] == last) {
			last = move(m.RawBits(uint64(uint8(moves[at])), 8))
		}
		moves[at] = last
	}
	return true
}

// What a value is to its neighbours. The first three also number the sides that a move can be on.
const (
	stays = iota
	rises
	falls
	positive // and in no pile
	other
	states
)

func (m move) state() uint8 {
	if m > 0 {
		return rises
	} else if m < 0 {
		return falls
	}
	return stays
}

// codePiles codes whether each member moves as the last of its pile did, by what its neighbours are.
func codePiles[T codec.Float](m *model, ys []T, classes []class, moves []move) {
	var last [maxPiles]move
	var lastOnSide [maxPiles][3]move
	seen, row := make([]uint8, len(ys)), m.row
	for i, y := range ys {
		pile := classes[i]
		if pile >= loose {
			if seen[i] = other; y > 0 {
				seen[i] = positive
			}
			continue
		}
		var left, above, aboveRight uint8 = other, other, other
		if i > 0 {
			left = seen[i-1]
		}
		if i >= row && row > 1 {
			above, aboveRight = seen[i-row], seen[i-row+1]
		}
		own, before := moves[i], last[pile].state()
		if m.bit(&m.sameMember[before][max(left, falls)-falls][above][aboveRight], own == last[pile]) {
			own = last[pile]
		} else if m.bit(&m.stays[before], own == stay) {
			own = stay
		} else {
			side := falls
			if m.bit(&m.rises[before], own > 0) {
				side = rises
			}
			if known := &lastOnSide[pile][side]; m.bit(&m.sameLevel, own == *known) {
				own = *known
			} else {
				own = move(m.RawBits(uint64(uint8(own)), 8))
				*known = own
			}
		}
		moves[i], last[pile], seen[i] = own, own, own.state()
	}
}

// A model is the chances that a segment has learnt.
type model struct {
	arithmetic.Coder
	layout

	sameMember           [3][3][states][states]chance
	stays, rises         [3]chance
	sameLevel, sameLoose chance
	isLong               chance
	count, long, short   numbers
}

// A chance is that of a one, less a half, in units of 2⁻³². Its zero value is even.
type chance struct {
	lean int32
	seen uint8
}

// slowest is the shift of the rate at which a chance learns in the end.
const slowest = 8

func (m *model) bit(c *chance, isOne bool) bool {
	p := uint32(c.lean) + 1<<31
	isOne = m.Bit(isOne, max(p>>(32-arithmetic.ChanceBits), 1))
	shift := bits.Len8(c.seen + 1)
	if shift < slowest {
		c.seen++
	}
	if isOne {
		p += ^p >> shift
	} else {
		p -= p >> shift
	}
	c.lean = int32(p - 1<<31)
	return isOne
}

// numberBits are enough for one more than a segment's length.
const numberBits = 17

// numbers are the chances of each step in the unary length of a number.
type numbers [numberBits]chance

// number codes x + 1 as its length in unary, and then its other bits.
func (m *model) number(chances *numbers, x int) int {
	length := 0
	for length < numberBits && m.bit(&chances[length], (x+1)>>(length+1) != 0) {
		length++
	}
	return (1<<length | int(m.RawBits(uint64(x+1), length))) - 1
}

func (m *model) gap(gap int) int {
	if m.bit(&m.isLong, gap >= m.usualGap) {
		return m.usualGap + m.number(&m.long, gap-m.usualGap)
	}
	return m.number(&m.short, gap)
}

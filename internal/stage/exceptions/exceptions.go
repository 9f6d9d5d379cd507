// Package exceptions stores the values of a strip that have no code: NaN, infinities, fill values, and any value
// that quantizing would take past the bound. They cannot overflow, since each strip has its own section.
//
// Most exceptions are a mask that repeats one value, so a section names up to two values once, and lists the rest.
package exceptions

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

// The kinds of section, in the low bits of its first word. The strip's note is in the others.
const (
	none      = iota // a note only
	oneValue         // a set, and the value of all its members
	twoValues        // then a subset that has the first value, and the value of the rest
	listed           // as twoValues, but each of the rest has its own value

	kindBits = 2
)

// Hide gives each missed value the code of a close neighbour, so that it does not disturb predictions.
// That is the value `stride` places earlier, or else the first coded value of the nearest block that has one.
func Hide(codes *tile.Strip, missed, valid *tile.Mask, stride int) {
	if *missed == (tile.Mask{}) {
		return
	}
	var seed uint32
	first := func(b int) {
		if coded := valid[b] &^ missed[b]; coded != 0 {
			seed = codes[b][bits.TrailingZeros32(coded)]
		}
	}
	for b := len(codes) - 1; b >= 0; b-- {
		first(b)
	}
	for b := range codes {
		first(b)
		for m := missed[b]; m != 0; m &= m - 1 {
			if i := bits.TrailingZeros32(m); i < stride {
				codes[b][i] = seed
			} else {
				codes[b][i] = codes[b][i-stride]
			}
		}
	}
}

// Encode appends a strip's section to dst: nothing, if no value is missed and the note is zero.
// It stores what settle makes of each value. It also reports whether every valid value is an exception
// that has the bits of `only`.
func Encode[T codec.Float](dst []uint32, settle func(T) T, values *transfer.Values[T],
	missed, valid *tile.Mask, note dual.Note, only T,
) (section []uint32, uniform bool) {
	if *missed == (tile.Mask{}) {
		if note != 0 {
			dst = append(dst, uint32(note)<<kindBits)
		}
		return dst, *valid == tile.Mask{}
	}
	head := len(dst)
	dst = appendSet(append(dst, uint32(note)<<kindBits), missed, valid)
	first, common, rest := split(values, missed)
	dst = appendValue(dst, settle(first))
	if rest == (tile.Mask{}) {
		dst[head] |= oneValue
		return dst, *missed == *valid && raw.Bits(first) == raw.Bits(only)
	}
	dst = appendSet(dst, &common, missed)
	if second, _, others := split(values, &rest); others == (tile.Mask{}) {
		dst[head] |= twoValues
		return appendValue(dst, settle(second)), false
	}
	dst[head] |= listed
	for b, i := range tile.Members(&rest) {
		dst = appendValue(dst, settle(values[b][i]))
	}
	return dst, false
}

// split guesses the commonest value of a set: the first in the block that has most members.
// It returns that value, the members that have its bits, and the others.
func split[T codec.Float](values *transfer.Values[T], set *tile.Mask) (value T, same, others tile.Mask) {
	fullest := 0
	for b, m := range set {
		if bits.OnesCount32(m) > bits.OnesCount32(set[fullest]) {
			fullest = b
		}
	}
	value = values[fullest][bits.TrailingZeros32(set[fullest])]
	for b, m := range set {
		for ; m != 0; m &= m - 1 {
			if i := bits.TrailingZeros32(m); raw.Bits(values[b][i]) == raw.Bits(value) {
				same[b] |= 1 << i
			}
		}
		others[b] = set[b] &^ same[b]
	}
	return value, same, others
}

// appendSet writes a subset of parent: the blocks that have all of theirs, those that have some, and the latter's
// masks.
func appendSet(dst []uint32, set, parent *tile.Mask) []uint32 {
	at := len(dst)
	dst = append(dst, 0, 0)
	for b, m := range set {
		switch m {
		case 0:
		case parent[b]:
			dst[at] |= 1 << b
		default:
			dst[at+1] |= 1 << b
			dst = append(dst, m)
		}
	}
	return dst
}

func appendValue[T codec.Float](dst []uint32, x T) []uint32 {
	word := raw.Bits(x)
	if raw.Size[T]() == 4 {
		return append(dst, uint32(word))
	}
	return append(dst, uint32(word), uint32(word>>32))
}

// Note returns the note of the strip that has this section.
func Note(section []uint32) dual.Note {
	if len(section) == 0 {
		return 0
	}
	return dual.Note(section[0]) >> kindBits
}

// Patch writes a section's exceptions over values. It returns their set, and whether the section is well formed.
func Patch[T codec.Float](values *transfer.Values[T], section []uint32, valid *tile.Mask) (all tile.Mask, ok bool) {
	if len(section) == 0 {
		return all, true
	}
	r := reader{words: section, at: 1}
	kind := section[0] & (1<<kindBits - 1)
	if kind == none {
		return all, len(section) == 1
	}
	all = r.set(valid)
	missed := all
	value := readValue[T](&r)
	each := func(set *tile.Mask, next func() T) {
		for b, i := range tile.Members(set) {
			values[b][i] = next()
		}
	}
	each(&missed, func() T { return value })
	if kind != oneValue {
		for b, common := range r.set(&missed) {
			missed[b] &^= common
		}
		if kind == twoValues {
			value = readValue[T](&r)
			each(&missed, func() T { return value })
		} else {
			each(&missed, func() T { return readValue[T](&r) })
		}
	}
	return all, r.at == len(section)
}

// A reader yields zeros past the end of its words, and goes on counting.
type reader struct {
	words []uint32
	at    int
}

func (r *reader) word() uint32 {
	if r.at++; r.at > len(r.words) {
		return 0
	}
	return r.words[r.at-1]
}

func (r *reader) set(parent *tile.Mask) (set tile.Mask) {
	all, some := r.word(), r.word()
	for b := range set {
		if some>>b&1 != 0 {
			set[b] = parent[b] & r.word()
		} else if all>>b&1 != 0 {
			set[b] = parent[b]
		}
	}
	return set
}

func readValue[T codec.Float](r *reader) T {
	words := [2]uint32{r.word()}
	if raw.Size[T]() == 8 {
		words[1] = r.word()
	}
	return raw.View[T](words[:])[0]
}

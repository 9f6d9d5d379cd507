package ans

import (
	"math/bits"
	"sync"

	"github.com/gosz/gosz/internal/base/records"
)

// Costs are in 4,096ths of a bit.
const costBits = 12

// costs has that of each frequency.
var costs = sync.OnceValue(func() *[slots + 1]uint16 {
	var all [slots + 1]uint16
	for frequency := 1; frequency <= slots; frequency++ {
		whole := bits.Len(uint(frequency)) - 1
		log, mantissa := whole, uint64(frequency)<<(30-whole)
		for range costBits {
			mantissa = mantissa * mantissa >> 30
			carry := mantissa >> 31
			log, mantissa = 2*log+int(carry), mantissa>>carry
		}
		all[frequency] = uint16(scaleBits<<costBits - log)
	}
	return &all
})

// A choice is a context's table as it is stored: a built-in one, or else its own, by how that differs from one.
//
// An own table is the roots of its shares, in which an error of one costs every symbol about the same.
type choice struct {
	builtin int
	isOwn   bool
	norm    uint32 // of the roots
	roots   [maxSymbols]uint8
}

const (
	maxRoot, maxNorm = 255, 4095
	// The orders of the codes of the built-in table's distance from the default, and of the norm.
	distanceOrder, normOrder = 1, 4
	// One bit tells whether so many symbols all lack a share.
	bunchLen = 8
	// A root is no finer than its count can tell: it is that of the count over this.
	countsInShare = 3
)

// choose returns the table for a context's counts, and about what its symbols then cost, raw bits included.
func (c context) choose(counts []uint32) (chosen choice, cost uint64) {
	var found [maxSymbols]uint8
	var total, rawBits uint64
	used, most := found[:0], uint32(0)
	for s, width := range c.widths {
		if count := counts[s]; count > 0 {
			used, most = append(used, uint8(s)), max(most, count)
			total, rawBits = total+uint64(count), rawBits+uint64(count)*uint64(width)
		}
	}
	if total == 0 {
		return choice{builtin: c.usual}, 0
	}
	costIn := func(builtin int) (cost uint64) {
		for _, s := range used {
			cost += uint64(counts[s]) * uint64(c.builtins[builtin].costs[s])
		}
		return cost
	}
	own, usualCost := choice{builtin: c.usual, isOwn: true}, costIn(c.usual)
	cost = usualCost
	for _, direction := range [...]int{1, -1} {
		for next := own.builtin + direction; next >= 0 && next < Builtins; next += direction {
			nextCost := costIn(next)
			if nextCost >= cost {
				break
			}
			own.builtin, cost = next, nextCost
		}
	}
	chosen.builtin = own.builtin
	stored := uint64(1+records.SignedLen(int32(own.builtin-c.usual), distanceOrder)) << costBits
	if usualCost <= cost+stored {
		chosen.builtin, cost, stored = c.usual, usualCost, 0
	}

	// Rounding a root costs about a bit.
	ownCost, squares, byFrequency := uint64(len(used))<<costBits, uint32(0), costs()
	for _, s := range used {
		count := uint64(counts[s])
		ownCost += count * uint64(byFrequency[max((count*slots+total/2)/total, 1)])
		share := count * 4 * maxRoot * maxRoot / uint64(max(most, countsInShare*maxRoot*maxRoot))
		r := max((root(uint32(share))+1)/2, 1)
		own.roots[s], squares = uint8(r), squares+r*r
	}
	own.norm = root(squares)
	if ownCost < cost+stored && ownCost+uint64(c.ownLen(&own))<<costBits < cost+stored {
		chosen, cost = own, ownCost
	}
	return chosen, cost + rawBits<<costBits
}

// expected returns the root that a symbol would have in the built-in table, and the order of its code.
func (c context) expected(own *choice, s int) (r int32, order int) {
	r = int32(min((own.norm*uint32(c.builtins[own.builtin].roots[s])+512)>>10, maxRoot))
	return r, max(bits.Len32(uint32(r))-2, 0)
}

// hasShare reports whether a symbol has one, in the bunch that starts at `first`.
func (own *choice) hasShare(first int) bool {
	var all uint8
	for _, r := range own.roots[first:min(first+bunchLen, maxSymbols)] {
		all |= r
	}
	return all != 0
}

// ownLen returns the bits that an own table takes, but for the first.
func (c context) ownLen(own *choice) int {
	n := 1 + records.SignedLen(int32(own.builtin-c.usual), distanceOrder) +
		records.SignedLen(records.Unzigzag(own.norm), normOrder)
	for first := 0; first < len(c.widths); first += bunchLen {
		if n++; own.hasShare(first) {
			for s := first; s < min(first+bunchLen, len(c.widths)); s++ {
				r, order := c.expected(own, s)
				n += records.SignedLen(int32(own.roots[s])-r, order)
			}
		}
	}
	return n
}

func (c context) write(w *records.Writer, own *choice) {
	if !w.PutFlag(own.isOwn || own.builtin != c.usual) {
		return
	}
	w.PutFlag(own.isOwn)
	if w.PutSigned(int32(own.builtin-c.usual), distanceOrder); !own.isOwn {
		return
	}
	w.PutSigned(records.Unzigzag(own.norm), normOrder)
	for first := 0; first < len(c.widths); first += bunchLen {
		if w.PutFlag(own.hasShare(first)) {
			for s := first; s < min(first+bunchLen, len(c.widths)); s++ {
				r, order := c.expected(own, s)
				w.PutSigned(int32(own.roots[s])-r, order)
			}
		}
	}
}

// read is the inverse of write. Any bits give some table.
func (c context) read(r *records.Reader) (own choice) {
	if own.builtin = c.usual; r.Take(1) == 0 {
		return own
	}
	own.isOwn = r.Take(1) == 1
	if own.builtin = min(max(c.usual+int(r.TakeSigned(distanceOrder)), 0), Builtins-1); !own.isOwn {
		return own
	}
	own.norm = min(records.Zigzag(r.TakeSigned(normOrder)), maxNorm)
	for first := 0; first < len(c.widths); first += bunchLen {
		if r.Take(1) == 1 {
			for s := first; s < min(first+bunchLen, len(c.widths)); s++ {
				expected, order := c.expected(&own, s)
				own.roots[s] = uint8(min(max(expected+r.TakeSigned(order), 0), maxRoot))
			}
		}
	}
	return own
}

func (c context) partsOf(own *choice) [maxSymbols]part {
	var squares shares
	for s, r := range own.roots[:len(c.widths)] {
		squares[s] = uint32(r) * uint32(r)
	}
	return c.deal(&squares)
}

// loadCoding sets the context's entries among a group's.
func (c context) loadCoding(entries []uint32, own *choice) {
	if own.isOwn {
		c.setCoding(entries[c.entry:], new(c.partsOf(own)))
	} else {
		copy(entries[c.entry:], c.builtins[own.builtin].coding[:len(c.widths)])
	}
}

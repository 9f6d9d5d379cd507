package multilevel

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A mask's bits are coded against a guess from two neighbours. The context is where those two differ. Where they agree
// throughout, it is the first if no bit is guessed to be set, and otherwise one of these.
const fullMaskContext, mixedMaskContext = firstMaskContext + 16, firstMaskContext + 17

// A maskRow is a row of a tile in one mask. A lane's bits are those of its quads, one after the other.
type maskRow struct {
	bits, guesses [ans.Lanes]uint8
	evens         [ans.Lanes]uint8 // of class 0
	at            [ans.Lanes]int   // of each lane's column
	contexts      [2 * ans.Lanes]uint32
}

// oddBits returns those of a column.
func oddBits(x uint8) uint8 {
	x = x >> 1 & 0x55
	x = (x | x>>1) & 0x33
	return (x | x>>2) & 0xf
}

// spreadBits moves four bits to the even places of a column.
func spreadBits(x uint8) uint8 {
	x = (x | x<<2) & 0x33
	return (x | x<<1) & 0x55
}

// guess sets all of a row but its bits, which must still be those of the row before.
func (c *coder[T]) guess(m *maskRow, mask, row int) {
	t, shift := &c.tile, columnLen*mask
	t.enter(row)
	clear(m.bits[t.lanes:])
	for i := range m.contexts {
		m.contexts[i] = idleContext
	}
	for n := range t.spans {
		s := &t.spans[n]
		distances, count := t.neighbours(s, row)
		for i := range s.count {
			lane, at := s.lane+i, s.at+row*t.stride+i
			a, b := m.bits[lane], m.bits[lane]
			if t.class == 0 {
				a, b = t.evenBits(s.upAt+row*t.upStride+i, t.placeOf(s, row, i), shift)
				m.evens[lane] = a
			} else if count > 0 {
				a, b = uint8(t.masks[at+distances[count-2]]>>shift), uint8(t.masks[at+distances[count-1]]>>shift)
			}
			guess := a
			if t.class == 3 {
				guess = a&b | (a^b)&uint8(t.masks[at+distances[0]]>>shift)
			}
			m.at[lane], m.guesses[lane] = at, guess
			m.contexts[lane] = maskContext(guess&15, (a^b)&15)
			m.contexts[ans.Lanes+lane] = maskContext(guess>>4, (a^b)>>4)
		}
	}
}

// evenBits returns the bits before and after the odd places of a row's column x, from half a column of the level above.
func (t *tile[T]) evenBits(half, x, shift int) (before, after uint8) {
	halves := t.above.nx / 4
	if x >= halves {
		return 0, 0
	}
	of := func(half int) uint8 { return uint8(t.above.masks[half/2]>>(shift+half%2*4)) & 15 }
	before = of(half)
	if x+1 == halves {
		return before, before>>1 | before&8
	}
	return before, before>>1 | of(half+1)&1<<3
}

func maskContext(guess, doubt uint8) uint32 {
	switch {
	case doubt != 0 || guess == 0:
		return firstMaskContext + uint32(doubt)
	case guess == 15:
		return fullMaskContext
	}
	return mixedMaskContext
}

// eachRoundOfOthers calls f while a lane has a set bit left, with where each lane's last lies in the wide plane.
// It first sets the lanes' raw widths, which are zero for those that have none.
func (c *coder[T]) eachRoundOfOthers(m *maskRow, f func(places *[ans.Lanes]int)) {
	for left := m.bits; left != [ans.Lanes]uint8{}; {
		var places [ans.Lanes]int
		for lane, set := range left {
			if c.rawWidths[lane] = 0; set == 0 {
				continue
			}
			place := bits.Len8(set) - 1
			if left[lane] &^= 1 << place; c.tile.class == 0 {
				place = 2*place + 1
			}
			places[lane], c.rawWidths[lane] = wideAt(m.at[lane]*columnLen+place), valueBits[T]()
		}
		f(&places)
	}
}

// listMask appends the steps of one mask of the tile in hand.
func (c *coder[T]) listMask(steps []uint16, mask int) []uint16 {
	t, m := &c.tile, new(maskRow)
	for row := range t.rows {
		c.guess(m, mask, row)
		for lane, at := range m.at[:t.lanes] {
			if m.bits[lane] = uint8(t.masks[at] >> (columnLen * mask)); t.class == 0 {
				m.bits[lane] = oddBits(m.bits[lane])
			}
		}
		var own []uint16
		steps, own = extend(steps, t.quads()*ans.Lanes)
		for i := range own {
			if own[i] = idleEntry; m.contexts[i] != idleContext {
				symbol := (m.bits[i%ans.Lanes] ^ m.guesses[i%ans.Lanes]) >> (i / ans.Lanes * 4) & 15
				own[i] = uint16(firstMaskEntry+(m.contexts[i]-firstMaskContext)*maskSymbols) + uint16(symbol)
			}
		}
		if mask == len(c.masks.values) {
			c.eachRoundOfOthers(m, func(places *[ans.Lanes]int) {
				for lane, place := range places {
					c.rawBits[lane] = raw.Bits(t.wide[place])
				}
				steps = ans.AppendRaw(steps, idleEntry, &c.rawBits, &c.rawWidths)
			})
		}
	}
	return steps
}

// decodeMask is the inverse of [coder.listMask].
func (c *coder[T]) decodeMask(d *ans.Decoder, mask int) {
	t, m, count := &c.tile, new(maskRow), c.tile.quads()*ans.Lanes
	var symbols [2 * ans.Lanes]uint32
	for row := range t.rows {
		c.guess(m, mask, row)
		d.Steps(symbols[:count], m.contexts[:count])
		for lane, at := range m.at[:t.lanes] {
			m.bits[lane] = m.guesses[lane] ^ uint8(symbols[lane]>>stepBits|symbols[ans.Lanes+lane]>>stepBits<<4)
			column := m.bits[lane]
			if t.class == 0 {
				column = spreadBits(m.evens[lane]) | spreadBits(column)<<1
			}
			t.masks[at] |= uint32(column) << (columnLen * mask)
		}
		if mask == len(c.masks.values) {
			c.eachRoundOfOthers(m, func(places *[ans.Lanes]int) {
				d.Raw(&c.rawBits, &c.rawWidths)
				for lane, place := range places {
					if c.rawWidths[lane] > 0 {
						t.wide[place] = raw.FromBits[T](c.rawBits[lane])
					}
				}
			})
		}
	}
}

// idleMasked leaves out the quads of a row whose places are all in masks.
func (c *coder[T]) idleMasked(row int) {
	t := &c.tile
	for _, s := range t.spans {
		for i, masks := range t.masks[s.at+row*t.stride:][:s.count] {
			set := anyMask(masks)
			if t.class == 0 {
				set = oddBits(set)
			}
			for quad := range 2 {
				if set>>(4*quad)&15 == 15 {
					c.row.Contexts[quad][s.lane+i] = idleContext
				}
			}
		}
	}
}

package multilevel

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A coder takes tiles, in either direction. It works on one row of all lanes at a time.
type coder[T codec.Float] struct {
	*pyramid[T]
	*lookups
	tile  tile[T]
	row   simd.QuadRow
	queue simd.Queue

	// The raw bits that a step leaves for later, and how many each lane has in all.
	rawBits   [ans.Lanes]uint64
	rawWidths [ans.Lanes]uint8
}

// These work on the bytes of a word side by side.
const (
	lowBits   = 0x0101010101010101
	evenBytes = 0x00ff00ff00ff00ff
)

func joined(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }

// sizesOf returns the magnitude of each code.
func sizesOf(codes uint64) uint64 {
	negative := codes >> 7 & lowBits
	return (codes ^ negative*0xff) + negative
}

// atLeast returns a 1 for each size that is at least n.
func atLeast(sizes, n uint64) uint64 { return (sizes + (0x80-n)*lowBits) >> 7 & lowBits }

// pairSums returns the sum of each two bytes, in 16 bits.
func pairSums(x uint64) uint64 { return x&evenBytes + x>>8&evenBytes }

// packBits returns the lowest bit of each byte, which must be its only one.
func packBits(x uint64) uint32 { return uint32(x * 0x0102040810204080 >> 56) }

// oddBytes returns those of a column.
func oddBytes(x uint64) uint32 {
	x = x >> 8 & evenBytes
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}

// spreadBytes moves four bytes to the even places of a column.
func spreadBytes(word uint32) uint64 {
	x := (uint64(word) | uint64(word)<<16) & 0x0000ffff0000ffff
	return (x | x<<8) & evenBytes
}

// start takes up a tile.
func (c *coder[T]) start(p *pass, number int) {
	c.tile.aim(c.pyramid, p, number)
	r := &c.row
	r.Quads, r.Evens, r.Class = [2][ans.Lanes]uint32{}, [ans.Lanes]uint32{}, p.class
	for _, s := range c.tile.all {
		for i := range s.count {
			r.At[s.lane+i] = uint32(s.at + i)
		}
	}
}

// findContexts sets those of a row's quads, and of their tokens. The quads must still be those of the row before.
func (c *coder[T]) findContexts(row int) {
	t, r, columns := &c.tile, &c.row, columnsOf(c.tile.codes)
	t.enter(row)
	r.Lanes = t.lanes
	for i := range t.spans {
		s := &t.spans[i]
		if t.class == 0 {
			// The columns that fill up a line's last row have no places in the level above.
			count := min(s.count, t.above.nx/4-t.placeOf(s, row, 0))
			copy(r.Evens[s.lane:][:count], raw.View[uint32](t.above.codes)[s.upAt+row*t.upStride:])
			clear(r.Evens[s.lane+count : s.lane+s.count])
		}
		distances, count := t.neighbours(s, row)
		for k, distance := range distances[:count] {
			copy(r.Near[k][s.lane:][:s.count], columns[s.at+row*t.stride+distance:])
		}
		r.NearCount = count
	}
	if !r.FindContexts(idleContext) {
		findContexts(r)
	}
	if t.masks != nil {
		c.idleMasked(row)
	}
}

func findContexts(r *simd.QuadRow) {
	for lane := range r.Lanes {
		before := sizesOf(joined(r.Quads[0][lane], r.Quads[1][lane]))
		sums := pairSums(atLeast(before, 1) + atLeast(before, leastBig))
		if r.Class == 0 {
			sums += pairSums(sizesOf(uint64(r.Evens[lane])))
		}
		for k := range r.NearCount {
			sums += pairSums(sizesOf(r.Near[k][lane]))
		}
		for quad := range r.Contexts {
			left, right := uint16(sums>>(32*quad)), uint16(sums>>(32*quad+16))
			r.Contexts[quad][lane] = uint32(6*min(bits.Len16(left), 5) + min(bits.Len16(right), 5))
			r.Sums[quad][lane] = uint32(left + right)
		}
	}
	for lane := r.Lanes; lane < ans.Lanes; lane++ {
		r.Contexts[0][lane], r.Contexts[1][lane] = idleContext, idleContext
	}
}

// listQuads appends the steps of a row's quads, and returns how many of its residuals are not zero.
func (c *coder[T]) listQuads(steps []uint16, row int) (_ []uint16, nonzeros int) {
	t, r := &c.tile, &c.row
	for _, s := range t.spans {
		copy(r.Columns[s.lane:][:s.count], columnsOf(t.codes)[s.at+row*t.stride:])
	}
	steps, own := extend(steps, t.quads()*ans.Lanes)
	nonzeros, isDone := r.List(own, c.quadSteps[:], idleContext, idleEntry)
	if !isDone {
		nonzeros = c.listPlainly(own)
	}
	if t.class == 0 {
		c.storeRow(row)
	}
	return steps, nonzeros
}

func (c *coder[T]) listPlainly(steps []uint16) (nonzeros int) {
	r := &c.row
	for lane, column := range r.Columns[:r.Lanes] {
		r.Quads[0][lane], r.Quads[1][lane] = uint32(column), uint32(column>>32)
		if r.Class == 0 {
			r.Quads[0][lane], r.Quads[1][lane] = oddBytes(column), 0
		}
	}
	for i := range steps {
		context, quad := r.Contexts[i/ans.Lanes][i%ans.Lanes], uint64(r.Quads[i/ans.Lanes][i%ans.Lanes])
		if steps[i] = idleEntry; context == idleContext {
			continue
		}
		sizes := sizesOf(quad)
		digits := atLeast(sizes, 1) + atLeast(sizes, leastBig)
		symbol := uint32(digits) * 0x0103091b >> 24
		steps[i] = uint16(context*quadSymbols) + c.quadSteps[symbol<<stepBits|packBits(quad>>7&lowBits)]
		nonzeros += bits.OnesCount64(atLeast(sizes, 1))
	}
	r.HasBig = 0
	for lane := range r.Lanes {
		if atLeast(sizesOf(joined(r.Quads[0][lane], r.Quads[1][lane])), leastBig) != 0 {
			r.HasBig |= 1 << lane
		}
	}
	return nonzeros
}

// decodeQuads stores a row with the size 2 for each big place.
func (c *coder[T]) decodeQuads(d *ans.Decoder, row int) {
	r, count := &c.row, c.tile.quads()*ans.Lanes
	symbols := raw.Cast[uint32](raw.BytesOf(&r.Quads))[:count]
	r.HasBig = d.Steps(symbols, raw.Cast[uint32](raw.BytesOf(&r.Contexts))[:count])
	if !r.Expand(c.quadCodes[:]) {
		for i, symbol := range symbols {
			symbols[i] = c.quadCodes[symbol]
		}
	}
	c.storeRow(row)
}

// storeRow puts a row's quads in the store. In class 0 they go between the codes of the level above.
func (c *coder[T]) storeRow(row int) {
	t, r := &c.tile, &c.row
	if !r.Join() {
		for lane := range r.Lanes {
			if r.Columns[lane] = joined(r.Quads[0][lane], r.Quads[1][lane]); t.class == 0 {
				r.Columns[lane] = spreadBytes(r.Evens[lane]) | spreadBytes(r.Quads[0][lane])<<8
			}
		}
	}
	for i := range t.spans {
		s := &t.spans[i]
		// The level above may have places where this one has none.
		if last := t.nx / columnLen; t.class == 0 && t.nx%columnLen != 0 {
			if i := last - t.placeOf(s, row, 0); i >= 0 && i < s.count {
				r.Columns[s.lane+i] &= 1<<32 - 1
			}
		}
		copy(columnsOf(t.codes)[s.at+row*t.stride:], r.Columns[s.lane:][:s.count])
	}
}

// extend returns a slice with n more elements, and those.
func extend(steps []uint16, n int) (all, added []uint16) {
	if len(steps)+n > cap(steps) {
		steps = append(make([]uint16, 0, 2*cap(steps)+n), steps...)
	}
	return steps[:len(steps)+n], steps[len(steps) : len(steps)+n]
}

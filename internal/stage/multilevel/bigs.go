package multilevel

import (
	"math/bits"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A column that has big places waits in a queue until there is one for each lane, so that rare ones cost few steps.

// lowestLane returns the first of some lanes.
func lowestLane(set uint32) int { return bits.TrailingZeros32(set) % ans.Lanes }

// push adds the columns of a row that have big places.
func (c *coder[T]) push(row int) {
	r, q, distance := &c.row, &c.queue, row*c.tile.stride
	if r.HasBig == 0 || q.Push(r, distance) {
		return
	}
	for set := r.HasBig; set != 0; set &= set - 1 {
		lane := lowestLane(set)
		q.Quads[0][q.Len], q.Quads[1][q.Len] = r.Quads[0][lane], r.Quads[1][lane]
		q.At[q.Len], q.Sums[q.Len] = r.At[lane]+uint32(distance), r.Sums[0][lane]|r.Sums[1][lane]<<16
		q.Len++
	}
}

// isDue reports whether the queue's first columns are to be coded after a row.
func (c *coder[T]) isDue(row int) bool {
	return c.queue.Len >= ans.Lanes || c.queue.Len > 0 && row+1 == c.tile.rows
}

// deal gives the queue's first columns to the lanes.
func deal(q *simd.Queue) {
	if q.Deal(firstTokenContext) {
		return
	}
	q.Left = [ans.Lanes]uint32{}
	for lane := range min(q.Len, ans.Lanes) {
		q.Left[lane] = packBits(atLeast(sizesOf(joined(q.Quads[0][lane], q.Quads[1][lane])), leastBig))
		q.QuadContexts[0][lane] = tokenContext(q.Sums[lane] & 0xffff)
		q.QuadContexts[1][lane] = tokenContext(q.Sums[lane] >> 16)
	}
}

// tokenContext counts half octaves of a quad's sum.
func tokenContext(sum uint32) uint32 {
	octave := uint32(bits.Len32(sum+4) - 1)
	return firstTokenContext + min(2*octave+2*(sum+4)>>octave&1-4, tokenContexts-1)
}

// nextRound gives each lane its last big place that is left, and returns the lanes that have one.
func nextRound(q *simd.Queue) uint32 {
	busy, isDone := q.Next(idleContext)
	if isDone {
		return busy
	}
	for lane, left := range &q.Left {
		if q.Contexts[lane] = idleContext; left != 0 {
			place := uint32(bits.Len32(left) - 1)
			q.Places[lane], q.Contexts[lane], q.Left[lane] = place, q.QuadContexts[place/4][lane], left&^(1<<place)
			busy |= 1 << lane
		}
	}
	return busy
}

// pop drops the columns that have been dealt.
func pop(q *simd.Queue) {
	if q.Len = max(q.Len-ans.Lanes, 0); q.Len > 0 {
		for _, field := range [...][]uint32{q.Quads[0][:], q.Quads[1][:], q.At[:], q.Sums[:]} {
			copy(field[:q.Len], field[ans.Lanes:])
		}
	}
}

// placeOf returns a lane's code of this round in the queue, and its place in the wide plane.
func (c *coder[T]) placeOf(lane int) (code *int8, wide *T) {
	q := &c.queue
	place := int(q.Places[lane] % columnLen)
	code = &raw.View[int8](q.Quads[place/4][lane:][:1])[place%4]
	if c.tile.class == 0 {
		place = 2*place + 1
	}
	return code, &c.tile.wide[wideAt(int(q.At[lane])*columnLen+place)]
}

// listBigs appends the steps of the queue's first columns.
func (c *coder[T]) listBigs(steps []uint16) []uint16 {
	q := &c.queue
	deal(q)
	for busy := nextRound(q); busy != 0; busy = nextRound(q) {
		if !simd.Enabled || !c.findQuickSizes() {
			steps = c.listRound(steps, busy)
			continue
		}
		var own []uint16
		steps, own = extend(steps, 2*ans.Lanes)
		if !q.List((*[2 * ans.Lanes]uint16)(own), firstTokenEntry-firstTokenContext*tokenSymbols, idleEntry) {
			steps = steps[:len(steps)-ans.Lanes]
		}
	}
	pop(q)
	return steps
}

// findQuickSizes sets the sizes of a round, and reports whether vector code can take them all.
func (c *coder[T]) findQuickSizes() bool {
	for set := c.queue.FindSizes(); set != 0; set &= set - 1 {
		code, wide := c.placeOf(lowestLane(set))
		size := abs(*wide)
		if *code == exactCode || size > simd.MaxQuickSize {
			return false
		}
		c.queue.Sizes[lowestLane(set)] = uint32(size)
	}
	return true
}

// listRound appends the steps of a round.
func (c *coder[T]) listRound(steps []uint16, busy uint32) []uint16 {
	steps, own := extend(steps, ans.Lanes)
	for lane := range own {
		if own[lane], c.rawWidths[lane] = idleEntry, 0; busy>>lane&1 == 0 {
			continue
		}
		code, wide := c.placeOf(lane)
		token, width, rest := exactToken, valueBits[T](), uint64(0)
		if *code == exactCode {
			rest = raw.Bits(*wide)
		} else {
			size := uint32(max(*code, -*code))
			if size == wideCode {
				size = uint32(abs(*wide))
			}
			token = tokenOf(size)
			width, rest = tokenWidths[token], uint64(size-tokenFirsts[token])
		}
		entry := firstTokenEntry + int(c.queue.Contexts[lane]-firstTokenContext)*tokenSymbols + token
		own[lane] = ans.Step(uint16(entry), uint32(rest), width)
		c.rawBits[lane], c.rawWidths[lane] = rest>>stepBits, max(width, stepBits)-stepBits
	}
	return ans.AppendRaw(steps, idleEntry, &c.rawBits, &c.rawWidths)
}

// decodeBigs completes the queue's first columns in the store.
func (c *coder[T]) decodeBigs(d *ans.Decoder) {
	q := &c.queue
	deal(q)
	for busy := nextRound(q); busy != 0; busy = nextRound(q) {
		isLong := d.Steps(q.Symbols[:], q.Contexts[:]) != 0
		if !simd.Enabled || isLong && !q.FindWidths() {
			c.decodeRound(d, busy, isLong)
			continue
		}
		if isLong {
			d.Round(&q.Extra, &q.Widths)
		}
		for set := q.Settle(); set != 0; set &= set - 1 {
			code, wide := c.placeOf(lowestLane(set))
			*wide = T((int32(*code>>7) | 1) * int32(q.Sizes[lowestLane(set)]))
		}
	}
	columns, dealt := columnsOf(c.tile.codes), q.At[:min(q.Len, ans.Lanes)]
	if c.tile.class == 0 {
		for lane, at := range dealt {
			columns[at] = columns[at]&evenBytes | spreadBytes(q.Quads[0][lane])<<8
		}
	} else {
		for lane, at := range dealt {
			columns[at] = joined(q.Quads[0][lane], q.Quads[1][lane])
		}
	}
	pop(q)
}

// decodeRound completes the places of a round, given their symbols, and whether some have more raw bits to come.
func (c *coder[T]) decodeRound(d *ans.Decoder, busy uint32, isLong bool) {
	symbols := &c.queue.Symbols
	if c.rawBits = [ans.Lanes]uint64{}; isLong {
		for lane, symbol := range symbols {
			width := valueBits[T]()
			if symbol>>stepBits < exactToken {
				width = tokenWidths[symbol>>stepBits]
			}
			c.rawWidths[lane] = max(width, stepBits) - stepBits
		}
		d.Raw(&c.rawBits, &c.rawWidths)
	}
	for set := busy; set != 0; set &= set - 1 {
		lane := lowestLane(set)
		token, rest := symbols[lane]>>stepBits, c.rawBits[lane]<<stepBits|uint64(symbols[lane]%(1<<stepBits))
		code, wide := c.placeOf(lane)
		if token == exactToken {
			*code, *wide = exactCode, raw.FromBits[T](rest)
			continue
		}
		sign, size := int32(*code>>7)|1, int32(tokenFirsts[token]+uint32(rest))
		if *code = int8(sign * min(size, wideCode)); size >= wideCode {
			*wide = T(sign * size)
		}
	}
}

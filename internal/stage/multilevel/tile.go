package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A tile is up to 32 strands of a pass, one for each lane. Its distances are in columns.
type tile[T codec.Float] struct {
	*store[T]
	above    *store[T] // the level above; nil for the top
	class    int
	rows     int // of its longest strands
	all      []span
	stride   int // from a row to the next
	upStride int // the same in the level above, in halves of columns
	beside   int // from a row to the next of the level

	// Those that have the row in hand. Shorter strands come last.
	spans []span
	lanes int
}

// A span is the lanes whose strands lie side by side in one plane.
type span struct {
	lane, count   int
	rows          int
	at            int // of the first column, in the tile's first row
	x             int // its number in the row of the level
	before, after int // how far the planes on either side lie
	upAt          int // where its even places lie in the level above, in halves of columns
	lastRow       int // the row that ends the level and is odd, if the span has it
}

// aim makes the tile that of a pass with some number.
func (t *tile[T]) aim(py *pyramid[T], p *pass, number int) {
	t.store, t.above, t.class = &py.stores[p.level], nil, p.class
	t.beside, t.all = t.pitch/columnLen, t.all[:0]
	gap, planeLen := 1, t.ny*t.beside
	if p.class != topClass {
		gap, t.above = 2, &py.stores[p.level+1]
		t.upStride = 2 * t.above.pitch / columnLen
	}
	if t.stride = gap * t.beside; t.isLine() {
		t.stride, t.upStride = t.columns, t.columns
	}
	lanes := min(ans.Lanes, p.strands-number*ans.Lanes)
	for lane := 0; lane < lanes; lane += t.all[len(t.all)-1].count {
		strand := number*ans.Lanes + lane
		first, column := strand/p.columns*p.height, strand%p.columns
		plane, x := column/t.columns, column%t.columns
		layer, z := plane/p.planes, plane%p.planes*gap+p.class>>1&1
		s := span{
			lane: lane, count: min(t.columns-x, lanes-lane), rows: min(p.height, p.rows-first),
			x: x, before: -planeLen, after: planeLen, lastRow: -1,
		}
		s.at = t.rowAt(layer, z, p.class&1)/columnLen + first*t.stride + x
		if t.isLine() {
			s.x += first * t.columns
		}
		if t.ny%2 == 0 {
			s.lastRow = p.rows - 1 - first
		}
		if z+1 == t.nz {
			s.after = s.before
		}
		if p.class == 0 {
			s.upAt = 2*t.above.rowAt(layer, z/2, 0)/columnLen + first*t.upStride + x
		}
		t.all = append(t.all, s)
	}
	t.rows = t.all[0].rows
}

// enter leaves out the lanes whose strands have ended before a row.
func (t *tile[T]) enter(row int) {
	for t.spans = t.all; t.spans[len(t.spans)-1].rows <= row; {
		t.spans = t.spans[:len(t.spans)-1]
	}
	last := &t.spans[len(t.spans)-1]
	t.lanes = last.lane + last.count
}

// quads returns how many a column has.
func (t *tile[T]) quads() int { return 1 + min(t.class, 1) }

// placeOf returns the number in its row of the level of a lane's column.
func (t *tile[T]) placeOf(s *span, row, i int) int {
	if t.isLine() {
		return row*t.columns + s.x + i
	}
	return s.x + i
}

// neighbours returns how far the columns beside a span's lie in lower classes: those along y, and then those along z.
func (t *tile[T]) neighbours(s *span, row int) (distances [4]int, count int) {
	if t.class&1 != 0 {
		distances[0], distances[1], count = -t.beside, t.beside, 2
		if row == s.lastRow {
			distances[1] = -t.beside
		}
	}
	if t.class&2 != 0 {
		distances[count], distances[count+1], count = s.before, s.after, count+2
	}
	return distances, count
}

// columns returns a store's codes with a word for each column.
func columnsOf(codes []int8) []uint64 { return raw.View[uint64](codes) }

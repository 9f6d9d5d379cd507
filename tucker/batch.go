package tucker

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gosz/gosz/internal/base/raw"
)

// segmentLength is the most entries in a segment: a piece of one row, and the unit of work. Cutting rows into segments
// is what spreads a heavy one over all threads.
const segmentLength = 128

// A batch is entries that go to a worker together. They lie in the order of the shortest mode. Its bytes are:
//
//	values       a float64 for each entry
//	coordinates  a uint32 for each entry and mode
//	listings     one for each mode
type batch struct {
	blob
	set      int
	length   int
	norm     float64
	listings []listingPlace // by mode
}

// A listing gives a batch's entries by their rows in one mode.
type listing struct {
	entries []uint32
	starts  []uint32 // where each segment starts in entries, and where the last one ends
	rows    []uint32 // of each segment
}

// A listingPlace has the offsets of a listing's arrays, in bytes.
type listingPlace struct {
	segments              int
	entries, starts, rows int
}

// maxBatchBytes returns the bytes of a batch for each entry, if each is a segment of its own.
func maxBatchBytes(order int) int { return 8 + 16*order }

func (b *batch) coordinatesOffset() int { return 8 * b.length }

func (b *batch) values(data []byte) []float64 { return raw.View[float64](data)[:b.length] }

func (b *batch) coordinates(data []byte) []uint32 {
	return raw.View[uint32](data[b.coordinatesOffset():])[:b.length*len(b.listings)]
}

func (b *batch) listing(data []byte, mode int) listing {
	at := b.listings[mode]
	return listing{
		entries: raw.View[uint32](data[at.entries:])[:b.length],
		starts:  raw.View[uint32](data[at.starts:])[:at.segments+1],
		rows:    raw.View[uint32](data[at.rows:])[:at.segments],
	}
}

func (l listing) segment(s int) []uint32 { return l.entries[l.starts[s]:l.starts[s+1]] }

func (b *batch) countRows(data []byte, counts [][]float64) {
	for mode := range counts {
		l := b.listing(data, mode)
		for s, row := range l.rows {
			counts[mode][row] += float64(len(l.segment(s)))
		}
	}
}

// A sorter makes batches, and keeps its buffers from one to the next.
type sorter struct {
	*plan
	input, output []byte
	spare, counts []uint32
	starts, rows  []uint32
}

// sort returns the batch of some records, and its bytes.
func (s *sorter) sort(records []uint32, set int) (*batch, []byte) {
	order, size := s.order(), recordWords(s.order())
	n := len(records) / size
	b := &batch{set: set, length: n, listings: make([]listingPlace, order)}

	// The segments come last, since their number is known only after sorting.
	end, room := b.coordinatesOffset()+4*n*order, 0
	for mode, rows := range s.shape {
		b.listings[mode].entries = end
		end += 4 * n
		room += 8*min(n, rows+n/segmentLength) + 4
	}
	data := resize(&s.output, (end+room+7)/8*8)
	entriesOf := func(mode int) []uint32 { return raw.View[uint32](data[b.listings[mode].entries:])[:n] }

	values, coordinates, shortest := b.values(data), b.coordinates(data), s.modesBySize()[0]
	s.sortByIndex(entriesOf(shortest), records[shortest:], size, s.shape[shortest])
	for i, from := range entriesOf(shortest) {
		r := record(records[int(from)*size:][:size])
		values[i] = r.value()
		copy(coordinates[i*order:], r.coordinates())
	}
	b.norm = floats.Norm(values, 2)

	for mode, rows := range s.shape {
		s.sortByIndex(entriesOf(mode), coordinates[mode:], order, rows)
		s.cut(entriesOf(mode), coordinates[mode:])
		at := &b.listings[mode]
		at.segments, at.starts = len(s.rows), end
		at.rows = at.starts + copy(data[at.starts:], raw.View[byte](s.starts))
		end = at.rows + copy(data[at.rows:], raw.View[byte](s.rows))
	}
	return b, data[:end]
}

// sortByIndex fills dst with the numbers of the entries, by a stable radix sort of every stride-th word of indices.
func (s *sorter) sortByIndex(dst, indices []uint32, stride, rows int) {
	const digitBits = 16
	const radix = 1 << digitBits
	byDigit := func(dst []uint32, entry func(i int) uint32, shift, digits int) {
		counts := resize(&s.counts, digits)
		clear(counts)
		for i := range dst {
			counts[indices[i*stride]>>shift%radix]++
		}
		var start uint32
		for digit, count := range counts {
			counts[digit] = start
			start += count
		}
		for i := range dst {
			e := entry(i)
			next := &counts[indices[int(e)*stride]>>shift%radix]
			dst[*next] = e
			*next++
		}
	}
	inOrder := func(i int) uint32 { return uint32(i) }
	if rows <= radix {
		byDigit(dst, inOrder, 0, rows)
		return
	}
	spare := resize(&s.spare, len(dst))
	byDigit(spare, inOrder, 0, radix)
	byDigit(dst, func(i int) uint32 { return spare[i] }, digitBits, rows>>digitBits+1)
}

// cut finds the segments of sorted entries.
func (s *sorter) cut(entries, indices []uint32) {
	s.starts, s.rows = s.starts[:0], s.rows[:0]
	order, start, current := s.order(), -segmentLength, uint32(0)
	for i, entry := range entries {
		if row := indices[int(entry)*order]; row != current || i-start == segmentLength {
			start, current = i, row
			s.starts, s.rows = append(s.starts, uint32(i)), append(s.rows, row)
		}
	}
	s.starts = append(s.starts, uint32(len(entries)))
}

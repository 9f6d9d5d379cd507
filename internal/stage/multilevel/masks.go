package multilevel

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
)

// A special value has the residual zero, so its prediction stands in for it and its neighbours stay cheap. Masks say
// where those places are, and what goes there in the end. But masks cost every place a step, so a fill value that a
// field only happens to take is an exact value instead.

const (
	maxMaskValues = 3
	maskSamples   = 4096 // which find the values that are common enough for a mask of their own

	mostInnerSamples = 1
)

// masks describe those of an array.
type masks struct {
	values    []uint64 // the bits of each one's value
	hasOthers bool     // whether a last one has the special values that are stored in full
}

func (m *masks) count() int {
	if m.hasOthers {
		return len(m.values) + 1
	}
	return len(m.values)
}

func (m *masks) record(valueBits uint8) []uint32 {
	var out records.Writer
	out.Put(uint32(len(m.values)), 2)
	out.PutFlag(m.hasOthers)
	for _, value := range m.values {
		for shift := uint8(0); shift < valueBits; shift += 32 {
			out.Put(uint32(value>>shift), 32)
		}
	}
	return out.Record()
}

func readMasks(record []uint32, valueBits uint8) masks {
	in := records.Reader{Record: record}
	m := masks{values: make([]uint64, in.Take(2))}
	m.hasOthers = in.Take(1) == 1
	for i := range m.values {
		for shift := uint8(0); shift < valueBits; shift += 32 {
			m.values[i] |= uint64(in.Take(32)) << shift
		}
	}
	return m
}

func (p *pyramid[T]) allocateMasks() {
	for number := p.finest; number <= p.top(); number++ {
		p.stores[number].masks = make([]uint32, len(p.stores[number].codes)/columnLen)
	}
}

// innerRange returns the range of the ordinary values among some samples, unless fill values are common in it. Those
// strictly inside need no mask: they spoil no prediction, and no decoder clamps them.
func (e *encoding[T]) innerRange() (low, high T) {
	var special []T
	low, high = T(math.Inf(1)), T(math.Inf(-1))
	for sample := range maskSamples {
		if x := e.array[pick(sample, len(e.array))]; !e.fills.IsSpecial(x) {
			low, high = min(low, x), max(high, x)
		} else if x-x == 0 {
			special = append(special, x)
		}
	}
	inside := slices.DeleteFunc(special, func(x T) bool { return x <= low || x >= high })
	if len(inside) > mostInnerSamples {
		return 0, 0
	}
	return low, high
}

func (e *encoding[T]) isInner(x T) bool  { return x > e.innerLow && x < e.innerHigh }
func (e *encoding[T]) isMasked(x T) bool { return e.fills.IsSpecial(x) && !e.isInner(x) }

// chooseMasks returns the first masked values among the same samples.
func (e *encoding[T]) chooseMasks() (values []uint64) {
	for sample := 0; sample < maskSamples && len(values) < maxMaskValues; sample++ {
		if x := e.array[pick(sample, len(e.array))]; e.isMasked(x) && !slices.Contains(values, raw.Bits(x)) {
			values = append(values, raw.Bits(x))
		}
	}
	return values
}

// findMasks sets the masks of all levels. A value that has none of its own goes in the wide plane.
func (e *encoding[T]) findMasks() {
	var hasOthers atomic.Bool
	values := e.chooseMasks()
	e.allocateMasks()
	for number := range e.stores {
		s := &e.stores[number]
		eachRow(e.layers, s.nz, s.ny, s.maskedLen(), func(layer, z, y, first, width int) {
			row, at := e.array[e.layerStart(layer)+e.rowStart(number, z, y):], s.rowAt(layer, z, y)
			if e.isOrdinary(row[e.along(number, first):e.along(number, first+width-1)+1], width) {
				return
			}
			for x := first; x < first+width; x++ {
				value := row[e.along(number, x)]
				if value-value == 0 && !e.hasFills || !e.isMasked(value) {
					continue
				}
				mask := slices.Index(values, raw.Bits(value))
				if mask < 0 {
					mask, s.wide[wideAt(at+x)] = len(values), value
					hasOthers.Store(true)
				}
				s.masks[(at+x)/columnLen] |= 1 << (columnLen*mask + x%columnLen)
			}
		})
	}
	e.masks = masks{values, hasOthers.Load()}
}

// isOrdinary reports whether vector code finds no special value in the span of so many places. Most rows have none
// where a field only happens to hold a conventional code. It does not look where testing each place is as quick.
func (e *encoding[T]) isOrdinary(span []T, places int) bool {
	const leastPlaces, mostApart = 64, 4
	if places < leastPlaces || len(span) > mostApart*places {
		return false
	}
	allOrdinary, _ := e.outer.Survey(span, 0)
	return allOrdinary
}

// maskedLen returns how many places of a row have bits in the masks: those of its columns.
func (l *level) maskedLen() int { return (l.nx + columnLen - 1) / columnLen * columnLen }

// anyMask returns the places of a column that are in some mask.
func anyMask(masks uint32) uint8 {
	masks |= masks >> 16
	return uint8(masks | masks>>8)
}

// applyMasks gives the masked places their values, in an array of every (2^shift)th place of the finest level.
func (p *pyramid[T]) applyMasks(array []T, to *axes, shift int) {
	s := &p.stores[p.finest]
	eachRow(to.layers, to.nz, to.ny, to.nx, func(layer, z, y, first, width int) {
		row := array[to.layerStart(layer)+to.rowStart(0, z, y):]
		columns := s.masks[s.rowAt(layer, z<<shift, y<<shift)/columnLen:]
		for i := first; i < first+width; i++ {
			x := i << shift
			set := columns[x/columnLen] >> (x % columnLen) & 0x01010101
			if set == 0 {
				continue
			}
			// Only damage puts a place in several masks.
			if mask := bits.TrailingZeros32(set) / columnLen; mask < len(p.masks.values) {
				row[i*to.strideX] = raw.FromBits[T](p.masks.values[mask])
			} else {
				origin, at := p.origin(p.finest, layer, z<<shift, y<<shift, x)
				row[i*to.strideX] = origin.wide[wideAt(at)]
			}
		}
	})
}

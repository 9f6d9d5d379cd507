// Package pointwise turns a point-wise relative bound into an absolute one, so that any codec can keep it.
//
// A float's bits, read as an integer, grow much as its logarithm does. A [Map] rounds that integer to a multiple of a
// step, and replaces the value with the number of the multiple. A codec that keeps those numbers to within less than
// a half loses nothing more. All the arithmetic is on integers, so every device agrees and the bound needs no margin.
package pointwise

import (
	"cmp"
	"math"
	"slices"

	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
)

// With a step under leastStep, the numbers would not fit the type. The bound then allows no error worth having.
const leastStep = 5

// A Map numbers the values of one type. map.cuh has the same layout.
//
// Zeros, subnormals, and values that round as a fill value does are escaped: each gets a number of its own.
// So do the conventional codes. A value that would round to a code gets the code's neighbour, on its own side.
// NaN and the infinities stay as they are.
type Map struct {
	size     width
	step     uint64 // odd
	unit     uint64
	infinity uint64
	one      uint64 // the multiple nearest to 1
	negative uint64 // what a minus sign adds to a number, or zero if the sign is the number's lowest bit
	escapes  uint64 // the first escaped number
	count    uint64
	cells    [MaxFills]uint64 // twice the multiple of each fill value, plus its sign
	fills    [MaxFills]float64
	codes    codeTable
	shortcut shortcut
}

// MaxFills is the most fill values that a map takes.
const MaxFills = wire.MaxLogFills

// The numbers of the codes start this many units after the first escaped number, past those of all fill values.
const codeUnits = 11

// New returns the map for values of `size` bytes and some fill values, or nil if the values must be kept exactly.
// oneSign says that a change of sign is rare, which saves up to a bit a value.
func New(size int, bound float64, fills []float64, oneSign bool) *Map {
	w := width(size)
	m := &Map{size: w, step: w.stepFor(bound), unit: w.unit(), infinity: w.infinity(), escapes: w.escapes()}
	if m.step < leastStep {
		return nil
	}
	m.one, m.codes = m.multiple(m.size.bits(1)), *codeTableFor(size)
	if oneSign {
		m.negative = m.multiple(m.infinity) + 1
	}
	for _, fill := range fills {
		m.cells[m.count] = 2*m.multiple(m.size.bits(math.Abs(fill))) + m.size.bits(fill)>>m.size.top()
		m.fills[m.count] = fill
		m.count++
	}
	m.setShortcut()
	return m
}

func (m *Map) multiple(magnitude uint64) uint64 { return (magnitude + m.step/2) / m.step }

// Kept returns the numbers of the zeros and the fill values, which are common and far from the others.
func (m *Map) Kept(fills []float64) (numbers []float64) {
	for _, x := range slices.Concat([]float64{0, math.Copysign(0, -1)}, fills) {
		numbers = append(numbers, m.size.value(m.forward(m.size.bits(x))))
	}
	return numbers
}

func (m *Map) forward(bits uint64) uint64 {
	top := m.size.top()
	sign, magnitude := bits>>top, bits&(1<<top-1)
	if magnitude >= m.infinity {
		return bits
	}
	q := m.multiple(magnitude)
	n := 2*(q-m.one) + sign
	if m.negative != 0 {
		n = q - m.one + sign*m.negative
	}
	if k, isCode := m.codes.find(q*m.step | sign<<top); isCode {
		n = m.escapes + codeUnits*m.unit + 3*k + 1 + uint64(cmp.Compare(magnitude, q*m.step))
	}
	for i, cell := range m.cells[:m.count] {
		if cell == 2*q+sign {
			n = m.escapes + 2*m.unit + uint64(i)*m.step + magnitude + m.step/2 - q*m.step
		}
	}
	if k, isCode := m.codes.find(bits); isCode {
		n = m.escapes + codeUnits*m.unit + 3*k + 1
	}
	if magnitude < m.unit {
		n = m.escapes + 2*magnitude + sign
	}
	return m.size.asFloat(n)
}

func (m *Map) inverse(bits uint64) uint64 {
	top := m.size.top()
	if bits&(1<<top-1) >= m.infinity {
		return bits
	}
	n := m.size.asNumber(bits)
	q, sign := m.split(n)
	var offset uint64
	switch escaped := n - m.escapes; {
	case escaped < 2*m.unit:
		return escaped>>1 | escaped&1<<top
	case escaped-2*m.unit < m.count*m.step:
		cell := m.cells[(escaped-2*m.unit)/m.step]
		q, sign, offset = cell>>1, cell&1, (escaped-2*m.unit)%m.step-m.step/2
	case escaped-codeUnits*m.unit < 3*m.codes.count:
		k := escaped - codeUnits*m.unit
		return m.codes.bits[k/3] + k%3 - 1
	}
	return min(max(q*m.step+offset, m.unit), m.infinity-1) | sign<<top
}

// split returns the multiple and the sign of a number that is not escaped.
func (m *Map) split(n uint64) (q, sign uint64) {
	if m.negative == 0 {
		return uint64(int64(n)>>1) + m.one, n & 1
	}
	if q = n + m.one; q >= m.negative {
		return q - m.negative, 1
	}
	return q, 0
}

// Forward sets dst to the numbers of the values in src.
func (m *Map) Forward(dst, src []byte) {
	if m.size == 4 {
		inRuns(m, dst, src, forwardRun[float32, uint32])
	} else {
		inRuns(m, dst, src, forwardRun[float64, uint64])
	}
}

// Inverse replaces each number, which may be off by less than a half, with its value.
func (m *Map) Inverse(data []byte) {
	if m.size == 4 {
		inRuns(m, data, data, inverseRun[float32, uint32])
	} else {
		inRuns(m, data, data, inverseRun[float64, uint64])
	}
}

func inRuns[M any, T missing.Float | uint32 | uint64](m M, dst, src []byte, f func(m M, dst, src []T)) {
	// A run stays in the first cache through all its passes, and a task is worth a goroutine.
	const runLen, taskLen = 512, 1 << 18
	to, from := raw.View[T](dst), raw.View[T](src)
	parallel.Each(len(from), taskLen, func(start, stop int) {
		for first := start; first < stop; first += runLen {
			end := min(first+runLen, stop)
			f(m, to[first:end], from[first:end])
		}
	})
}

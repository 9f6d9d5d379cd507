// Package evidence measures what a lossy copy has done to a variable beyond its bound, and marks what a reviewer
// would question. docs/verify.md defines the figures.
//
// A [Study] sees the variable twice, in boxes and in any order, and keeps nothing that grows with it. The first pass
// finds the range and the bins of the quantiles, on which the second depends.
package evidence

import (
	"math"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
)

// A Variable describes what is studied.
type Variable struct {
	Shape codec.Shape
	Axes  []Axis
	Units string
}

// An Axis names one of a variable's.
type Axis struct {
	Name string
	Kind string // "step", "level", or empty
}

// A Box is a part of a variable and of its copy.
type Box struct {
	codec.Region

	// Read fills x and y with the values of the two files from some index of the box on.
	// Both are NaN where either is missing.
	Read func(x, y []float64, at int)
}

// A Study is the work on one variable. Within a pass, it takes boxes from many goroutines.
type Study struct {
	Variable
	layout
	withPlots bool

	surveys shares[survey]
	known   func() *scales // once the first pass is over
	tallies shares[tally]
}

// New starts a study. Only one with plots can be drawn.
func New(v Variable, withPlots bool) *Study {
	s := &Study{Variable: v, layout: layoutOf(v.Shape), withPlots: withPlots}
	s.known = sync.OnceValue(s.endSurvey)
	return s
}

// shares are the accumulators of a pass: one for each goroutine that is at work.
type shares[T any] struct {
	mu   sync.Mutex
	idle []*T
}

func (s *shares[T]) with(create func() *T, use func(*T)) {
	var share *T
	s.mu.Lock()
	if n := len(s.idle); n > 0 {
		share, s.idle = s.idle[n-1], s.idle[:n-1]
	}
	s.mu.Unlock()
	if share == nil {
		share = create()
	}
	use(share)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, share)
}

// A layout takes a variable as a stack of maps. Axes of one value do not count, and a line is a map of one row.
type layout struct {
	xAxis, yAxis int   // −1 for none
	outerAxes    []int // the rest, from the slowest
}

func layoutOf(shape codec.Shape) layout {
	axes := []int{-1, -1}
	for axis, extent := range shape {
		if extent > 1 {
			axes = append(axes, axis)
		}
	}
	n := len(axes)
	return layout{axes[n-1], axes[n-2], axes[2:max(n-2, 2)]}
}

// rangeOf returns a region's range along an axis, which may be none.
func rangeOf(region codec.Region, axis int) codec.Range {
	if axis < 0 {
		return codec.Range{End: 1}
	}
	return region[axis]
}

// WithWholeMaps returns the shape of the smallest box that holds another and cuts no map. A box that does cut one
// loses the pairs and the windows across the cut.
func (s *Study) WithWholeMaps(box codec.Shape) codec.Shape {
	box = slices.Clone(box)
	if s.yAxis >= 0 {
		box[s.xAxis], box[s.yAxis] = s.Shape[s.xAxis], s.Shape[s.yAxis]
	}
	return box
}

// A sheet is a box's part of one map.
type sheet struct {
	columns, rows codec.Range
	outer         []int // its index along each of the outer axes
	number        int   // among the variable's maps

	box   Box
	first int // its first index in the box
}

func (s *Study) eachSheet(box Box, visit func(sheet)) {
	m := sheet{columns: rangeOf(box.Region, s.xAxis), rows: rangeOf(box.Region, s.yAxis), box: box}
	m.outer = make([]int, len(s.outerAxes))
	size := m.columns.Len() * m.rows.Len()
	for i := range box.Shape().Len() / size {
		m.first, m.number = i*size, 0
		rest, pitch := i, 1
		for k, axis := range slices.Backward(s.outerAxes) {
			r := box.Region[axis]
			m.outer[k], rest = r.Start+rest%r.Len(), rest/r.Len()
			m.number, pitch = m.number+m.outer[k]*pitch, pitch*s.Shape[axis]
		}
		visit(m)
	}
}

// read takes a row and a column that count from the sheet's corner.
func (m sheet) read(x, y []float64, row, column int) {
	m.box.Read(x, y, m.first+row*m.columns.Len()+column)
}

// stripLen is the most columns that are taken at a time, so that a few rows stay in the cache however long they are.
const stripLen = 4096

// eachRow visits the rows of each strip. Their values last until the next visit.
func (m sheet) eachRow(room *[2][stripLen]float64, visit func(x, y []float64)) {
	for column := 0; column < m.columns.Len(); column += stripLen {
		n := min(stripLen, m.columns.Len()-column)
		for row := range m.rows.Len() {
			m.read(room[0][:n], room[1][:n], row, column)
			visit(room[0][:n], room[1][:n])
		}
	}
}

// An interval is the least and the greatest of some numbers.
type interval struct{ low, high float64 }

var noInterval = interval{math.Inf(1), math.Inf(-1)}

// add passes over NaN.
func (r *interval) add(x float64) {
	if x < r.low {
		r.low = x
	}
	if x > r.high {
		r.high = x
	}
}

func (r interval) join(other interval) interval {
	return interval{min(r.low, other.low), max(r.high, other.high)}
}

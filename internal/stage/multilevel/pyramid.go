package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
)

// A pyramid has the residuals and the masks of an array's levels. It stands between prediction and coding.
type pyramid[T codec.Float] struct {
	*grid
	bound   float64
	finest  int        // the level that it ends with, which is 0 but in a preview
	stores  []store[T] // by level
	weights [][filters]weights
	masks   masks
	codes   []int8
	wide    []byte
}

// A store has a level's residuals, row by row.
type store[T codec.Float] struct {
	*level
	residualRow[T]
	pitch int      // the codes of a row. Those past its places are zero.
	masks []uint32 // a byte of each mask for each column; nil if there are none
}

// slack lets vectors run past the end of a buffer.
const slack = 128

var (
	codesPool reuse.Pool[int8]
	widePool  reuse.Pool[byte]
)

// newPyramid returns one whose residuals are undefined. It must be released.
func newPyramid[T codec.Float](g *grid, bound float64, finest int) *pyramid[T] {
	p := &pyramid[T]{
		grid: g, bound: bound, finest: finest,
		stores: make([]store[T], len(g.levels)), weights: make([][filters]weights, g.top()),
	}
	sizes, total := make([]int, len(g.levels)), 0
	for number := finest; number <= g.top(); number++ {
		l := &g.levels[number]
		pitch := 2 * columnLen * parallel.Count(l.columns*l.rows/l.ny, 2)
		p.stores[number], sizes[number] = store[T]{level: l, pitch: pitch}, g.layers*l.nz*l.ny*pitch
		total += sizes[number]
	}
	// Few arrays have many wide residuals, so most of that plane is never touched.
	p.codes, p.wide = codesPool.Get(total+slack), widePool.Get(total*raw.Size[T]())
	codes, wide := p.codes, raw.Cast[T](p.wide)
	for number := finest; number <= g.top(); number++ {
		size := sizes[number]
		p.stores[number].residualRow, codes, wide = residualRow[T]{codes[:size], wide[:size]}, codes[size:], wide[size:]
	}
	return p
}

func (p *pyramid[T]) release() {
	codesPool.Put(p.codes)
	widePool.Put(p.wide)
}

func (p *pyramid[T]) quantizer(l *level) quantizer[T] {
	return newQuantizer[T](p.bound, p.divisor(l.number))
}

// rowAt returns where a row starts in the codes.
func (s *store[T]) rowAt(layer, z, y int) int { return ((layer*s.nz+z)*s.ny + y) * s.pitch }

// from returns the residuals from a multiple of 16 on.
func (s *store[T]) from(at int) residualRow[T] { return residualRow[T]{s.codes[at:], s.wide[at:]} }

// origin returns the store that has coded a place of a level, and where: the coarsest that has the place.
func (p *pyramid[T]) origin(number, layer, z, y, x int) (*store[T], int) {
	for ; number < p.top() && (z|y|x)%2 == 0; number++ {
		z, y, x = z/2, y/2, x/2
	}
	return &p.stores[number], p.stores[number].rowAt(layer, z, y) + x
}

// taskLen is how many places are worth a goroutine.
const taskLen = 1 << 15

// eachPiece cuts so many planes of rows into pieces, and calls f with each, on all cores. A piece is some rows of one
// plane, or part of a long row that starts at a multiple of eight.
func eachPiece(planes, rows, width, pieceLen int, newWorker func() (f func(piece), done func())) {
	across := parallel.Count(width, pieceLen)
	height := parallel.Count(rows, parallel.Count(rows, max(pieceLen/width, 1)))
	down := parallel.Count(rows, height)
	parallel.Each(planes*down*across, max(taskLen/(height*min(width, pieceLen)), 1), func(first, end int) {
		f, done := newWorker()
		defer done()
		for n := first; n < end; n++ {
			y, x := n/across%down*height, n%across*pieceLen
			f(piece{plane: n / across / down, y: y, rows: min(height, rows-y), x: x, width: min(pieceLen, width-x)})
		}
	})
}

// A piece is a rectangle in a plane.
type piece struct{ plane, y, rows, x, width int }

// eachRow calls f with each row of all layers, or each part of a long one, on all cores.
func eachRow(layers, nz, ny, width int, f func(layer, z, y, x, width int)) {
	eachPiece(layers*nz, ny, width, taskLen, func() (func(piece), func()) {
		return func(p piece) {
			layer, z := p.plane/nz, p.plane%nz
			for y := p.y; y < p.y+p.rows; y++ {
				f(layer, z, y, p.x, p.width)
			}
		}, func() {}
	})
}

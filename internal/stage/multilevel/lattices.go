package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// The cells before and after a lattice's own, along x and y, that a tap can reach.
const marginBefore, marginAfter = 2, 3

// lattices have the values of a level. The places of each parity are an array of their own, with margins that mirror
// the level at its ends. So a tap lies at the same distance from all places of a plane, and vectors need no shuffles.
type lattices[T codec.Float] struct {
	*level
	cells    []T
	memory   []byte
	width    int // of a row, without its margins
	pitch    int
	margin   int // the rows before a plane's own
	planeLen int
	size     int // of a lattice
}

// Two levels are in use at a time, and they differ much in size.
var latticePools [3]reuse.Pool[byte]

// newLattices returns some whose values are undefined. They must be released.
func newLattices[T codec.Float](l *level, layers int) *lattices[T] {
	v := &lattices[T]{level: l, width: l.nx / 2}
	// A vector may be stored past the end of a row.
	v.pitch = marginBefore + max(v.width+marginAfter, 8*parallel.Count(v.width, 8))
	v.planeLen = v.pitch
	if l.ny > 1 {
		v.margin, v.planeLen = marginBefore, (marginBefore+l.rowsOf(0)+marginAfter)*v.pitch
	}
	v.size = layers * l.planesOf(0) * v.planeLen
	count := 8
	if l.isLine() {
		count = 2
	} else if l.isFlat() {
		count = 4
	}
	v.memory = v.pool().Get((count*v.size + 2*slack) * raw.Size[T]())
	v.cells = raw.Cast[T](v.memory)
	return v
}

func (v *lattices[T]) pool() *reuse.Pool[byte] {
	return &latticePools[min(v.number, len(latticePools)-1)]
}

func (v *lattices[T]) release() { v.pool().Put(v.memory) }

// cell returns where a place is kept. Its y and x may lie in the margins.
func (v *lattices[T]) cell(layer, z, y, x int) int {
	parity, plane := z&1<<2|y&1<<1|x&1, layer*v.planesOf(0)+z>>1
	return slack + parity*v.size + plane*v.planeLen + (v.margin+y>>1)*v.pitch + marginBefore + x>>1
}

// fillMargins sets those of one lattice.
func (v *lattices[T]) fillMargins(layers, parity int) {
	pz, py, px := parity>>2, parity>>1&1, parity&1
	var to, from [marginBefore + marginAfter]int
	for i := range to {
		if to[i] = i - marginBefore; to[i] >= 0 {
			to[i] += v.width
		}
		from[i] = mirror(2*to[i]+px, v.nx) >> 1
	}
	planes, rows := v.planesOf(pz), v.rowsOf(py)
	parallel.Each(layers*planes, max(8*taskLen/v.planeLen, 1), func(first, end int) {
		for plane := first; plane < end; plane++ {
			start, cells := v.cell(plane/planes, 2*(plane%planes)+pz, py, px), v.cells
			for row := start; row < start+rows*v.pitch; row += v.pitch {
				for i := range to {
					cells[row+to[i]] = cells[row+from[i]]
				}
			}
			start -= marginBefore
			for y := -v.margin; y < v.planeLen/v.pitch-v.margin; y++ {
				if y < 0 || y >= rows {
					copy(cells[start+y*v.pitch:][:v.pitch], cells[start+mirror(2*y+py, v.ny)>>1*v.pitch:])
				}
			}
		}
	})
}

// copyRow sets dst to the values of a row, from an even place on.
func (v *lattices[T]) copyRow(dst []T, layer, z, y, x int) {
	start := v.cell(layer, z, y, x)
	even, odd := v.cells[start:], v.cells[start+v.size:]
	for i := 2 * simd.Interleave(dst, even, odd, false); i < len(dst); i++ {
		dst[i] = v.cells[start+i&1*v.size+i>>1]
	}
}

// seed sets the even places from the level above.
func (v *lattices[T]) seed(above *lattices[T], layers int) {
	eachRow(layers, above.nz, above.ny, v.width, func(layer, z, y, x, width int) {
		above.copyRow(v.cells[v.cell(layer, 2*z, 2*y, 2*x):][:width], layer, z, y, x)
	})
	v.fillMargins(layers, 0)
}

// writeOut sets an array to every (2^shift)th value.
func (v *lattices[T]) writeOut(array []T, to *axes, shift int) {
	eachRow(to.layers, to.nz, to.ny, to.nx, func(layer, z, y, first, width int) {
		row := array[to.layerStart(layer)+to.rowStart(0, z, y):]
		if to.strideX == 1 && shift == 0 {
			v.copyRow(row[first:first+width], layer, z, y, first)
			return
		}
		start := v.cell(layer, z<<shift, y<<shift, 0)
		for x := first; x < first+width; x++ {
			row[x*to.strideX] = v.cells[start+x<<shift&1*v.size+x<<shift>>1]
		}
	})
}

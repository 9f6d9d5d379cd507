// Package causal predicts each code of dual quantization from earlier neighbours, along up to three axes, with a fixed
// stencil whose weights are fitted to the array. docs/spec/lpc.md specifies it, and causal.cu is its twin.
//
// The array is cut into slabs of up to 32 rows, and each row has a lane. In a round a lane settles a quad of four
// places, one round behind the lane before, so all that a place is predicted from is decoded in earlier steps.
package causal

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/space"
)

const (
	maxLanes = 32
	quadLen  = 4

	shortestRun = 512 // of a line, since each run starts with nothing to predict from
	leastPlanes = 4   // of a volume. Fewer are most often a vector's components, and each is taken as a plane.

	// Past so many values, a GPU is full and its speed counts most.
	largeLen = 1 << 22

	// A GPU runs about so many streams at once.
	residentStreams = 2048
)

// A grid is the predictor for one shape.
type grid struct {
	space.Axes // x, y, z and w
	*stencil
	len int // of the array

	quads     int // of a slab's row
	height    int // the rows of a slab
	rowStride int

	// The slabs of a column lie straight behind one another: along z in a volume, and along y in a plane.
	columnLen    int
	across, down int // the columns along x, and in a volume along y
	slabs        int

	pitch        int // the lanes of a track
	trackLen     int // in slabs
	streamTracks int
	streams      int
	lanes        int // that any stream uses
	rounds       int

	populations [classes]int // how many places each class has, in the rows that have values
}

// newGrid returns the predictor for a shape that is not empty.
func newGrid(shape codec.Shape) *grid {
	g := &grid{Axes: axesOf(shape), len: shape.Len()}
	// The steps of a lane set the least time of a call on a GPU, but each stream has borders and states to pay for.
	steps := 1536
	if g.len > largeLen {
		steps = 2048
	}
	g.cutIntoSlabs(steps)
	g.dealSlabs(steps)
	g.countPlaces()
	return g
}

// axesOf gives each of x, y and z the fastest axis that is long enough for it. So a vector's components go last.
func axesOf(shape codec.Shape) space.Axes {
	type axis struct{ extent, stride int }
	var extents [space.Rank]int
	folding.Into(extents[:], shape)
	left, stride := make([]axis, 0, space.Rank), 1
	for _, extent := range extents {
		left, stride = append(left, axis{extent, stride}), stride*extent
	}
	var a space.Axes
	for i, enough := range [space.Rank]int{12, 8, leastPlanes, 1} {
		longest := slices.MaxFunc(left, func(a, b axis) int { return a.extent - b.extent })
		k := slices.IndexFunc(left, func(a axis) bool { return a.extent >= min(enough, longest.extent) })
		a.Extents[i], a.Strides[i] = left[k].extent, left[k].stride
		left = slices.Concat(left[k+1:], left[:k])
	}
	return a
}

// cut returns the length of the equal parts of an extent, when they are as few as can be.
func cut(extent, most int) int { return parallel.Count(extent, parallel.Count(extent, most)) }

// quadsFor returns the quads of a row. They are a multiple of four, so that a GPU stores whole sectors.
func quadsFor(places int) int { return 4 * parallel.Count(places, 4*quadLen) }

func (g *grid) cutIntoSlabs(steps int) {
	nx, ny, nz, nw := g.Extents[0], g.Extents[1], g.Extents[2], g.Extents[3]
	g.rowStride, g.columnLen, g.down = g.Strides[1], 1, 1
	rowsAlongX, batch := 1, nz*nw
	switch {
	case ny == 1:
		g.stencil, g.height, rowsAlongX = &stencils[0], 4, 4
		g.quads = quadsFor(max(parallel.Count(cut(nx, maxLanes*steps), maxLanes), min(nx, shortestRun)))
		g.rowStride = quadLen * g.quads
	case nz < leastPlanes && ny <= maxLanes:
		g.stencil, g.quads, g.height = &stencils[1], quadsFor(cut(nx, steps)), ny
	case nz < leastPlanes:
		// With a row for each quad, the first lane follows the last as each other lane follows the one before.
		g.stencil, g.quads = &stencils[1], quadsFor(cut(nx, quadLen*maxLanes))
		g.height, g.columnLen = g.quads, parallel.Count(ny, g.quads)
	default:
		widest, tallest := 64, maxLanes
		if g.len > largeLen && ny > maxLanes && ny <= 3*maxLanes/2 {
			// Three slabs in tracks of half a warp leave fewer lanes idle than two in whole ones.
			tallest = maxLanes / 2
		}
		if g.len > 1<<26 {
			widest = 32 // so that the notes of 16 warps fit in shared memory
		}
		g.stencil, g.quads, g.height = &stencils[2], quadsFor(cut(nx, widest)), cut(ny, tallest)
		g.columnLen, g.down, batch = nz, parallel.Count(ny, g.height), nw
	}
	g.across = parallel.Count(nx, rowsAlongX*quadLen*g.quads)
	g.slabs = g.columnLen * g.across * g.down * batch
}

func (g *grid) dealSlabs(steps int) {
	g.pitch = 4 * parallel.Count(g.height, 4)
	g.streamTracks = maxLanes / g.pitch
	g.trackLen = cut(g.slabs, max(steps/(quadLen*g.quads), 1))
	if g.rank == 1 {
		g.trackLen = 1 // A line's slabs gain nothing by following one another, and a short one would leave lanes idle.
	}
	if streams := parallel.Count(g.slabs, g.trackLen*g.streamTracks); streams > residentStreams {
		// Near a multiple of the resident streams, few are left to run last.
		streams = (streams + residentStreams/2) / residentStreams * residentStreams
		g.trackLen = parallel.Count(g.slabs, streams*g.streamTracks)
	}
	tracks := parallel.Count(g.slabs, g.trackLen)
	g.streams, g.lanes = parallel.Count(tracks, g.streamTracks), min(tracks, g.streamTracks)*g.pitch
	g.rounds = g.trackLen*g.quads + g.pitch - 1
}

// A slab is some rows of one plane, or four runs of a line. An empty one has no rows.
type slab struct {
	start       int // in the array
	width, rows int // that have values; a line's last rows may be cut short by its end
	depth       int // how many slabs of its track lie straight behind it, up to 2
}

// slab returns one of a track's slabs. Those before and after its own are empty.
func (g *grid) slab(track, i int) slab {
	number := track*g.trackLen + i
	if i < 0 || i >= g.trackLen || number >= g.slabs {
		return slab{}
	}
	column, along := number/g.columnLen, number%g.columnLen
	x, rest := column%g.across*quadLen*g.quads, column/g.across
	var y, z, w int
	switch g.rank {
	case 1:
		x *= g.height
		width := min(g.Extents[0]-x, quadLen*g.quads)
		return slab{start: x, width: width, rows: min(parallel.Count(g.Extents[0]-x, width), g.height)}
	case 2:
		y, z, w = along*g.height, rest%g.Extents[2], rest/g.Extents[2]
	default:
		y, z, w = rest%g.down*g.height, along, rest/g.down
	}
	return slab{
		start: x*g.Strides[0] + y*g.Strides[1] + z*g.Strides[2] + w*g.Strides[3],
		width: min(g.Extents[0]-x, quadLen*g.quads), rows: min(g.Extents[1]-y, g.height), depth: min(along, i, 2),
	}
}

// row returns where a slab's row starts in the array, and how many values it has.
func (g *grid) row(s slab, r int) (start, width int) {
	if r >= s.rows {
		return 0, 0
	}
	start = s.start + r*g.rowStride
	return start, min(s.width, g.len-start)
}

func (g *grid) countPlaces() {
	for number := range g.slabs {
		s := g.slab(number/g.trackLen, number%g.trackLen)
		for r := range min(s.rows, 3) {
			g.populations[g.classOf(s, r)] += s.width
		}
		if s.rows > 3 {
			// The rows from the fourth to the last but one are all alike.
			g.populations[g.classOf(s, 3)] += s.width * (s.rows - 4)
			g.populations[g.classOf(s, s.rows-1)] += s.width
		}
	}
}

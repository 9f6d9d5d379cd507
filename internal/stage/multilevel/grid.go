package multilevel

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/ans"
)

const (
	columnLen = 8  // the places of a row that a lane codes at a time
	maxHeight = 16 // of a strand, in rows

	streamValues = 1 << 16 // there is at most one stream for about so many values

	// One thread block takes a layer's top level in shared memory. A small top would only add launches.
	mostTopPlaces, fewestTopPlaces = 40960, 512

	groupValues = 1 << 16 // the least array whose finest passes have tables of their own

	previewLevels = 3       // the levels that have a section of their own
	previewValues = 1 << 16 // the least array that has them
)

// topClass is the class of the pass that takes all rows of the top level.
const topClass = 4

// A level is the places that are multiples of 2^number.
type level struct {
	number     int
	nz, ny, nx int // nx is a multiple of four

	// How its residuals are laid out: the columns of a row, and the rows of a plane. Those differ from ⌈nx/8⌉ and ny
	// only in a line, which is cut into rows.
	columns, rows int
}

func (l *level) isFlat() bool { return l.nz == 1 }
func (l *level) isLine() bool { return l.nz == 1 && l.ny == 1 }

// planesOf and rowsOf count the planes of a layer and the rows of a plane that have a parity.
func (l *level) planesOf(parity int) int { return (l.nz + 1 - parity) / 2 }
func (l *level) rowsOf(parity int) int   { return (l.ny + 1 - parity) / 2 }

// A pass is the rows of one class in a level. Its tiles can be coded in any order.
type pass struct {
	level, class   int
	group, section int
	planes         int // in each layer
	columns, rows  int // the columns are those of all planes
	height         int // of a strand, which is the rows of a column that one lane takes
	strands, tiles int
	firstTile      int // among those of all passes, which are dealt to the streams in turn
}

// A grid is the predictor for one type and shape.
type grid struct {
	axes
	kind   codec.Type
	shape  codec.Shape
	values int
	levels []level // from level 0 to the top
	passes []pass  // from the top down
	tiles  int
	layout ans.Layout
}

// newGrid takes a shape that is not empty. With `planes`, it interpolates along the two fastest axes only.
func newGrid(t codec.Type, shape codec.Shape, planes bool) *grid {
	g := &grid{axes: axesOf(shape, planes), kind: t, shape: shape, values: shape.Len()}
	g.layout = ans.Layout{
		Kinds: kindsFor[t.Size()], Streams: primeFrom(parallel.Count(g.values, streamValues)), Values: g.values,
	}
	g.addLevels()
	g.addPass(g.top(), topClass)
	for number := g.top() - 1; number >= 0; number-- {
		for class := range 4 {
			g.addPass(number, class)
		}
	}
	last := g.passes[len(g.passes)-1]
	g.layout.Groups, g.layout.Sections = last.group+1, last.section+1
	g.layout.ModelRecords = g.top() + 1
	return g
}

func (g *grid) top() int { return len(g.levels) - 1 }

// Layout describes the contexts and the streams.
func (g *grid) Layout() *ans.Layout { return &g.layout }

func (g *grid) addLevels() {
	l := level{nz: g.nz, ny: g.ny, nx: 4 * parallel.Count(g.nx, 4)}
	topPlaces := min(mostTopPlaces, max(l.nz*l.ny*l.nx/256, fewestTopPlaces))
	for {
		isTop := l.number > 0 && l.nz*l.ny*l.nx <= topPlaces
		l.columns, l.rows = parallel.Count(l.nx, columnLen), l.ny
		if l.isLine() {
			l.columns, l.rows = min(l.columns, ans.Lanes), parallel.Count(l.columns, ans.Lanes)
		}
		if g.levels = append(g.levels, l); isTop {
			return
		}
		l = level{number: l.number + 1, nz: l.planesOf(0), ny: l.rowsOf(0), nx: 4 * parallel.Count(l.nx, columnLen)}
	}
}

func (g *grid) addPass(number, class int) {
	l := &g.levels[number]
	p := pass{level: number, class: class, planes: l.nz, rows: l.rows, firstTile: g.tiles}
	if class != topClass && (class > 0 || !l.isLine()) {
		p.planes, p.rows = l.planesOf(class/2), l.rowsOf(class%2)
	}
	if p.planes*p.rows == 0 {
		return
	}
	p.columns = g.layers * p.planes * l.columns
	// A small pass has short strands, so that all lanes of all streams get one.
	tallest := min(parallel.Count(p.columns*p.rows, ans.Lanes*g.layout.Streams), maxHeight)
	p.height = parallel.Count(p.rows, parallel.Count(p.rows, tallest))
	p.strands = p.columns * parallel.Count(p.rows, p.height)
	p.tiles = parallel.Count(p.strands, ans.Lanes)
	if class != topClass {
		before := g.passes[len(g.passes)-1]
		p.group, p.section = before.group, before.section
		if g.hasOwnTables(&p) || before.group > 0 && before.level != number {
			p.group++
		}
		if class == 0 && number < previewLevels && g.values >= previewValues {
			p.section++
		}
	}
	g.passes, g.tiles = append(g.passes, p), g.tiles+p.tiles
}

// hasOwnTables reports whether a pass is large enough to pay for a group of tables.
func (g *grid) hasOwnTables(p *pass) bool {
	return p.level < 2 && g.values>>(3*p.level) >= groupValues
}

// primeFrom returns the least number from n on that is 1 or a prime. With so many streams, the busy tiles of one plane
// or one edge do not all fall to the same few.
func primeFrom(n int) int {
	for k := 2; k*k <= n; k++ {
		if n%k == 0 {
			return primeFrom(n + 1)
		}
	}
	return n
}

// streamsFor returns how many streams an encoder uses, given how many residuals are not zero. A stream's states take
// 128 bytes, so an array that shrinks much has fewer. A large one keeps more, since a GPU waits for the longest.
func (g *grid) streamsFor(nonzeros int) int {
	switch most := g.layout.Streams; {
	case nonzeros >= g.lightLoad():
		return most
	case g.values < largeValues:
		return primeFrom(parallel.Count(most, 2))
	default:
		return primeFrom(parallel.Count(2*most, 3))
	}
}

const largeValues = 1 << 25

func (g *grid) lightLoad() int { return max(g.values/24, 1) }

// divisor returns by how much a level tightens the bound. The errors of a coarse level reach many predictions, and
// in a volume it has so few of the places that it can afford more.
func (g *grid) divisor(number int) float64 {
	if g.nz > 1 {
		return [...]float64{1, 1.4, 1.9, 2.4, 3}[min(number, 4)]
	}
	return [...]float64{1, 1.15, 1.32, 1.52, 1.75, 2}[min(number, 5)]
}

// mirror returns the place inside an extent that stands for any place. The two are both even, or both odd.
func mirror(place, extent int) int {
	if place >= 0 && place < extent {
		return place
	}
	period := max(2*(extent-1), 1)
	place = max(place, -place) % period
	return min(place, period-place)
}

// mirrorOnce is a cheaper [mirror], which differs only where one reflection does not reach the inside.
func mirrorOnce(place, extent int) int {
	place = max(place, -place)
	return max(min(place, 2*extent-2-place), place%2)
}

// Package tile cuts an array into the units that the other stages work on.
//
// A tile has 8,192 values and is coded on its own, by one CUDA thread block. It is made of 8 strips, one for each warp,
// and a strip of 32 blocks, one for each thread. A block is 32 consecutive values in a [Line], and otherwise a brick of
// 8 rows of 4. Bricks load straight into registers, and their values are more alike than a run's, so they pack tighter.
package tile

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
)

// The sizes of the units.
const (
	BlockLen    = 32
	StripBlocks = 32
	Strips      = 8
	Blocks      = Strips * StripBlocks
	Len         = Blocks * BlockLen

	BrickColumns = 4
	BrickRows    = 8
)

type (
	// A Block holds a code or a residual for each of its values. A brick's are in row order.
	Block = [BlockLen]uint32
	// A Strip holds the blocks of one warp.
	Strip = [StripBlocks]Block
	// Codes holds the blocks of one tile, with x fastest.
	Codes = [Blocks]Block
	// A Mask has one bit for each value of a strip, and one word for each block.
	Mask = [StripBlocks]uint32
)

// Flatten returns the strip's values as one array.
func Flatten[E any](s *[StripBlocks][BlockLen]E) *[StripBlocks * BlockLen]E {
	return (*[StripBlocks * BlockLen]E)(unsafe.Pointer(s))
}

// Members yields the block and the position of each value that a mask marks, in order.
func Members(m *Mask) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for b, set := range m {
			for ; set != 0; set &= set - 1 {
				if !yield(b, bits.TrailingZeros32(set)) {
					return
				}
			}
		}
	}
}

// A Layout says how a tile's blocks are arranged.
type Layout uint8

// The layouts.
const (
	Line  Layout = iota // one after another
	Plane               // bricks that cover part of one plane
	Box                 // bricks, with each strip in the next plane
)

// A Grid covers an array with tiles. It depends on the shape alone, and is part of the format.
type Grid struct {
	Layout  Layout
	X, Y, Z int // the array's extents after folding; x is fastest
	Across  int // a tile is 1<<Across bricks wide

	isThrice bool
}

// Flat returns the grid that takes an array of n values as a line.
func Flat(n int) Grid { return Grid{Layout: Line, X: n, Y: 1, Z: 1} }

// Fit returns the grid that follows as many of the shape's axes as it can without leaving most of each tile empty.
// Its boxes are square, unless the array's rows straddle the memory's sectors: then wider ones decode much faster.
func Fit(shape codec.Shape) Grid { return fit(shape, folding.XYZ(shape)[0]%8 == 0) }

// FitSquare is [Fit] with boxes that are always as square as they can be, for coders that memory does not hold back.
func FitSquare(shape codec.Shape) Grid { return fit(shape, true) }

func fit(shape codec.Shape, square bool) Grid {
	extents, flat := folding.XYZ(shape), Flat(shape.Len())
	x, y, z := extents[0], extents[1], extents[2]
	if y == 1 || flat.X == 0 {
		return flat
	}
	over := func(l Layout, x, y, z int) Grid { return Grid{Layout: l, X: x, Y: y, Z: z} }
	candidates := []Grid{over(Box, x, y, z), over(Plane, x, y, z), over(Plane, x*y, z, 1), over(Plane, x, y*z, 1)}
	if z < Strips/2 {
		candidates = candidates[1:]
	}
	for _, g := range candidates {
		if g = g.withBestWidth(square); g.Y > 1 && g.Tiles() <= 3*flat.Tiles() {
			return g
		}
	}
	return flat
}

// withBestWidth takes the first width in its order of preference, unless a later one saves an eighth of the tiles.
func (g Grid) withBestWidth(square bool) Grid {
	widths := []int{5, 4, 3, 2, 1, 0}
	if g.Layout == Box && square {
		widths = []int{3, 4, 5, 2, 1, 0}
	} else if g.Layout == Box {
		widths = []int{4, 3, 5, 2, 1, 0}
	}
	g.Across = widths[0]
	best := g
	for _, g.Across = range widths[1:] {
		if 8*g.Tiles() < 7*best.Tiles() {
			best = g
		}
	}
	return best
}

// Thrice returns the grid for three such arrays that follow one another, as the components of a field of vectors do.
// Their tiles take turns, so that those of one place are neighbours.
func (g Grid) Thrice() Grid {
	g.isThrice = true
	return g
}

// Components returns how many arrays the grid covers.
func (g Grid) Components() int {
	if g.isThrice {
		return 3
	}
	return 1
}

// Down returns how many bricks high a tile is.
func (g Grid) Down() int {
	if g.Layout == Box {
		return StripBlocks >> g.Across
	}
	return Blocks >> g.Across
}

// extents returns the size of a whole tile.
func (g Grid) extents() (x, y, z int) {
	if g.Layout == Line {
		return Len, 1, 1
	}
	x, y = BrickColumns<<g.Across, BrickRows*g.Down()
	return x, y, Len / (x * y)
}

// counts returns the tiles along each axis. An empty array has one empty tile.
func (g Grid) counts() (x, y, z int) {
	x, y, z = g.extents()
	return max((g.X+x-1)/x, 1), (g.Y + y - 1) / y, (g.Z + z - 1) / z
}

// Tiles returns the number of tiles.
func (g Grid) Tiles() int {
	x, y, z := g.counts()
	return g.Components() * x * y * z
}

// KernelSuffix returns "line" or "bricks". Kernels that depend on the layout have it in their names.
func (g Grid) KernelSuffix() string {
	if g.Layout == Line {
		return "line"
	}
	return "bricks"
}

// KernelArguments returns the grid as GOSZ_GRID_PARAMETERS in tile.cuh receives it.
// Kernels ask for their input `ahead` tiles before they need it.
func (g Grid) KernelArguments(ahead int) GridArguments {
	x, y, _ := g.counts()
	width, height, depth := g.extents()
	reciprocal := func(n int) uint64 { return 1<<63/uint64(n) + 1 }
	return GridArguments{
		x: uint64(g.X), y: uint64(g.Y), z: uint64(g.Z),
		tilesX: uint32(x), tilesY: uint32(y), reciprocalX: reciprocal(x), reciprocalY: reciprocal(y),
		wholeX: uint32(g.X / width), wholeY: uint32(g.Y / height), wholeZ: uint32(g.Z / depth),
		across: uint8(g.Across), layout: uint8(g.Layout), ahead: uint16(ahead),
	}
}

// GridArguments are GOSZ_GRID_PARAMETERS in tile.cuh, which packs the narrow ones into words of 64 bits.
type GridArguments struct {
	x, y, z                  uint64
	tilesX, tilesY           uint32
	reciprocalX, reciprocalY uint64 // so that a kernel finds its tile with no division
	wholeX, wholeY           uint32 // the tiles that the array's end does not cut
	across, layout           uint8
	ahead                    uint16
	wholeZ                   uint32
}

// A Prediction is what a tile must store to undo its prediction.
type Prediction struct {
	Choice uint8  // the predictor's own, under 64
	Base   uint32 // the code that stands in for neighbours outside the tile
}

// A Tile is one cell of a grid.
type Tile struct {
	Grid    Grid
	Origin  int            // the array index of its first value
	X, Y, Z int            // how far it extends inside the array
	Valid   [Blocks]uint32 // the values of each block that lie inside the array
}

// Corner returns where tile number index starts in the array. Tiles are numbered with x fastest, and each
// component's planes follow those of the one before.
func (g Grid) Corner(index int) (x, y, z int) {
	component, index := index%g.Components(), index/g.Components()
	sizeX, sizeY, sizeZ := g.extents()
	countX, countY, _ := g.counts()
	return index % countX * sizeX, index / countX % countY * sizeY, index/countX/countY*sizeZ + component*g.Z
}

// Locate makes t the grid's tile number index.
func (t *Tile) Locate(g Grid, index int) {
	sizeX, sizeY, sizeZ := g.extents()
	x, y, z := g.Corner(index)
	t.Origin = (z*g.Y+y)*g.X + x
	x, y, z = min(sizeX, g.X-x), min(sizeY, g.Y-y), min(sizeZ, g.Z-z%g.Z)
	if t.Grid != g || t.X != x || t.Y != y || t.Z != z {
		t.Grid, t.X, t.Y, t.Z = g, x, y, z
		t.markValid()
	}
}

func (t *Tile) markValid() {
	lowBits := func(n, limit int) uint32 { return 1<<min(max(n, 0), limit) - 1 }
	if t.Grid.Layout == Line {
		for b := range t.Valid {
			t.Valid[b] = lowBits(t.X-b*BlockLen, BlockLen)
		}
		return
	}
	var room Mask
	columns := room[:1<<t.Grid.Across]
	for bx := range columns {
		columns[bx] = lowBits(t.X-bx*BrickColumns, BrickColumns) * 0x11111111
	}
	for b := 0; b < Blocks; b += len(columns) {
		var rows uint32
		if _, by, bz := t.Grid.Brick(b); bz < t.Z {
			rows = lowBits((t.Y-by*BrickRows)*BrickColumns, BlockLen)
		}
		for bx, inside := range columns {
			t.Valid[b+bx] = inside & rows
		}
	}
}

// Brick returns where block b lies in its tile, counted in bricks.
func (g Grid) Brick(b int) (x, y, z int) {
	if g.Layout == Box {
		b, z = b%StripBlocks, b/StripBlocks
	}
	return b & (1<<g.Across - 1), b >> g.Across, z
}

// Place returns where value i of block b lies in its tile.
func (g Grid) Place(b, i int) (x, y, z int) {
	if g.Layout == Line {
		return b*BlockLen + i, 0, 0
	}
	x, y, z = g.Brick(b)
	return x*BrickColumns + i%BrickColumns, y*BrickRows + i/BrickColumns, z
}

// Len returns the number of the tile's values that lie inside the array.
func (t *Tile) Len() int { return t.X * t.Y * t.Z }

// Runs yields the array index and the length of each contiguous run of the tile's values, in order.
func (t *Tile) Runs(yield func(start, length int) bool) {
	rows := 1
	if t.X == t.Grid.X {
		rows = t.Y
	}
	for z := range t.Z {
		for y := 0; y < t.Y; y += rows {
			if !yield(t.Origin+(z*t.Grid.Y+y)*t.Grid.X, rows*t.X) {
				return
			}
		}
	}
}

// ClearOutside sets the codes that lie outside the array to zero.
func (t *Tile) ClearOutside(codes *Codes) {
	for b, valid := range &t.Valid {
		if valid == 0 {
			codes[b] = Block{}
			continue
		}
		for outside := ^valid; outside != 0; outside &= outside - 1 {
			codes[b][bits.TrailingZeros32(outside)] = 0
		}
	}
}

package spline

import (
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/stage/tile"
)

//go:embed spline.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "spline.cu")

// No layer of a compact grid has more than maxPasses, and a seeded one has one level.
const maxPasses, passesOfLevel = 32, 7

// maxPlainLen leaves room in 32 bits for the padding between segments.
const maxPlainLen = 1<<32 - 1<<20

const maxLevels = 13 // kMaxLevels in grid.cuh

// These have the layouts of Pass, Layer and Grid in grid.cuh, and of State in spline.cu.
type (
	devicePass struct {
		start      uint64
		counts     [3]uint64
		level, odd uint32
	}
	deviceLayer struct {
		extents                         [3]uint64
		tileBits, tileCounts            [3]uint32
		tiles, passCount, shift, levels uint32
		reciprocals                     [2]uint64
		isUsual                         uint64
	}
	deviceGrid struct {
		extents            [3]uint64
		marksAt            uint64
		whole, first, last deviceLayer
		lastPasses         [passesOfLevel]devicePass
		passes             [maxPasses + passesOfLevel]devicePass
	}
	deviceState struct {
		rules  [12800]byte
		grid   deviceGrid
		costs  costs
		losses uint64
	}
)

func convert[To uint32 | uint64](values [3]int) [3]To {
	return [3]To{To(values[0]), To(values[1]), To(values[2])}
}

func (l *layer) onDevice(t codec.Type) deviceLayer {
	d := deviceLayer{
		extents: convert[uint64](l.Extents), tileBits: convert[uint32](l.TileBits),
		tileCounts: convert[uint32](l.tileCounts()),
		tiles:      uint32(l.Tiles()), passCount: uint32(len(l.Passes)), shift: uint32(l.Shift),
		levels: uint32(l.Levels),
	}
	for axis := range d.reciprocals {
		d.reciprocals[axis] = (1<<63-1)/uint64(d.tileCounts[axis]) + 1
	}
	if l.plainThreads(t) > 0 {
		d.isUsual = 1
	}
	return d
}

func putPasses(dst []devicePass, passes []pass) {
	for i, p := range passes[:min(len(passes), len(dst))] {
		dst[i] = devicePass{uint64(p.Start), convert[uint64](p.Counts), uint32(p.Level), uint32(p.Odd)}
	}
}

// Kernels describes the kernels for such an array. Their scratch holds the seeds, an eighth of an array of three axes,
// and then a byte for each tile.
func (Compact) Kernels(t codec.Type, shape codec.Shape) roles.Launches {
	g := newGrid(shape, compactBits(t))
	last, marksAt := &g.Layers[len(g.Layers)-1], g.Seeds()*t.Size()
	state := &deviceState{grid: deviceGrid{
		extents: convert[uint64](g.Extents), marksAt: uint64(marksAt),
		whole: g.Whole.onDevice(t), first: g.Layers[0].onDevice(t), last: last.onDevice(t),
	}}
	putPasses(state.grid.lastPasses[:], last.Passes)
	putPasses(state.grid.passes[:], g.Passes)

	launch := func(label, name string, blocks, threads int) gpu.Launch {
		return gpu.Launch{Name: name + "_" + t.String(), Label: label, Blocks: blocks, Threads: threads}
	}
	sweeps := func(direction string) (all []gpu.Launch) {
		for _, l := range g.Layers {
			form, threads := l.kernel(t)
			if plain := l.plainThreads(t); plain > 0 {
				all = append(all, launch("predict", direction+"_plain_"+form, l.Tiles(), plain))
			}
			all = append(all, launch("predict", direction+"_"+form, l.Tiles(), threads))
		}
		return all
	}
	k := roles.Launches{Module: module, State: raw.BytesOf(state), ScratchSize: marksAt + last.Tiles()}
	k.Predict = append([]gpu.Launch{
		launch("tune", "tune", min(g.Whole.Tiles(), maxSamples), tile.Blocks),
		launch("tune", "prepare_predict", 1, 32*maxLevels),
	}, sweeps("predict")...)
	if last.plainThreads(t) > 0 {
		k.Restore = []gpu.Launch{launch("predict", "prepare_restore", 1, 32*maxLevels)}
	}
	k.Restore = append(k.Restore, sweeps("restore")...)
	return k
}

// plainThreads returns the threads that sweep a plain tile, or zero unless the layer is the last of a large array, and
// its tiles have the usual shape. Usual in seats.cuh and Stretch in line.cuh know those shapes.
func (l *layer) plainThreads(t codec.Type) int {
	const faceThreads = 32
	bits := compactBits(t)
	switch n := codec.Shape(l.Extents[:]).Len(); {
	case l.Shift > 0 || n < roles.LargeLen || n > maxPlainLen:
		return 0
	case l.TileBits == [3]int{0, 0, bits}:
		return 1 << (bits - 5)
	case l.IsSeeded() && t == codec.Float64:
		return 2 * (1<<(bits-6) + faceThreads)
	case l.IsSeeded():
		return 1<<(bits-6) + faceThreads
	}
	return 0
}

// kernel returns the form of sweep that a layer takes, as kernels' names have it, and the threads that suit it.
// In three dimensions those are a thread for each column of cells.
func (l *layer) kernel(t codec.Type) (form string, threads int) {
	columns := 160
	if t == codec.Float64 {
		columns = 96
	}
	switch {
	case l.IsSeeded():
		return "seeded", columns
	case l.Extents[1] > 1:
		return "box", columns
	case l.Extents[0] > 1:
		return "plane", 224
	}
	return "line", 256
}

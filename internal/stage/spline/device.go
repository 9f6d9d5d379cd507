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
	}
	deviceGrid struct {
		extents            [3]uint64
		whole, first, last deviceLayer
		lastPasses         [passesOfLevel]devicePass
		passes             [maxPasses + passesOfLevel]devicePass
	}
	deviceState struct {
		grid  deviceGrid
		costs costs
	}
)

func convert[To uint32 | uint64](values [3]int) [3]To {
	return [3]To{To(values[0]), To(values[1]), To(values[2])}
}

func (l *layer) onDevice() deviceLayer {
	return deviceLayer{
		extents: convert[uint64](l.Extents), tileBits: convert[uint32](l.TileBits),
		tileCounts: convert[uint32](l.tileCounts()),
		tiles:      uint32(l.Tiles()), passCount: uint32(len(l.Passes)), shift: uint32(l.Shift),
		levels: uint32(l.Levels),
	}
}

func putPasses(dst []devicePass, passes []pass) {
	for i, p := range passes[:min(len(passes), len(dst))] {
		dst[i] = devicePass{uint64(p.Start), convert[uint64](p.Counts), uint32(p.Level), uint32(p.Odd)}
	}
}

// Kernels describes the kernels for such an array. Their scratch holds the seeds, an eighth of an array of three axes.
func (Compact) Kernels(t codec.Type, shape codec.Shape) roles.Launches {
	g := newGrid(shape, compactBits(t))
	last := &g.Layers[len(g.Layers)-1]
	state := &deviceState{grid: deviceGrid{
		extents: convert[uint64](g.Extents), whole: g.Whole.onDevice(), first: g.Layers[0].onDevice(),
		last: last.onDevice(),
	}}
	putPasses(state.grid.lastPasses[:], last.Passes)
	putPasses(state.grid.passes[:], g.Passes)

	k := roles.Launches{Module: module, State: raw.BytesOf(state), ScratchSize: g.Seeds() * t.Size()}
	k.Predict = []gpu.Launch{
		{Name: "tune_" + t.String(), Label: "tune", Blocks: min(g.Whole.Tiles(), maxSamples), Threads: tile.Blocks},
		{Name: "choose", Label: "tune", Blocks: 1, Threads: 32},
	}
	for _, l := range g.Layers {
		form, threads := l.kernel(t)
		sweep := func(direction string) gpu.Launch {
			name := direction + "_" + form + "_" + t.String()
			return gpu.Launch{Name: name, Label: "predict", Blocks: l.Tiles(), Threads: threads}
		}
		k.Predict, k.Restore = append(k.Predict, sweep("predict")), append(k.Restore, sweep("restore"))
	}
	return k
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

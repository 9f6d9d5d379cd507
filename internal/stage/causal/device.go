package causal

import (
	_ "embed"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/roles"
)

//go:embed causal.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "causal.cu")

// deviceGrid is Grid in grid.cuh.
type deviceGrid struct {
	extents, strides                  [space.Rank]uint32
	box, boxCounts, back, forward     [space.Rank]uint32
	boxRows, boxes, streamBoxes, skew uint32
	period, steps, inner, margin      uint32
	candidates, samples, len, _       uint32
	indexBack, stepsBack, lanesBack   [fit.Width]int32
	classes                           [classes]class
}

// modelRoom is the bytes for the rest of State in causal.cu.
const modelRoom = 24 << 10

// The streams that a thread block takes, and the bytes that the fit needs for each sample.
const blockStreams, sampleSize = 4, 512

// Launches describes the kernels. Their scratch holds six bytes for each symbol.
func (g *grid) Launches(t codec.Type) (roles.Launches, bool) {
	sizes := g.Sizes()
	d := deviceGrid{
		extents: space.Words(g.Extents), strides: space.Words(g.Strides), box: space.Words(g.box),
		boxCounts: space.Words(g.boxCounts), back: space.Words(g.back), forward: space.Words(g.forward),
		boxRows: uint32(g.boxRows), boxes: uint32(g.boxes), streamBoxes: uint32(g.streamBoxes), skew: uint32(g.skew),
		period: uint32(g.period), steps: uint32(g.steps), inner: uint32(g.inner), margin: uint32(g.margin() + 1),
		candidates: uint32(len(g.candidates)), samples: uint32(g.samples()),
		len: uint32(codec.Shape(g.Extents[:]).Len()), classes: g.classes(),
	}
	for k, o := range g.candidates {
		d.indexBack[k], d.stepsBack[k] = int32(g.indexBack(o)), int32(g.stepsBack(o))
		d.lanesBack[k] = int32(g.rowsBack(o) % ans.Lanes)
	}
	groups, suffix := g.samples()/fit.GroupLen, "_"+t.String()
	fitting := func(name string, blocks int) gpu.Launch {
		return gpu.Launch{Name: name, Label: "tune", Blocks: blocks, Threads: fit.GroupLen}
	}
	wave := func(name string) gpu.Launch {
		blocks := parallel.Count(sizes.Streams, blockStreams)
		return gpu.Launch{
			Name: name + suffix, Label: "predict", Blocks: blocks, Threads: blockStreams * ans.Lanes,
		}
	}
	return roles.Launches{
		Module: module, State: slices.Concat(raw.BytesOf(&d), make([]byte, modelRoom)),
		ScratchSize: max(6*(sizes.Streams*sizes.StreamLen+int(d.margin)*ans.Lanes), sampleSize*g.samples()),
		Predict: []gpu.Launch{
			fitting("sample"+suffix, groups), fitting("fit_pilot", 1), fitting("sample_sizes"+suffix, groups),
			fitting("fit_settings", 1), fitting("sum_sets", innerSets*groups), fitting("fit_filters", filters),
			fitting("store_model", 1), wave("encode"),
		},
		Restore: []gpu.Launch{fitting("load_model", 1), wave("decode")},
	}, true
}

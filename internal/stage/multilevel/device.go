package multilevel

import (
	_ "embed"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/internal/stage/roles"
)

//go:embed multilevel.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "multilevel.cu")

const maxLevels = 32

// These are Level, Pass and Grid in grid.cuh. The passes follow the grid.
type (
	deviceLevel struct {
		extents, strides, margins, padded, pitches [space.Rank]uint32
		cells, start, odd, _                       uint32
		divisor                                    float64
	}
	devicePass struct {
		level, parity, points, candidates, group, share, at uint32
		samples, firstGroup, firstCell                      uint32
		counts                                              [space.Rank]uint32
		sizeWeights                                         [sizeTaps]uint32
		distances                                           [maxCandidates][2]int32
		offsets                                             [maxCandidates][space.Rank]int8
		filter                                              [1 + fit.Width]int32
	}
	deviceGrid struct {
		halves                  [space.Rank]uint32
		passCount, coarsePasses uint32
		groups, cells           uint32
		levels                  [maxLevels]deviceLevel
	}
)

// The threads of a sweep's kernels, the cells of a row that a warp fills, and the scratch for a sample and a stream.
const threads, fillLen, sampleSize, decoderSize = 128, 1024, 192, 32 * 48

func (g *grid) passOnDevice(p *pass, firstGroup int) devicePass {
	d := devicePass{
		level: uint32(p.level), parity: uint32(p.parity), points: uint32(p.points),
		candidates: uint32(len(p.candidates)),
		group:      uint32(p.group), share: uint32(p.share), at: uint32(p.at), counts: space.Words(p.counts),
		samples: uint32(p.samples()), firstGroup: uint32(firstGroup),
		firstCell: uint32(g.cell(&g.levels[p.level], g.places(p, 0))),
	}
	for k, weight := range p.sizeWeights {
		d.sizeWeights[k] = uint32(weight)
	}
	for k, o := range p.candidates {
		distances := g.distances(p, o)
		d.distances[k] = [2]int32{int32(distances[0]), int32(distances[1])}
		d.offsets[k] = [space.Rank]int8{int8(o[0]), int8(o[1]), int8(o[2]), int8(o[3])}
	}
	return d
}

// Launches describes the kernels. Their scratch holds the lattices, with two bytes beside each value.
func (g *grid) Launches(t codec.Type) (roles.Launches, bool) {
	if g.cells > math.MaxInt32 {
		return roles.Launches{}, false
	}
	d := deviceGrid{halves: space.Words(g.halves), passCount: uint32(len(g.passes)), cells: uint32(g.cells)}
	for i, l := range g.levels {
		d.levels[i] = deviceLevel{
			extents: space.Words(l.extents), strides: space.Words(l.strides), margins: space.Words(l.margins),
			padded: space.Words(l.padded), pitches: space.Words(l.pitches),
			cells: uint32(l.cells), start: uint32(l.start), odd: uint32(l.odd), divisor: g.divisor(l.number),
		}
	}
	var passes []byte
	for i := range g.passes {
		p := &g.passes[i]
		passes = append(passes, raw.BytesOf(new(g.passOnDevice(p, int(d.groups))))...)
		d.groups += uint32(parallel.Count(p.samples(), fit.GroupLen))
		if g.levels[p.level].isCoarse {
			d.coarsePasses++
		}
	}
	fitting := func(name string, blocks int) gpu.Launch {
		return gpu.Launch{Name: name, Label: "tune", Blocks: max(blocks, 1), Threads: fit.GroupLen}
	}
	encode := []gpu.Launch{
		fitting("sample_"+t.String(), int(d.groups)), fitting("fit_filters", len(g.passes)),
		fitting("weigh_samples", int(d.groups)), fitting("fit_filters", len(g.passes)),
		fitting("store_model", g.sizes.ModelRecords),
	}
	decode := []gpu.Launch{fitting("load_model", g.sizes.ModelRecords)}
	return roles.Launches{
		Module: module, State: slices.Concat(raw.BytesOf(&d), passes),
		ScratchSize: max(decoderSize*g.sizes.Streams+g.cells*(t.Size()+2), int(d.groups)*fit.GroupLen*sampleSize),
		Predict:     append(encode, g.sweeps("encode", t, int(d.coarsePasses))...),
		Restore:     append(decode, g.sweeps("decode", t, int(d.coarsePasses))...),
	}, true
}

// sweeps returns one launch for all the coarse passes, and then two for each other pass.
func (g *grid) sweeps(direction string, t codec.Type, coarsePasses int) (launches []gpu.Launch) {
	add := func(name string, blocks, item int) {
		name += "_" + t.String()
		launches = append(launches, gpu.Launch{
			Name: name, Label: "predict", Blocks: blocks, Threads: threads, Item: item,
		})
	}
	fill := func(number, parity int) {
		l := &g.levels[number]
		warps := l.cells / l.padded[0] * parallel.Count(l.padded[0], fillLen)
		add("fill", min(parallel.Count(warps, threads/32), 1024), number<<space.Rank|parity)
	}
	add(direction+"_coarse", g.sizes.Streams, 0)
	for i := coarsePasses; i < len(g.passes); i++ {
		p := &g.passes[i]
		if i > 0 && g.passes[i-1].level != p.level {
			fill(p.level, 0)
		}
		add(direction, g.sizes.Streams, i)
		if i < len(g.passes)-1 {
			fill(p.level, p.parity)
		}
	}
	return launches
}

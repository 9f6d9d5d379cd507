package multilevel

import (
	_ "embed"
	"math"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/ans"
)

//go:embed multilevel.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "multilevel.cu")

// strips is Strips in sweep.cuh.
type strips struct {
	values, codes, upValues, upCodes uint32
	level, nz, ny, nx                uint32
	pitch, upPitch                   uint32
	height, across                   uint32
	strideY, levelsAbove             uint32
}

// listMemorySize is the room for ListMemory in list.cuh.
const listMemorySize = 34 << 10

// linesAtOnce is the levels of a line that an encoder takes in one pass over the array.
const linesAtOnce = 5

// A planner lists the launches for an array on a device.
type planner struct {
	*grid
	device   gpu.Info
	space    *workspace
	launches []ans.Launch
}

// Launches describes the kernels of multilevel.cu.
func (g *grid) Launches(device gpu.Info) (ans.Launches, bool) {
	size := g.kind.Size()
	p := &planner{grid: g, device: device, space: g.newWorkspace()}
	// The kernels' indices have 32 bits, and narrow rows are padded much.
	codes := g.layers * g.nz * g.ny * p.space.levels[0].pitch
	if max((p.space.size-p.space.wide)/size, p.space.samples/4, codes) > math.MaxInt32 {
		return ans.Launches{}, false
	}
	fitJobs, listJobs := g.fitJobs(), g.listJobs()
	l := ans.Launches{
		Module: module, Predict: p.encoding(len(fitJobs), len(listJobs)), Restore: p.decoding(),
		State: g.state(p.space, fitJobs, listJobs), ScratchSize: p.space.size, Runs: g.tiles,
		FewStreams: g.streamsFor(0), LightLoad: g.lightLoad(),
	}
	return l, !slices.ContainsFunc(l.Predict, func(own ans.Launch) bool { return own.Shared > device.SharedMemory })
}

func launch(name, label string, blocks, threads int) ans.Launch {
	return ans.Launch{Launch: gpu.Launch{Name: name, Label: label, Blocks: blocks, Threads: threads}}
}

// add appends a launch, and returns it.
func (p *planner) add(name, label string, blocks, threads int) *ans.Launch {
	p.launches = append(p.launches, launch(name, label, blocks, threads))
	return &p.launches[len(p.launches)-1]
}

func (p *planner) typed(name string) string { return name + "_" + p.kind.String() }

func (p *planner) encoding(fitJobs, listJobs int) []ans.Launch {
	p.launches = nil
	p.add(p.typed("survey"), "tune", 1, 512)
	// The top needs no weights, and few thread blocks.
	top := &p.levels[p.top()]
	topCodes := p.layers * top.nz * top.ny * p.space.levels[p.top()].pitch
	p.add(p.typed("load_top"), "predict", parallel.Count(topCodes, 4*256), 256).IsAside = true
	p.add(p.typed("encode_top"), "predict", p.layers, p.topThreads()).IsAside = true
	if fitJobs > 0 {
		p.add(p.typed("gather"), "tune", fitJobs*maxTaps, groupLen)
	}
	for round := range fitRounds {
		if fitJobs > 0 {
			p.add("weigh", "tune", fitJobs, groupLen).Item = round
		}
		p.add(p.typed("solve"), "tune", p.top(), 32*filters)
	}
	firstSweep := len(p.launches)
	for end := p.top(); end > 0; {
		// Lines go several at a time, in runs from level 0 up.
		number := end - 1
		for number%linesAtOnce > 0 && p.levels[number-1].isLine() {
			number--
		}
		p.launches, end = append(p.launches, p.sweep("encode", number, end-1-number)...), number
	}
	p.launches[firstSweep].Joins = true
	p.addRoving(p.typed("find_masks"))
	for part := range 1 + p.space.parts {
		blocks := 1 + listJobs
		if part > 0 {
			blocks = min(listJobs, 3*p.device.Multiprocessors)
		}
		l := p.add("list_steps", "code", blocks, 32*listWarps)
		l.Item, l.Shared = part, listMemorySize
	}
	return p.launches
}

// decoding runs all sweeps but the last aside, since the passes never wait for values.
func (p *planner) decoding() []ans.Launch {
	p.launches = nil
	var sweeps []ans.Launch
	for first := 0; first < len(p.passes); {
		own := &p.passes[first]
		if first += p.decodePasses(first); own.class == topClass {
			sweeps = []ans.Launch{launch(p.typed("decode_top"), "predict", p.top()+p.layers, p.topThreads())}
		} else if first == len(p.passes) || p.passes[first].class == 0 {
			sweeps = p.sweep("decode", own.level, 0)
		} else {
			continue
		}
		for i := range sweeps {
			sweeps[i].IsAside = first < len(p.passes)
		}
		sweeps[0].Joins = !sweeps[0].IsAside
		p.launches = append(p.launches, sweeps...)
	}
	if p.isDense() && p.nz > 1 {
		p.addRoving("clamp_strays")
	}
	p.addRoving(p.typed("apply_masks"))
	return p.launches
}

// addRoving appends a launch that most arrays give nothing to do, so its few thread blocks go through all the work.
func (p *planner) addRoving(name string) {
	p.add(name, "predict", min(parallel.Count(p.values, 256*columnLen), 6*p.device.Multiprocessors), 256)
}

func (p *planner) topThreads() int {
	top := &p.levels[p.top()]
	return min(max(32*parallel.Count(top.nz*top.ny*top.nx, 4*32), 128), 4096/p.kind.Size())
}

// isDense reports whether level 0 is the array itself, with rows of whole quads of float32.
func (g *grid) isDense() bool { return g.kind == codec.Float32 && g.strideX == 1 && g.nx%4 == 0 }

// decodePasses appends the launch that decodes a pass, and returns how many it takes.
func (p *planner) decodePasses(first int) (count int) {
	// The classes 1 and 2 need only class 0.
	if count = 1; p.passes[first].class == 1 && !p.levels[p.passes[first].level].isFlat() {
		count = 2
	}
	const warpSize = ans.RingSize + 64*16 // WarpMemory in decode.cuh
	tables := int(unsafe.Sizeof(codeLookups{}))
	for _, kind := range p.layout.Kinds {
		tables += kind.TablesSize()
	}
	// Warps that have no stream still help to copy the tables.
	name, warps := "decode_large", min((p.device.SharedMemory-tables)/warpSize, 16)
	if p.layout.SharesStates() || warps < 4 {
		name, warps, tables = "decode_any", 4, 0
	}
	last := &p.passes[first+count-1]
	streams := min(last.firstTile+last.tiles-p.passes[first].firstTile, p.layout.Streams)
	l := p.add(name, "code", max(min(streams, p.device.Multiprocessors), parallel.Count(streams, warps)), 32*warps)
	l.Shared, l.Item = tables+warps*warpSize, 4*first+count
	return count
}

// sweep returns the launches that encode or decode a level, and first some lines above it.
func (p *planner) sweep(verb string, number, levelsAbove int) []ans.Launch {
	l, at, above := &p.levels[number], p.space.levels[number], p.space.levels[number+1]
	s := strips{
		values: uint32(at.values / p.kind.Size()), codes: uint32(at.codes / 4),
		upValues: uint32(above.values / p.kind.Size()), upCodes: uint32(above.codes / 4),
		level: uint32(number), nz: uint32(l.nz), ny: uint32(l.ny), nx: uint32(l.nx),
		pitch: uint32(at.pitch / 4), upPitch: uint32(above.pitch / 4), strideY: uint32(p.strideY << number),
		levelsAbove: uint32(levelsAbove),
	}
	switch {
	case l.isLine():
		// A thread takes several chunks, once there are enough threads to fill the card.
		const threads = 256
		height := min(max(p.layers*at.pitch/4/(16*threads*p.device.Multiprocessors), 1), 8)
		across := parallel.Count(at.pitch/4, height*threads)
		s.height, s.across = uint32(height), uint32(across)
		own := launch(p.typed(verb+"_line"), "predict", p.layers*across, threads)
		own.Arguments = raw.Arguments(&s)
		return []ans.Launch{own}
	case l.isFlat():
		return []ans.Launch{p.sweepPlanes(verb, flatPlanes, l, s)}
	default:
		return []ans.Launch{p.sweepPlanes(verb, evenPlanes, l, s), p.sweepPlanes(verb, oddPlanes, l, s)}
	}
}

// A planeSet describes one of Planes in sweep.cuh.
type planeSet struct {
	name    string
	parity  int
	tallest int // the most pairs of rows in a strip
}

var (
	evenPlanes = planeSet{"even", 0, 32}
	oddPlanes  = planeSet{"odd", 1, 96}
	flatPlanes = planeSet{"flat", 0, 96}
)

func (p *planner) sweepPlanes(verb string, set planeSet, l *level, s strips) ans.Launch {
	const owners = 26 // kOwners in sweep.cuh
	warps, shared := sweepShape(verb == "encode", set, p.kind.Size())
	depth := warps
	if set == flatPlanes {
		depth = 1
	}
	// Up to four lanes of the first warp lie before the first row.
	lanes := p.layers*parallel.Count(l.planesOf(set.parity), depth)*l.nx/4 + 4
	across, pairs := parallel.Count(parallel.Count(lanes, owners), warps/depth), l.rowsOf(0)
	inPlace, resident := l.number == 0 && p.isDense(), 2 // kResident in multilevel.cu
	if set != oddPlanes && (inPlace || p.kind == codec.Float64) {
		resident++
	}
	// A strip's first rows cost about three steps, and a last wave of thread blocks as much as a full one.
	cost := func(height int) int {
		return parallel.Count(across*parallel.Count(pairs, height), resident*p.device.Multiprocessors) * (height + 3)
	}
	best, tallest := 1, set.tallest
	if verb == "encode" && set == evenPlanes {
		tallest /= 2 // Then the rows that neighbouring thread blocks share are still in the L2 cache.
	}
	for height := 2; height <= min(tallest, pairs); height++ {
		if cost(height) < cost(best) {
			best = height
		}
	}
	s.height, s.across = uint32(best), uint32(across)
	own := launch(p.typed(verb+"_"+set.name), "predict", across*parallel.Count(pairs, best), 32*warps)
	if own.Shared, own.Arguments = shared, raw.Arguments(&s); inPlace {
		own.IfAligned = verb + "_" + set.name + "_in_place"
	}
	return own
}

// sweepShape returns the warps of a sweep's thread block, and the bytes of its Shared in sweep.cuh.
func sweepShape(encodes bool, set planeSet, valueSize int) (warps, shared int) {
	warps, stages := 8, 3
	if valueSize == 8 {
		warps, stages = 4, 2
	}
	// These count slots: the rows of a stage, and the sources.
	rows, sources := warps, 32*warps
	switch set {
	case evenPlanes:
		rows += 2
	case oddPlanes:
		rows, sources = 2*warps+8, 1
	}
	if encodes {
		rows += 2 * warps
	} else if set == oddPlanes {
		rows += warps
	}
	const images = 256 // kImages
	last := 32 * warps * 4 * valueSize
	if encodes {
		last = 1024 // FillSieve in set.cuh
	}
	slots, filtersSize := stages*rows*32+sources, 16*parallel.Count((filters*(maxTaps+3)+6)*valueSize, 16)
	return warps, slots*4*valueSize + filtersSize + 4*images + 4*32*warps + last
}

package causal

import (
	_ "embed"
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/internal/stage/ans"
)

//go:embed causal.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "causal.cu")

// These structs are those of state.cuh.
type (
	course struct {
		margin, trackPitch                                 uint32
		quads, rounds, pitch, lanes, streams, streamTracks uint32
		stride, rowStride, len, isAligned                  uint32
		ringSize, warps, farRings                          uint32
		pageLen, pages, streamRuns                         uint32
	}

	deviceSymbols struct {
		firsts [symbols]uint32
		widths [symbols]uint8
		steps  [wideNumber]uint16
	}

	deviceClass struct {
		sizeWeights            [sizeRows]float32
		trailWeight, edgeScale float32
	}

	task struct {
		taps, isStored uint32
		places         float32
	}

	offset struct {
		row           int32
		x, isFromQuad int16
	}

	deviceGrid struct {
		symbols                         deviceSymbols
		strides, firstSites, siteCounts [space.Rank]uint32
		width, spacing, samples         uint32
		hasSets, records, mostShift     uint32
		edgeTaps                        [maxRows]uint32
		ends                            [maxLanes][2]offset
		classes                         [classes]deviceClass
		tasks                           [filters][2]task
	}
)

// The sizes of the kernels' own structs, in bytes. The slabs follow the state.
const (
	stateSize, filtersSize, outboxSize = 32 << 10, 2160, 2048
	watchLen                           = 1028 // in values
	roundSize                          = 4 * roundLen
	sampleSize, symbolsSize            = int(unsafe.Sizeof(sample{})), int(unsafe.Sizeof(deviceSymbols{}))
)

// The threads of each kernel's blocks.
const (
	probeThreads, sampleThreads = 256, 1024
	fitThreads, modelThreads    = maxTaps * maxTaps, maxLanes * (1 + filters)

	// A wave takes 128 registers for each thread, so these fill a multiprocessor.
	waveWarps = 16

	// With fewer warps than a multiprocessor has schedulers, it is better to keep the notes in global memory.
	leastWarps = 4
)

// Launches describes the kernels.
func (p *predictor) Launches(device gpu.Info) (ans.Launches, bool) {
	size, suffix := p.valueType.Size(), "_"+p.valueType.String()
	paging, d := p.paging(size), p.onDevice(size)
	c := p.course(paging)
	own := ans.Launches{
		Module: module, Runs: p.streams * paging.streamRuns,
		State:       slices.Concat(raw.BytesOf(&d), make([]byte, stateSize-unsafe.Sizeof(d)), p.slabTable(&c)),
		ScratchSize: max(paging.pages*paging.pageLen*ans.BatchSize, p.groups()*groupLen*sampleSize),
	}
	ringsAt := parallel.Count(own.ScratchSize, ans.BatchSize)
	wave := func(verb string, blockSize, warpSize int) ans.Launch {
		c, room := c, device.SharedMemory-blockSize
		if wanted := min(parallel.Count(p.streams, device.Multiprocessors), leastWarps); wanted*(warpSize+int(c.ringSize)) > room {
			c.farRings, own.ScratchSize = uint32(ringsAt), ringsAt*ans.BatchSize+p.streams*int(c.ringSize)
		} else {
			warpSize += int(c.ringSize)
		}
		// The streams are spread evenly over as few turns of all multiprocessors as can be.
		most := min(room/max(warpSize, 1), waveWarps)
		warps := parallel.Count(cut(p.streams, most*device.Multiprocessors), device.Multiprocessors)
		c.warps = uint32(warps)
		return ans.Launch{Arguments: raw.Arguments(&c), Launch: gpu.Launch{
			Name: fmt.Sprint(verb, "_", p.rank, suffix), Label: "predict", Blocks: parallel.Count(p.streams, warps),
			Threads: waveWarps * maxLanes, Shared: blockSize + warps*warpSize,
		}}
	}
	fitting := func(l gpu.Launch) ans.Launch {
		l.Label = "tune"
		return ans.Launch{Launch: l}
	}
	own.Predict = []ans.Launch{
		fitting(gpu.Launch{Name: "probe" + suffix, Blocks: 1, Threads: probeThreads}),
		fitting(gpu.Launch{Name: "gather" + suffix, Blocks: p.groups() * groupLen * maxLanes / sampleThreads, Threads: sampleThreads}),
		fitting(gpu.Launch{Name: "weigh", Blocks: parallel.Count(p.groups(), p.pilotSpacing()), Threads: fitThreads, Item: p.pilotSpacing()}),
		fitting(gpu.Launch{Name: "weigh", Blocks: p.groups(), Threads: fitThreads}),
		fitting(gpu.Launch{Name: "fit_filters", Blocks: filters, Rows: 2, Threads: fitThreads}),
		fitting(gpu.Launch{Name: "store_model", Blocks: 1, Threads: modelThreads}),
		wave("encode", p.layout.CountsSize()+filtersSize+symbolsSize+watchLen*size, 0),
	}
	own.Restore = []ans.Launch{
		fitting(gpu.Launch{Name: "load_model", Blocks: 1, Threads: modelThreads}),
		wave("decode", p.layout.Kinds[0].TablesSize()+filtersSize+symbolsSize, ans.RingSize+outboxSize),
	}
	return own, true
}

func flag(is bool) uint32 {
	if is {
		return 1
	}
	return 0
}

func (p *predictor) course(paging paging) course {
	margin := parallel.Count(p.pitch, p.quads) // empty slabs, for the rounds by which a track's lanes lag
	c := course{
		margin: uint32(margin), trackPitch: uint32(margin + p.trackLen),
		quads: uint32(p.quads), rounds: uint32(p.rounds), pitch: uint32(p.pitch), lanes: uint32(p.lanes),
		streams: uint32(p.streams), streamTracks: uint32(p.streamTracks),
		stride: uint32(p.Strides[0]), rowStride: uint32(p.rowStride), len: uint32(p.len),
		isAligned: flag(p.Strides[0] == 1 && p.Extents[0]%quadLen == 0),
		pageLen:   uint32(paging.pageLen), pages: uint32(paging.pages), streamRuns: uint32(paging.streamRuns),
	}
	// A row's notes are loaded a round before they are due.
	for _, r := range p.rows {
		c.ringSize = max(c.ringSize, roundSize<<bits.Len(uint(r.dz*p.quads+r.dy-1)))
	}
	return c
}

// slabTable returns the slabs of all tracks as Slab in state.cuh has them, with empty ones between them and at both ends.
func (g *grid) slabTable(c *course) []byte {
	margin, pitch := int(c.margin), int(c.trackPitch)
	table := make([]uint64, g.streams*g.streamTracks*pitch+margin+1)
	for number := range g.slabs {
		track, i := number/g.trackLen, number%g.trackLen
		s := g.slab(track, i)
		table[track*pitch+margin+i] = uint64(s.start) | uint64(s.width)<<32 | uint64(s.rows)<<48 | uint64(s.depth)<<56
	}
	return raw.View[byte](table)
}

// onDevice returns what the kernels need for values of so many bytes.
func (g *grid) onDevice(size int) deviceGrid {
	sites := g.sites()
	d := deviceGrid{
		strides: space.Words(g.Strides), firstSites: space.Words(sites.first), siteCounts: space.Words(sites.counts),
		width: uint32(g.Extents[0]), spacing: sites.spacing, samples: uint32(g.groups() * groupLen),
		hasSets: flag(g.hasSets()), records: uint32(g.modelRecords()), mostShift: mostShift(size),
	}
	copy(d.symbols.firsts[:], firsts[:])
	d.symbols.widths = widthsFor(size)
	for number := range uint32(wideNumber) {
		d.symbols.steps[number] = narrowStep(0, number)
	}
	for k, tap := range g.taps {
		d.ends[k][1] = sites.offsetOf(tap, false)
	}
	for k, pair := range g.pairs {
		d.ends[maxTaps+k] = [2]offset{sites.offsetOf(pair[0], true), sites.offsetOf(pair[1], true)}
	}
	for j, tap := range g.edgeTaps {
		d.edgeTaps[j] = uint32(tap)
	}
	for number, c := range g.classes {
		d.classes[number] = deviceClass{c.sizeWeights, c.trailWeight, c.edgeScale}
	}
	for number := range filters {
		taps, edge := g.tapsOf(number)
		d.tasks[number] = [2]task{
			{taps, flag(g.isStored(number, taps)), g.placesOf(number, false)},
			{edge, flag(g.isStored(number, edge)), g.placesOf(number, true)},
		}
	}
	return d
}

func (s *sites) offsetOf(p spot, isFromQuad bool) offset {
	return offset{int32(s.rows[1+p.row]), int16(p.x), int16(flag(isFromQuad))}
}

package causal

import (
	_ "embed"
	"fmt"
	"math/bits"
	"slices"
	"strings"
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
	probeThreads, sampleWarps = 256, 32
	fitThreads, modelThreads  = 320, maxLanes * (1 + filters)
)

// With fewer warps than a multiprocessor has schedulers, it is better to keep the notes in global memory.
const leastWarps = 4

// waveWarps returns those of a wave's thread block. It is kWaveThreads in wave.cuh.
func waveWarps(device gpu.Info) int {
	if strings.HasPrefix(device.Capability, "7.") {
		return 8
	}
	return 16
}

// Launches describes the kernels. Their scratch memory has the samples and later the lists, and then any far rings.
func (p *predictor) Launches(device gpu.Info) (ans.Launches, bool) {
	size, groups := p.valueType.Size(), p.groups()
	paging, d := p.paging(size), p.onDevice(size)
	c := p.course(paging)
	batches := max(paging.pages*paging.pageLen, parallel.Count(groups*groupLen*sampleSize, ans.BatchSize))
	encoder, decoder, shared := c, c, filtersSize+symbolsSize
	encode := encoder.fit(device, p.layout.CountsSize()+shared+watchLen*size, 0, batches)
	decode := decoder.fit(device, p.layout.Kinds[0].TablesSize()+shared, ans.RingSize+outboxSize, batches)
	own := ans.Launches{
		Module: module, Runs: p.streams * paging.streamRuns, ScratchSize: batches * ans.BatchSize,
		State: slices.Concat(raw.BytesOf(&d), make([]byte, stateSize-unsafe.Sizeof(d)), p.slabTable(&c)),
	}
	if encoder.farRings|decoder.farRings != 0 {
		own.ScratchSize += p.streams * int(c.ringSize)
	}

	suffix, spacing := "_"+p.valueType.String(), p.pilotSpacing()
	encode.Name, decode.Name = fmt.Sprint("encode_", p.rank, suffix), fmt.Sprint("decode_", p.rank, suffix)
	own.Predict = append(tuning(
		gpu.Launch{Name: "probe" + suffix, Blocks: 1, Threads: probeThreads},
		gpu.Launch{Name: "gather" + suffix, Blocks: groups * groupLen / sampleWarps, Threads: sampleWarps * maxLanes},
		gpu.Launch{Name: "weigh", Blocks: parallel.Count(groups, spacing), Threads: fitThreads, Item: spacing},
		gpu.Launch{Name: "weigh", Blocks: groups, Threads: fitThreads},
		gpu.Launch{Name: "fit_filters", Blocks: filters, Rows: 2, Threads: fitThreads},
		gpu.Launch{Name: "store_model", Blocks: 1, Threads: modelThreads},
	), encode)
	own.Restore = append(tuning(gpu.Launch{Name: "load_model", Blocks: 1, Threads: modelThreads}), decode)
	return own, true
}

func tuning(launches ...gpu.Launch) (all []ans.Launch) {
	for _, l := range launches {
		l.Label = "tune"
		all = append(all, ans.Launch{Launch: l})
	}
	return all
}

// fit suits a course to a device, and returns its launch without a name. Beside the rings of notes, each thread block
// and each warp need so much shared memory. The scratch memory is free from some batch on.
func (c *course) fit(device gpu.Info, blockSize, warpSize, freeBatch int) ans.Launch {
	streams, room := int(c.streams), device.SharedMemory-blockSize
	if min(parallel.Count(streams, device.Multiprocessors), leastWarps)*(warpSize+int(c.ringSize)) <= room {
		warpSize += int(c.ringSize)
	} else {
		c.farRings = uint32(freeBatch)
	}
	// The streams are spread evenly over as few turns of all multiprocessors as can be.
	most := min(room/max(warpSize, 1), waveWarps(device))
	warps := parallel.Count(cut(streams, most*device.Multiprocessors), device.Multiprocessors)
	c.warps = uint32(warps)
	return ans.Launch{Arguments: raw.Arguments(c), Launch: gpu.Launch{
		Label: "predict", Blocks: parallel.Count(streams, warps), Threads: waveWarps(device) * maxLanes,
		Shared: blockSize + warps*warpSize,
	}}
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

// slabTable returns the slabs of all tracks as Slab in state.cuh has them, with empty ones around each track.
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

package multilevel

import (
	"cmp"
	"slices"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/ans"
)

// maxLevels is enough for any array that the coder's kernels take.
const maxLevels = 24

// These are the structs of grid.cuh and stencil.cuh, which describe them.
type (
	deviceStencil struct {
		count uint32
		taps  [maxTaps][4]uint8
	}
	deviceWide struct {
		at                                     uint64
		columns, height, inverseHeight, planes uint32
	}
	deviceLevel struct {
		values, codes, masks               uint64
		divisor                            float64
		nz, ny, nx, pitch, columns, isLine uint32
		wide                               [topClass + 1]deviceWide
		stencils                           [filters]deviceStencil
		samples, firstGroups, places       [filters]uint32
		_                                  uint32
	}
	devicePass struct {
		codes, masks, upCodes, upMasks, wide                     uint64
		kind, group, section                                     uint32
		planes, columns, rows, height, strands, tiles, firstTile uint32
		firstBatch, room                                         uint32
		nz, ny, nx, levelColumns, isLine                         uint32
		beside, stride, upStride, upPlanes, upPlaneLen, upHalves uint32
		tileBytes                                                uint32
	}
	stepLookups struct {
		quads [quadSymbols << stepBits]uint16
		bigs  [256]uint16
	}
	codeLookups struct {
		quads  [quadSymbols << stepBits]uint32
		firsts [tokenSymbols]uint32
		widths [tokenSymbols]uint8
	}
	job        struct{ owner, first uint32 }
	deviceGrid struct {
		steps                                         stepLookups
		codes                                         codeLookups
		samples, grams, wide, partSize                uint64
		nx, strideX, strideY, strideZ, layers, values uint32
		layerExtents, layerStrides                    [3]uint32
		top, valueSize, passCount, fitJobs, listJobs  uint32
		firstBatch, firstSpareBatch, _                uint32
		levels                                        [maxLevels]deviceLevel
	}
)

// listWarps is the tiles that a thread block lists.
const listWarps = 16

// fitJobs returns one for each group of samples.
func (g *grid) fitJobs() (jobs []job) {
	for n := range g.top() * filters {
		for first := 0; first < g.samplesOf(&g.levels[n/filters], n%filters); first += groupLen {
			jobs = append(jobs, job{uint32(n), uint32(first)})
		}
	}
	return jobs
}

// listJobs orders the tiles so that the classes of one region meet in the cache.
func (g *grid) listJobs() (jobs []job) {
	for i, p := range g.passes {
		for first := 0; first < p.tiles; first += listWarps {
			jobs = append(jobs, job{uint32(i), uint32(first)})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int {
		p, q := &g.passes[a.owner], &g.passes[b.owner]
		return cmp.Or(q.level-p.level, cmp.Compare(uint64(a.first)*uint64(q.tiles), uint64(b.first)*uint64(p.tiles)))
	})
	return jobs
}

// state returns what the kernels know of the array.
func (g *grid) state(w *workspace, fitJobs, listJobs []job) []byte {
	d := &deviceGrid{
		samples: uint64(w.samples), grams: uint64(w.grams), wide: uint64(w.wide), partSize: uint64(w.partSize()),
		nx: uint32(g.nx), strideX: uint32(g.strideX), strideY: uint32(g.strideY), strideZ: uint32(g.strideZ),
		layers: uint32(g.layers), values: uint32(g.values), top: uint32(g.top()), valueSize: uint32(g.kind.Size()),
		passCount: uint32(len(g.passes)), fitJobs: uint32(len(fitJobs)), listJobs: uint32(len(listJobs)),
		firstBatch: uint32(w.steps / ans.BatchSize), firstSpareBatch: uint32(w.spare / ans.BatchSize),
	}
	d.setLookups()
	for i := range d.layerExtents {
		d.layerExtents[i], d.layerStrides[i] = uint32(g.layerAxes.Extents[1+i]), uint32(g.layerAxes.Strides[1+i])
	}
	for i := range g.levels {
		d.levels[i] = g.levelOnDevice(&g.levels[i], w.levels[i])
	}
	for i, own := range fitJobs {
		if own.first == 0 {
			d.levels[own.owner/filters].firstGroups[own.owner%filters] = uint32(i)
		}
	}
	var passes []byte
	for i := range g.passes {
		p := g.passOnDevice(w, i)
		inverse := (1<<31-1)/p.height + 1
		d.levels[g.passes[i].level].wide[p.kind] = deviceWide{p.wide, p.columns, p.height, inverse, p.planes}
		passes = append(passes, raw.BytesOf(&p)...)
	}
	return slices.Concat(raw.BytesOf(d), passes, raw.View[byte](jobWords(fitJobs)), raw.View[byte](jobWords(listJobs)))
}

func jobWords(jobs []job) (words []uint32) {
	for _, own := range jobs {
		words = append(words, own.owner, own.first)
	}
	return words
}

// setLookups makes those for the kernels' codes, which are greater by 128.
func (d *deviceGrid) setLookups() {
	l := theLookups()
	for i, codes := range l.quadCodes {
		d.steps.quads[i], d.codes.quads[i] = l.quadSteps[i], codes^0x80808080
	}
	for token, width := range append(tokenWidths[:], uint8(8*d.valueSize)) {
		d.codes.firsts[token], d.codes.widths[token] = tokenFirsts[token]-leastBig, width
	}
	for code := range d.steps.bigs {
		size := uint32(max(code-128, 128-code, leastBig))
		token := tokenOf(size)
		if d.steps.bigs[code] = 1<<16 - 1; tokenWidths[token] <= stepBits {
			d.steps.bigs[code] = ans.Step(uint16(token), size-tokenFirsts[token], tokenWidths[token])
		}
	}
}

func (g *grid) levelOnDevice(l *level, at levelPlaces) deviceLevel {
	d := deviceLevel{
		values: uint64(at.values), codes: uint64(at.codes), masks: uint64(at.masks), divisor: g.divisor(l.number),
		nz: uint32(l.nz), ny: uint32(l.ny), nx: uint32(l.nx), pitch: uint32(at.pitch), columns: uint32(l.columns),
	}
	if l.isLine() {
		d.isLine = 1
	}
	for filter := range filters {
		s := l.stencil(filter)
		d.stencils[filter].count = uint32(len(s))
		for k, t := range s {
			d.stencils[filter].taps[k] = [4]uint8{uint8(t.dz), uint8(t.dy), uint8(t.dx)}
		}
		d.samples[filter], d.places[filter] = uint32(g.samplesOf(l, filter)), uint32(g.placesOf(l, filter))
	}
	return d
}

func (g *grid) passOnDevice(w *workspace, number int) devicePass {
	p, own := &g.passes[number], w.passes[number]
	l, at, above := &g.levels[p.level], w.levels[p.level], min(p.level+1, g.top())
	up, upAt := &g.levels[above], w.levels[above]
	d := devicePass{
		codes: uint64(at.codes), masks: uint64(at.masks), upCodes: uint64(upAt.codes), upMasks: uint64(upAt.masks),
		wide: uint64(own.wide), tileBytes: uint32(own.tileSize),
		kind: uint32(p.class), group: uint32(p.group), section: uint32(p.section),
		planes: uint32(p.planes), columns: uint32(p.columns), rows: uint32(p.rows), height: uint32(p.height),
		strands: uint32(p.strands), tiles: uint32(p.tiles), firstTile: uint32(p.firstTile),
		firstBatch: uint32(own.steps / ans.BatchSize), room: uint32(own.room),
		nz: uint32(l.nz), ny: uint32(l.ny), nx: uint32(l.nx), levelColumns: uint32(l.columns),
		beside: uint32(at.pitch / columnLen), stride: uint32(l.columns), upStride: uint32(upAt.pitch / 4),
		upPlanes: uint32(up.nz), upPlaneLen: uint32(up.ny * upAt.pitch / 4),
		upHalves: uint32(parallel.Count(l.nx, columnLen)),
	}
	if l.isLine() {
		d.isLine, d.upStride = 1, d.stride
	} else if p.class != topClass {
		d.stride *= 2
	}
	return d
}

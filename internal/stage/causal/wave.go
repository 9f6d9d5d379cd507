package causal

import (
	"slices"
	"sync"

	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/simd"
)

// A round's page of the history has a line for each of these, with a word for each lane:
//
//   - The counts from `own` places before the quad to two places after it, with the ends of the row repeated.
//   - The notes of the quad and of the place after it. Vector code reads a little past a line's ends, and gives what
//     it finds no weight. That must be a finite float, so a line of zeros lies on each side of the notes.
//
// A lane's neighbours are at the same quad of their rows, so it finds all its taps in one page for each row.
const (
	countsAhead = quadLen + 2
	notesAt     = countsAhead + 1 // in lines from the quad's first count
	pageAhead   = notesAt + quadLen + 2
)

// A wave takes one stream through its rounds. Its arithmetic is in predict.go, and again in vector code.
type wave struct {
	*simd.Quads // Go aligns it for vectors only as an object of its own, which has no pointers.
	*grid
	*model
	limits limits
	stream int

	ownSlabs               []slab // of each track in turn
	history                []int32
	pages, pageLen         int
	quadNumber, slabNumber int           // of a track's first lane
	rowClasses             [maxLanes]int // of the lanes
	plain                  plainState
}

var wavePool, quadsPool sync.Pool

func (g *grid) newWave(m *model, stream int) *wave {
	w := reuse.From[wave](&wavePool)
	quads, ownSlabs, history := reuse.From[simd.Quads](&quadsPool), w.ownSlabs[:0], w.history[:0]
	*quads = simd.Quads{}
	*w = wave{Quads: quads, grid: g, model: m, limits: m.limits(), stream: stream, quadNumber: -1}
	backs := [len(w.Pages)]int{1: 1} // in rounds: the quad's own, the one before, and the stencil's rows
	for j, r := range g.rows {
		backs[2+j] = r.dz*g.quads + r.dy
	}
	w.pages, w.pageLen = slices.Max(backs[:])+1, (g.own+pageAhead)*maxLanes
	for k, back := range backs {
		w.Pages[k] = (w.pages-1-back)*w.pageLen + g.own*maxLanes
	}
	w.history = append(history, make([]int32, w.pages*w.pageLen+maxLanes)...)
	for track := range g.lanes / g.pitch {
		for i := range g.trackLen {
			ownSlabs = append(ownSlabs, g.slab(stream*g.streamTracks+track, i))
		}
	}
	w.ownSlabs = ownSlabs
	w.Round, w.Rank, w.Lanes, w.Pitch, w.RowQuads = -1, int32(g.rank), int32(g.lanes), int32(g.pitch), int32(g.quads)
	w.Limits, w.Shift, w.Centre, w.EntryPitch = w.limits, m.shift, int32(m.centre), pitch
	w.MostContext, w.Ahead = contexts-1, g.ahead()
	if m.isMasked {
		w.MostContext = maskContexts
	}
	for set := range sets {
		for tap, weight := range &m.filters[inner+set].weights {
			w.SetWeights[tap][1+set] = weight
		}
	}
	for lane := range maxLanes {
		w.Contexts[lane], w.rowClasses[lane] = contexts, -1
	}
	for lane := range g.lanes {
		r := lane % g.pitch
		w.RowNumbers[lane] = int32(r)
		w.enter(lane, slab{}, r, (r+g.quads-1)%g.quads+1-g.quads)
	}
	w.OldSizeWeights = w.SizeWeights
	return w
}

func (w *wave) close() {
	quadsPool.Put(w.Quads)
	w.Quads, w.grid, w.model = nil, nil, nil
	wavePool.Put(w)
}

// ahead returns how far on in the array a lane will be a little later. A CPU's own prefetching cannot follow so many
// short rows.
func (g *grid) ahead() int {
	switch {
	case g.rank == 3:
		return g.Strides[2]
	case g.columnLen > 1:
		return g.height * g.rowStride
	}
	return 64
}

// enter puts a lane into a slab's row, which starts in some round.
func (w *wave) enter(lane int, s slab, r, round int) {
	start, width := w.row(s, r)
	w.Starts[lane], w.Ends[lane] = int32(round), int32(quadLen*round+width)
	w.Origins[lane] = start - quadLen*round*w.Strides[0]
	number := w.classOf(s, r)
	if number == w.rowClasses[lane] {
		return
	}
	w.rowClasses[lane] = number
	c, weights := &w.classes[number], &w.filters[number].weights
	w.Inner[lane], w.CanBeFlat[lane], w.Neighbours[lane] = 0, 0, c.neighbours
	w.TrailWeights[lane], w.EdgeScales[lane] = c.trailWeight, c.edgeScale
	if number == inner {
		weights, w.Inner[lane] = new([maxTaps]int32), -1 // Its sets have them.
	}
	if c.canBeFlat {
		w.CanBeFlat[lane] = -1
	}
	for tap, weight := range weights {
		w.Weights[tap][lane] = weight
	}
	for j, tap := range w.edgeTaps {
		w.EdgeWeights[j][lane] = w.edges[number].weights[tap]
	}
	for j, weight := range &c.sizeWeights {
		w.SizeWeights[j][lane] = weight
	}
}

// advance goes on to the next round, and moves the lanes that have come to the end of a row on to their next.
func (w *wave) advance() {
	w.Round++
	round := int(w.Round)
	if w.quadNumber++; w.quadNumber == w.quads {
		w.quadNumber, w.slabNumber = 0, w.slabNumber+1
	}
	for r, i := w.quadNumber, w.slabNumber; r < w.pitch; r, i = r+w.quads, i-1 {
		for lane, first := r, 0; lane < w.lanes; lane, first = lane+w.pitch, first+w.trackLen {
			if i >= 0 && i < w.trackLen {
				w.enter(lane, w.ownSlabs[first+i], r, round)
			} else {
				w.enter(lane, slab{}, r, round)
			}
		}
	}
	pageLen, end := w.pageLen, w.pages*w.pageLen
	for k, at := range &w.Pages {
		at += pageLen - end
		w.Pages[k] = at + at>>63&end // A branch would miss once for each row.
	}
}

// step returns the number of the step that has a place of the round's quads.
func (w *wave) step(x int) int32 { return quadLen*w.Round + int32(x) }

func (w *wave) hasValue(lane, x int) bool { return w.step(x) < w.Ends[lane] }

// index returns where in the array a lane's place lies.
func (w *wave) index(lane, x int) int { return w.Origins[lane] + int(w.step(x))*w.Strides[0] }

// numberOf returns the number that stands for a count. From 0 up, numbers stand for the guess, then its neighbour on
// the side of the prediction, then the other, and so on.
func (w *wave) numberOf(lane int, count int32) uint32 {
	return records.Zigzag((w.Guesses[lane] - count) ^ w.Sides[lane] - w.Sides[lane])
}

func (w *wave) countFor(lane int, number uint32) int32 {
	return w.Guesses[lane] - (records.Unzigzag(number) ^ w.Sides[lane] - w.Sides[lane])
}

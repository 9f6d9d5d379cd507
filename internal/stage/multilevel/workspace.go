package multilevel

import (
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/stage/ans"
)

// A GPU's workspace must stay under three times the array. The steps of the noisiest arrays take 17/8 of it, and the
// wide plane as much as the array, so there is no room for both. Each tile therefore has room for the steps of wide
// residuals, and some spare room is common to all. If that runs out, the tiles are listed again in parts, and the steps
// of each may cover the wide plane of those before. If even that fails, both devices store the array as it is.

// spareSize is the bytes that any array may have for steps besides its share. Tests lower it.
var spareSize = 1 << 20

// workSize is the room for Work in grid.cuh.
const workSize = 64 << 10

// The bytes of a group's samples and of its sums; see fit.cuh.
const samplesSize, gramSize = 4 * groupLen * maxTaps, 8 * (maxTaps*(maxTaps+1)/2 + 3)

// A workspace says where all things lie in the kernels' scratch memory, in bytes.
type workspace struct {
	levels         []levelPlaces
	passes         []passPlaces
	samples, grams int
	steps, spare   int // where the tiles' own rooms start, and the spare room
	wide, size     int // where the wide plane starts, and ends
	parts          int // zero if the spare room suffices for any values
}

type levelPlaces struct{ pitch, codes, masks, values int }

type passPlaces struct {
	steps, room    int // the latter counts each tile's batches
	wide, tileSize int
}

func (g *grid) newWorkspace() *workspace {
	valueSize := g.kind.Size()
	w := &workspace{size: workSize}
	w.levels, w.passes = make([]levelPlaces, len(g.levels)), make([]passPlaces, len(g.passes))
	for i, l := range g.levels {
		own := &w.levels[i]
		own.pitch = columnLen * l.columns * l.rows / l.ny
		codes := g.layers * l.nz * l.ny * own.pitch
		own.codes, own.masks = w.take(codes), w.take(4*codes/columnLen)
	}

	// Prediction is over when the steps are listed, so they cover its values and its samples.
	w.steps = w.size
	for i, l := range g.levels {
		planes := l.nz
		if i == 0 {
			planes = l.planesOf(0) * min(l.nz-1, 1)
		}
		w.levels[i].values = w.take(g.layers * planes * l.ny * l.nx * valueSize)
	}
	groups := len(g.fitJobs())
	w.samples, w.grams = w.take(groups*samplesSize), w.take(groups*gramSize)
	predicted := w.size

	w.size = w.steps
	wideSize, worst := 0, 0
	for i, p := range g.passes {
		own, quads := &w.passes[i], p.height*(1+min(p.class, 1))
		own.tileSize = quads * 4 * ans.Lanes * valueSize
		own.room = 9*own.tileSize/8/ans.BatchSize + 1
		own.steps = w.take(p.tiles * own.room * ans.BatchSize)
		wideSize += p.tiles * own.tileSize
		worst += p.tiles * parallel.Count(quads*mostQuadSteps(valueSize), 4) * ans.BatchSize
	}
	// A line's levels have twice the array's codes, which leaves less for steps.
	if w.spare, w.parts = w.size, 4; g.levels[0].isLine() {
		w.parts = 16
	}
	spare := max(w.steps+17*wideSize/8-wideSize*(w.parts-1)/w.parts-w.spare, 0) + spareSize
	if worst <= spare {
		spare, w.parts = worst, 0
	}
	w.take(max(spare, predicted-w.spare))
	w.wide = w.size
	for i, p := range g.passes {
		w.passes[i].wide = w.take(p.tiles * w.passes[i].tileSize)
	}
	return w
}

// mostQuadSteps is those of a quad in every mask, with four other values, and with four exact ones in another lane.
func mostQuadSteps(valueSize int) int {
	rounds := parallel.Count(8*valueSize, ans.RoundBits)
	return maxMaskValues + 1 + 4*rounds + 1 + 4*(1+rounds)
}

// take adds so many bytes, and returns where they start.
func (w *workspace) take(size int) (start int) {
	start, w.size = w.size, w.size+parallel.Count(size, ans.BatchSize)*ans.BatchSize
	return start
}

// partSize returns the bytes of the wide plane in each part.
func (w *workspace) partSize() int {
	return parallel.Count(w.size-w.wide, max(w.parts, 1)*ans.BatchSize) * ans.BatchSize
}

// fits reports whether a GPU has room for the steps of all tiles.
func (g *grid) fits(runs []ans.Run) bool {
	w := g.newWorkspace()
	end, partSize := w.steps, w.partSize()
	for i, p := range g.passes {
		for tile, run := range runs[p.firstTile:][:p.tiles] {
			end += parallel.Count(len(run.Steps), 4*ans.Lanes) * ans.BatchSize
			if part := (w.passes[i].wide + tile*w.passes[i].tileSize - w.wide) / partSize; end > w.wide+part*partSize {
				return false
			}
		}
	}
	return true
}

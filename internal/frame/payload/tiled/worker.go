package tiled

import (
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/base/timing"
	"github.com/gosz/gosz/internal/base/visit"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A worker holds one tile at a time on its way in or out.
type worker[T codec.Float] struct {
	*scratch[T]
	Stages
	coder     strips.ContextCoder
	contexts  strips.Contexts
	array     []T
	quantizer *dual.Quantizer[T]
	clock     *timing.Clock
	visit     func(values []byte) // may be nil
	tile      transfer.Tile
}

func newWorker[T codec.Float](array []T, s Stages, p codec.Params) worker[T] {
	var contexts strips.Contexts
	if s.Grid.Layout != tile.Line {
		contexts.BricksAcross = 1 << s.Grid.Across
	}
	return worker[T]{
		Stages: s, contexts: contexts, array: array,
		quantizer: dual.New[T](p.Bound, p.Fills), clock: p.Clock,
	}
}

// scratch is large enough to start on a page. Its arrays come first, so that no vector straddles two cache lines.
type scratch[T codec.Float] struct {
	codes  tile.Codes
	values transfer.Values[T]
	missed [tile.Blocks]uint32
	strips []uint32
}

var scratchPool [2]sync.Pool // by the size of a value

// start returns a copy of w for one goroutine, which also does the work of v unless that is nil. Call end when it is
// done.
func (w worker[T]) start(v *visit.Visitor) (own *worker[T], end func()) {
	pool, endVisits := &scratchPool[raw.Size[T]()/8], func() {}
	w.scratch = reuse.From[scratch[T]](pool)
	if v != nil {
		w.visit, endVisits = v.Start()
	}
	return &w, func() {
		endVisits()
		pool.Put(w.scratch)
	}
}

func (w *worker[T]) visitStrip() {
	if w.visit != nil {
		w.visit(raw.View[byte](tile.Flatten(&w.values)[:]))
	}
}

func (w *worker[T]) visitRows() {
	if w.visit != nil {
		for start, n := range w.tile.Runs {
			w.visit(raw.View[byte](w.array[start:][:n]))
		}
	}
}

// visitCopies is visitRows for a visitor that only reads. Short rows go to it together, since each call has a cost.
func (w *worker[T]) visitCopies() {
	if w.visit == nil {
		return
	}
	held := tile.Flatten(&w.values)[:0]
	for start, n := range w.tile.Runs {
		if n > cap(held)/2 {
			w.visit(raw.View[byte](w.array[start:][:n]))
			continue
		}
		if len(held)+n > cap(held) {
			w.visit(raw.View[byte](held))
			held = held[:0]
		}
		held = append(held, w.array[start:][:n]...)
	}
	if len(held) > 0 {
		w.visit(raw.View[byte](held))
	}
}

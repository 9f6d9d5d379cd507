package tucker

import (
	"context"
	"errors"
	"slices"
)

// A view is an order of the core's axes: the slice mode, the middle modes, and the target mode. A pass contracts the
// core with a row of the slice mode once for a whole segment, and then with each entry's rows of the middle modes.
// That leaves a vector d along the target mode, whose product with the target's row is the model's value.
type view struct {
	modes, ranks []int
	width        int // the length that the target's axis is padded to
}

func (p *plan) view(target int) view {
	modes := slices.DeleteFunc(p.modesBySize(), func(mode int) bool { return mode == target })
	v := view{modes: append(modes, target), width: p.width()}
	for _, mode := range v.modes {
		v.ranks = append(v.ranks, p.ranks[mode])
	}
	return v
}

// coreView is the view whose slices are in the order of the batches.
func (p *plan) coreView() view { return p.view(p.modesBySize()[p.order()-1]) }

func (v view) slice() int       { return v.modes[0] }
func (v view) target() int      { return v.modes[len(v.modes)-1] }
func (v view) targetRank() int  { return v.ranks[len(v.ranks)-1] }
func (v view) middleCells() int { return product(v.ranks[1 : len(v.ranks)-1]) }
func (v view) sliceCells() int  { return v.middleCells() * v.width }
func (v view) cells() int       { return v.ranks[0] * v.sliceCells() }

// places returns where each cell of the core lies in the view.
func (v view) places() []int32 {
	strides := make([]int, len(v.modes))
	for axis, stride := len(v.modes)-1, 1; axis >= 0; axis-- {
		strides[axis] = stride
		stride = max(stride*v.ranks[axis], v.width)
	}
	places := []int32{0}
	for mode := range v.modes {
		axis := slices.Index(v.modes, mode)
		longer := make([]int32, 0, len(places)*v.ranks[axis])
		for _, place := range places {
			for r := range v.ranks[axis] {
				longer = append(longer, place+int32(r*strides[axis]))
			}
		}
		places = longer
	}
	return places
}

// arrange returns the core in the view's order.
func (v view) arrange(core []float64) []float64 {
	arranged := make([]float64, v.cells())
	for cell, place := range v.places() {
		arranged[place] = core[cell]
	}
	return arranged
}

// restore undoes arrange.
func (v view) restore(core, arranged []float64) {
	for cell, place := range v.places() {
		core[cell] = arranged[place]
	}
}

// A sum is what a pass adds up over the entries.
type sum int

const (
	normalEquations sum = iota // for each row of the target: the lower triangle of Σ d dᵀ, and then Σ value × d
	coreGradient               // in the core's view: Σ residual × the outer product of the entry's rows
	squaredError               // Σ residual²
)

// A pass is one trip over a set of entries.
type pass struct {
	sum
	view
	set            int
	core           []float64 // in the view's order
	factors        []factor
	scale          float64 // of the values
	firstRow, rows int     // the stripe whose normal equations are wanted
}

// A factor has rows of the view's width, padded with zeros.
type factor struct {
	values  []float64
	version int // from 1; it rises when the values change
}

func (p *pass) row(mode int, index uint32) []float64 {
	return p.factors[mode].values[int(index)*p.width:][:p.width]
}

func (p *pass) resultCells() int {
	switch p.sum {
	case normalEquations:
		return p.rows * sumCells(p.targetRank())
	case coreGradient:
		return p.cells()
	default:
		return 1
	}
}

// A worker is the CPU or a GPU, with its share of the batches.
type worker interface {
	// run returns the pass's sums over that share. They are the caller's until the next call.
	run(ctx context.Context, p *pass) ([]float64, error)
	// capacity returns the most cells that those may have.
	capacity() int
	name() string
	close() error
}

func closeAll(workers []worker) (err error) {
	for _, w := range workers {
		err = errors.Join(err, w.close())
	}
	return err
}

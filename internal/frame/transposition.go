package frame

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/frame/transpose"
)

// transposition is the step that gives the codec a copy of the array in which the fastest axes have become the slowest.
type transposition struct{ matrix transpose.Matrix }

func newTransposition(job codec.Job, moved int) transposition {
	return transposition{transpose.Matrix{Rows: job.Shape.Len() / moved, Columns: moved, ElementSize: job.Type.Size()}}
}

func (t transposition) encode(dst []byte, src codec.Array, w writing, rest steps) ([]byte, error) {
	moved := newScratch(src.Type, src.Shape)
	defer scratch.Put(moved.Data)
	t.matrix.Apply(moved.Data, src.Data)
	return rest.encode(dst, moved, w)
}

func (t transposition) decode(dst codec.Array, r reading, rest steps) error {
	moved := newScratch(dst.Type, dst.Shape)
	defer scratch.Put(moved.Data)
	if err := rest.decode(moved, r); err != nil {
		return err
	}
	t.matrix.Rows = dst.Shape.Len() / t.matrix.Columns // A preview has fewer.
	t.matrix.Transposed().Apply(dst.Data, moved.Data)
	return nil
}

func (t transposition) plan(r *runner.Runner, rest steps) error {
	offered := offer(r, runner.Transposition, runner.Offer{Type: r.Job.Type, Components: t.matrix.Columns})
	if err := rest.plan(r); err != nil || offered.IsTaken {
		return err
	}
	t.matrix.Around(r)
	return nil
}

// undoOn puts a trace into the order of the array.
func (t transposition) undoOn(trace codec.Trace) {
	m := t.matrix
	m.ElementSize = raw.Size[int32]()
	for _, list := range [][]int32{trace.Codes, trace.Residuals} {
		if data := raw.View[byte](list); len(data) > 0 {
			m.Transposed().Apply(data, slices.Clone(data))
		}
	}
	for i, index := range trace.Exceptions {
		trace.Exceptions[i] = index%m.Rows*m.Columns + index/m.Rows
	}
	slices.Sort(trace.Exceptions)
}

package repack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/gosz/gosz/internal/base/parallel"
)

// estimate returns the bytes that a variable would take under its bound, from chunks that hold about sampleSize.
// It sets the variable's loss to that of the encoding which it chose.
func (r *repacking) estimate(v *variable, sampleSize int) (size int, err error) {
	v.loss, size = nil, v.Size
	if !r.mayKeep(v) {
		size = v.rawSize()
	}
	w, err := r.writerFor(v)
	if err == nil && w != nil && !v.isSparse() {
		var encoded int
		if encoded, err = w.extrapolate(sampleSize); w.gains(encoded) {
			v.loss, size = w.loss, encoded+w.count*indexEntry
		}
	}
	if err := cmp.Or(err, v.release(), context.Cause(r.ctx)); err != nil {
		return 0, fmt.Errorf("variable %s: %w", v.Variable.Path, err)
	}
	return size, nil
}

// extrapolate returns the bytes of all the chunks, as a sample of them suggests.
func (w *chunkWriter) extrapolate(sampleSize int) (int, error) {
	if w.count == 1 {
		return len(w.trial), nil
	}
	picks := spread(w.count, parallel.Count(sampleSize, w.chunk.Len()*w.v.ElementSize))
	var size, values atomic.Int64
	try := func(worker, item int) error {
		box, chunk, err := w.loadAlone(picks[item])
		values.Add(int64(box.Shape().Len()))
		if err != nil || w.isBlank(chunk) {
			return err
		}
		encoded, err := w.encode(chunk, box, w.Devices[worker%len(w.Devices)])
		size.Add(int64(len(encoded)))
		return err
	}
	if err := parallel.Stream(w.ctx, w.workers, len(picks), parallel.Step{Do: try}); err != nil {
		return 0, err
	}
	return int(float64(size.Load()) / float64(values.Load()) * float64(w.v.Len())), nil
}

// spread picks one of each of so many equal runs of the numbers below a count, and at least one in all.
// Its place in the run varies, since an even stride could meet only one level, or only one season.
func spread(count, most int) []int {
	picks := make([]int, min(max(most, 1), count))
	for i := range picks {
		start, end := i*count/len(picks), (i+1)*count/len(picks)
		_, place := math.Modf(0.5 + float64(float64(i)*math.Phi))
		picks[i] = start + int(place*float64(end-start))
	}
	return picks
}

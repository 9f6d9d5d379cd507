package format2

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/stage/dual"
)

func (g *boxGrid) decode(dst codec.Array, stored [][]uint32, streams []source, bound float64) {
	m := g.load(stored)
	parallel.Each(len(streams), 1, func(stream, _ int) {
		w := g.newWave(m, stream)
		defer w.close()
		if dst.Type == codec.Float32 {
			decodeWave(w, codec.Values[float32](dst), streams[stream], dual.New[float32](bound, nil))
		} else {
			decodeWave(w, codec.Values[float64](dst), streams[stream], dual.New[float64](bound, nil))
		}
	})
}

// keepExact lets a value that is stored as it is serve as a neighbour all the same.
func keepExact[T codec.Float](w *wave, i int, x T, q *dual.Quantizer[T]) {
	if code, inRange, _, _ := q.Round(x); inRange {
		w.keep(i, code>>w.shift)
	} else {
		w.skip(i, 0)
	}
}

func decodeWave[T codec.Float](w *wave, array []T, in source, q *dual.Quantizer[T]) {
	unit := q.Step()
	w.GuessOf = w.guessOf
	for step := range w.steps {
		w.predict(step)
		in.Decode(&w.Step)
		codes, sizes := w.latest()
		done := w.Decode(&w.Step.Step, codes, sizes, w.shift, w.Present&^w.Unusual&^w.far)
		along := step * w.Strides[0]
		for set := done; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set) % laneCount
			array[w.origins[i]+along] = T(w.Codes[i]) * unit
		}
		for set := w.Present &^ done; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set) % laneCount
			decodeLane(w, &array[w.origins[i]+along], i, q)
		}
		w.endStep()
	}
}

func decodeLane[T codec.Float](w *wave, to *T, i int, q *dual.Quantizer[T]) {
	switch token, number := w.Token(i); token {
	case special:
		*to = raw.FromBits[T](number)
		w.skip(i, 1)
	case exact:
		*to = raw.FromBits[T](number)
		keepExact(w, i, *to, q)
	default:
		shift := w.shift & 31
		low := w.Predicted[i] + (records.Unzigzag(uint32(number>>shift)) ^ w.Signs[i] - w.Signs[i])
		code := w.last(i) + int64(low-w.Lasts[i])
		*to = T(code<<shift|int64(number)&(1<<shift-1)) * q.Step()
		w.keep(i, code)
	}
}

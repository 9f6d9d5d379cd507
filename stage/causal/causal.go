package causal

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/missing"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/internal/raw"
	"github.com/gosz/gosz/internal/records"
	"github.com/gosz/gosz/stage/ans"
	"github.com/gosz/gosz/stage/quantize"
)

// Encode sets every symbol, and returns the records of the model.
func (g *Grid) Encode(streams []ans.Symbols, src codec.Array, p codec.Params) [][]uint32 {
	if src.Type == codec.Float32 {
		return encode(g, streams, codec.Values[float32](src), p)
	}
	return encode(g, streams, codec.Values[float64](src), p)
}

// Decode sets every element of dst.
func (g *Grid) Decode(dst codec.Array, stored [][]uint32, streams []*ans.Decoder, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	m := g.load(stored)
	parallel.Each(len(streams), 1, func(stream, _ int) {
		w := g.newWave(m, stream)
		defer w.close()
		if dst.Type == codec.Float32 {
			decode(w, codec.Values[float32](dst), streams[stream], quantize.New[float32](p.Bound, nil))
		} else {
			decode(w, codec.Values[float64](dst), streams[stream], quantize.New[float64](p.Bound, nil))
		}
	})
}

func encode[T codec.Float](g *Grid, streams []ans.Symbols, array []T, p codec.Params) [][]uint32 {
	start := p.Clock.Start()
	q, fills := quantize.New[T](p.Bound, p.Fills), missing.NewSet[T](p.Fills)
	stored := fitModel(g, array, q, fills)
	m := g.load(stored)
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	parallel.Each(len(streams), 1, func(stream, _ int) {
		w := g.newWave(m, stream)
		defer w.close()
		for step := range g.steps {
			w.predict(step)
			encodeStep(w, &streams[stream], step, array, q, fills)
			w.endStep()
		}
	})
	return stored
}

func encodeStep[T codec.Float](
	w *wave, out *ans.Symbols, step int, array []T, q *quantize.Quantizer[T], fills *missing.Set[T],
) {
	shift := w.shift & 31
	for i := range ans.Lanes {
		at := step*ans.Lanes + i
		if w.Present>>i&1 == 0 {
			out.List[at] = ans.Absent
			continue
		}
		x, g := array[w.index(i, step)], &w.guesses[i]
		if fills.IsSpecial(x) {
			out.SetBits(at, w.Contexts[i], ans.Special, raw.Bits(x))
			w.skip(i, 1)
			continue
		}
		count, _, value, isClose := q.Round(x)
		if change := count>>shift - w.lanes[i].lastSeen; !isClose || fills.IsSpecial(value) ||
			change != int64(int32(change)) {
			settled := q.Settle(x)
			out.SetBits(at, w.Contexts[i], ans.Exact, raw.Bits(settled))
			keepExact(w, i, settled, q)
			continue
		}
		residual := (int32(count>>shift) - g.predicted) ^ g.sign - g.sign
		number := uint64(records.Zigzag(residual))<<shift | uint64(count)&(1<<shift-1)
		out.SetNumber(at, w.Contexts[i], number, w.Shifts[i])
		w.keep(i, count>>shift)
	}
}

// keepExact lets a value that is stored as it is serve as a neighbour all the same.
func keepExact[T codec.Float](w *wave, i int, x T, q *quantize.Quantizer[T]) {
	if count, inRange, _, _ := q.Round(x); inRange {
		w.keep(i, count>>w.shift)
	} else {
		w.skip(i, 0)
	}
}

func decode[T codec.Float](w *wave, array []T, in *ans.Decoder, q *quantize.Quantizer[T]) {
	shift, unit := w.shift&31, q.Step()
	for step := range w.steps {
		w.predict(step)
		in.Decode(&w.Step)
		for set := w.Present; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set) % ans.Lanes
			to, number, g := &array[w.index(i, step)], w.Values[i], &w.guesses[i]
			switch w.Tokens[i] {
			case ans.Special:
				*to = raw.FromBits[T](number)
				w.skip(i, 1)
			case ans.Exact:
				*to = raw.FromBits[T](number)
				keepExact(w, i, *to, q)
			default:
				low := g.predicted + (records.Unzigzag(uint32(number>>shift)) ^ g.sign - g.sign)
				count := w.lanes[i].lastSeen + int64(low-int32(w.lanes[i].lastSeen))
				*to = T(count<<shift|int64(number)&(1<<shift-1)) * unit
				w.keep(i, count)
			}
		}
		w.endStep()
	}
}

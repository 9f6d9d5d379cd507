package causal

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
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
	src := newSource(array, p)
	defer src.close()
	stored := fitModel(g, src)
	m := g.load(stored)
	defer p.Clock.Lap("predict", p.Clock.Lap("tune", start))
	parallel.Each(len(streams), 1, func(stream, _ int) {
		w := g.newWave(m, stream)
		defer w.close()
		for step := range g.steps {
			w.predict(step)
			encodeStep(w, &streams[stream], step, src)
			w.endStep()
		}
	})
	return stored
}

func encodeStep[T codec.Float](w *wave, out *ans.Symbols, step int, src *source[T]) {
	shift := w.shift & 31
	// The lanes' rows lie far apart, so these loads miss the cache. In a loop of their own they overlap.
	var counts [ans.Lanes]int32
	for set := w.Present; set != 0; set &= set - 1 {
		i := bits.TrailingZeros32(set) % ans.Lanes
		counts[i] = src.counts[w.index(i, step)]
	}
	for i := range ans.Lanes {
		at, g := step*ans.Lanes+i, &w.guesses[i]
		if w.Present>>i&1 == 0 {
			out.List[at] = ans.Absent
			continue
		}
		count := int64(counts[i])
		if count == unusual || !w.isNear(i, count) {
			var hasNumber bool
			if count, hasNumber = encodeUnusual(w, out, i, step, src); !hasNumber {
				continue
			}
		}
		residual := (int32(count>>shift) - g.predicted) ^ g.sign - g.sign
		number := uint64(records.Zigzag(residual))<<shift | uint64(count)&(1<<shift-1)
		out.SetNumber(at, w.Contexts[i], number, w.Shifts[i])
		w.keep(i, count>>shift)
	}
}

// isNear reports whether a decoder can tell a count's high bits from the lane's last.
func (w *wave) isNear(i int, count int64) bool {
	change := count>>(w.shift&31) - w.lanes[i].lastSeen
	return change == int64(int32(change))
}

// encodeUnusual sets a lane's symbol to its value's bits, unless the value has a count that can be coded after all.
func encodeUnusual[T codec.Float](w *wave, out *ans.Symbols, i, step int, src *source[T]) (count int64, ok bool) {
	x, at := src.array[w.index(i, step)], step*ans.Lanes+i
	if src.fills.IsSpecial(x) {
		out.SetBits(at, w.Contexts[i], ans.Special, raw.Bits(x))
		w.skip(i, 1)
		return 0, false
	}
	count, _, value, isClose := src.quantizer.Round(x)
	if isClose && !src.fills.IsSpecial(value) && w.isNear(i, count) {
		return count, true
	}
	settled := src.quantizer.Settle(x)
	out.SetBits(at, w.Contexts[i], ans.Exact, raw.Bits(settled))
	keepExact(w, i, settled, src.quantizer)
	return 0, false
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

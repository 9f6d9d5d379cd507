package causal

import (
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	ans "github.com/gosz/gosz/internal/stage/ans2"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/trait"
)

// Predictor is the stage.
type Predictor struct{}

// For returns the predictor of a shape that is not empty.
func (Predictor) For(shape codec.Shape) ans.Predictor { return newGrid(shape) }

// Traits describes the stage to the pipeline. It finds its own way along four axes, so it needs no folding.
func (p Predictor) Traits() trait.Traits {
	return trait.Traits{
		Stage: p, Name: "causal", Summary: "a filter of earlier neighbours that is fitted to the array, as in lpc",
	}
}

// Encode sets every symbol, and returns the records of the model.
func (g *grid) Encode(streams []ans.Symbols, src codec.Array, p codec.Params) [][]uint32 {
	if src.Type == codec.Float32 {
		return encode(g, streams, codec.Values[float32](src), p)
	}
	return encode(g, streams, codec.Values[float64](src), p)
}

// Decode sets every element of dst.
func (g *grid) Decode(dst codec.Array, stored [][]uint32, streams []ans.Source, p codec.Params) {
	defer p.Clock.Lap("predict", p.Clock.Start())
	m := g.load(stored)
	parallel.Each(len(streams), 1, func(stream, _ int) {
		w := g.newWave(m, stream)
		defer w.close()
		if dst.Type == codec.Float32 {
			decode(w, codec.Values[float32](dst), streams[stream], dual.New[float32](p.Bound, nil))
		} else {
			decode(w, codec.Values[float64](dst), streams[stream], dual.New[float64](p.Bound, nil))
		}
	})
}

func encode[T codec.Float](g *grid, streams []ans.Symbols, array []T, p codec.Params) [][]uint32 {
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
	along := step * w.Strides[0]
	for set := w.Present; set != 0; set &= set - 1 {
		i := bits.TrailingZeros32(set) % ans.Lanes
		w.Codes[i] = src.codes[w.origins[i]+along]
	}
	for i := 0; out.Guesses != nil && i < ans.Lanes; i++ {
		out.Guesses[step*ans.Lanes+i] = w.guessOf(i)
	}
	codes, sizes := w.latest()
	done := w.Wave.Encode(&w.Step.Step, codes, sizes, w.shift, w.Present&^w.far)
	out.SetNumbers(step*ans.Lanes, &w.Step, done)
	for set := w.Present &^ done; set != 0; set &= set - 1 {
		encodeLane(w, out, bits.TrailingZeros32(set)%ans.Lanes, step, src)
	}
}

func encodeLane[T codec.Float](w *wave, out *ans.Symbols, i, step int, src *source[T]) {
	code, shift := int64(w.Codes[i]), w.shift&31
	if code == unusual || !w.isNear(i, code) {
		var hasNumber bool
		if code, hasNumber = encodeUnusual(w, out, i, step, src); !hasNumber {
			return
		}
	}
	residual := (int32(code>>shift) - w.Predicted[i]) ^ w.Signs[i] - w.Signs[i]
	number := uint64(records.Zigzag(residual))<<shift | uint64(code)&(1<<shift-1)
	out.SetNumber(step*ans.Lanes+i, w.Contexts[i], number, uint8(w.Shifts[i]))
	w.keep(i, code>>shift)
}

// isNear reports whether a decoder can tell a code's high bits from the lane's last.
func (w *wave) isNear(i int, code int64) bool {
	change := code>>(w.shift&31) - w.last(i)
	return change == int64(int32(change))
}

// encodeUnusual sets a lane's symbol to its value's bits, unless the value has a code after all.
func encodeUnusual[T codec.Float](w *wave, out *ans.Symbols, i, step int, src *source[T]) (code int64, ok bool) {
	x, at := src.array[w.index(i, step)], step*ans.Lanes+i
	if src.fills.IsSpecial(x) {
		out.SetBits(at, w.Contexts[i], ans.Special, raw.Bits(x))
		w.skip(i, 1)
		return 0, false
	}
	code, _, value, isClose := src.quantizer.Round(x)
	if isClose && !src.fills.IsSpecial(value) && w.isNear(i, code) {
		return code, true
	}
	settled := src.quantizer.Settle(x)
	out.SetBits(at, w.Contexts[i], ans.Exact, raw.Bits(settled))
	keepExact(w, i, settled, src.quantizer)
	return 0, false
}

// keepExact lets a value that is stored as it is serve as a neighbour all the same.
func keepExact[T codec.Float](w *wave, i int, x T, q *dual.Quantizer[T]) {
	if code, inRange, _, _ := q.Round(x); inRange {
		w.keep(i, code>>w.shift)
	} else {
		w.skip(i, 0)
	}
}

func decode[T codec.Float](w *wave, array []T, in ans.Source, q *dual.Quantizer[T]) {
	unit := q.Step()
	w.GuessOf = w.guessOf
	for step := range w.steps {
		w.predict(step)
		in.Decode(&w.Step)
		codes, sizes := w.latest()
		done := w.Wave.Decode(&w.Step.Step, codes, sizes, w.shift, w.Present&^w.Unusual&^w.far)
		along := step * w.Strides[0]
		for set := done; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set) % ans.Lanes
			array[w.origins[i]+along] = T(w.Codes[i]) * unit
		}
		for set := w.Present &^ done; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set) % ans.Lanes
			decodeLane(w, &array[w.origins[i]+along], i, q)
		}
		w.endStep()
	}
}

func decodeLane[T codec.Float](w *wave, to *T, i int, q *dual.Quantizer[T]) {
	switch token, number := w.Token(i); token {
	case ans.Special:
		*to = raw.FromBits[T](number)
		w.skip(i, 1)
	case ans.Exact:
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

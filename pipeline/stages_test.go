package pipeline_test

import (
	"math"
	"math/bits"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A user's stage of each kind that is not a tiled predictor or a plain coder.
var (
	blurring = pipeline.Stage{Name: "blurring", Transform: blur{}}
	coarse   = pipeline.Stage{Name: "coarse", Quantizer: wideSteps{}}
	previous = pipeline.Stage{Name: "previous", ClosedLoop: fromPrevious{slack: 1}}
	fitted   = pipeline.Stage{Name: "widths", Fitter: widths{}}
)

// blur has no inverse, so it leaves all to the corrections.
type blur struct{}

func (blur) Forward(values []float64, _ codec.Shape, bound float64) float64 {
	for i := 1; i < len(values); i++ {
		values[i] = (values[i] + values[i-1]) / 2
	}
	return bound
}

func (blur) Inverse([]float64, codec.Shape, float64) {}

// wideSteps misses the bound for a third of the values.
type wideSteps struct{}

func (wideSteps) Quantize(x, bound float64) int32 {
	return int32(max(min(math.Round(x/(3*bound)), 1e9), -1e9))
}

func (wideSteps) Restore(count int32, bound float64) float64 { return float64(count) * 3 * bound }

// fromPrevious guesses the last decoded value. A slack over one breaks the bound.
type fromPrevious struct{ slack float64 }

func (fromPrevious) Layout(_ codec.Type, shape codec.Shape) segments.Layout {
	return segments.InOrder(shape.Len())
}

func (f fromPrevious) Predict(codes []int16, src codec.Array, p codec.Params) []byte {
	if p.Bound *= f.slack; src.Type == codec.Float32 {
		predictFromPrevious(codes, codec.Values[float32](src), p)
	} else {
		predictFromPrevious(codes, codec.Values[float64](src), p)
	}
	return nil
}

func predictFromPrevious[T codec.Float](codes []int16, values []T, p codec.Params) {
	loop := quantize.LoopFor[T](p)
	var last T
	for i, x := range values {
		codes[i], last = loop.Quantize(x, last)
	}
}

func (f fromPrevious) Restore(dst codec.Array, codes []int16, _ []byte, p codec.Params) {
	if p.Bound *= f.slack; dst.Type == codec.Float32 {
		restoreFromPrevious(codec.Values[float32](dst), codes, p)
	} else {
		restoreFromPrevious(codec.Values[float64](dst), codes, p)
	}
}

func restoreFromPrevious[T codec.Float](values []T, codes []int16, p codec.Params) {
	loop := quantize.LoopFor[T](p)
	var last T
	for i := range values {
		if codes[i] != quantize.Exact {
			values[i] = loop.Restore(codes[i], last)
		}
		last = values[i]
	}
}

// widths masks each residual with the commonest width in its context. That gains nothing, but it decodes only with the
// right table and the right contexts.
type widths struct{ table []uint32 }

func (widths) Bins() int { return strips.ContextCount * 33 }

func (widths) Count(counts []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) {
	for b, i := range tile.Members(valid) {
		counts[contexts.At(strip, b, i)*33+bits.Len32(strip[b][i])]++
	}
}

func (widths) Fit(counts []uint32) []uint32 {
	table := make([]uint32, strips.ContextCount)
	for bin, count := range counts {
		if context := bin / 33; count > counts[context*33+int(table[context])] {
			table[context] = uint32(bin % 33)
		}
	}
	return table
}

func (widths) Load(table []uint32) (strips.ContextCoder, bool) {
	return widths{table}, len(table) == strips.ContextCount
}

func (w widths) key(context int) uint32 { return w.table[context] + uint32(context) }

func (w widths) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) ([]uint32, uint32) {
	if *strip == (tile.Strip{}) {
		return dst, 0
	}
	for b, i := range tile.Members(valid) {
		dst = append(dst, strip[b][i]^w.key(contexts.At(strip, b, i)))
	}
	return dst, 0
}

func (w widths) Decode(strip *tile.Strip, src []uint32, _ uint32, valid *tile.Mask, contexts strips.Contexts) bool {
	*strip = tile.Strip{}
	for b, i := range tile.Members(valid) {
		if len(src) > 0 {
			strip[b][i], src = src[0]^w.key(contexts.At(strip, b, i)), src[1:]
		}
	}
	return len(src) == 0
}

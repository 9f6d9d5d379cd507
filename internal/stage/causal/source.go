package causal

import (
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/stage/dual"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// unusual marks a value whose code must be found the slow way: it has none, or a large one, or lies by a fill value.
const unusual = math.MinInt32

// A source is an array that is to be encoded, with its codes found beforehand by vector code.
type source[T codec.Float] struct {
	array     []T
	codes     []int32
	quantizer *dual.Quantizer[T]
	fills     *missing.Set[T]
}

var codesPool reuse.Pool[int32]

func newSource[T codec.Float](array []T, p codec.Params) *source[T] {
	s := &source[T]{array, codesPool.Get(len(array)), dual.New[T](p.Bound, p.Fills), missing.NewSet[T](p.Fills)}
	parallel.Each(len(array), 64*strips.Len, func(first, end int) {
		var values transfer.Values[T]
		var codes tile.Strip
		var missed tile.Mask
		for ; first < end; first += strips.Len {
			valid := transfer.FirstPlaces(copy(tile.Flatten(&values)[:], array[first:end]))
			if s.quantizer.Quantize(&codes, &missed, &values, &valid) != 0 {
				missed = valid
			}
			for b, i := range tile.Members(&missed) {
				codes[b][i] = 1 << 31
			}
			copy(s.codes[first:end], raw.View[int32](tile.Flatten(&codes)[:]))
		}
	})
	return s
}

func (s *source[T]) close() { codesPool.Put(s.codes) }

// codeAt returns a value's quantization code, or NaN. A place outside the array stands for the nearest inside it.
func (s *source[T]) codeAt(index int) float64 {
	index = min(max(index, 0), len(s.codes)-1)
	if code := s.codes[index]; code != unusual {
		return float64(code)
	}
	if code, inRange, _, _ := s.quantizer.Round(s.array[index]); inRange && !s.fills.IsSpecial(s.array[index]) {
		return float64(code)
	}
	return math.NaN()
}

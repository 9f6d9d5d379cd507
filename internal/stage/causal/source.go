package causal

import (
	"math"
	"sync/atomic"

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

// unusual marks a value whose code must be found the slow way: it has none, or a large one, or does not decode from it.
const unusual = math.MinInt32

// Two codes under this size are always near enough for one to follow the other as a number.
const smallCode = farthest / 4

// A source is an array that is to be encoded, with its codes found beforehand by vector code.
type source[T codec.Float] struct {
	array     []T
	codes     []int32 // with room past the end for a whole row, and for a whole strip
	isWide    bool    // whether any code is not small
	quantizer *dual.Quantizer[T]
	fills     *missing.Set[T]
}

var codesPool reuse.Pool[int32]

func newSource[T codec.Float](g *grid, array []T, p codec.Params) *source[T] {
	s := &source[T]{
		array: array, codes: codesPool.Get(len(array) + max(quadLen*g.quads, strips.Len)),
		quantizer: dual.New[T](p.Bound, p.Fills), fills: missing.NewSet[T](p.Fills),
	}
	var isWide atomic.Bool
	parallel.Each(len(array), 64*strips.Len, func(first, end int) {
		s.quantize(first, end)
		if raw.Size[T]() == 8 && !s.areSmall(first, end) {
			isWide.Store(true)
		}
	})
	s.isWide = isWide.Load()
	return s
}

func (s *source[T]) close() { codesPool.Put(s.codes) }

func (s *source[T]) quantize(first, end int) {
	var last transfer.Values[T]
	var missed tile.Mask
	for ; first < end; first += strips.Len {
		values, valid := &last, transfer.FirstPlaces(min(end-first, strips.Len))
		if end-first >= strips.Len {
			values = &raw.Cast[transfer.Values[T]](raw.View[byte](s.array[first:end]))[0]
		} else {
			copy(tile.Flatten(values)[:], s.array[first:end])
		}
		codes := &raw.Cast[tile.Strip](raw.View[byte](s.codes[first:]))[0]
		if s.quantizer.Quantize(codes, &missed, values, &valid) != 0 {
			missed = valid
		}
		for b, i := range tile.Members(&missed) {
			codes[b][i] = 1 << 31
		}
	}
}

func (s *source[T]) areSmall(first, end int) bool {
	for i, code := range s.codes[first:end] {
		if code > -smallCode && code < smallCode {
			continue
		}
		if whole, _ := s.codeAt(first + i); max(whole, -whole) >= smallCode {
			return false
		}
	}
	return true
}

// codeAt returns a value's quantization code, or zero and false if it is foreign.
func (s *source[T]) codeAt(index int) (int64, bool) {
	if code := s.codes[index]; code != unusual {
		return int64(code), true
	}
	return s.codeOf(s.array[index])
}

func (s *source[T]) codeOf(x T) (int64, bool) {
	if code, inRange, _, _ := s.quantizer.Round(x); inRange && !s.fills.IsSpecial(x) {
		return code, true
	}
	return 0, false
}

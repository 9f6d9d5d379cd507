package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/walk"
)

// A Walk is a predictor that also gives each residual its context, for [Stage.Interleaved]. The coder ans fits a table
// to each context. The one function both encodes and decodes, on the CPU.
//
// It gets the shape of a part of the array, and must call settle once for each place of that, in any order. The index
// counts in the part's memory order, and the context is from 0 to 63. settle returns the place's quantization code,
// or the guess if the value has none. The calls must depend on nothing but the shape and what settle has returned.
type Walk func(shape codec.Shape, settle func(index int, guess int32, context int) (code int32))

// For is how the pipeline runs the walk on an array that is not empty.
func (w Walk) For(t codec.Type, shape codec.Shape) ans.Predictor { return walk.New(w, t, shape) }

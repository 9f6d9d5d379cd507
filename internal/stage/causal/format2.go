package causal

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/format2"
)

// InFormat2 returns the predictor of that format, for a shape that is not empty.
func (Predictor) InFormat2(shape codec.Shape) format2.Predictor { return format2.Causal(shape) }

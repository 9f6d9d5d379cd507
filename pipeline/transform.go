package pipeline

import (
	"encoding/binary"
	"math"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/corrections"
)

// A Transform turns an array into other values of the same shape, such as wavelet coefficients, for the rest of a chain
// to compress. It runs on the CPU, and never sees NaN, infinities or fill values.
//
// It need not keep the bound. The encoder undoes the chain, and stores exactly each value that misses. So Inverse must
// give the same bits on every machine: convert each product before adding to it, as in float64(a*b) + c, or Go may fuse
// the two.
type Transform interface {
	// Forward replaces the values, and returns the absolute bound that their replacements get.
	Forward(values []float64, shape codec.Shape, bound float64) (innerBound float64)

	// Inverse replaces the decoded replacements with values. They may be damaged.
	Inverse(values []float64, shape codec.Shape, bound float64)
}

// A Quantizer replaces the even steps of dual quantization with its own. As for a [Transform], the pipeline stores
// exactly each value that misses the bound, and Restore must give the same bits on every machine.
type Quantizer interface {
	Quantize(x, bound float64) int32
	Restore(code int32, bound float64) float64
}

// transforms reports whether the recipe starts with stages whose misses the pipeline must correct.
func (r Recipe) transforms() bool { return r.Transform != nil || r.Quantizer != nil }

// A transformed stream is the transform's inner bound, the size of the inner stream, that stream, and corrections.
const transformedHeadSize = 16

// transformed returns the array for the stages behind the transform and the quantizer, and the transform's inner bound.
func (r Recipe) transformed(src codec.Array, p codec.Params) (codec.Array, float64) {
	var values []float64
	if src.Type == codec.Float32 {
		values = ordinaryValues(codec.Values[float32](src), p.Fills)
	} else {
		values = ordinaryValues(codec.Values[float64](src), p.Fills)
	}
	defer p.Clock.Lap("transform", p.Clock.Start())
	bound := p.Bound
	if r.Transform != nil {
		bound = r.Transform.Forward(values, src.Shape, p.Bound)
	}
	if r.Quantizer != nil {
		for i, x := range values {
			values[i] = float64(r.Quantizer.Quantize(x, bound))
		}
	}
	return codec.ArrayOf(values, src.Shape), bound
}

// inner returns the stages behind the transform and the quantizer, and their settings.
func (r Recipe) inner(p codec.Params, bound float64) (Recipe, codec.Params) {
	if r.Quantizer != nil {
		bound = 0.5 // A step of one keeps the codes as they are.
	} else if !(bound > 0 && bound <= math.MaxFloat64) {
		bound = 0
	}
	r.Transform, r.Quantizer = nil, nil
	return r, codec.Params{Version: p.Version, Bound: bound, Options: p.Options, Clock: p.Clock}
}

// ordinaryValues returns the array with the last ordinary value in place of each that is not, which keeps it smooth.
func ordinaryValues[T codec.Float](array []T, fillValues []float64) []float64 {
	fills, values := missing.NewFills[T](fillValues), make([]float64, len(array))
	var last T
	for i, x := range array {
		if fills.IsOrdinary(x) {
			last = x
		}
		values[i] = float64(last)
	}
	return values
}

func (r Recipe) encodeTransformed(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	values, bound := r.transformed(src, p)
	inner, innerParams := r.inner(p, bound)
	stream, err := inner.Encode(nil, values, innerParams)
	if err != nil {
		return dst, err
	}
	decoded := codec.NewArray(src.Type, src.Shape)
	if err := r.untransform(decoded, stream, bound, p); err != nil {
		return dst, err
	}
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(bound))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(stream)))
	return corrections.Append(append(dst, stream...), src.Data, src.Type.Size(), missesOf(src, decoded, p))
}

func (r Recipe) decodeTransformed(dst codec.Array, data []byte, p codec.Params) error {
	if len(data) < transformedHeadSize || binary.LittleEndian.Uint64(data[8:]) > uint64(len(data)-transformedHeadSize) {
		return damage.Errorf("the stream behind a transform does not fit its payload")
	}
	bound, size := math.Float64frombits(binary.LittleEndian.Uint64(data)), binary.LittleEndian.Uint64(data[8:])
	data = data[transformedHeadSize:]
	if err := r.untransform(dst, data[:size], bound, p); err != nil {
		return err
	}
	return corrections.Apply(dst.Data, data[size:], dst.Type.Size())
}

// untransform sets dst to what a stream gives before any corrections.
func (r Recipe) untransform(dst codec.Array, stream []byte, innerBound float64, p codec.Params) error {
	values := make([]float64, dst.Shape.Len())
	inner, innerParams := r.inner(p, innerBound)
	if err := inner.Decode(codec.ArrayOf(values, dst.Shape), stream, innerParams); err != nil {
		return err
	}
	defer p.Clock.Lap("transform", p.Clock.Start())
	if r.Quantizer != nil {
		for i, code := range values {
			values[i] = r.Quantizer.Restore(int32(code), innerBound)
		}
	}
	if r.Transform != nil {
		r.Transform.Inverse(values, dst.Shape, p.Bound)
	}
	if dst.Type == codec.Float64 {
		copy(dst.Data, raw.View[byte](values))
		return nil
	}
	narrow := codec.Values[float32](dst)
	for i, x := range values {
		narrow[i] = float32(x)
	}
	return nil
}

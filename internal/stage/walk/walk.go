// Package walk runs a user's predictor that gives contexts. It quantizes, codes each residual in its context, and sees
// to the exceptions, so a walk can cost only ratio. docs/spec/rans.md describes what it writes.
package walk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/dual"
)

// contexts is how many a walk may use. Each starts from the built-in table for residuals of about one step.
const contexts, usualTable = 64, 15

// partLen is the most values that a walk takes at once, unless one index of the slowest axis has more. Parts let
// several cores work, and at this size their borders cost little.
const partLen = 1 << 20

// A Func is pipeline.Walk.
type Func = func(shape codec.Shape, settle func(index int, guess int32, context int) (code int32))

// A predictor is a walk for one type and shape.
type predictor[T codec.Float] struct {
	walk   Func
	shape  codec.Shape
	axis   int // the slowest that has more than one value
	rows   int // of that axis, in a part
	layout ans.Layout
}

// New returns the predictor of an array that is not empty.
func New(walk Func, t codec.Type, shape codec.Shape) ans.Predictor {
	if t == codec.Float32 {
		return newPredictor[float32](walk, shape)
	}
	return newPredictor[float64](walk, shape)
}

func newPredictor[T codec.Float](walk Func, shape codec.Shape) *predictor[T] {
	if len(shape) == 0 {
		shape = codec.Shape{1}
	}
	p := &predictor[T]{walk: walk, shape: shape}
	p.axis = max(slices.IndexFunc(shape, func(extent int) bool { return extent > 1 }), 0)
	p.rows = max(partLen/shape[p.axis+1:].Len(), 1)
	p.layout = ans.Layout{
		Kinds:  []ans.Kind{ans.SerialKind(raw.Size[T](), slices.Repeat([]uint8{usualTable}, contexts))},
		Groups: 1, Sections: 1, Streams: parallel.Count(shape[p.axis], p.rows), Values: shape.Len(),
	}
	return p
}

func (p *predictor[T]) Layout() *ans.Layout { return &p.layout }

// A settler takes a place of the whole array, and returns the code that the walk is told.
type settler func(index int, guess int32, context int) (code int32)

// eachPart walks the parts on all cores. Its error says how a walk has broken the rules.
func (p *predictor[T]) eachPart(settlerFor func(part int) settler) error {
	return parallel.Ranges(p.layout.Streams, 1, func(part, _ int) (fault error) {
		shape := slices.Clone(p.shape)
		shape[p.axis] = min(p.rows, shape[p.axis]-part*p.rows)
		first, isSettled, settle := part*p.rows*shape[p.axis+1:].Len(), make([]bool, shape.Len()), settlerFor(part)
		p.walk(shape, func(index int, guess int32, context int) int32 {
			switch {
			case fault != nil:
			case uint(index) >= uint(len(isSettled)):
				fault = fmt.Errorf("it settles place %d of %d", index, len(isSettled))
			case isSettled[index]:
				fault = fmt.Errorf("it settles place %d twice", index)
			case uint(context) >= contexts:
				fault = fmt.Errorf("it gives context %d, and they go from 0 to %d", context, contexts-1)
			default:
				isSettled[index] = true
				return settle(first+index, guess, context)
			}
			return guess
		})
		if missed := slices.Index(isSettled, false); missed >= 0 {
			return cmp.Or(fault, fmt.Errorf("it leaves out place %d", missed))
		}
		return fault
	})
}

// A rounder is dual quantization, for codes of 32 bits.
type rounder[T codec.Float] struct {
	*dual.Quantizer[T]
	fills *missing.Set[T]
}

func newRounder[T codec.Float](p codec.Params) rounder[T] {
	return rounder[T]{dual.New[T](p.Bound, p.Fills), missing.NewSet[T](p.Fills)}
}

// code returns false for an exception.
func (r rounder[T]) code(x T) (int32, bool) {
	code, _, multiple, isClose := r.Round(x)
	return int32(code), isClose && code == int64(int32(code)) && !r.fills.IsSpecial(x) && !r.fills.IsSpecial(multiple)
}

func (p *predictor[T]) Encode(src codec.Array, params codec.Params) ans.Listing {
	defer params.Clock.Lap("predict", params.Clock.Start())
	values, r, serials := codec.Values[T](src), newRounder[T](params), make([]*ans.Serial, p.layout.Streams)
	listing := ans.Listing{Streams: len(serials)}
	listing.Fault = p.eachPart(func(part int) settler {
		s, lastExact := new(p.layout.NewSerial(ans.StepsPool.Get(min(len(values), partLen))[:0])), uint64(0)
		serials[part] = s
		return func(index int, guess int32, context int) int32 {
			if code, ok := r.code(values[index]); ok {
				s.PutNumber(context, records.Zigzag(code-guess))
				return code
			}
			if exact := raw.Bits(r.Settle(values[index])); exact == lastExact {
				s.Put(context, ans.Repeat, 0)
			} else {
				s.Put(context, ans.Exact, exact)
				lastExact = exact
			}
			return guess
		}
	})
	for _, s := range serials {
		if s != nil {
			listing.Runs = append(listing.Runs, s.Run())
		}
	}
	return listing
}

func (p *predictor[T]) Decode(dst codec.Array, in *ans.Streams, params codec.Params) error {
	defer params.Clock.Lap("predict", params.Clock.Start())
	if len(in.Decoders) != p.layout.Streams {
		return damage.Errorf("the payload has %d streams, and its shape needs %d", len(in.Decoders), p.layout.Streams)
	}
	values, step := codec.Values[T](dst), dual.New[T](params.Bound, nil).Step()
	fault := p.eachPart(func(part int) settler {
		var lastExact T
		return func(index int, guess int32, context int) int32 {
			switch token, bits := in.Decoders[part].Next(&p.layout.Kinds[0], context); token {
			case ans.Exact:
				lastExact = raw.FromBits[T](bits)
			case ans.Repeat:
			default:
				code := guess + records.Unzigzag(uint32(bits))
				values[index] = T(code) * step
				return code
			}
			values[index] = lastExact
			return guess
		}
	})
	if fault != nil {
		return damage.Errorf("the predictor cannot follow the payload: %v", fault)
	}
	return nil
}

// Trace leaves zeros from where a walk breaks the rules, which compressing reports.
func (p *predictor[T]) Trace(src codec.Array, params codec.Params) codec.Trace {
	values, r := codec.Values[T](src), newRounder[T](params)
	t := codec.Trace{Codes: make([]int32, len(values)), Residuals: make([]int32, len(values))}
	_ = p.eachPart(func(int) settler {
		return func(index int, guess int32, _ int) int32 {
			code, ok := r.code(values[index])
			if !ok {
				code = guess
			}
			t.Codes[index], t.Residuals[index] = code, code-guess
			return code
		}
	})
	for index, x := range values {
		if _, ok := r.code(x); !ok {
			t.Exceptions = append(t.Exceptions, index)
		}
	}
	return t
}

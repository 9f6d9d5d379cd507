package pipeline

import (
	"fmt"
	"sync/atomic"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/payload"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A fault keeps the first sign, from any goroutine, that a stage would lose data.
type fault struct{ first atomic.Pointer[error] }

func (f *fault) set(format string, args ...any) {
	f.first.CompareAndSwap(nil, new(fmt.Errorf(format, args...)))
}

func (f *fault) get() error {
	if err := f.first.Load(); err != nil {
		return *err
	}
	return nil
}

// checkedPredictor returns the predictor, made to undo its work on a copy and compare unless it is built in.
func (r Recipe) checkedPredictor(f *fault) Predictor {
	if about := r.describePredictor(); !about.builtIn {
		return checkedPredictor{r.Predictor, about.name, f}
	}
	return r.Predictor
}

// checkedFitter is the same for the coder.
func (r Recipe) checkedFitter(f *fault) strips.Fitter {
	if about := r.describeCoder(); !about.builtIn {
		return checkedFitter{r.fitter(), about.name, f}
	}
	return r.fitter()
}

type checkedPredictor struct {
	Predictor
	name  string
	fault *fault
}

func (c checkedPredictor) Forward(codes *tile.Codes, t *tile.Tile) Prediction {
	want := *codes
	p := c.Predictor.Forward(codes, t)
	_, byValue := c.Predictor.(Predict)
	_, byRow := c.Predictor.(PredictRow)
	if (byValue || byRow) && p.Choice == lookedAhead {
		c.fault.set("stage %s is faulty: it asks for a value that a decoder does not have yet", c.name)
		return Prediction{}
	}
	got := *codes
	t.ClearOutside(&got)
	ok := p.Choice < 1<<payload.ChoiceBits && c.Inverse(&got, t, p)
	t.ClearOutside(&got)
	t.ClearOutside(&want)
	if !ok || got != want {
		c.fault.set("stage %s is faulty: its inverse does not restore a tile, or its choice is %d or more",
			c.name, 1<<payload.ChoiceBits)
		return Prediction{}
	}
	return p
}

type checkedFitter struct {
	strips.Fitter
	name  string
	fault *fault
}

func (c checkedFitter) Load(table []uint32) (strips.ContextCoder, bool) {
	coder, ok := c.Fitter.Load(table)
	return checkedCoder{coder, c.name, c.fault}, ok
}

type checkedCoder struct {
	strips.ContextCoder
	name  string
	fault *fault
}

func (c checkedCoder) Encode(
	dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts,
) ([]uint32, uint32) {
	want := *strip
	out, tag := c.ContextCoder.Encode(dst, strip, valid, contexts)
	if words := len(out) - len(dst); words < 0 || words > strips.MaxWords || tag > strips.MaxTag {
		c.fault.set("stage %s made %d words and a tag of %d from a strip, but the limits are %d and %d",
			c.name, words, tag, strips.MaxWords, strips.MaxTag)
		return dst, 0
	}
	// A decoder finds other codes in the strip, and must not rely on them.
	for i, code := range tile.Flatten(&want) {
		tile.Flatten(strip)[i] = ^code
	}
	ok := c.Decode(strip, out[len(dst):], tag, valid, contexts)
	for b, i := range tile.Members(valid) {
		ok = ok && strip[b][i] == want[b][i]
	}
	if !ok {
		c.fault.set("stage %s is faulty: a strip does not decode to what it encoded", c.name)
	}
	return out, tag
}

// checkByDecoding is for a predictor of whole arrays, of which nothing less shows that it keeps the bound.
func (r Recipe) checkByDecoding(stream []byte, src codec.Array, p codec.Params) error {
	name, decoded := r.describePredictor().name, codec.NewArray(src.Type, src.Shape)
	p.Clock = nil
	if err := r.Decode(decoded, stream, p); err != nil {
		return fmt.Errorf("stage %s is faulty: its stream does not decode: %s", name, err.Error())
	}
	misses := missesOf(src, decoded, p)
	for i := range src.Shape.Len() {
		if misses(i) {
			return fmt.Errorf("stage %s is faulty: value %d misses the bound, or is special and does not keep its bits",
				name, i)
		}
	}
	return nil
}

// missesOf returns the test of whether a decoded value breaks the contract.
func missesOf(original, decoded codec.Array, p codec.Params) func(index int) bool {
	if original.Type == codec.Float32 {
		return misses(codec.Values[float32](original), codec.Values[float32](decoded), p)
	}
	return misses(codec.Values[float64](original), codec.Values[float64](decoded), p)
}

func misses[T codec.Float](original, decoded []T, p codec.Params) func(index int) bool {
	fills, bound := missing.NewFills[T](p.Fills), codec.Abs(p.Bound)
	return func(index int) bool {
		x, y := original[index], decoded[index]
		if raw.Bits(x) == raw.Bits(y) {
			return false
		}
		return p.Bound == 0 || !fills.IsOrdinary(x) || !fills.IsOrdinary(y) || !bound.Holds(float64(x), float64(y))
	}
}

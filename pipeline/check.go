package pipeline

import (
	"fmt"
	"sync/atomic"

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

// checked returns the recipe with each stage that is not built in made to undo its work on a copy, and compare.
func (r Recipe) checked(f *fault) Recipe {
	predictor, coder := r.builtIn(nil)
	if predictor.Module == nil {
		r.Predictor = checkedPredictor{r.Predictor, r.predictorName(), f}
	}
	if coder.Module == nil {
		r.Coder = checkedCoder{r.Coder, r.coderName(), f}
	}
	return r
}

type checkedPredictor struct {
	Predictor
	name  string
	fault *fault
}

func (c checkedPredictor) Forward(codes *tile.Codes, t *tile.Tile) Prediction {
	want := *codes
	p := c.Predictor.Forward(codes, t)
	got := *codes
	clearOutside(&got, t)
	ok := p.Choice < 1<<choiceBits && c.Inverse(&got, t, p)
	clearOutside(&got, t)
	if clearOutside(&want, t); !ok || got != want {
		c.fault.set("stage %s is faulty: its inverse does not restore a tile, or its choice is %d or more", c.name, 1<<choiceBits)
		return Prediction{}
	}
	return p
}

type checkedCoder struct {
	strips.Coder
	name  string
	fault *fault
}

func (c checkedCoder) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask) ([]uint32, uint32) {
	want := *strip
	out, tag := c.Coder.Encode(dst, strip, valid)
	if words := len(out) - len(dst); words < 0 || words > strips.MaxWords || tag > strips.MaxTag {
		c.fault.set("stage %s made %d words and a tag of %d from a strip, but the limits are %d and %d", c.name, words, tag, strips.MaxWords, strips.MaxTag)
		return dst, 0
	}
	// A decoder finds other codes in the strip, and must not rely on them.
	for i, code := range tile.Flatten(&want) {
		tile.Flatten(strip)[i] = ^code
	}
	ok := c.Decode(strip, out[len(dst):], tag, valid)
	for b, i := range tile.Members(valid) {
		ok = ok && strip[b][i] == want[b][i]
	}
	if !ok {
		c.fault.set("stage %s is faulty: a strip does not decode to what it encoded", c.name)
	}
	return out, tag
}

package repack

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/files/cf"
)

// A mask tells which of a variable's stored numbers some reader takes for missing, by that file's own attributes.
type mask struct {
	fills missing.Fills[float64]
	valid *codec.Interval
}

func maskOf(v *variable) mask {
	described := v.Variable
	// NetCDF-4 gives a dataset the default as its own fill value, where a classic file has none.
	if own := described.Fill; own != nil && bytes.Equal(own.Bytes, described.Type.DefaultFill().Bytes) {
		described.Fill = nil
	}
	fills, valid := cf.Keep(described)
	return mask{missing.NewFills[float64](fills), valid}
}

func (m mask) hides(x float64) bool { return !m.fills.IsOrdinary(x) || !m.valid.Contains(x) }

// A tally sums up the errors of a variable of numbers.
type tally struct {
	*pair
	maskA, maskB mask
	codes        missing.Fills[float64] // the conventional ones
	packing      *cf.Packing
	bound        codec.Bound

	sum   float64
	count int
	first error // about the first wrong value
}

func (p *pair) compareNumbers() error {
	t := tally{pair: p, maskA: maskOf(p.a), maskB: maskOf(p.b), packing: cf.NewPacking(p.a.Variable)}
	t.bound, t.codes = codec.Abs(0), p.a.ownType().MissingCodes()
	if p.Bound != nil {
		t.bound = *p.Bound
	}
	var maps *Maps
	if p.WithMaps && p.a.Len() > 1 {
		maps = newMaps(p.a.Shape)
	}
	var bufferA, bufferB []byte
	err := p.eachBox(func(box codec.Region) error {
		var errA, errB error
		bufferA, errA = p.a.read(bufferA, box)
		bufferB, errB = p.b.read(bufferB, box)
		if err := readFailure(errA, errB); err != nil {
			return err
		}
		// Short runs keep the floats of small integers from taking much memory.
		const longest = 1 << 16
		size, at := p.a.ElementSize, 0
		for index, n := range box.Runs(p.a.Shape) {
			for end := index + n; index < end; index += longest {
				length := min(end-index, longest) * size
				t.add(p.a.floats(bufferA[at:][:length]), p.b.floats(bufferB[at:][:length]), index, maps)
				at += length
			}
		}
		return nil
	})
	if t.count > 0 {
		p.Bias = finite(t.sum / float64(t.count))
	}
	p.MaxError = finite(p.MaxError)
	if maps != nil && p.MaxError > 0 {
		p.Maps = maps.finish()
	}
	if err == nil && t.first != nil {
		err = fmt.Errorf("%d of %d values are wrong: %w", p.Violations+p.MaskChanges, p.a.Len(), t.first)
	}
	return err
}

// finite keeps a figure within what JSON can hold.
func finite(x float64) float64 {
	if x-x != 0 {
		return math.Copysign(math.MaxFloat64, x)
	}
	return x
}

// add takes in a run of both variables, which starts at an index in C order.
func (t *tally) add(a, b codec.Array, index int, maps *Maps) {
	size := a.Type.Size()
	for i := range a.Shape[0] {
		x, y := a.At(i), b.At(i)
		wasMissing, isMissing := t.maskA.hides(x), t.maskB.hides(y)
		if wasMissing {
			t.Missing++
		}
		isCode := x != y && (t.codes.Has(x) || t.codes.Has(y))
		if wasMissing || isMissing || isCode {
			if wasMissing != isMissing || !bytes.Equal(a.Data[i*size:][:size], b.Data[i*size:][:size]) {
				t.MaskChanges++
				t.note(index+i, x, y, "changes the mask of missing data")
			}
			continue
		}
		if !t.packing.ChangesNothing() {
			x, y = t.packing.Unpack(x), t.packing.Unpack(y)
		}
		bound := t.bound
		bound.Value += t.PlusShare * math.Abs(x)
		if x != y && !bound.Holds(x, y) {
			t.Violations++
			t.note(index+i, x, y, "misses the bound")
		}
		t.MaxError = max(t.MaxError, math.Abs(y-x))
		t.sum += y - x
		t.count++
		if maps != nil {
			maps.add(index+i, x, y-x)
		}
	}
}

func (t *tally) note(index int, x, y float64, what string) {
	if t.first != nil {
		return
	}
	place := make([]int, len(t.a.Shape))
	for axis, extent := range slices.Backward(t.a.Shape) {
		place[axis], index = index%extent, index/extent
	}
	text := fmt.Sprintf("the first, at %v, was %v and is %v, which %s", place, x, y, what)
	if t.Bound == nil && x != y {
		text += " (the copy records no loss, so it must be exact)"
	}
	t.first = errors.New(text)
}

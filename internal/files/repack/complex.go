package repack

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
)

// describeAsParts gives a dataset of complex numbers the type of their parts, since NetCDF's data model has no such
// numbers. Fill values, limits and ranges then count for each part, as they do in the codecs.
func (v *variable) describeAsParts() {
	v.Variable.Type = cdm.Double
	if v.Own == codec.Complex64 {
		v.Variable.Type = cdm.Float
	}
	if slices.ContainsFunc(v.Blank, func(b byte) bool { return b != 0 }) {
		v.Variable.Fill = &cdm.Value{Type: v.Variable.Type, Bytes: v.native(v.Blank)}
	}
}

// A complexErrors sums up the errors of some complex numbers, by their moduli.
type complexErrors struct {
	largest    float64
	violations int
	first      error
}

func (e *complexErrors) merge(next complexErrors) {
	e.largest, e.violations = max(e.largest, next.largest), e.violations+next.violations
	if e.first == nil {
		e.first = next.first
	}
}

// compareComplex holds a lossy copy of complex numbers to its bound.
func (p *pair) compareComplex(ctx context.Context, boxes cover) error {
	var whole complexErrors
	workers := make([]struct {
		buffers
		errors complexErrors
	}, p.workersFor(boxes))
	judge := func(worker, item int) error {
		w := &workers[worker]
		err := p.load(&w.buffers, boxes.at(item))
		if err == nil {
			w.errors = p.judgeComplex(w.buffers, boxes.at(item))
			p.study.survey(w.buffers, boxes.at(item))
		}
		return err
	}
	merge := func(worker, _ int) error {
		whole.merge(workers[worker].errors)
		return nil
	}
	err := parallel.Stream(ctx, len(workers), boxes.count,
		parallel.Step{Do: judge}, parallel.Step{InOrder: true, Do: merge}, p.progressStep(boxes))
	p.MaxError, p.Violations, p.IsComplete = finite(whole.largest), whole.violations, err == nil
	if err == nil && whole.first != nil {
		err = fmt.Errorf("%d of %d values are wrong: %w", whole.violations, p.a.Len(), whole.first)
	}
	return err
}

// judgeComplex is for one box. A part that is missing in either file must have kept its bits.
func (p *pair) judgeComplex(loaded buffers, box codec.Region) (e complexErrors) {
	xs, ys := codec.Array{Type: p.a.floatType(), Data: loaded.a}, codec.Array{Type: p.a.floatType(), Data: loaded.b}
	declared, valid := cf.Keep(p.a.Variable)
	fills, packing, size := missing.NewFills[float64](declared), cf.NewPacking(p.a.Variable), xs.Type.Size()
	isOrdinary := func(x float64) bool { return fills.IsOrdinary(x) && valid.Contains(x) }
	shape := box.Shape()
	for i := 0; i < len(xs.Data)/size; i += 2 {
		var parts, misses [2]float64
		keepsMask := true
		for k := range parts {
			x, y, at := xs.At(i+k), ys.At(i+k), (i+k)*size
			if isOrdinary(x) && isOrdinary(y) {
				parts[k], misses[k] = packing.Unpack(x), packing.Unpack(y)-packing.Unpack(x)
			} else if !bytes.Equal(xs.Data[at:at+size], ys.Data[at:at+size]) {
				keepsMask = false
			}
		}
		modulus, miss := math.Hypot(parts[0], parts[1]), math.Hypot(misses[0], misses[1])
		e.largest = max(e.largest, miss)
		if keepsMask && miss <= p.mostErrorAt(modulus, p.a.firstLevel(box)+p.a.levelOf(i/2, shape)) {
			continue
		}
		if e.violations++; e.first == nil {
			e.first = fmt.Errorf("the first was %v and is %v", complex(xs.At(i), xs.At(i+1)),
				complex(ys.At(i), ys.At(i+1)))
		}
	}
	return e
}

// mostErrorAt returns the error that the copy's record allows a complex number of some modulus.
func (p *pair) mostErrorAt(modulus float64, level int) float64 {
	const rounding = 1 + 0x1p-50 // of the two moduli
	if p.levelBounds != nil {
		return p.levelBounds[level] * rounding
	}
	if p.Bound.Mode == codec.Pointwise {
		return max(p.Bound.Value*modulus, p.Bound.Floor) * rounding
	}
	return (p.Bound.Value + p.PlusShare*modulus) * rounding
}

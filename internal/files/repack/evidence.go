package repack

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/evidence"
	"github.com/gosz/gosz/internal/store/chunks"
)

// A study gathers the evidence on a lossy variable. Its first pass shares the reading of the comparison.
type study struct {
	*evidence.Study
	judge *judge
}

// newStudy returns nil where no evidence is due.
func (p *pair) newStudy(ctx context.Context, boxes cover) *study {
	if p.Bound == nil || p.IsFresh {
		return nil
	}
	a, j := p.a, p.newJudge()
	if !boxes.isSparse {
		apart := p.fillsApart(ctx)
		j.maskA.fills = missing.NewFills[float64](slices.Concat(j.maskA.fills, apart))
		j.marks = missing.NewFills[float64](slices.Concat(j.marks, apart))
	}
	v := evidence.Variable{Shape: a.Shape, Units: p.Units}
	for axis := range a.Shape {
		own := evidence.Axis{Name: fmt.Sprint("axis ", axis)}
		if axis < len(a.Variable.Dimensions) && a.Variable.Dimensions[axis].Name != "" {
			own.Name = a.Variable.Dimensions[axis].Name
		}
		switch axis {
		case a.levelAxis:
			own.Kind = "level"
		case a.timeAxis:
			own.Kind = "step"
		}
		v.Axes = append(v.Axes, own)
	}
	return &study{evidence.New(v, p.WithPlots), j}
}

// fillsApart returns the fill values that the original does not declare. One such as −9e33 would drown every figure.
// Those near the other values, and zero, may be real, and so count as values.
func (p *pair) fillsApart(ctx context.Context) []float64 {
	r := repacking{Options: Options{Memory: p.Memory, DeviceMemory: p.Memory}, ctx: ctx}
	found, _ := r.survey(p.a) // The comparison reports what cannot be read.
	return slices.DeleteFunc(slices.Clone(found.Fills), func(x float64) bool {
		gap, span := max(found.Min-x, x-found.Max), found.Max-found.Min
		if p.a.ownType().IsMissingCode(x) {
			return gap <= span/10
		}
		return x == 0 || !(span > 0 && gap > 10*span)
	})
}

// survey takes in a box that the comparison has loaded. The study may be nil.
func (s *study) survey(loaded buffers, box codec.Region) {
	if s != nil {
		s.Survey(s.boxOf(loaded, box))
	}
}

func (s *study) boxOf(loaded buffers, box codec.Region) evidence.Box {
	read := readerByType[cf.ReadAs(s.judge.a.Variable)](s.judge, loaded)
	if s.judge.a.Own.IsComplex() {
		read = moduli(read)
	}
	return evidence.Box{Region: box, Read: read}
}

// gatherEvidence takes the second pass, in boxes that are made of the comparison's.
func (p *pair) gatherEvidence(ctx context.Context, boxes cover) (err error) {
	s := p.study
	p.study = nil // The pair lasts as long as the file's comparison, and the study's counts need not.
	if s == nil || !p.IsComplete || !s.HasValues() {
		return nil
	}
	if !boxes.isSparse {
		box := s.WithWholeMaps(boxes.largest)
		if most := chunks.HeapFor(p.Memory) / boxShare / p.a.ElementSize; box.Len() > most {
			box = cdm.Grow(p.a.Shape, boxes.largest, most)
		}
		boxes = tiles(p.a.Shape, box)
	}
	workers := make([]buffers, p.workersFor(boxes))
	err = parallel.Stream(ctx, len(workers), boxes.count, parallel.Step{Do: func(worker, item int) error {
		err := p.load(&workers[worker], boxes.at(item))
		if err == nil {
			s.Measure(s.boxOf(workers[worker], boxes.at(item)))
		}
		return err
	}}, p.progressStep(boxes))
	if err == nil {
		p.Evidence, err = s.Finish()
	}
	return err
}

// A reader is that of an [evidence.Box].
type reader = func(xs, ys []float64, at int)

var readerByType = map[cdm.Type]func(*judge, buffers) reader{
	cdm.Int8: readerOf[int8], cdm.Uint8: readerOf[uint8], cdm.Int16: readerOf[int16], cdm.Uint16: readerOf[uint16],
	cdm.Int32: readerOf[int32], cdm.Uint32: readerOf[uint32],
	cdm.Float: readerOf[float32], cdm.Double: readerOf[float64],
}

// readerOf takes the short cuts of [tallyOf].
func readerOf[T number](j *judge, loaded buffers) reader {
	as, bs, isPacked := raw.View[T](loaded.a), raw.View[T](loaded.b), !j.packing.ChangesNothing()
	low, high, lastMissing := 0.0, 0.0, math.NaN()
	return func(xs, ys []float64, at int) {
		bs := bs[at:][:len(xs)]
		for i, a := range as[at:][:len(xs)] {
			x, y := float64(a), float64(bs[i])
			if !(low < x && x < high && low < y && y < high) {
				if x == lastMissing || j.maskA.hides(x) {
					lastMissing, xs[i], ys[i] = x, math.NaN(), math.NaN()
					continue
				} else if j.maskB.hides(y) {
					xs[i], ys[i] = math.NaN(), math.NaN()
					continue
				}
				low, high = j.marksAround(x)
			}
			if isPacked {
				x, y = j.packing.Unpack(x), j.packing.Unpack(y)
			}
			xs[i], ys[i] = x, y
		}
	}
}

// moduli turns a reader of the parts of complex numbers into one of their moduli.
func moduli(readParts reader) reader {
	return func(xs, ys []float64, at int) {
		var x, y [2]float64
		for i := range xs {
			readParts(x[:], y[:], 2*(at+i))
			xs[i], ys[i] = math.Hypot(x[0], x[1]), math.Hypot(y[0], y[1])
		}
	}
}

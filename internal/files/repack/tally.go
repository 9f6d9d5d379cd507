package repack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/missing"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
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

// A judge holds a copy's numbers to its bound and to the masks.
type judge struct {
	*pair
	maskA, maskB mask
	codes        missing.Fills[float64] // the conventional ones
	marks        missing.Fills[float64] // those, the masks' fills and limits, and both infinities
	packing      *cf.Packing
	bound        codec.Bound
}

func (p *pair) newJudge() *judge {
	j := &judge{
		pair: p, maskA: maskOf(p.a), maskB: maskOf(p.b), codes: p.a.ownType().MissingCodes(),
		packing: cf.NewPacking(p.a.Variable), bound: *cmp.Or(p.Bound, new(codec.Abs(0))),
	}
	if p.levelBounds != nil {
		j.bound.Value = slices.Min(p.levelBounds) // Any larger error is held to its own level's.
	}
	marks := slices.Concat(j.codes, j.maskA.fills, j.maskB.fills, []float64{math.Inf(-1), math.Inf(1)})
	for _, valid := range []*codec.Interval{j.maskA.valid, j.maskB.valid} {
		if valid != nil {
			marks = append(marks, valid.Min, valid.Max)
		}
	}
	j.marks = missing.NewFills[float64](marks)
	return j
}

// A tally sums up the errors of some of a variable's numbers.
type tally struct {
	missing, maskChanges, violations int

	count         int // of the values that are valid in both files
	sum, maxError float64
	first         error // about the first wrong value
}

func (t *tally) merge(next tally) {
	t.missing, t.maskChanges = t.missing+next.missing, t.maskChanges+next.maskChanges
	t.violations, t.count, t.sum = t.violations+next.violations, t.count+next.count, t.sum+next.sum
	t.maxError, t.first = max(t.maxError, next.maxError), cmp.Or(t.first, next.first)
}

func (p *pair) compareNumbers(ctx context.Context, boxes cover) error {
	var whole tally
	j, tallyBox := p.newJudge(), tallyByType[cf.ReadAs(p.a.Variable)]
	workers := make([]struct {
		buffers
		tally
	}, p.workersFor(boxes))
	load := func(worker, item int) error { return p.load(&workers[worker].buffers, boxes.at(item)) }
	count := func(worker, item int) error {
		workers[worker].tally = tallyBox(j, workers[worker].buffers, boxes.at(item))
		p.study.survey(workers[worker].buffers, boxes.at(item))
		return nil
	}
	merge := func(worker, _ int) error {
		whole.merge(workers[worker].tally)
		return nil
	}
	err := parallel.Stream(ctx, len(workers), boxes.count,
		parallel.Step{Do: load}, parallel.Step{Do: count},
		parallel.Step{InOrder: true, Do: merge}, p.progressStep(boxes))

	p.Missing, p.MaskChanges, p.Violations = whole.missing, whole.maskChanges, whole.violations
	p.MaxError, p.Bias = finite(whole.maxError), finite(whole.sum/float64(max(whole.count, 1)))
	if p.IsComplete = err == nil; err == nil && whole.first != nil {
		err = fmt.Errorf("%d of %d values are wrong: %w", p.Violations+p.MaskChanges, p.a.Len(), whole.first)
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

// number is a type that a float64 holds exactly, and bits is one of the same size.
type (
	number interface {
		int8 | uint8 | int16 | uint16 | int32 | uint32 | float32 | float64
	}
	bits interface {
		uint8 | uint16 | uint32 | uint64
	}
)

var tallyByType = map[cdm.Type]func(*judge, buffers, codec.Region) tally{
	cdm.Int8: tallyOf[int8, uint8], cdm.Uint8: tallyOf[uint8, uint8],
	cdm.Int16: tallyOf[int16, uint16], cdm.Uint16: tallyOf[uint16, uint16],
	cdm.Int32: tallyOf[int32, uint32], cdm.Uint32: tallyOf[uint32, uint32],
	cdm.Float: tallyOf[float32, uint32], cdm.Double: tallyOf[float64, uint64],
}

// tallyOf judges a box. Nearly every value is like the one before it: missing in the same way, or valid and between
// the same two marks. Only the others need to be held to the masks.
func tallyOf[T number, B bits](j *judge, loaded buffers, box codec.Region) (t tally) {
	xs, ys := raw.View[T](loaded.a), raw.View[T](loaded.b)
	bitsA, bitsB := raw.View[B](loaded.a), raw.View[B](loaded.b)
	isPacked := !j.packing.ChangesNothing()
	var low, high float64 // all that lies strictly between them is valid
	lastMissing, at := -1, 0
	for start, n := range box.Runs(j.a.Shape) {
		for index := start; index < start+n; index, at = index+1, at+1 {
			x, y, isSame := float64(xs[at]), float64(ys[at]), bitsA[at] == bitsB[at]
			if !(low < x && x < high && low < y && y < high) {
				if isSame && lastMissing >= 0 && bitsA[at] == bitsA[lastMissing] {
					t.missing++
					continue
				}
				if !j.checkMasks(&t, index, x, y, isSame) {
					if isSame && j.maskA.hides(x) && j.maskB.hides(y) {
						lastMissing = at
					}
					continue
				}
				low, high = j.marksAround(x)
			}
			if isPacked {
				x, y = j.packing.Unpack(x), j.packing.Unpack(y)
			}
			miss := y - x
			size := math.Abs(miss)
			if !isSame && !(size < j.bound.Value && j.bound.Mode == codec.Absolute) {
				j.checkBound(&t, index, x, y)
			}
			if size > t.maxError {
				t.maxError = size
			}
			t.sum += miss
			t.count++
		}
	}
	return t
}

// marksAround returns the marks on either side of a finite number. One that is itself a mark is both.
func (j *judge) marksAround(x float64) (low, high float64) {
	above, isMark := slices.BinarySearch(j.marks, x)
	if isMark {
		return x, x
	}
	return j.marks[above-1], j.marks[above]
}

// checkMasks reports whether a point is valid in both files. Otherwise it must not have changed.
func (j *judge) checkMasks(t *tally, index int, x, y float64, isSame bool) bool {
	wasMissing, isMissing := j.maskA.hides(x), j.maskB.hides(y)
	isCode := x != y && (j.codes.Has(x) || j.codes.Has(y))
	if wasMissing {
		t.missing++
	}
	if !wasMissing && !isMissing && !isCode {
		return true
	}
	if wasMissing != isMissing || !isSame {
		t.maskChanges++
		j.note(t, index, x, y, "changes the mask of missing data")
	}
	return false
}

// checkBound is for a value whose bits changed.
func (j *judge) checkBound(t *tally, index int, x, y float64) {
	bound := j.bound
	bound.Value += j.PlusShare * math.Abs(x)
	if j.levelBounds != nil {
		bound.Value = j.levelBounds[j.a.levelOf(index, j.a.Shape)]
	}
	if j.Bound == nil || x != y && !bound.Holds(x, y) {
		t.violations++
		j.note(t, index, x, y, "misses the bound")
	}
}

func (j *judge) note(t *tally, index int, x, y float64, what string) {
	if t.first != nil {
		return
	}
	place := make([]int, len(j.a.Shape))
	for axis, extent := range slices.Backward(j.a.Shape) {
		place[axis], index = index%extent, index/extent
	}
	text := fmt.Sprintf("the first, at %v, was %v and is %v, which %s", place, x, y, what)
	if j.Bound == nil && x != y {
		text += " (the copy records no loss, so it must be exact)"
	}
	t.first = errors.New(text)
}

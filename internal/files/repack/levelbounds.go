package repack

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/filter"
	"github.com/gosz/gosz/internal/store/analysis"
)

// levelOf returns the level of an element, by its index in an array of some shape that has the variable's axes.
func (v *variable) levelOf(index int, shape codec.Shape) int {
	if v.levelAxis < 0 {
		return 0
	}
	return index / shape[v.levelAxis+1:].Len() % shape[v.levelAxis]
}

func (v *variable) firstLevel(box codec.Region) int {
	if v.levelAxis < 0 {
		return 0
	}
	return box[v.levelAxis].Start
}

// levelRanges returns the range of the stored numbers that count, on each level and over all steps.
// A variable without levels has one range.
func (v *variable) levelRanges(ctx context.Context, counts func(x float64) bool) ([]analysis.Report, error) {
	ranges := make([]analysis.Report, 1)
	if v.levelAxis >= 0 {
		ranges = make([]analysis.Report, v.Shape[v.levelAxis])
	}
	for i := range ranges {
		ranges[i] = analysis.Report{Min: math.Inf(1), Max: math.Inf(-1)}
	}
	var buffer []byte
	for box := range cdm.Tiles(codec.Whole(v.Shape), v.piece()) {
		var err error
		if buffer, err = v.read(buffer, box); cmp.Or(err, context.Cause(ctx)) != nil {
			return nil, cmp.Or(err, context.Cause(ctx))
		}
		numbers, shape, first := v.floats(buffer), box.Shape(), v.firstLevel(box)
		// Each run lies on one level.
		runLen, parts := shape[v.levelAxis+1:].Len(), v.ElementSize/v.numberSize()
		for start := 0; start < shape.Len(); start += runLen {
			r := &ranges[first+v.levelOf(start, shape)]
			for i := start * parts; i < (start+runLen)*parts; i++ {
				if x := numbers.At(i); (x < r.Min || x > r.Max) && counts(x) {
					r.Min, r.Max = min(r.Min, x), max(r.Max, x)
				}
			}
		}
	}
	return ranges, nil
}

// A limit is what a variable may lose.
type limit struct {
	loss   cf.Loss
	spared cf.Reason // if that is nothing

	// stored is the bound on its stored numbers, and at that on those of a box, which is zero if they must be exact.
	// The two differ only under a bound by level.
	stored codec.Bound
	at     func(box codec.Region) codec.Bound
}

// resolve turns the bound that is asked into bounds on the variable's stored numbers.
func (r *repacking) resolve(v *variable, asked codec.Bound, found analysis.Report) (l limit, err error) {
	if asked.Mode != codec.LevelRelative {
		l.loss, l.stored, l.spared = cf.Resolve(v.Variable, asked, found)
		l.stored = filter.Bound(l.stored)
		l.at = func(codec.Region) codec.Bound { return l.stored }
		return l, nil
	}
	if v.levels == nil {
		v.levels, err = v.levelRanges(r.ctx, func(x float64) bool {
			return found.Min <= x && x <= found.Max && !slices.Contains(found.Fills, x)
		})
	}
	l = limit{loss: cf.Loss{Asked: asked, Bound: codec.Abs(0)}, stored: asked}
	bounds := make([]float64, len(v.levels))
	for i, level := range v.levels {
		loss, stored, spared := cf.Resolve(v.Variable, codec.Rel(asked.Value), level)
		if spared != "" {
			l.spared = spared
			continue
		}
		bounds[i], l.loss.Bound.Value = stored.Value, max(l.loss.Bound.Value, loss.Bound.Value)
	}
	if l.loss.Bound.Value > 0 {
		l.spared = ""
	}
	l.at = func(box codec.Region) codec.Bound {
		if least := slices.Min(bounds[box[v.levelAxis].Start:box[v.levelAxis].End]); least > 0 {
			return codec.Abs(least)
		}
		return codec.Bound{}
	}
	return l, err
}

// recordedTrips returns the bound of each trip that the copy records. Where the only one went by level, it leaves the
// pair with each level's bound.
func (p *pair) recordedTrips(ctx context.Context) ([]codec.Bound, error) {
	earlier, later := p.a.Variable.Attributes, p.b.Variable.Attributes
	trips, share := cf.LossesBetween(earlier, later), cf.LevelShareBetween(earlier, later)
	isOfSlices := func(trip codec.Bound) bool { return trip.Mode == codec.LevelRelative }
	if share == 0 && !slices.ContainsFunc(trips, isOfSlices) || !p.a.takesBound() || p.a.Len() == 0 {
		return trips, nil
	}
	mask, codes := maskOf(p.a), p.a.ownType()
	ranges, err := p.a.levelRanges(ctx, func(x float64) bool { return !mask.hides(x) && !codes.IsMissingCode(x) })
	boundOf := func(share float64, found analysis.Report) float64 {
		if loss, _, spared := cf.Resolve(p.a.Variable, codec.Rel(share), found); spared != cf.Constant {
			return loss.Bound.Value
		}
		return 0
	}
	whole := analysis.Report{Min: math.Inf(1), Max: math.Inf(-1)}
	for _, level := range ranges {
		whole.Min, whole.Max = min(whole.Min, level.Min), max(whole.Max, level.Max)
		if len(trips) == 1 && share > 0 {
			p.LevelShare = share
			p.levelBounds = append(p.levelBounds, min(boundOf(share, level), trips[0].Value))
		}
	}
	// An archive's levels were slices of its own choice, of which only this is known.
	for i, trip := range trips {
		if isOfSlices(trip) {
			trips[i] = codec.Abs(boundOf(trip.Value, whole))
		}
	}
	return trips, readFailure(err, nil)
}

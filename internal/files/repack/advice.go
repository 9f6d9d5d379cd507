package repack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/advise"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/store/analysis"
)

// Advice is what to do with one variable.
type Advice struct {
	Outcome
	advise.Advice // zero for a variable that is no field

	Name     string `json:"-"` // that selects it and no other
	Units    string `json:"units,omitempty"`
	Expected int    `json:"expected_bytes,omitempty"` // the bytes that a field would take
}

// A variable of up to sampleLen values is read whole, and a larger one in so many boxes.
const sampleLen, sampleBoxes = 1 << 22, 32

// Advise proposes a bound for each variable that would lose under a bound for the whole file. It reads a sample of
// each. It can be called once, and takes no bound from the options.
func (f *File) Advise(ctx context.Context, o Options) (all []Advice, _ error) {
	progress := o.Progress
	o.Progress = nil
	o.Bound = codec.Rel(1) // Any bound shows which variables would take one.
	r, err := f.start(ctx, o)
	if err != nil {
		return nil, err
	}
	namesakes := map[string]int{}
	for _, v := range f.variables {
		namesakes[path.Base(v.Variable.Path)]++
	}
	for i, v := range f.variables {
		a := Advice{Name: v.Variable.Path, Units: v.Variable.Attributes.Get("units").Text()}
		if namesakes[a.Name] > 1 {
			a.Name = "/" + a.Name // A last name alone counts in every group.
		}
		if v.bound != (codec.Bound{}) && v.Len() > 0 {
			sample, err := v.sample(ctx)
			if err != nil {
				return nil, fmt.Errorf("variable %s: %w", v.Variable.Path, err)
			}
			a.Advice = advise.For(sample)
			v.bound = a.Bound
			if a.Expected, err = r.estimate(v, sampleLen*v.ElementSize); err != nil {
				return nil, err
			}
		}
		a.Outcome = v.outcome()
		all = append(all, a)
		progress(i+1, len(f.variables))
	}
	return all, nil
}

// sample reads boxes from all over the variable. What it finds in them stands in for a survey of the whole.
func (v *variable) sample(ctx context.Context) (advise.Sample, error) {
	tile := v.sampleTile()
	var shapes []codec.Shape
	var stored []byte
	for _, index := range spread(cdm.CountTiles(v.Shape, tile), sampleLen/tile.Len()) {
		box := cdm.Tile(codec.Whole(v.Shape), tile, index)
		data, err := v.read(nil, box)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return advise.Sample{}, err
		}
		shapes, stored = append(shapes, box.Shape()), append(stored, data...)
	}
	numbers := v.floats(stored)
	found := analysis.Of(numbers, v.analysisJob())
	v.found = &found

	packing := cf.NewPacking(v.Variable)
	s := advise.Sample{IsSingle: v.floatType() == codec.Float32, IsPacked: !packing.ChangesNothing()}
	if s.IsPacked {
		s.IsSingle = packing.Unpacked().Type == cdm.Float
	}
	if v.Variable.Type.IsInteger() {
		s.Step = packing.Scale()
	}
	// The real part speaks for a complex number.
	parts, at := v.ElementSize/v.numberSize(), 0
	for _, shape := range shapes {
		values := make([]float64, shape.Len())
		for i := range values {
			x := numbers.At((at + i) * parts)
			if values[i] = math.NaN(); found.Min <= x && x <= found.Max && !slices.Contains(found.Fills, x) {
				values[i] = packing.Unpack(x)
			}
		}
		s.Boxes, at = append(s.Boxes, advise.Box{Shape: shape, Values: values}), at+len(values)
	}
	return s, nil
}

// sampleTile returns the shape of a sample's boxes: a part of a map, or several small maps.
func (v *variable) sampleTile() codec.Shape {
	if v.Len() <= sampleLen {
		return v.Shape
	}
	tile := slices.Repeat(codec.Shape{1}, len(v.Shape))
	axes := advise.MapAxes(v.Shape)
	for _, axis := range axes {
		tile[axis] = v.Shape[axis]
	}
	v.cutDown(tile, axes, sampleLen/sampleBoxes)
	return cdm.Grow(v.Shape, tile, sampleLen/sampleBoxes)
}

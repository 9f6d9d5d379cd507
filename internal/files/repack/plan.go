package repack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
)

// An Outcome says what becomes of a variable.
type Outcome struct {
	Path  string      `json:"name"`
	Type  string      `json:"type"`
	Shape codec.Shape `json:"shape"`
	Size  int         `json:"raw_bytes"` // of its elements, uncompressed

	Loss   *cf.Loss  `json:"loss"` // nil if it stays exact
	Spared cf.Reason `json:"exact_because,omitempty"`
}

// The reasons of a variable that the rule would let lose.
const (
	noBound  cf.Reason = "it is given no bound"
	noGain   cf.Reason = "losing would not make it smaller"
	sparse   cf.Reason = "it takes next to no room as it is"
	noSource cf.Reason = "it is virtual, and a source is absent"
)

func (v *variable) outcome() Outcome {
	o := Outcome{Path: v.Variable.Path, Type: v.typeName(), Shape: v.Shape, Size: v.rawSize(), Loss: v.loss}
	if v.loss == nil {
		o.Spared = cmp.Or(v.spared, noGain)
	}
	return o
}

func (f *File) outcomes() []Outcome {
	all := []Outcome{}
	for _, v := range f.variables {
		all = append(all, v.outcome())
	}
	return all
}

// plan gives each variable its bound, or the reason why it has none.
func (f *File) plan(ctx context.Context, o Options) error {
	mayLose := func(v bounds.Var) bool { return !v.Exact }
	isBoundUnused := f.rule.OnlySelected && o.Bound != (codec.Bound{}) && !slices.ContainsFunc(o.Vars, mayLose)
	if isBoundUnused && slices.ContainsFunc(f.variables, (*variable).holdsFloats) {
		return f.askForVariables()
	}
	for _, v := range f.variables {
		if err := cmp.Or(f.planVariable(v, o), v.release(), context.Cause(ctx)); err != nil {
			return fmt.Errorf("variable %s: %w", v.Variable.Path, err)
		}
	}
	return nil
}

func (f *File) planVariable(v *variable, o Options) (err error) {
	bound, selectors := o.Bound, o.selectors()
	index, isName := f.rule.Select(selectors, v.paths())
	if index >= 0 {
		bound = cmp.Or(o.Vars[index].Bound, bound)
	}
	if bound.Mode == codec.LevelRelative && v.levelAxis < 0 {
		bound = codec.Rel(bound.Value)
	}
	if isName && !o.Vars[index].Exact && !v.takesBound() {
		return errors.New("it can only be exact: a bound needs floats, complex numbers, or integers of up to 32 bits")
	}
	var choice cf.Choice
	switch {
	case bound == (codec.Bound{}):
		choice.Spared = noBound
	case v.Absent != "":
		choice.Spared = noSource
	case v.isSparse() && o.Chunks.askedOf(v) == nil:
		choice.Spared = sparse
	default:
		choice, err = f.rule.Choose(v.candidate(), selectors)
	}
	if v.spared = choice.Spared; v.spared == "" {
		v.bound = bound
	}
	return err
}

func (v *variable) holdsFloats() bool { return v.Variable.Type.IsFloat() || cf.IsPacked(v.Variable) }

func (v *variable) candidate() cf.Candidate {
	c := cf.Candidate{Variable: v.Variable, Aliases: v.Aliases}
	if v.Null || !v.takesBound() && !v.Variable.Type.IsInteger() {
		c.Type = cdm.Other
	}
	packing := cf.NewPacking(v.Variable)
	c.Read = func(box codec.Region) ([]float64, error) {
		stored, err := v.read(nil, box)
		if err != nil {
			return nil, err
		}
		numbers := v.floats(stored)
		values := make([]float64, box.Shape().Len())
		parts := v.ElementSize / v.numberSize() // The real one speaks for a complex number.
		for i := range values {
			values[i] = numbers.At(i * parts)
		}
		packing.ToValues(values)
		return values, nil
	}
	return c
}

// askForVariables returns the refusal of a bound for a whole file of plain HDF5.
func (f *File) askForVariables() error {
	const most = 10
	isOther := func(v *variable) bool { return !v.Variable.Type.IsNumber() }
	largest := slices.DeleteFunc(slices.Clone(f.variables), isOther)
	slices.SortStableFunc(largest, func(a, b *variable) int { return cmp.Compare(b.rawSize(), a.rawSize()) })
	var list []string
	for _, v := range largest[:min(len(largest), most)] {
		list = append(list, fmt.Sprintf("%s (%v %s)", v.Variable.Path, v.Shape, v.typeName()))
	}
	return fmt.Errorf("plain HDF5 does not say which datasets are data, and which are a mesh or an index: "+
		"give --var NAME or --var 'PATTERN' for those that may lose, or --var '*' for all floats; "+
		"the largest are %s", strings.Join(list, ", "))
}

// DryRun returns what [File.Repack] would do, and writes nothing. It reads the variables that may lose, for their
// ranges, and tries a chunk of the small ones.
func (f *File) DryRun(ctx context.Context, o Options) ([]Outcome, error) {
	r, err := f.start(ctx, o)
	if err != nil {
		return nil, err
	}
	if o.Bound.IsBudget() {
		err := r.fit(f, nil)
		return f.outcomes(), err
	}
	for _, v := range f.variables {
		if v.bound == (codec.Bound{}) {
			continue
		}
		w, err := r.writerFor(v)
		if err := cmp.Or(err, v.release(), context.Cause(ctx)); err != nil {
			return nil, fmt.Errorf("variable %s: %w", v.Variable.Path, err)
		}
		if w != nil {
			v.loss = w.loss
		}
	}
	return f.outcomes(), nil
}

// Fields returns the paths of the variables that would lose under a bound for the whole file. Where the file shows
// none to be a field, it returns all of floats or packed numbers that do not describe the grid.
func (f *File) Fields() (paths []string) {
	var others []string
	for _, v := range f.variables {
		if choice, err := f.rule.Choose(v.candidate(), nil); err == nil && choice.Spared == "" {
			paths = append(paths, v.Variable.Path)
		} else if !v.isGrid && v.Len() > 1 && v.holdsFloats() {
			others = append(others, v.Variable.Path)
		}
	}
	if paths == nil {
		return others
	}
	return paths
}

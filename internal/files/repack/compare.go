package repack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/evidence"
	"github.com/gosz/gosz/internal/files/outline"
)

// A Comparison is how a copy differs from its original. The command prints its JSON.
type Comparison struct {
	Original     string     `json:"original"`
	Copy         string     `json:"copy"`
	OriginalSize int        `json:"original_bytes"`
	CopySize     int        `json:"copy_bytes"`
	Passed       bool       `json:"passed"`
	Variables    []*Finding `json:"variables"`

	// Differences are those of the structure that no finding tells: of groups and links, say.
	Differences []outline.Difference `json:"differences"`
}

// Ratio returns the size of the original over that of the copy.
func (c Comparison) Ratio() float64 { return float64(c.OriginalSize) / float64(c.CopySize) }

// Err returns nil if the copy passed, and otherwise says how much is wrong, and what is first.
func (c Comparison) Err() error {
	failed := slices.DeleteFunc(slices.Clone(c.Variables), func(f *Finding) bool { return f.Failure == "" })
	switch {
	case len(failed) > 0:
		return fmt.Errorf("%d of %d variables in %s fail, and %s is the first: %s",
			len(failed), len(c.Variables), c.Copy, failed[0].Name, failed[0].Failure)
	case len(c.Differences) > 0:
		return fmt.Errorf("the structure of %s differs in %d way(s), first in %v",
			c.Copy, len(c.Differences), c.Differences[0])
	}
	return nil
}

// A Finding is about one variable of the original. An error is the copy's value less the original's, unpacked.
type Finding struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
	Units string `json:"units,omitempty"`

	RawSize  int      `json:"raw_bytes"`
	CopySize int      `json:"copy_bytes"`
	Ratio    *float64 `json:"ratio"` // of those; nil if the copy stores nothing or only pointers

	Bound      *codec.Bound `json:"bound"`                 // that the copy records; nil if it must be exact
	PlusShare  float64      `json:"plus_share,omitempty"`  // of each value, after trips of both kinds
	LevelShare float64      `json:"level_share,omitempty"` // of each level's range, which holds as well
	MaxError   float64      `json:"max_error"`
	Bias       float64      `json:"bias"`

	Missing     int `json:"missing"`      // points of the original
	MaskChanges int `json:"mask_changes"` // points that became missing or valid, or changed while missing
	Violations  int `json:"violations"`   // valid points that miss the bound

	ChangedAttributes []string `json:"changed_attributes,omitempty"`
	Failure           string   `json:"failure,omitempty"`

	Evidence *evidence.Figures `json:"evidence,omitempty"` // for a lossy variable that has valid values

	IsComplete bool `json:"-"` // whether the figures are of all the elements
}

// CompareOptions say what to compare.
type CompareOptions struct {
	Variable  string // its path or last name; empty for all of the file
	WithPlots bool   // whether to draw the evidence on each variable that changed
	Memory    int
	Progress  func(done, total int)

	// IsFresh is for a copy that [File.Repack] has just made, of which only the verdict is wanted.
	// Even in NetCDF-4, it must have the original's HDF5 objects.
	IsFresh bool
}

// Compare reads all of both files. A difference, or a variable that cannot be read, is a result and no error.
func Compare(ctx context.Context, original, copied *File, o CompareOptions) (Comparison, error) {
	c := Comparison{
		Original: original.Name, Copy: copied.Name, OriginalSize: original.Size, CopySize: copied.Size,
		Variables: []*Finding{}, Differences: []outline.Difference{},
	}
	pairs, err := pairVariables(original, copied, o.Variable)
	if err != nil {
		return c, err
	}
	differences, err := compareStructure(original, copied, o.IsFresh)
	if err != nil {
		return c, err
	}
	byVariable := map[string][]outline.Difference{}
	for _, d := range differences {
		if d.Variable != "" {
			byVariable[d.Variable] = append(byVariable[d.Variable], d)
		} else if o.Variable == "" {
			c.Differences = append(c.Differences, d)
		}
	}
	done, total := 0, 0
	for _, p := range pairs {
		total += p.a.rawSize()
		if p.b != nil && !o.IsFresh && cf.LossesBetween(p.a.Variable.Attributes, p.b.Variable.Attributes) != nil {
			total += p.a.rawSize() // The evidence takes a second pass.
		}
	}
	for _, p := range pairs {
		p.CompareOptions, p.advance = o, func(bytes int) {
			done += bytes
			o.Progress(done, total)
		}
		p.compare(ctx, byVariable[p.path])
		if err := context.Cause(ctx); err != nil {
			return c, err
		}
		c.Variables = append(c.Variables, p.Finding)
	}
	c.Passed = c.Err() == nil
	return c, nil
}

// A pair is a variable and its copy.
type pair struct {
	a, b *variable // the second is nil if the copy lacks it
	path string    // in the outlines
	CompareOptions
	advance func(bytes int)
	*Finding

	levelBounds []float64 // if the copy's bound went by level
	study       *study    // nil where no evidence is due
}

// pairVariables returns a pair for each of the original's variables, or for those that have the name.
func pairVariables(original, copied *File, name string) (pairs []*pair, err error) {
	if name != "" {
		names := NewNames()
		names.Add(original)
		if err := names.checkVariable(name); err != nil {
			return nil, fmt.Errorf("%s %w", original.Name, err)
		}
	}
	copies := map[string]*variable{}
	for i, paths := range copied.outlinePaths() {
		for _, path := range paths {
			copies[path] = copied.variables[i]
		}
	}
	for i, paths := range original.outlinePaths() {
		if v := original.variables[i]; name == "" || (cf.Selector{Name: name}).Covers(v.paths()) {
			pairs = append(pairs, &pair{a: v, b: copies[paths[0]], path: paths[0]})
		}
	}
	return pairs, nil
}

// compare makes the finding, from the elements and from how the two differ in the outlines.
func (p *pair) compare(ctx context.Context, differences []outline.Difference) {
	a, b := p.a, p.b
	p.Finding = &Finding{
		Name: a.Variable.Path, Type: a.typeName(), Shape: a.Shape, RawSize: a.rawSize(),
		Units: a.Variable.Attributes.Get("units").Text(),
	}
	if b == nil {
		p.Failure = outline.Lacked
		return
	}
	p.CopySize = b.Size
	if b.Size > 0 && !b.Indirect {
		p.Ratio = new(float64(p.RawSize) / float64(b.Size))
	}
	var failures []string
	trips, err := p.recordedTrips(ctx)
	if err != nil {
		failures = append(failures, err.Error())
	}
	p.setBound(trips)
	shapesFit := slices.Equal(a.Shape, b.Shape) || p.gainedAxis() || p.keepsMapping()
	areAlike := shapesFit && a.Null == b.Null && a.typeName() == b.typeName()
	if areAlike {
		if err := errors.Join(p.compareElements(ctx), a.release(), b.release()); err != nil {
			failures = append(failures, err.Error())
		}
	}
	for _, d := range slices.DeleteFunc(differences, p.isExpected) {
		if failures = append(failures, d.Change); d.Attribute != "" {
			p.ChangedAttributes = append(p.ChangedAttributes, d.Attribute)
		}
	}
	if !areAlike && len(failures) == 0 {
		failures = []string{"its name leads to another variable"}
	}
	p.Failure = strings.Join(failures, "; ")
}

func (v *variable) typeName() string {
	switch t := v.Variable.Type; {
	case t == cdm.Char || t == cdm.String && v.ElementSize == 1:
		return cdm.Char.String()
	case v.Own.IsComplex():
		return fmt.Sprint("complex", 8*v.ElementSize)
	case v.Own == codec.BFloat16:
		return "bfloat16"
	case t.IsFloat():
		return fmt.Sprint("float", 8*v.ElementSize) // A float16 is listed as the float32 that it is read as.
	default:
		return t.String()
	}
}

// setBound adds up the bounds of the copy's trips.
func (f *Finding) setBound(trips []codec.Bound) {
	if len(trips) == 1 && trips[0].Floor > 0 {
		f.Bound = &trips[0]
		return
	}
	var sum, share float64
	for _, trip := range trips {
		if trip.Mode == codec.Absolute {
			sum += trip.Value
		} else {
			sum, share = sum*(1+trip.Value)+trip.Floor, share+trip.Value*(1+share)
		}
	}
	switch {
	case sum > 0:
		f.Bound, f.PlusShare = new(codec.Abs(finite(sum))), finite(share)
	case share > 0:
		f.Bound = new(codec.PwRel(finite(share)))
	}
}

package repack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/store/chunks"
)

// A Comparison is how a copy differs from its original. The command prints its JSON.
type Comparison struct {
	Original     string     `json:"original"`
	Copy         string     `json:"copy"`
	OriginalSize int        `json:"original_bytes"`
	CopySize     int        `json:"copy_bytes"`
	Passed       bool       `json:"passed"`
	Variables    []*Finding `json:"variables"`
}

// Ratio returns the size of the original over that of the copy.
func (c Comparison) Ratio() float64 { return float64(c.OriginalSize) / float64(c.CopySize) }

// A Finding is about one variable of the original. An error is the copy's value less the original's, unpacked.
type Finding struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
	Units string `json:"units,omitempty"`

	RawSize  int      `json:"raw_bytes"`
	CopySize int      `json:"copy_bytes"`
	Ratio    *float64 `json:"ratio"` // of those; nil if the copy stores nothing or only pointers

	Bound     *codec.Bound `json:"bound"`                // that the copy records; nil if it must be exact
	PlusShare float64      `json:"plus_share,omitempty"` // of each value, after trips of both kinds
	MaxError  float64      `json:"max_error"`
	Bias      float64      `json:"bias"`

	Missing     int `json:"missing"`      // points of the original
	MaskChanges int `json:"mask_changes"` // points that became missing or valid, or changed while missing
	Violations  int `json:"violations"`   // valid points that miss the bound

	ChangedAttributes []string `json:"changed_attributes,omitempty"`
	Failure           string   `json:"failure,omitempty"`

	Maps *Maps `json:"-"`
}

// CompareOptions say what to compare.
type CompareOptions struct {
	Variable string // its path or last name; empty for all
	WithMaps bool   // whether to make them, for each variable that changed
	Memory   int
	Progress func(done, total int)
}

// Compare reads every element of both files. A variable that differs, or cannot be read, is a finding and no error.
func Compare(ctx context.Context, original, copied *File, o CompareOptions) (Comparison, error) {
	c := Comparison{Original: original.Name, Copy: copied.Name, OriginalSize: original.Size, CopySize: copied.Size}
	variables := original.variables
	if o.Variable != "" {
		names := NewNames()
		names.Add(original)
		if err := names.checkVariable(o.Variable); err != nil {
			return c, fmt.Errorf("%s %w", original.Name, err)
		}
		isOther := func(v *variable) bool { return !cf.Selector{Name: o.Variable}.Covers(v.paths()) }
		variables = slices.DeleteFunc(slices.Clone(variables), isOther)
	}
	copies := map[string]*variable{}
	for _, v := range copied.variables {
		for _, path := range v.paths() {
			copies[path] = v
		}
	}
	done, total := 0, 0
	for _, v := range variables {
		total += v.rawSize()
	}
	advance := func(bytes int) error {
		done += bytes
		o.Progress(done, total)
		return context.Cause(ctx)
	}
	c.Passed, c.Variables = true, []*Finding{}
	for _, v := range variables {
		p := pair{a: v, b: copies[v.Variable.Path], CompareOptions: o, advance: advance}
		if err := p.compare(); err != nil {
			p.Failure = err.Error()
		}
		if err := context.Cause(ctx); err != nil {
			return c, err
		}
		c.Passed, c.Variables = c.Passed && p.Failure == "", append(c.Variables, p.Finding)
	}
	return c, nil
}

// A pair is a variable and its copy.
type pair struct {
	a, b *variable
	CompareOptions
	advance func(bytes int) error
	*Finding
}

// compare returns what is wrong with the copy.
func (p *pair) compare() (err error) {
	a, b := p.a, p.b
	p.Finding = &Finding{
		Name: a.Variable.Path, Type: a.typeName(), Shape: a.Shape, RawSize: a.rawSize(),
		Units: a.Variable.Attributes.Get("units").Text(),
	}
	switch {
	case b == nil:
		return errors.New("the copy lacks it")
	case !slices.Equal(a.Shape, b.Shape) || a.Null != b.Null:
		return fmt.Errorf("its shape was %v and is %v", a.Shape, b.Shape)
	case a.typeName() != b.typeName():
		return fmt.Errorf("its type was %s and is %s", a.typeName(), b.typeName())
	}
	p.CopySize = b.Size
	if b.Size > 0 && !b.Indirect {
		p.Ratio = new(float64(p.RawSize) / float64(b.Size))
	}
	p.setBound(cf.LossesBetween(a.Variable.Attributes, b.Variable.Attributes))
	p.ChangedAttributes = changedAttributes(a.Variable.Attributes, b.Variable.Attributes, p.Bound != nil)
	defer func() { err = cmp.Or(err, a.release(), b.release()) }()
	if a.fitsFloat64() && b.fitsFloat64() {
		err = p.compareNumbers()
	} else {
		err = p.eachBox(p.compareBytes)
	}
	for _, name := range []string{"scale_factor", "add_offset", "_Unsigned"} {
		if err == nil && slices.Contains(p.ChangedAttributes, name) {
			err = fmt.Errorf("its %s changed, and with it every value", name)
		}
	}
	return err
}

func (v *variable) typeName() string {
	switch t := v.Variable.Type; {
	case t == cdm.Char || t == cdm.String && v.ElementSize == 1:
		return cdm.Char.String()
	case t.IsFloat():
		return fmt.Sprint("float", 8*v.ElementSize) // A float16 is listed as the float32 that it is read as.
	default:
		return t.String()
	}
}

// setBound adds up the bounds of the copy's trips.
func (f *Finding) setBound(trips []codec.Bound) {
	var sum, share float64
	for _, trip := range trips {
		if trip.Mode == codec.Absolute {
			sum += trip.Value
		} else {
			sum, share = sum*(1+trip.Value), share+trip.Value*(1+share)
		}
	}
	switch {
	case sum > 0:
		f.Bound, f.PlusShare = new(codec.Abs(finite(sum))), finite(share)
	case share > 0:
		f.Bound = new(codec.PwRel(finite(share)))
	}
}

// changedAttributes returns the names of those that only one has, or whose numbers or text differ.
func changedAttributes(a, b cdm.Attributes, isLossy bool) (names []string) {
	for _, attribute := range slices.Concat(a, b) {
		name := attribute.Name
		x, y := a.Get(name), b.Get(name)
		isSame := x.Text() == y.Text() && slices.Equal(raw.View[uint64](x.Numbers()), raw.View[uint64](y.Numbers()))
		mayChange := isLossy && cf.IsVoidedByLoss(name)
		if !isSame && !mayChange && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (p *pair) eachBox(visit func(box codec.Region) error) error {
	boxes, err := p.boxes()
	if err != nil || p.a.Len() == 0 {
		return err
	}
	for box := range boxes {
		if err := cmp.Or(visit(box), p.advance(box.Shape().Len()*p.a.ElementSize)); err != nil {
			return err
		}
	}
	return nil
}

// boxes covers the variable in a way that suits the chunks of both files. Of a vast and sparse one, it leaves out
// what neither file has written.
func (p *pair) boxes() (iter.Seq[codec.Region], error) {
	const vast = 1 << 30
	a, b := p.a, p.b
	areAlike := slices.Equal(a.Chunk, b.Chunk) && bytes.Equal(a.Blank, b.Blank)
	if a.rawSize() < vast || !a.isSparse() || !b.isSparse() || !areAlike {
		return cdm.Tiles(codec.Whole(a.Shape), a.blockFor(b.piece(), chunks.HeapFor(p.Memory)/4)), nil
	}
	inA, errA := a.Written()
	inB, errB := b.Written()
	all := slices.Concat(inA, inB)
	slices.SortFunc(all, func(x, y codec.Region) int { return slices.Compare(cdm.Corner(x), cdm.Corner(y)) })
	return slices.Values(slices.CompactFunc(all, slices.Equal)), readFailure(errA, errB)
}

func (p *pair) compareBytes(box codec.Region) error {
	x, errA := p.a.elements(box)
	y, errB := p.b.elements(box)
	if err := readFailure(errA, errB); err != nil || bytes.Equal(x, y) {
		return err
	}
	return errors.New("its elements differ, and they must be exact")
}

func readFailure(ofOriginal, ofCopy error) error {
	switch {
	case ofOriginal != nil:
		return fmt.Errorf("the original cannot be read: %w", ofOriginal)
	case ofCopy != nil:
		return fmt.Errorf("the copy cannot be read: %w", ofCopy)
	}
	return nil
}

// elements returns bytes that are equal for equal elements.
func (v *variable) elements(box codec.Region) ([]byte, error) {
	if v.Indirect || v.Variable.Type == cdm.Other {
		return v.Flatten(box)
	}
	data, err := v.read(nil, box)
	return v.native(data), err
}

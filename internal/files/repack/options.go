package repack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cf"
)

// DefaultCodec is the codec behind the filter.
const DefaultCodec = "lpc"

// Options say how to repack a file. The zero Bound means exact.
type Options struct {
	Bound codec.Bound // of the file's fields; a budget stands for the relative bound at which the copy fits it
	Vars  []bounds.Var

	MayBeAbsent []string // the names and patterns of Vars that need match nothing

	KeepSigns bool // whether each stored number stays positive, zero or negative; the means are always kept

	Portable bool   // whether to use only the filters that every reader has
	Codec    string // if it is empty, a variable that deflate makes smaller than [DefaultCodec] does takes deflate
	Chunks   Chunks

	Devices              []gosz.Device // at least one; they share the chunks
	Memory, DeviceMemory int
	Progress             func(done, total int)
}

func (o *Options) selectors() (selectors []cf.Selector) {
	for _, v := range o.Vars {
		selectors = append(selectors, v.Selector)
	}
	return selectors
}

// Names gathers what options can refer to in some files.
type Names struct {
	variables         [][]string // each by all of its paths
	paths, dimensions map[string]bool
	ranks             map[int]bool
}

// NewNames returns the names of no file.
func NewNames() *Names {
	return &Names{nil, map[string]bool{}, map[string]bool{}, map[int]bool{}}
}

// Add takes in a file.
func (n *Names) Add(f *File) {
	for _, v := range f.variables {
		n.paths[v.Variable.Path] = true
		n.ranks[len(v.Shape)] = n.ranks[len(v.Shape)] || !v.isGrid
		n.variables = append(n.variables, v.paths())
		for _, d := range v.Variable.Dimensions {
			n.dimensions[d.Name] = true
		}
	}
}

// Check returns an error for an option that would do nothing. A mistyped name could cost a variable its exactness.
func (n *Names) Check(o Options) error {
	for _, v := range o.Vars {
		if err := n.checkVariable(v.Name); err != nil && !slices.Contains(o.MayBeAbsent, v.Name) {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Chunks.ByName)) {
		if !n.dimensions[name] {
			return fmt.Errorf("has no dimension %q: it has %s", name, listed(n.dimensions))
		}
	}
	if shape := o.Chunks.Shape; shape != nil && !n.ranks[len(shape)] {
		return fmt.Errorf("has no data variable of %d axes, as the chunk %v has", len(shape), shape)
	}
	return nil
}

// ErrNoVariable means that a name or a pattern matches nothing.
var ErrNoVariable = errors.New("has no variable")

func (n *Names) checkVariable(name string) error {
	if name != "*" && !slices.ContainsFunc(n.variables, cf.Selector{Name: name}.Covers) {
		return fmt.Errorf("%w %q: it has %s", ErrNoVariable, name, listed(n.paths))
	}
	return nil
}

// listed names a set for a message, which a file of thousands must not flood.
func listed(set map[string]bool) string {
	const most = 100
	names := slices.Sorted(maps.Keys(set))
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

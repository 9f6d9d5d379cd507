package cf

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/internal/files/cdm"
)

// A Reason says why a variable stays exact. It completes "exact, since".
type Reason string

// The reasons that only a variable's name overrides.
const (
	OtherType    Reason = "its type takes no bound"
	Integers     Reason = "it holds integers"
	WholeNumbers Reason = "it holds whole numbers"
	FewValues    Reason = "it holds only a few distinct values"
)

// The reasons that a pattern overrides too.
const (
	Unselected  Reason = "it is not selected"
	OfTheGrid   Reason = "it describes the grid or the time"
	NamedAsGrid Reason = "its name or its description is that of a place, a time or a mesh"
	Monotonic   Reason = "it has no units, and rises or falls along an axis as a coordinate does"
	Flags       Reason = "it holds flags"
	Short       Reason = "it has under 1,000 values"
	Unplaced    Reason = "it has no coordinates or time axis that place it"
	Static      Reason = "it does not change with time"
)

// AskedExact is the reason of a selector.
const AskedExact Reason = "that is asked for"

// fewestValues is the length of the shortest field.
const fewestValues = 1000

// A Rule decides which variables of a file may lose. No list of what to spare could cover every community's files,
// so a variable loses only if its user selects it, or if the file shows it to be a field.
type Rule struct {
	// OnlySelected suits a file that does not say what is data.
	OnlySelected bool

	file     index
	isName   map[string]bool // all that a user may call the variables
	isGrid   map[string]bool
	listedIn map[string]string // by a variable's path, an attribute of another one that lists it
	hasSteps bool              // whether any variable has several time steps
}

// NewRule reads a file's attributes.
func NewRule(contents cdm.Contents) *Rule {
	r := &Rule{
		file: newIndex(contents), isName: map[string]bool{}, isGrid: Grid(contents), listedIn: map[string]string{},
	}
	for _, v := range contents.Variables {
		for _, name := range NamesOf([]string{v.Path}) {
			r.isName[name] = true
		}
		if axis := r.file.timeAxis(v); axis >= 0 && v.Dimensions[axis].Len > 1 {
			r.hasSteps = true
		}
		for _, a := range v.Attributes {
			for _, listed := range r.file.listedBy(v, a) {
				r.listedIn[listed] = v.Path + ":" + a.Name
			}
		}
	}
	return r
}

// IsGrid reports whether the variable that has these paths is in the file's [Grid].
func (r *Rule) IsGrid(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return r.isGrid[path] })
}

// MayPlace reports whether a variable is in the grid or sounds like a part of it, so that every reader may need it.
func (r *Rule) MayPlace(v cdm.Variable, paths []string) bool {
	return r.IsGrid(paths) || soundsLikeGrid(v)
}

// A Candidate is a variable that is up for a choice.
type Candidate struct {
	cdm.Variable          // of type Other unless it holds integers or floats; complex numbers have their parts' type
	Aliases      []string // its other paths
	Read         ValueReader
}

// A Choice says whether a variable may lose.
type Choice struct {
	Selector int    `json:"selector"` // the index of the one that counts, or −1
	Spared   Reason `json:"spared"`   // empty if it may lose
}

// Choose decides about one variable. It reads values only where the attributes leave the choice open.
func (r *Rule) Choose(c Candidate, selectors []Selector) (choice Choice, err error) {
	paths := append([]string{c.Path}, c.Aliases...)
	index, isName := r.Select(selectors, paths)
	choice.Selector = index
	switch {
	case index >= 0 && selectors[index].Exact:
		choice.Spared = AskedExact
		return choice, nil
	case isName:
		return choice, nil
	}
	if choice.Spared = byType(c.Variable); choice.Spared == "" && index < 0 {
		choice.Spared = r.byDescription(c.Variable, paths)
	}
	if choice.Spared != "" {
		return choice, nil
	}
	// An earlier loss may have rounded a field to whole numbers.
	e := evidence{isSingle: c.Type != cdm.Double, mayBeWhole: c.Attributes.Get(lossAttribute).Len() == 0}
	if time := r.file.timeAxis(c.Variable); index < 0 && time >= 0 {
		e.time, e.mayBeStatic = time, c.Dimensions[time].Len > 1
		// A file of one step may give its coordinates a time axis too, and say nothing of them.
		e.mayBeMonotonic = !e.mayBeStatic && wordsOf(c.Variable, "units") == ""
	}
	choice.Spared, err = e.gather(c)
	return choice, err
}

func byType(v cdm.Variable) Reason {
	switch {
	case v.Type.IsFloat():
		return ""
	case !v.Type.IsInteger():
		return OtherType
	case v.Type.Size() > 4 || NewPacking(v).Scale() == 1:
		return Integers
	}
	return ""
}

func (r *Rule) byDescription(v cdm.Variable, paths []string) Reason {
	has := func(name string) bool { return v.Attributes.Get(name).Len() > 0 }
	switch {
	case r.OnlySelected:
		return Unselected
	case r.IsGrid(paths):
		return OfTheGrid
	case soundsLikeGrid(v):
		return NamedAsGrid
	case has("flag_values") || has("flag_masks") || has("flag_meanings"):
		return Flags
	case r.listedIn[v.Path] != "":
		return Reason(fmt.Sprintf("the attribute %s names it", r.listedIn[v.Path]))
	case v.Shape().Len() < fewestValues:
		return Short
	case !r.file.isPlaced(v):
		return Unplaced
	case r.hasSteps && r.file.timeAxis(v) < 0:
		return Static
	}
	return ""
}

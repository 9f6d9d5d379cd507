package outline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/files/cdm"
)

// A Difference is one way in which a copy's outline is not its original's.
type Difference struct {
	Path   string `json:"path"`
	Kind   Kind   `json:"kind"`
	Change string `json:"change"`

	Variable  string `json:"-"`                   // the path of the original's variable, if it is about one
	Attribute string `json:"attribute,omitempty"` // the name of the attribute, if it is about one
	Trait     Trait  `json:"-"`                   // the trait, if it is about one
	Dropped   bool   `json:"-"`                   // whether the copy lacks the attribute
}

func (d Difference) String() string {
	if d.Path == cdm.Root {
		return "the root group: " + d.Change
	}
	return fmt.Sprintf("%s %s: %s", d.Kind, d.Path, d.Change)
}

// Lacked is the change of an object that only the original has.
const Lacked = "the copy lacks it"

// A key identifies an object. A dimension shares its path with its coordinate variable.
type key struct {
	path        string
	isDimension bool
}

func (o *Object) key() key { return key{o.Path, o.Kind == Dimension} }

func (o Outline) byKey() map[key]*Object {
	objects := map[key]*Object{}
	for i := range o.Objects {
		objects[o.Objects[i].key()] = &o.Objects[i]
	}
	return objects
}

// Compare returns every difference, those of the original's objects first.
func Compare(original, copied Outline) (all []Difference) {
	inOriginal, inCopy := original.byKey(), copied.byKey()
	for _, a := range original.Objects {
		for _, d := range compareObjects(&a, inCopy[a.key()], original.Ordered) {
			d.Path, d.Kind, d.Variable = a.Path, a.Kind, a.Variable.Path
			all = append(all, d)
		}
	}
	for _, b := range copied.Objects {
		if inOriginal[b.key()] == nil {
			all = append(all, Difference{Path: b.Path, Kind: b.Kind, Change: "only the copy has it"})
		}
	}
	if original.Ordered && len(original.Objects) == len(copied.Objects) {
		for i, a := range original.Objects {
			if b := copied.Objects[i]; a.Path != b.Path && inCopy[a.key()] != nil && inOriginal[b.key()] != nil {
				change := b.Path + " took its place in the order"
				return append(all, Difference{Path: a.Path, Kind: a.Kind, Change: change})
			}
		}
	}
	return all
}

func compareObjects(a, b *Object, ordered bool) (all []Difference) {
	switch {
	case b == nil:
		return []Difference{{Change: Lacked}}
	case a.Kind != b.Kind:
		return []Difference{{Change: fmt.Sprintf("it is a %s in the copy", b.Kind)}}
	}
	traits := maps.Clone(a.Traits)
	maps.Copy(traits, b.Traits)
	if a.Traits[Shape] != b.Traits[Shape] {
		delete(traits, MaxShape) // It would mostly say the same again.
	}
	for _, trait := range slices.Sorted(maps.Keys(traits)) {
		if x, y := a.Traits[trait], b.Traits[trait]; x != y {
			all = append(all, Difference{Trait: trait, Change: fmt.Sprintf("its %s %s", trait, wasAndIs(x, y))})
		}
	}
	return append(all, compareAttributes(a.Attributes, b.Attributes, ordered)...)
}

func compareAttributes(before, after []Attribute, ordered bool) (all []Difference) {
	places := map[string]int{}
	for i, b := range after {
		places[b.Name] = i
	}
	var unchanged []int // their places in the copy
	for _, a := range before {
		at, isKept := places[a.Name]
		delete(places, a.Name)
		change := "is gone"
		if isKept {
			change = a.changeTo(after[at])
		}
		if change == "" {
			unchanged = append(unchanged, at)
			continue
		}
		all = append(all, Difference{Attribute: a.Name, Dropped: !isKept, Change: "attribute " + a.Name + " " + change})
	}
	for _, b := range after {
		if _, isNew := places[b.Name]; isNew {
			all = append(all, Difference{Attribute: b.Name, Change: "attribute " + b.Name + " is new"})
		}
	}
	if ordered && !slices.IsSorted(unchanged) {
		all = append(all, Difference{Change: "its attributes are in another order"})
	}
	return all
}

// changeTo returns nothing for an equal attribute.
func (a Attribute) changeTo(b Attribute) string {
	x, y := a.valueText(), b.valueText()
	switch {
	case a.Type == b.Type && a.Shape == b.Shape && a.Elements == b.Elements:
		return ""
	case x != y:
		return wasAndIs(x, y)
	case a.Type != b.Type:
		return "has another type: it " + wasAndIs(a.Type, b.Type)
	case a.Shape != b.Shape:
		return "has another shape: it " + wasAndIs(a.Shape, b.Shape)
	}
	return "has other values"
}

// valueText words the value as well as it can. Unequal values may read alike.
func (a Attribute) valueText() string {
	switch t := a.Value.Type; {
	case t == cdm.Char || t == cdm.String:
		return fmt.Sprintf("%q", a.Value.Text())
	case t.IsNumber():
		return NumbersText(a.Value)
	case a.Links != nil:
		return "references to " + strings.Join(a.Links, ", ")
	}
	return "values of type " + a.Type
}

// NumbersText words numbers, each with as many digits as tell it from its neighbours in a float64.
func NumbersText(v cdm.Value) string { return strings.Trim(fmt.Sprint(v.Numbers()), "[]") }

// wasAndIs cuts long texts down to the place where they part.
func wasAndIs(before, after string) string {
	const longest, lead = 80, 20
	x, y := []rune(cmp.Or(before, "none")), []rune(cmp.Or(after, "none"))
	common := 0
	for common < min(len(x), len(y)) && x[common] == y[common] {
		common++
	}
	cut := func(text []rune) string {
		if max(len(x), len(y)) > longest && common > lead {
			text = append([]rune("..."), text[common-lead:]...)
		}
		if len(text) > longest {
			return string(text[:longest]) + "..."
		}
		return string(text)
	}
	return fmt.Sprintf("was %s and is %s", cut(x), cut(y))
}

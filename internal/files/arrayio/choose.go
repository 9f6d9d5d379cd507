package arrayio

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
)

// A test picks out some variables.
type test = func(cdm.Variable) bool

// choose finds a variable by its path, or by its last name or in another letter case if that is unique.
// With no name, it takes the only variable of floats, or else of integers, that does not describe the grid.
func choose(contents cdm.Contents, name string) (cdm.Variable, error) {
	tests := testsForName(name)
	if name == "" {
		tests = testsForData(contents)
	}
	for _, test := range tests {
		found := slices.DeleteFunc(slices.Clone(contents.Variables), func(v cdm.Variable) bool { return !test(v) })
		if len(found) > 0 {
			return found[0], checkChoice(found)
		}
	}
	if name == "" {
		return cdm.Variable{}, errors.New("has no variables")
	}
	return cdm.Variable{}, fmt.Errorf("has no variable %q: it has %s", name, cmp.Or(list(contents.Variables), "none"))
}

func testsForName(name string) []test {
	full := strings.TrimPrefix(path.Clean("/"+name), "/")
	return []test{
		func(v cdm.Variable) bool { return v.Path == full },
		func(v cdm.Variable) bool { return path.Base(v.Path) == name },
		func(v cdm.Variable) bool { return strings.EqualFold(v.Path, full) },
	}
}

func testsForData(contents cdm.Contents) []test {
	isGrid := cf.Grid(contents)
	return []test{
		func(v cdm.Variable) bool { return !isGrid[v.Path] && holdsFloats(v) },
		func(v cdm.Variable) bool { return !isGrid[v.Path] && canBeTaken(v) },
		func(v cdm.Variable) bool { return !isGrid[v.Path] },
		holdsFloats,
		func(cdm.Variable) bool { return true },
	}
}

func holdsFloats(v cdm.Variable) bool { return v.Type.IsFloat() || cf.IsPacked(v) }

func canBeTaken(v cdm.Variable) bool {
	return holdsFloats(v) || v.Type.IsInteger() && v.Type.Size() <= 4
}

// checkChoice returns an error unless one variable was found, and it can be compressed.
func checkChoice(found []cdm.Variable) error {
	switch v := found[0]; {
	case len(found) > 1 && slices.ContainsFunc(found, canBeTaken):
		return fmt.Errorf("has several variables, so choose one with --var: %s", list(found))
	case len(found) > 1:
		return fmt.Errorf("has no variable of numbers to take: %s", list(found))
	case v.Problem != nil:
		return fmt.Errorf("variable %s %w", v.Path, v.Problem)
	case !canBeTaken(v):
		_, err := elementType(v.Type.String())
		return fmt.Errorf("variable %s %w", v.Path, err)
	}
	return nil
}

// list names variables for a message, which a file of thousands must not flood.
func list(variables []cdm.Variable) string {
	const most = 100
	var items []string
	for _, v := range variables[:min(len(variables), most)] {
		if v.Problem != nil {
			items = append(items, v.Path+" (unreadable)")
		} else {
			items = append(items, fmt.Sprintf("%s (%v %v)", v.Path, v.Shape(), v.Type))
		}
	}
	if len(variables) > most {
		items = append(items, fmt.Sprintf("and %d more", len(variables)-most))
	}
	return strings.Join(items, ", ")
}

// coordinatesOf returns the variables that go into the archive with v.
func coordinatesOf(contents cdm.Contents, v cdm.Variable) (coordinates []cdm.Variable) {
	byPath := map[string]cdm.Variable{}
	for _, other := range contents.Variables {
		byPath[other.Path] = other
	}
	delete(byPath, v.Path)
	for _, name := range cf.Coordinates(contents, v) {
		if c := byPath[name]; c.Type.Size() > 0 {
			coordinates = append(coordinates, c)
			delete(byPath, name)
		}
	}
	return coordinates
}

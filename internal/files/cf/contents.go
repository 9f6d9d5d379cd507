package cf

import "github.com/gosz/gosz/internal/files/cdm"

// GridOf is [Grid] for a file, as a set of paths. It adds the HDF5 dimension scales.
func GridOf(contents cdm.Contents) map[string]bool {
	isGrid := map[string]bool{}
	for _, name := range Grid(conventional(contents)) {
		isGrid[name] = true
	}
	for _, v := range contents.Variables {
		for _, scale := range v.Scales {
			isGrid[scale] = true
		}
	}
	return isGrid
}

// CoordinatesOf is [Coordinates] for a variable of a file. It adds the HDF5 dimension scales.
func CoordinatesOf(contents cdm.Contents, v cdm.Variable) []string {
	return append(Coordinates(conventional(contents), conventionalVariable(v)), v.Scales...)
}

// conventional returns what the CF conventions look at.
func conventional(contents cdm.Contents) (all []Variable) {
	for _, g := range contents.Groups {
		all = append(all, conventionalVariable(cdm.Variable{Path: g.Path + "/", Attributes: g.Attributes}))
	}
	for _, v := range contents.Variables {
		all = append(all, conventionalVariable(v))
	}
	return all
}

func conventionalVariable(v cdm.Variable) Variable {
	c := Variable{Path: v.Path, Attributes: map[string]string{}}
	for _, d := range v.Dimensions {
		c.Dimensions = append(c.Dimensions, d.Name)
	}
	for _, a := range v.Attributes {
		c.Attributes[a.Name] = a.Text()
	}
	return c
}

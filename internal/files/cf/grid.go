// Package cf reads a file's attributes by the CF, UGRID and SGRID conventions: which variables describe the grid, which
// are fields that may lose, which points are missing, how a variable is packed, and what it has lost.
package cf

import (
	"path"
	"regexp"
	"slices"

	"github.com/gosz/gosz/internal/files/cdm"
)

// Grid returns the paths of the variables that say where the data lies. An error in one would misplace every value.
//
// It includes the formula terms that are whole fields, such as surface pressure or sea surface height: the height of
// every level is computed from them.
func Grid(contents cdm.Contents) map[string]bool {
	file, isGrid := newIndex(contents), map[string]bool{}
	// xarray lists coordinates in a group's attributes too.
	for _, g := range contents.Groups {
		for _, l := range file.links(cdm.Variable{Path: g.Path + "/", Attributes: g.Attributes}) {
			isGrid[l.target.Path] = true
		}
	}
	for _, v := range contents.Variables {
		for _, l := range file.links(v) {
			isGrid[l.target.Path] = true
		}
		for _, scale := range v.Scales {
			isGrid[scale] = true
		}
		if declaresItselfGrid(v) {
			isGrid[v.Path] = true
		}
	}
	return isGrid
}

// Coordinates returns the paths of the variables that should go with v when it is taken out of its file: those that
// its dimensions and attributes name, those that they name in turn, and its HDF5 dimension scales.
//
// It leaves out cell measures and the formula terms that are whole fields. Each can be as large as v itself, and every
// variable of the file would carry a copy.
func Coordinates(contents cdm.Contents, v cdm.Variable) []string {
	file := newIndex(contents)
	var paths []string
	for queue := []cdm.Variable{v}; len(queue) > 0; queue = queue[1:] {
		owner := queue[0]
		for _, l := range file.links(owner) {
			isField := l.role == measure || l.role == term && !hasDimensionsOf(owner, l.target)
			if !isField && l.target.Path != v.Path && !slices.Contains(paths, l.target.Path) {
				paths = append(paths, l.target.Path)
				queue = append(queue, l.target)
			}
		}
	}
	return append(paths, v.Scales...)
}

func hasDimension(v cdm.Variable, name string) bool {
	return slices.ContainsFunc(v.Dimensions, func(d cdm.Dimension) bool { return d.Name == name })
}

func hasDimensionsOf(v, other cdm.Variable) bool {
	return !slices.ContainsFunc(other.Dimensions, func(d cdm.Dimension) bool { return !hasDimension(v, d.Name) })
}

// Files that keep to no convention still call these by their usual names, as in lat2d, XLONG, nav_lon and
// grid_corner_lat. The last is the weights of Gaussian latitudes.
var coordinateName = regexp.MustCompile(`(?i)(^|/)((\w+_)?([ctuvx]|geo)?(lat|lon|latitude|longitude)s?` +
	`(_?[23]d|_([tuvw]|rho|psi|bnds|bounds|vertices))?|xlong(_[uv])?|time|gw)$`)

// Satellite products in HDF5 keep their coordinates in a group of their own.
var coordinateGroup = regexp.MustCompile(`(?i)(^|/)geolocation[^/]*/`)

// Only a coordinate, an index into coordinates or a container of the grid's attributes has one of these.
var gridAttributes = []string{
	"cf_role", "compress", "formula_terms", "geometry_type", "grid_mapping_name", "instance_dimension",
	"sample_dimension", "_CoordinateAxisType",
}

// declaresItselfGrid reports whether v describes the grid even if no other variable names it.
func declaresItselfGrid(v cdm.Variable) bool {
	if hasDimension(v, path.Base(v.Path)) || isPlace(v) || isTime(v) {
		return true
	}
	if coordinateName.MatchString(v.Path) || coordinateGroup.MatchString(v.Path) {
		return true
	}
	return slices.ContainsFunc(gridAttributes, func(name string) bool { return v.Attributes.Get(name).Text() != "" })
}

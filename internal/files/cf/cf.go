// Package cf reads a file's attributes by the CF, UGRID and SGRID conventions: which points are missing, how a variable
// is packed, what it has lost, and which variables describe the grid. Such a variable says where the data lies, so an
// error in it would misplace every value.
package cf

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Variable is what the conventions look at.
type Variable struct {
	// Path has the variable's groups, as in "fields/air/t", and may start with a slash.
	// A path that ends in a slash stands for a group, since xarray lists coordinates in a group's attributes too.
	Path       string            `json:"path"`
	Dimensions []string          `json:"dimensions"`
	Attributes map[string]string `json:"attributes"` // those that are text
}

// Grid returns the paths of the variables that must stay exact, in the order of all.
//
// It includes the formula terms that are whole fields, such as surface pressure or sea surface height: the height of
// every level is computed from them. A caller may still compress one that its user names.
func Grid(all []Variable) []string {
	file := newIndex(all)
	named := map[string]bool{}
	for _, v := range all {
		for _, l := range file.links(v) {
			named[l.target.Path] = true
		}
	}
	grid := []string{}
	for _, v := range all {
		if !v.isGroup() && (named[v.Path] || v.declaresItselfGrid()) {
			grid = append(grid, v.Path)
		}
	}
	return grid
}

// Coordinates returns the paths of the variables that should go with v when it is taken out of its file: those that
// its dimensions and attributes name, and those that they name in turn.
//
// It leaves out cell measures and the formula terms that are whole fields. Each can be as large as v itself, and every
// variable of the file would carry a copy.
func Coordinates(all []Variable, v Variable) []string {
	file := newIndex(all)
	var paths []string
	for queue := []Variable{v}; len(queue) > 0; queue = queue[1:] {
		owner := queue[0]
		for _, l := range file.links(owner) {
			isField := l.role == measure || l.role == term && !owner.hasDimensionsOf(l.target)
			if !isField && l.target.Path != v.Path && !slices.Contains(paths, l.target.Path) {
				paths = append(paths, l.target.Path)
				queue = append(queue, l.target)
			}
		}
	}
	return paths
}

func (v Variable) isGroup() bool { return strings.HasSuffix(v.Path, "/") }

func (v Variable) hasDimensionsOf(other Variable) bool {
	for _, name := range other.Dimensions {
		if !slices.Contains(v.Dimensions, name) {
			return false
		}
	}
	return true
}

// CF's chapter 4 knows a latitude, a longitude and a time by its units alone.
var coordinateUnits = regexp.MustCompile(`(?i)^\s*(degrees?_?(n|north|e|east)\s*$|[a-z]+\s+since\s)`)

// Files that keep to no convention still call these by their usual names, as in lat2d, XLONG, nav_lon and
// grid_corner_lat. The last is the weights of Gaussian latitudes.
var coordinateName = regexp.MustCompile(`(?i)(^|/)((\w+_)?([ctuvx]|geo)?(lat|lon|latitude|longitude)s?` +
	`(_?[23]d|_([tuvw]|rho|psi|bnds|bounds|vertices))?|xlong(_[uv])?|time|gw)$`)

// Satellite products in HDF5 keep their coordinates in a group of their own.
var coordinateGroup = regexp.MustCompile(`(?i)(^|/)geolocation[^/]*/`)

// Only a coordinate, an index into coordinates or a container of the grid's attributes has one of these.
var gridAttributes = []string{
	"axis", "cf_role", "compress", "formula_terms", "geometry_type", "grid_mapping_name", "instance_dimension",
	"sample_dimension", "_CoordinateAxisType",
}

// declaresItselfGrid reports whether v describes the grid even if no other variable names it.
func (v Variable) declaresItselfGrid() bool {
	if slices.Contains(v.Dimensions, path.Base(v.Path)) || coordinateUnits.MatchString(v.Attributes["units"]) {
		return true
	}
	if coordinateName.MatchString(v.Path) || coordinateGroup.MatchString(v.Path) {
		return true
	}
	switch v.Attributes["standard_name"] {
	case "latitude", "longitude", "grid_latitude", "grid_longitude", "time",
		"projection_x_coordinate", "projection_y_coordinate":
		return true
	}
	return slices.ContainsFunc(gridAttributes, func(name string) bool {
		// Old files list a data variable's axes, as in axis = "TZYX".
		return v.Attributes[name] != "" && (name != "axis" || len(v.Attributes[name]) == 1)
	})
}

package cf

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/files/cdm"
)

// A role is what a variable is to the one that names it.
type role int

const (
	unrelated  role = iota
	coordinate      // also bounds, a grid mapping, a mesh and their parts
	term            // of the formula for a vertical coordinate
	measure         // the cells' areas or volumes
)

// roleOf returns the role of the variables that an attribute names.
func roleOf(attribute string) role {
	switch attribute {
	case "coordinates", "bounds", "climatology", "grid_mapping", "edges", // The last is Ferret's word for bounds.
		"geometry", "node_count", "part_node_count", "interior_ring", "nodes",
		"coordinate_interpolation", "tie_point_mapping", "interpolation_parameters", "bounds_tie_points",
		"mesh", "location_index_set", "volume_shape_type", "grid":
		return coordinate
	case "formula_terms", "A_var", "B_var", "P0_var", "PS_var": // The last four are NCAR's older form of the first.
		return term
	case "cell_measures":
		return measure
	}
	// Meshes have many of these, such as node_coordinates and face_edge_connectivity.
	if strings.HasSuffix(attribute, "_coordinates") || strings.HasSuffix(attribute, "_connectivity") {
		return coordinate
	}
	return unrelated
}

var keyPattern = regexp.MustCompile(`[^\s:,]+\s*:`)

// namesIn returns the names of variables in an attribute's text.
func namesIn(attribute, text string) []string {
	// In "ap: a b: b", a key is a word of the conventions. In "crs: x y", it is a variable too.
	if attribute != "grid_mapping" && attribute != "coordinate_interpolation" {
		text = keyPattern.ReplaceAllString(text, " ")
	}
	return strings.Fields(strings.NewReplacer(":", " ", ",", " ").Replace(text))
}

// An index finds a file's variables by their absolute paths.
type index map[string]cdm.Variable

func newIndex(contents cdm.Contents) index {
	file := index{}
	for _, v := range contents.Variables {
		file[path.Join("/", v.Path)] = v
	}
	return file
}

// find looks a name up as CF's section 2.7 says: an absolute path from the root, and any other name in the owner's
// group and then in each group above. An owner whose path ends in a slash is a group.
func (file index) find(owner cdm.Variable, name string) (cdm.Variable, bool) {
	group := path.Dir("/" + owner.Path)
	if path.IsAbs(name) {
		group = "/"
	}
	for {
		if v, ok := file[path.Join(group, name)]; ok || group == "/" {
			return v, ok
		}
		group = path.Dir(group)
	}
}

// coordinateOf returns the coordinate variable of one of the owner's dimensions.
func (file index) coordinateOf(owner cdm.Variable, d cdm.Dimension) (cdm.Variable, bool) {
	// An HDF5 dimension scale may lie in any group.
	for _, name := range []string{d.Name, "/" + d.Path()} {
		if v, ok := file.find(owner, name); ok && hasDimension(v, d.Name) {
			return v, true
		}
	}
	return cdm.Variable{}, false
}

// A link leads to a variable that another one names.
type link struct {
	target cdm.Variable
	role   role
}

// links returns what a variable's dimensions and attributes name, in a fixed order.
func (file index) links(owner cdm.Variable) (links []link) {
	for _, d := range owner.Dimensions {
		if v, ok := file.coordinateOf(owner, d); ok {
			links = append(links, link{v, coordinate})
		}
	}
	byName := func(a, b cdm.Attribute) int { return strings.Compare(a.Name, b.Name) }
	for _, a := range slices.SortedFunc(slices.Values(owner.Attributes), byName) {
		role := roleOf(a.Name)
		if role == unrelated {
			continue
		}
		for _, name := range namesIn(a.Name, a.Text()) {
			// Some writers list a variable among its own coordinates, which does not make it one.
			if v, ok := file.find(owner, name); ok && v.Path != owner.Path {
				links = append(links, link{v, role})
			}
		}
	}
	return links
}

// caption matches the attributes that say what their own variable is, in words that may happen to name another.
var caption = regexp.MustCompile(`(?i)name|units?$|title|description|comment|axis|cell_methods`)

// listedBy returns the other variables that an attribute lists, whatever the convention is. Text that has any other
// word is prose, and lists none.
func (file index) listedBy(owner cdm.Variable, a cdm.Attribute) (paths []string) {
	if caption.MatchString(a.Name) {
		return nil
	}
	for _, name := range namesIn(a.Name, a.Text()) {
		v, ok := file.find(owner, name)
		if !ok {
			return nil
		}
		if v.Path != owner.Path {
			paths = append(paths, v.Path)
		}
	}
	return paths
}

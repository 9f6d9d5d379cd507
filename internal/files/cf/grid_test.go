package cf

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/files/cdm"
)

// variable takes the path and the dimensions as words, and then each attribute's name and text.
// A dimension has 40 values, or as many as follow it, as in "corner=3".
func variable(words string, attributes ...string) cdm.Variable {
	names := strings.Fields(words)
	v := cdm.Variable{Path: names[0], Value: cdm.Value{Type: cdm.Float}}
	for _, word := range names[1:] {
		name, length, _ := strings.Cut(word, "=")
		n, _ := strconv.Atoi(cmp.Or(length, "40"))
		v.Dimensions = append(v.Dimensions, cdm.Dimension{Name: name, Len: n})
	}
	for i := 0; i < len(attributes); i += 2 {
		v.Attributes = append(v.Attributes, cdm.Attribute{Name: attributes[i], Value: cdm.Text(attributes[i+1])})
	}
	return v
}

// contentsOf takes a variable whose path ends in a slash for a group.
func contentsOf(all []cdm.Variable) (contents cdm.Contents) {
	for _, v := range all {
		if group, ok := strings.CutSuffix(v.Path, "/"); ok {
			contents.Groups = append(contents.Groups, cdm.Group{Path: group, Attributes: v.Attributes})
		} else {
			contents.Variables = append(contents.Variables, v)
		}
	}
	return contents
}

func TestGridAndCoordinates(t *testing.T) {
	for name, c := range map[string]struct {
		all               []cdm.Variable
		grid, coordinates string // the coordinates of the first variable
	}{
		"known by name alone": {[]cdm.Variable{
			variable("latent j"), variable("lat2d j"), variable("XLONG_U j"), variable("a/grid_corner_lon j"),
			variable("Geolocation_Fields/Height j"), variable("salon j"), variable("lifetime j"), variable("Time j"),
		}, "lat2d XLONG_U a/grid_corner_lon Geolocation_Fields/Height Time", ""},
		"hybrid levels": {[]cdm.Variable{
			variable("t time lev y", "cell_measures", "area: cell", "ancillary_variables", "error", "axis", "TZY"),
			variable("lev lev", "formula_terms", "ap: a b:b ps : ps p0: p0", "bounds", "lev_bnds"),
			variable("lev_bnds lev nv", "formula_terms", "ap: a_bnds ps: ps"),
			variable("time time", "climatology", "spans"), variable("spans time nv"),
			variable("a lev"), variable("b lev"), variable("a_bnds lev nv"), variable("p0"), variable("ps time y"),
			variable("cell y"), variable("area y"), variable("ap y"), variable("error time lev y"),
		}, "lev lev_bnds time spans a b a_bnds p0 ps cell", "time lev spans lev_bnds a b p0 a_bnds"},
		"grid mappings": {[]cdm.Variable{
			variable("t j i", "grid_mapping", "osgb: x y wgs84: lat lon"), variable("u j i", "grid_mapping", "crs"),
			variable("osgb"), variable("wgs84"), variable("crs"),
			variable("x i"), variable("y j"), variable("lat j i"), variable("lon j i"),
		}, "osgb wgs84 crs x y lat lon", "osgb x y wgs84 lat lon"},
		"groups": {[]cdm.Variable{
			variable("a/b/t x", "coordinates", "near,/c/far ../up t absent"),
			variable("x x"), variable("a/x x"), variable("near x"), variable("a/b/near x"), variable("c/far x"),
			variable("a/up x"), variable("c/", "coordinates", "listed"), variable("c/listed x"),
		}, "x a/x a/b/near c/far a/up c/listed", "a/x a/b/near c/far a/up x"},
		"a mesh and a geometry": {[]cdm.Variable{
			variable("/h face", "mesh", "mesh"), variable("/rain area", "geometry", "shape"),
			variable("/mesh", "node_coordinates", "nx", "face_node_connectivity", "faces"),
			variable("/shape", "node_coordinates", "gx", "node_count", "counts"),
			variable("/nx node"), variable("/faces face three"), variable("/gx n"), variable("/counts area"),
		}, "/mesh /shape /nx /faces /gx /counts", "/mesh /faces /nx"},
		"coordinates that nothing names": {[]cdm.Variable{
			variable("direction j i", "units", "degrees"), variable("xlat j i", "units", "degree_north"),
			variable("when j", "units", "days since 2000-01-01"), variable("depth k", "axis", "Z"), variable("i j"),
		}, "xlat when depth", ""},
	} {
		contents := contentsOf(c.all)
		assert.ElementsMatch(t, strings.Fields(c.grid), slices.Collect(maps.Keys(Grid(contents))), name)
		assert.Equal(t, c.coordinates, strings.Join(Coordinates(contents, c.all[0]), " "), name)
	}
}

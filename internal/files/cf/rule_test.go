package cf

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

// wave is the values of a field, by their index in C order.
func wave(i int) float64 { return math.Sin(float64(i)) }

// choose decides about the first of some variables, which has these values.
func choose(t *testing.T, selectors string, values func(i int) float64, all ...cdm.Variable) Reason {
	t.Helper()
	read := func(box codec.Region) (found []float64, _ error) {
		for index, n := range box.Runs(all[0].Shape()) {
			for i := range n {
				found = append(found, values(index+i))
			}
		}
		return found, nil
	}
	choice, err := NewRule(contentsOf(all)).Choose(Candidate{Variable: all[0], Read: read}, selectorsOf(selectors))
	require.NoError(t, err)
	return choice.Spared
}

func TestWhatPlacesAField(t *testing.T) {
	x, y := variable("x x"), variable("y y")
	for name, c := range map[string]struct {
		all  []cdm.Variable
		want Reason
	}{
		"a time axis by name":   {[]cdm.Variable{variable("v Time cell")}, ""},
		"a time axis of one":    {[]cdm.Variable{variable("v time=1 cell=2000")}, ""},
		"a time axis by units":  {[]cdm.Variable{variable("v n cell"), variable("n n", "units", "Days Since 1")}, ""},
		"two coordinates":       {[]cdm.Variable{variable("v y x"), x, y}, ""},
		"a list of coordinates": {[]cdm.Variable{variable("v n=2000", "coordinates", "at"), variable("at n")}, ""},
		"one coordinate":        {[]cdm.Variable{variable("v y x"), x}, Unplaced},
		"a scalar coordinate":   {[]cdm.Variable{variable("v n=2000", "coordinates", "z"), variable("z")}, Unplaced},
		"corners":               {[]cdm.Variable{variable("v x=900 y=4"), x, y}, Unplaced},
		"a series of vectors":   {[]cdm.Variable{variable("v time=900 part=3")}, Unplaced},
		"a short one":           {[]cdm.Variable{variable("v time=9 cell=111")}, Short},
		"beside several steps":  {[]cdm.Variable{variable("v y x"), x, y, variable("time time=2")}, Static},
		"beside one step":       {[]cdm.Variable{variable("v y x"), x, y, variable("time time=1")}, ""},
		"in a list": {
			[]cdm.Variable{variable("v time x"), variable("w x", "weights", "x v"), x},
			"the attribute w:weights names it",
		},
		"in prose":               {[]cdm.Variable{variable("v time x"), variable("w x", "source", "half of v")}, ""},
		"in a caption":           {[]cdm.Variable{variable("v time x"), variable("w x", "long_name", "v")}, ""},
		"called as an axis is":   {[]cdm.Variable{variable("T time x"), variable("time time", "axis", "T")}, ""},
		"with a list of its own": {[]cdm.Variable{variable("v time x", "axis", "TZYX")}, ""},
	} {
		assert.Equal(t, c.want, choose(t, "", wave, c.all...), name)
	}
}

func TestPlacesAndTimesInAnySpelling(t *testing.T) {
	for want, lists := range map[Reason]map[string][]string{
		OfTheGrid: {
			"units": {
				"degrees latitude", "Degrees East", "degree_N", "degreesE", "deg-north", "°W", "degrees_S",
				"decimal degrees of longitude", "Seconds_since_1970", "hours after 2001-01-01", "day as %Y%m%d.%f",
			},
			"UNITS":         {"degrees_north"},
			"standard_name": {"Grid Latitude", "projection_x_coordinate", "forecast_reference_time"},
			"axis":          {"z", "radial_azimuth_coordinate"},
		},
		NamedAsGrid: {
			"standard_name": {"height_above_reference_ellipsoid", "depth", "cell_area"},
			"long_name":     {"Layer Face Z-Coordinates", "longitude of RHO-points", "x-locations of nodes"},
			"description":   {"Map scale factor on mass grid", "Sine of rotation angle"},
		},
		Flags: {"flag_meanings": {"land sea"}},
		"": {
			"units":         {"degrees", "degrees_C", "degK", "rad s-1", "seconds", "m"},
			"standard_name": {"sea_surface_height", "geopotential_height"},
			"long_name":     {"time-averaged salinity", "latent heat flux", "heat transport across each latitude"},
		},
	} {
		for attribute, texts := range lists {
			for _, text := range texts {
				assert.Equal(t, want, choose(t, "", wave, variable("v time x", attribute, text)), text)
			}
		}
	}
	for _, v := range []cdm.Variable{
		variable("latCell time x"), variable("XLAT_M time x"), variable("nodeCoords time x"), variable("coordx time x"),
		variable("sst_dtime time x"), variable("z time x", "positive", "up", "units", "metres"),
		variable("v time x", "long_name", "scan start time", "units", "s"),
	} {
		assert.Equal(t, NamedAsGrid, choose(t, "", wave, v), v.Path)
	}
}

func TestWhatValuesShow(t *testing.T) {
	classes := func(i int) float64 { return float64(i % 21) }
	with := func(values func(int) float64, from, to int, other func(int) float64) func(int) float64 {
		return func(i int) float64 {
			if from <= i && i < to {
				return other(i)
			}
			return values(i)
		}
	}
	missing := func(int) float64 { return math.NaN() }
	const step, steps = 200 * 300, "v time=30 y=200 x=300"
	metric := func(i int) float64 { return wave(i % step) }
	for name, c := range map[string]struct {
		variable string
		values   func(int) float64
		want     Reason
	}{
		"classes":                  {steps, classes, WholeNumbers},
		"classes with a mark":      {steps, with(classes, 0, 99, func(int) float64 { return -999.9 }), WholeNumbers},
		"fractions in one corner":  {steps, with(classes, 3, 20, wave), ""},
		"floats too large to part": {steps, func(i int) float64 { return 1e18 * wave(i) }, ""},
		"nothing":                  {steps, missing, FewValues},
		"the same in each step":    {steps, metric, Static},
		"and then unwritten":       {steps, with(metric, 9*step, 30*step, missing), Static},
		"a change in one step":     {steps, with(metric, 7*step, 7*step+2, wave), ""},
		"no first step":            {steps, with(wave, 0, step, missing), ""},
		"time on the last axis":    {"v x=500 time=9", func(i int) float64 { return wave(i / 9) }, Static},
		"a bare longitude": {
			"v t=1 y=200 x=300", func(i int) float64 { return float64((i%300+73)%300) + wave(i)/9 }, Monotonic,
		},
		"a bare latitude": {"v t=1 y=200 x=300", func(i int) float64 { return float64(i/300) + wave(i)/9 }, Monotonic},
	} {
		assert.Equal(t, c.want, choose(t, "", c.values, variable(c.variable)), name)
	}
	rounded := variable(steps, lossAttribute, "gosz, bound abs 0.5")
	assert.Empty(t, choose(t, "", func(i int) float64 { return math.Round(9 * wave(i)) }, rounded))
}

func TestWhatSelectorsOverride(t *testing.T) {
	typed := func(t cdm.Type, scale ...float64) cdm.Variable {
		v := variable("v time x")
		v.Type = t
		v.Attributes = cdm.Attributes{{Name: "scale_factor", Value: cdm.Double.Of(scale...)}}
		return v
	}
	whole := func(i int) float64 { return float64(i) }
	for name, c := range map[string]struct {
		v                 cdm.Variable
		values            func(int) float64
		byRule, byPattern Reason
	}{
		"a field":       {typed(cdm.Double), wave, "", ""},
		"packed":        {typed(cdm.Int16, 0.1), wave, "", ""},
		"a scale of 1":  {typed(cdm.Uint16, 1), wave, Integers, Integers},
		"integers":      {typed(cdm.Int32), whole, Integers, Integers},
		"whole numbers": {typed(cdm.Float), whole, WholeNumbers, WholeNumbers},
		"a coordinate":  {variable("v v=9"), wave, OfTheGrid, ""},
		"a table":       {variable("v a b"), wave, Unplaced, ""},
	} {
		var got []Reason
		for _, selectors := range []string{"", "*", "v", "* v:exact"} {
			got = append(got, choose(t, selectors, c.values, c.v))
		}
		assert.Equal(t, []Reason{c.byRule, c.byPattern, "", AskedExact}, got, name)
	}
}

func TestALargeVariableIsOnlySampled(t *testing.T) {
	shape, read := codec.Shape{100000, 1000, 1000}, 0
	boxes := slices.Collect(probes(shape, codec.Shape{1, 500, 500}))
	for _, box := range boxes {
		read += box.Shape().Len()
	}
	assert.Less(t, read, 40<<20)
	assert.Equal(t, shape[0], boxes[1][0].End)
	assert.Less(t, boxes[len(boxes)-1][0].Start, shape[0]/20)
}

package cf

import (
	"regexp"
	"slices"

	"github.com/gosz/gosz/internal/files/cdm"
)

// These match the [words] of a vertical dimension's name, and of the units that CF takes for a vertical coordinate's.
var (
	levelName = regexp.MustCompile(`\b(([a-z]|num|vert)?(lev|level|lvl|layer)s?|depth[a-z]?|height|altitude|` +
		`isobaric|pressure|sigma|hybrid|bottom top)\b|^(n?z|s rho|s w|pfull|phalf)\b`)
	pressureUnits = regexp.MustCompile(`^([hk] ?)?pa$|^(m|milli|d|deci)?bars?$|^mb$`)
)

// TimeAxis returns the axis of a variable's time steps, or −1.
func (r *Rule) TimeAxis(v cdm.Variable) int { return r.file.timeAxis(v) }

// LevelAxis returns the axis of a variable's levels, or −1. Where the file names none, it is the third from the last
// of those that do not count time steps, as the COARDS conventions order them.
func (r *Rule) LevelAxis(v cdm.Variable) int {
	isVertical := func(d cdm.Dimension) bool {
		coordinate, _ := r.file.coordinateOf(v, d)
		return wordsOf(coordinate, "axis") == "z" || wordsOf(coordinate, "positive") != "" ||
			pressureUnits.MatchString(wordsOf(coordinate, "units")) || levelName.MatchString(words(d.Name))
	}
	if len(v.Dimensions) < 2 {
		return -1 // Each level of a lone profile would be one value.
	}
	if axis := slices.IndexFunc(v.Dimensions, isVertical); axis >= 0 {
		return axis
	}
	time, inSpace := r.file.timeAxis(v), 0
	for axis := range slices.Backward(v.Dimensions) {
		if axis == time {
			continue
		}
		if inSpace++; inSpace == 3 {
			return axis
		}
	}
	return -1
}

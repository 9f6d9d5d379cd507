package cf

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/files/cdm"
)

// wordBreak matches what parts the words of a name or a unit. Two cases that meet, as in latCell, are set apart first.
var (
	wordBreak = regexp.MustCompile(`[^\pL°]+`)
	caseBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
)

// words returns a text in lower case with single spaces, however its writer joined the words.
func words(text string) string {
	text = wordBreak.ReplaceAllString(caseBreak.ReplaceAllString(text, "$1 $2"), " ")
	return strings.ToLower(strings.TrimSpace(text))
}

// wordsOf returns the words of an attribute, whose name may be in any case.
func wordsOf(v cdm.Variable, attribute string) string {
	at := slices.IndexFunc(v.Attributes, func(a cdm.Attribute) bool { return strings.EqualFold(a.Name, attribute) })
	if at < 0 {
		return ""
	}
	return words(v.Attributes[at].Text())
}

// These match the [words] of attributes. CF's chapter 4 knows a latitude, a longitude and a time by its units alone.
var (
	placeUnits = regexp.MustCompile(`^(decimal )?(°|degs?|degrees?)( ?[new]| s)$|` +
		`^(decimal )?(°|degs?|degrees?|rad|radians?) ?(of )?(north|south|east|west|lat|lon)`)
	timeUnits = regexp.MustCompile(`^\pL+ (since|after|from)\b|^day as |yymmdd|yyyy mm dd|` +
		`\b(julian|gps|unix|utc|mjd)\b`)

	placeName = regexp.MustCompile(`^((grid )?(latitude|longitude)|.* coordinate)$`)
	timeName  = regexp.MustCompile(`^(time|forecast (reference time|period))$`)

	// Old files list a data variable's axes, as in axis = "TZYX".
	listOfAxes = regexp.MustCompile(`^[tzyx]( ?[tzyx])+$`)
)

// isPlace reports whether a variable's attributes say that it is a position.
func isPlace(v cdm.Variable) bool {
	axis := wordsOf(v, "axis")
	return placeUnits.MatchString(wordsOf(v, "units")) || placeName.MatchString(wordsOf(v, "standard_name")) ||
		axis != "" && !listOfAxes.MatchString(axis)
}

// isTime reports whether they say that it is a time.
func isTime(v cdm.Variable) bool {
	return timeUnits.MatchString(wordsOf(v, "units")) || timeName.MatchString(wordsOf(v, "standard_name")) ||
		wordsOf(v, "axis") == "t" || wordsOf(v, "_CoordinateAxisType") == "time"
}

// These match the [words] by which files that keep to no convention speak of their grids.
// A false match costs only size.
var (
	gridName = regexp.MustCompile(`\b([a-z]?(lat|lon|latitude|longitude)s?|[xyz]?coord[a-z]*|bnds|bounds|vertices)\b|` +
		`\b([a-z]?time|date|timestamp)s?$`)
	gridCaption = regexp.MustCompile(`^(\pL+ ){0,2}(latitude|longitude)s?( (of|at|on|for) .*)?$|` +
		`\b[xyz] (coordinate|location|position)s?\b|^(\pL+ ){0,2}coordinates?\b|` +
		`\bmap (scale )?factor|^coriolis .*\b(parameter|latitude)|\brotation angle|^angle between|` +
		`\b(cell|grid|grid ?box) (area|width|length|spacing|thickness)|\barea of .*\bcells?$`)
	verticalName = regexp.MustCompile(`^(altitude|height|depth|elevation)( (above|below) .*)?$`)

	lengthUnits   = regexp.MustCompile(`^([ck]?m|(centi|kilo)?met(er|re)s?)$`)
	durationUnits = regexp.MustCompile(`^(m?s|secs?|(milli)?seconds?|minutes?|hours?|days?)$`)
)

// soundsLikeGrid reports whether a variable's name or its description suggests a place, a time or a cell's measure.
func soundsLikeGrid(v cdm.Variable) bool {
	units := wordsOf(v, "units")
	isVertical := wordsOf(v, "positive") != "" && lengthUnits.MatchString(units)
	isVertical = isVertical || verticalName.MatchString(wordsOf(v, "standard_name"))
	if isVertical || gridName.MatchString(words(path.Base(v.Path))) {
		return true
	}
	return slices.ContainsFunc([]string{"standard_name", "long_name", "description"}, func(attribute string) bool {
		text := wordsOf(v, attribute)
		isMoment := slices.Contains(strings.Fields(text), "time") && durationUnits.MatchString(units)
		return isMoment || gridCaption.MatchString(text)
	})
}

var timeDimension = regexp.MustCompile(`(?i)^(t|.*time.*|step)$`)

// IsTimeName reports whether a dimension's name says that it counts time steps.
func IsTimeName(name string) bool { return timeDimension.MatchString(name) }

// timeAxis returns the longest of a variable's axes that count time steps, or −1.
func (file index) timeAxis(v cdm.Variable) int {
	longest := -1
	for axis, d := range v.Dimensions {
		coordinate, _ := file.coordinateOf(v, d)
		if (IsTimeName(d.Name) || isTime(coordinate)) && (longest < 0 || d.Len > v.Dimensions[longest].Len) {
			longest = axis
		}
	}
	return longest
}

// mostComponents is the longest axis that is taken for the parts of one thing, such as a vector or a cell's corners.
const mostComponents = 4

// isPlaced reports whether the file says where a variable's values lie.
func (file index) isPlaced(v cdm.Variable) bool {
	time, withCoordinates := file.timeAxis(v), 0
	for axis, d := range v.Dimensions {
		if d.Len <= mostComponents {
			continue
		}
		if time >= 0 && axis != time {
			return true
		}
		if _, ok := file.coordinateOf(v, d); ok {
			withCoordinates++
		}
	}
	// xarray lists a scalar coordinate for every variable, and it places none. An absent one may lie elsewhere.
	places := func(name string) bool {
		coordinate, ok := file.find(v, name)
		return !ok || len(coordinate.Dimensions) > 0
	}
	listed := namesIn("coordinates", v.Attributes.Get("coordinates").Text())
	return withCoordinates >= 2 || slices.ContainsFunc(listed, places)
}

package outline

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gosz/gosz/internal/files/cdm"
)

// IsByH5netcdf reports whether a file was written by the library through which xarray reaches gosz's filter.
func (o Outline) IsByH5netcdf() bool {
	return strings.Contains(o.Objects[0].text("_NCProperties"), "h5netcdf")
}

// UndoXarray takes out of two outlines of NetCDF what xarray changes in any file that it reads and writes again.
// None of that changes what the file means.
func UndoXarray(original, copied *Outline) {
	undoDimensions(original, copied)
	inOriginal, inCopy, coordinates := original.byKey(), copied.byKey(), original.namedCoordinates()
	for k, a := range inOriginal {
		if b := inCopy[k]; b != nil {
			undoAdditions(a, b, coordinates)
			undoSpellings(a, b)
			undoShapes(a, b)
		}
	}
	for _, a := range original.Objects {
		if name := a.text("bounds"); name != "" {
			bounds := key{path: path.Join(a.Variable.Group(), name)}
			undoInheritance(a, inOriginal[bounds], inCopy[bounds])
		}
	}
}

// undoDimensions drops those that xarray leaves out since no variable has them, and those that it adds.
func undoDimensions(original, copied *Outline) {
	used := map[string]bool{}
	for _, a := range original.Objects {
		for _, name := range a.dimensionList() {
			used[name] = true
		}
	}
	inOriginal, inCopy := original.byKey(), copied.byKey()
	original.Objects = slices.DeleteFunc(original.Objects, func(a Object) bool {
		return a.Kind == Dimension && !used[a.Path] && inCopy[a.key()] == nil
	})
	copied.Objects = slices.DeleteFunc(copied.Objects, func(b Object) bool {
		return b.Kind == Dimension && path.Base(b.Path) == oneCharacter && inOriginal[b.key()] == nil
	})
}

// namedCoordinates returns the names that any attribute lists as coordinates.
func (o Outline) namedCoordinates() map[string]bool {
	names := map[string]bool{}
	for _, object := range o.Objects {
		for name := range strings.FieldsSeq(object.text("coordinates")) {
			names[name] = true
		}
	}
	return names
}

// undoAdditions drops the attributes by which xarray spells out what went without saying.
func undoAdditions(a, b *Object, coordinates map[string]bool) {
	fill := b.attribute("_FillValue").Value.Numbers()
	if !a.has("_FillValue") && len(fill) == 1 && math.IsNaN(fill[0]) {
		b.drop("_FillValue")
	}
	// The default calendar is the proleptic one from its reform in 1582 on.
	since, isTime := parseTimeUnits(a.text("units"))
	calendar := b.text("calendar")
	isDefault := calendar == "standard" || calendar == "proleptic_gregorian" && since.epoch.Year() > 1582
	if isTime && !a.has("calendar") && isDefault {
		b.drop("calendar")
	}
	// A coordinate of one variable becomes that of every variable that has its dimensions.
	before, after := strings.Fields(a.text("coordinates")), strings.Fields(b.text("coordinates"))
	isUnknown := func(name string) bool { return !coordinates[name] }
	isLost := func(name string) bool { return !slices.Contains(after, name) }
	if !slices.ContainsFunc(after, isUnknown) && !slices.ContainsFunc(before, isLost) {
		a.drop("coordinates")
		b.drop("coordinates")
	}
}

// undoSpellings gives the copy the original's words for what is the same.
func undoSpellings(a, b *Object) {
	if strings.TrimPrefix(a.Traits[Type], BigEndian) == b.Traits[Type] {
		a.Traits[Type] = b.Traits[Type]
	}
	if !b.has("least_significant_digit") {
		a.drop("least_significant_digit") // xarray takes it for a setting of the writer.
	}
	for i, after := range b.Attributes {
		before := a.attribute(after.Name)
		if !before.isText() || !after.isText() {
			continue
		}
		x, isTime := parseTimeUnits(before.Value.Text())
		y, _ := parseTimeUnits(after.Value.Text())
		if before.Value.Text() == after.Value.Text() || after.Name == "units" && isTime && x == y {
			b.Attributes[i] = before
		}
	}
}

// oneCharacter is the dimension that xarray adds to a variable of single characters.
const oneCharacter = "string1"

// undoShapes also lets an unlimited dimension become fixed, as it does in a DataTree.
func undoShapes(a, b *Object) {
	if a.Kind == Dimension && a.Traits[Length] == "unlimited" {
		b.Traits[Length] = a.Traits[Length]
	}
	if a.Kind != Variable {
		return
	}
	before, after := a.dimensionList(), b.dimensionList()
	gainedAxis := len(after) == len(before)+1 && path.Base(after[len(before)]) == oneCharacter &&
		slices.Equal(before, after[:len(before)]) && slices.Equal(append(a.Variable.Shape(), 1), b.Variable.Shape())
	if gainedAxis {
		b.Traits[Dimensions], b.Traits[Shape] = a.Traits[Dimensions], a.Traits[Shape]
	}
	b.Traits[MaxShape] = a.Traits[MaxShape] // The dimensions say the same.
}

func (o *Object) dimensionList() []string {
	if list := strings.Trim(o.Traits[Dimensions], "()"); list != "" {
		return strings.Split(list, ", ")
	}
	return nil
}

// isText reports whether the attribute is characters, or one string.
func (a Attribute) isText() bool {
	return a.Value.Type == cdm.Char || a.Value.Type == cdm.String && a.Value.Len() == 1
}

// undoInheritance drops the attributes that the bounds of a coordinate's cells only repeated from it.
func undoInheritance(coordinate Object, a, b *Object) {
	if a == nil || b == nil {
		return
	}
	for _, inherited := range coordinate.Attributes {
		if name := inherited.Name; !b.has(name) && inherited.isText() && inherited.changeTo(a.attribute(name)) == "" {
			a.drop(name)
		}
	}
}

// timeUnits are what "hours since 2000-01-01" means.
type timeUnits struct {
	unit  string
	epoch time.Time
}

var timeUnitsPattern = regexp.MustCompile(`^(\w+?)s? +since +(\d+)(?:-(\d+)(?:-(\d+))?)?` +
	`(?:[ t]+(\d+)(?::(\d+)(?::(\d+(?:\.\d*)?))?)?)? *(?:z|utc|([+-]?)(\d\d?):?(\d\d)?)?$`)

func parseTimeUnits(text string) (units timeUnits, ok bool) {
	match := timeUnitsPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return units, false
	}
	number := func(group, ifAbsent int) int {
		n, err := strconv.Atoi(match[group])
		if err != nil {
			return ifAbsent
		}
		return n
	}
	seconds, _ := time.ParseDuration(match[7] + "s") // It is zero if they are left out.
	east := 3600*number(9, 0) + 60*number(10, 0)
	if match[8] == "-" {
		east = -east
	}
	month, day := time.Month(number(3, 1)), number(4, 1)
	epoch := time.Date(number(2, 0), month, day, number(5, 0), number(6, 0), 0, 0, time.FixedZone("", east))
	// A day that this calendar lacks, such as February 30, has been carried into the next month.
	return timeUnits{match[1], epoch.Add(seconds).UTC()}, epoch.Day() == day
}

package arrayio

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/netcdf"
)

// ErrNoNetCDF means that libnetcdf is not installed. Its text says what to install.
var ErrNoNetCDF = netcdf.ErrNoLibrary

// A description is what an archive keeps of a NetCDF variable, as JSON under the key "netcdf".
type description struct {
	Variable    netcdf.Variable   `json:"variable"`
	Coordinates []netcdf.Variable `json:"coordinates"`
	Global      netcdf.Attributes `json:"global"`
}

// maxCoordinates leaves the bytes of the coordinates, as text, within an archive's limit on metadata.
const maxCoordinates = 44 << 20

func (f *File) openNetCDF(src source, hint Hint) error {
	if f.Format = NetCDF; src.file == nil || f.Name == StandardInput {
		return errors.New("is a NetCDF or HDF5 file, which can be opened by its name only, and not as a stream")
	}
	file, err := netcdf.Open(f.Name)
	if err != nil {
		return fmt.Errorf("is a NetCDF or HDF5 file that cannot be opened: %w", err)
	}
	f.closer = file
	v, err := choose(file.Variables, cmp.Or(hint.Variable, hint.UsualVariable))
	if err != nil {
		return err
	}
	if f.Shape = v.Shape(); f.Shape.Check() != nil {
		return fmt.Errorf("variable %s: %w", v.Path, f.Shape.Check())
	}
	d := description{Variable: v, Global: file.Attributes}
	read := func(data []byte, index int) error { return file.Read(v, data, index) }
	if isPacked(v) {
		p := newPacking(v)
		d.Variable, read = p.unpacked(), p.reader(read)
	}
	f.Type = codec.Type(d.Variable.Type.Size())
	f.Fills = fillsOf(d.Variable, false)
	f.At = readerAtFunc(func(data []byte, offset int64) (int, error) {
		if (len(data)|int(offset))%f.Type.Size() != 0 || int(offset)+len(data) > f.Size() {
			return 0, errPartial
		}
		if err := read(data, int(offset)/f.Type.Size()); err != nil {
			return 0, fmt.Errorf("variable %s: %w", v.Path, err)
		}
		return len(data), nil
	})
	if !hint.NoCoordinates {
		if d.Coordinates, err = loadCoordinates(file, v); err != nil {
			return err
		}
	}
	f.Note = fmt.Sprintf("took only variable %s, with %d coordinate(s), and not the whole file, which has %d variable(s)",
		v.Path, len(d.Coordinates), len(file.Variables))
	if isPacked(v) {
		f.Note += fmt.Sprintf("; unpacked it from %v to %v", v.Type, d.Variable.Type)
	}
	return f.setMetadata(d)
}

// StandardInput is the name under which to open standard input.
const StandardInput = "standard input"

func (f *File) setMetadata(d description) error {
	var dimensions []string
	for _, dimension := range d.Variable.Dimensions {
		dimensions = append(dimensions, dimension.Name)
	}
	text, err := json.Marshal(d)
	f.Metadata = map[string]string{"netcdf": string(text), "variable": d.Variable.Path, "dimensions": strings.Join(dimensions, ", ")}
	if units := d.Variable.Attributes.Get("units").Text(); units != "" {
		f.Metadata["units"] = units
	}
	return err
}

func fillsOf(v netcdf.Variable, unsigned bool) []float64 {
	return append(v.Attributes.Get("_FillValue").Numbers(unsigned), v.Attributes.Get("missing_value").Numbers(unsigned)...)
}

func isFloat(v netcdf.Variable) bool {
	return v.Type == netcdf.Float || v.Type == netcdf.Double || isPacked(v)
}

// choose finds a variable by its path, or by its last name or in another letter case if that is unique.
// With no name, it takes the only variable of floats that is not another's coordinate.
func choose(all []netcdf.Variable, name string) (v netcdf.Variable, err error) {
	where := func(list []netcdf.Variable, keep func(netcdf.Variable) bool) []netcdf.Variable {
		return slices.DeleteFunc(slices.Clone(list), func(v netcdf.Variable) bool { return !keep(v) })
	}
	tests := []func(netcdf.Variable) bool{
		func(v netcdf.Variable) bool { return v.Path == strings.Trim(name, "/") },
		func(v netcdf.Variable) bool { return path.Base(v.Path) == name },
		func(v netcdf.Variable) bool { return strings.EqualFold(v.Path, strings.Trim(name, "/")) },
	}
	if name == "" {
		isCoordinate := map[string]bool{}
		for _, v := range all {
			isCoordinate[v.Path] = isCoordinate[v.Path] || len(v.Dimensions) == 1 && v.Dimensions[0].Name == path.Base(v.Path)
			for _, c := range coordinatesOf(all, v) {
				isCoordinate[c.Path] = true
			}
		}
		isData := func(v netcdf.Variable) bool { return !isCoordinate[v.Path] }
		tests = []func(netcdf.Variable) bool{func(v netcdf.Variable) bool { return isData(v) && isFloat(v) }, isData, isFloat}
	}
	for _, test := range tests {
		switch found := where(all, test); {
		case len(found) == 1 && !isFloat(found[0]):
			return v, fmt.Errorf("variable %s %w", found[0].Path, notFloats(found[0].Type.String()))
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1 && slices.ContainsFunc(found, isFloat):
			return v, fmt.Errorf("has several variables, so choose one with --var: %s", list(found))
		case len(found) > 1:
			return v, fmt.Errorf("has no variable of floats to take: %s", list(found))
		}
	}
	if name == "" {
		return v, errors.New("has no variables")
	}
	return v, fmt.Errorf("has no variable %q: it has %s", name, cmp.Or(list(all), "none"))
}

func list(variables []netcdf.Variable) string {
	var items []string
	for _, v := range variables {
		items = append(items, fmt.Sprintf("%s (%v %v)", v.Path, v.Shape(), v.Type))
	}
	return strings.Join(items, ", ")
}

// coordinatesOf returns the variables that are named by v's dimensions or by its attributes under the CF conventions,
// and those that they name in turn. A name is sought in v's group, and then in the groups above.
func coordinatesOf(all []netcdf.Variable, v netcdf.Variable) []netcdf.Variable {
	found := []netcdf.Variable{v}
	for i := 0; i < len(found); i++ {
		var names []string
		for _, d := range found[i].Dimensions {
			names = append(names, d.Name)
		}
		for _, attribute := range []string{"coordinates", "bounds", "climatology", "grid_mapping"} {
			names = append(names, strings.Fields(strings.ReplaceAll(found[i].Attributes.Get(attribute).Text(), ":", " "))...)
		}
		for _, name := range names {
			if slices.ContainsFunc(found, func(v netcdf.Variable) bool { return path.Base(v.Path) == path.Base(name) }) {
				continue
			}
			for group, more := path.Dir(v.Path), true; more; group, more = path.Dir(group), group != "." {
				wanted := path.Join(group, name)
				if at := slices.IndexFunc(all, func(v netcdf.Variable) bool { return v.Path == wanted }); at >= 0 && all[at].Type.Size() > 0 {
					found = append(found, all[at])
					break
				}
			}
		}
	}
	return found[1:]
}

func loadCoordinates(file *netcdf.File, v netcdf.Variable) (coordinates []netcdf.Variable, err error) {
	size := 0
	coordinates = coordinatesOf(file.Variables, v)
	for i, c := range coordinates {
		if size += c.Shape().Len() * c.Type.Size(); c.Shape().Check() != nil || size > maxCoordinates {
			return nil, fmt.Errorf("has coordinates past the limit of %d MiB, from %s on: give --no-coordinates, and compress them apart",
				maxCoordinates>>20, c.Path)
		}
		if coordinates[i], err = file.Load(c); err != nil {
			return nil, fmt.Errorf("coordinate %s: %w", c.Path, err)
		}
	}
	return coordinates, nil
}

// CreateNetCDF starts a NetCDF-4 file for a region of an array. The result takes the region's values in C order and in
// whole elements. With the metadata of a [File], the variable gets back its name, attributes and coordinates.
func CreateNetCDF(name string, t codec.Type, shape codec.Shape, region codec.Region, metadata map[string]string) (io.WriteCloser, error) {
	d := description{Variable: netcdf.Variable{Path: "data"}}
	for axis, extent := range shape {
		d.Variable.Dimensions = append(d.Variable.Dimensions, netcdf.Dimension{Name: fmt.Sprint("dim_", axis), Len: extent})
	}
	if text, ok := metadata["netcdf"]; ok {
		if err := json.Unmarshal([]byte(text), &d); err != nil || !slices.Equal(d.Variable.Shape(), shape) {
			return nil, fmt.Errorf("%w: the description of the variable does not fit the array", codec.ErrCorrupt)
		}
	}
	whole := d.Variable.Dimensions
	cut := func(v *netcdf.Variable) codec.Region {
		part := codec.Whole(v.Shape())
		v.Dimensions = slices.Clone(v.Dimensions)
		for i, dimension := range v.Dimensions {
			if axis := slices.Index(whole, dimension); axis >= 0 {
				part[i], v.Dimensions[i].Len = region[axis], region.Shape()[axis]
			}
		}
		return part
	}
	for i, c := range d.Coordinates {
		if c.Shape().Check() != nil || c.Type.Size() == 0 || c.Len() != c.Shape().Len() {
			return nil, fmt.Errorf("%w: coordinate %q does not have the elements that its dimensions need", codec.ErrCorrupt, c.Path)
		}
		d.Coordinates[i].Value = c.Part(c.Shape(), cut(&d.Coordinates[i]))
	}
	// An array can use one dimension twice, as HDF5's square ones seem to. A region may then need two.
	d.Variable.Dimensions = slices.Clone(whole)
	for axis, extent := range region.Shape() {
		dimension := &d.Variable.Dimensions[axis]
		if dimension.Len = extent; region[slices.Index(whole, whole[axis])] != region[axis] {
			dimension.Name += fmt.Sprint("_", axis)
		}
	}
	d.Variable.Type = map[codec.Type]netcdf.Type{codec.Float32: netcdf.Float, codec.Float64: netcdf.Double}[t]
	w, err := netcdf.Create(name, d.Variable, d.Coordinates, d.Global)
	if err != nil {
		return nil, err
	}
	return w, nil
}

package arrayio

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/files/netcdf"
)

// DescriptionKey is where an archive's metadata describes a NetCDF or HDF5 variable, for writing it back.
const DescriptionKey = "netcdf"

// A description is what an archive keeps of a variable, as JSON under [DescriptionKey].
type description struct {
	Version     int            `json:"version,omitempty"` // zero in the archives of release 1.0
	Variable    cdm.Variable   `json:"variable"`
	Coordinates []cdm.Variable `json:"coordinates"`
	Global      cdm.Attributes `json:"global"`
	Groups      []cdm.Group    `json:"groups,omitempty"` // below the root, that hold those and have attributes
}

const descriptionVersion = 2

// maxCoordinates leaves the bytes of the coordinates, as text, within an archive's limit on metadata.
const maxCoordinates = 44 << 20

// openVariable opens one variable of a NetCDF or HDF5 file.
func (f *File) openVariable(src source, start []byte, hint Hint) error {
	f.Format = NetCDF
	if src.path == "" {
		return errors.New("is a NetCDF or HDF5 file, which can be opened by its name only, and not as a stream")
	}
	name := cmp.Or(hint.Variable, hint.UsualVariable)
	file, err := openContainer(src.path, cdm.IsClassic(start), name)
	if err != nil {
		return fmt.Errorf("is a NetCDF or HDF5 file that cannot be opened: %w", err)
	}
	f.closer = file
	contents := file.Contents()
	stored, own, err := chooseTyped(file, name)
	if err != nil {
		return err
	}
	f.Shape = stored.Shape()
	if err := f.Shape.Check(); err != nil {
		return fmt.Errorf("variable %s: %w", stored.Path, err)
	}
	// Release 1.0 took floats of 16 bits as float32, and its archives must still verify.
	if cf.IsPacked(stored) && !own.IsComplex() || own.Size() == 2 && hint.Type == codec.Float32 {
		own = 0
	}
	d := description{Version: descriptionVersion, Variable: f.take(file, stored, own)}
	if own.IsComplex() {
		parts, err := complexFill(file.(*hdf5.File), stored, own)
		if err != nil {
			return err
		}
		f.Fills = append(f.Fills, parts...)
	}
	if !hint.NoCoordinates {
		if d.Coordinates, err = loadCoordinates(file, stored); err != nil {
			return err
		}
	}
	d.addGroups(contents.Groups)
	f.Note = fmt.Sprintf("took only variable %s, with %d coordinate(s), and not the whole file, "+
		"which has %d variable(s)", stored.Path, len(d.Coordinates), len(contents.Variables))
	if cf.IsPacked(stored) && own == 0 {
		f.Note += fmt.Sprintf("; unpacked it from %v to %v", stored.Type, d.Variable.Type)
	}
	if dropped := d.dropUntypedAttributes(); len(dropped) > 0 {
		f.Note += fmt.Sprintf("; left out the attribute(s) %q, which cannot be read as numbers or text", dropped)
	}
	d.dropDefaults()
	f.Metadata, err = d.metadata()
	return err
}

// openContainer opens a file with the library that wrote it. libnetcdf opens plain HDF5 too, but refuses much of it,
// and silently cuts a dataset to the length of its dimension scale.
func openContainer(name string, classic bool, variable string) (cdm.File, error) {
	if classic {
		return netcdf.Open(name, nil)
	}
	plain, err := hdf5.Open(name, variable)
	if err != nil {
		return nil, err
	}
	if !plain.IsNetCDF() {
		return plain, nil
	}
	// To libnetcdf, a complex number is a compound like any other.
	if _, own, _ := chooseTyped(plain, variable); own != 0 {
		return plain, nil
	}
	// libhdf5 does not let libnetcdf open a file that is open with other settings.
	if err := plain.Close(); err != nil {
		return nil, err
	}
	file, err := netcdf.Open(name, plain.Contents().Variables)
	if err == nil || errors.Is(err, netcdf.ErrNoLibrary) {
		return file, err
	}
	// An HDF5 program has added something that libnetcdf refuses, which must not cost the other variables.
	return hdf5.Open(name, variable)
}

// take makes f read a variable, and returns the description of the values that it gives. If own is not zero,
// the file is an HDF5 file, and the values have that type.
func (f *File) take(file cdm.File, stored cdm.Variable, own codec.Type) cdm.Variable {
	readBox := f.spooled(stored, stored.Type.Size(), file.Read)
	read := func(data []byte, index int) error {
		for box, part := range stored.Boxes(data, index) {
			if err := readBox(box, part); err != nil {
				return fmt.Errorf("variable %s: %w", stored.Path, err)
			}
		}
		return nil
	}
	v := stored
	if cf.IsPacked(stored) && own == 0 {
		p := cf.NewPacking(stored)
		v, read = p.Unpacked(), p.Reader(read)
		f.Fills, f.Valid = p.Keep()
	} else {
		f.Fills, f.Valid = cf.Keep(stored)
	}
	f.Type, _ = elementType(cf.ReadAs(v).String()) // choose has checked it.
	if own != 0 {
		f.Type, read = own, f.ownReader(file.(*hdf5.File), stored, own)
	}
	f.Fills = heldBy(f.Type, f.Fills)
	f.At = readerAtFunc(func(data []byte, offset int64) (int, error) {
		size := f.Type.Size()
		if len(data)%size != 0 || int(offset)%size != 0 || int(offset)+len(data) > f.Size() {
			return 0, errPartial
		}
		if err := read(data, int(offset)/size); err != nil {
			return 0, err
		}
		return len(data), nil
	})
	return v
}

// spoolFrom is the size of the largest slab. If the chunks that one meets take more, they reach into other slabs.
const spoolFrom = 64 << 20

// spooled returns a reader of the boxes of a variable's runs, which decompresses each chunk once.
func (f *File) spooled(
	v cdm.Variable, elementSize int, read func(cdm.Variable, codec.Region, []byte) error,
) func(codec.Region, []byte) error {
	direct := func(box codec.Region, data []byte) error { return read(v, box, data) }
	if f.spool = cdm.NewSpool(v.Shape(), v.Chunk, elementSize, spoolFrom, direct); f.spool == nil {
		return direct
	}
	return f.spool.Read
}

func loadCoordinates(file cdm.File, v cdm.Variable) (coordinates []cdm.Variable, err error) {
	size := 0
	coordinates = coordinatesOf(file.Contents(), v)
	for i, c := range coordinates {
		size += c.Shape().Len() * c.Type.Size()
		if c.Shape().Check() != nil || size > maxCoordinates {
			return nil, fmt.Errorf("has coordinates past the limit of %d MiB, from %s on: "+
				"give --no-coordinates, and compress them apart", maxCoordinates>>20, c.Path)
		}
		if coordinates[i].Value, err = file.Load(c); err != nil {
			return nil, fmt.Errorf("coordinate %s: %w; --no-coordinates leaves it out", c.Path, err)
		}
	}
	return coordinates, nil
}

// variables returns the variable, and then its coordinates.
func (d *description) variables() []*cdm.Variable {
	all := []*cdm.Variable{&d.Variable}
	for i := range d.Coordinates {
		all = append(all, &d.Coordinates[i])
	}
	return all
}

// addGroups keeps the attributes of the groups that the variables lie in.
func (d *description) addGroups(groups []cdm.Group) {
	for _, g := range groups {
		isInside := func(v *cdm.Variable) bool { return cdm.IsWithin(v.Group(), g.Path) }
		if g.Path == cdm.Root {
			d.Global = g.Attributes
		} else if len(g.Attributes) > 0 && slices.ContainsFunc(d.variables(), isInside) {
			d.Groups = append(d.Groups, g)
		}
	}
}

// dropUntypedAttributes removes those that have no value, such as compounds and references, and returns their names.
func (d *description) dropUntypedAttributes() (names []string) {
	drop := func(list *cdm.Attributes) {
		var kept cdm.Attributes
		for _, a := range *list {
			if a.Type.Size() > 0 {
				kept = append(kept, a)
			} else {
				names = append(names, a.Name)
			}
		}
		*list = kept
	}
	drop(&d.Global)
	for i := range d.Groups {
		drop(&d.Groups[i].Attributes)
	}
	for _, v := range d.variables() {
		drop(&v.Attributes)
	}
	return names
}

// dropDefaults clears what goes without saying, since a small archive feels every byte.
func (d *description) dropDefaults() {
	for _, v := range d.variables() {
		v.NoFill = v.NoFill && v.Type.Size() == 1 // It changes the mask of bytes alone.
		v.Dimensions = slices.Clone(v.Dimensions)
		for i := range v.Dimensions {
			if v.Dimensions[i].Group == cdm.Root {
				v.Dimensions[i].Group = ""
			}
		}
	}
}

// metadata returns the description, and a few of its facts as plain text.
func (d *description) metadata() (map[string]string, error) {
	var dimensions []string
	for _, dimension := range d.Variable.Dimensions {
		dimensions = append(dimensions, dimension.Name)
	}
	text, err := json.Marshal(d)
	metadata := map[string]string{
		DescriptionKey: string(text), "variable": d.Variable.Path, "dimensions": strings.Join(dimensions, ", "),
	}
	if units := d.Variable.Attributes.Get("units").Text(); units != "" {
		metadata["units"] = units
	}
	return metadata, err
}

package arrayio

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/netcdf"
)

// CreateNetCDF starts a NetCDF-4 file, which is also an HDF5 file, for a region of an archive's array. The region is
// in memory order. The result takes its values in C order and in whole elements. Floats of 16 bits become float32,
// and complex numbers are refused.
//
// If the archive has the metadata of a [File], the variable gets back its name, attributes and coordinates. If it is
// lossy, an attribute says so, and names info's codecs where those are known.
func CreateNetCDF(name string, info gosz.Info, region codec.Region) (io.WriteCloser, error) {
	if info.Type.IsComplex() {
		return nil, fmt.Errorf("NetCDF has no type for %v values: write a .npy or a raw file", info.Type)
	}
	contents, err := contentsOf(info, region)
	if err != nil {
		return nil, err
	}
	w, err := netcdf.Create(name, contents)
	if err == nil && contents.Variables[0].Type.Size() != info.Type.Size() {
		return widener{w, info.Type}, nil
	}
	return w, err
}

// Describe returns the groups and the variables that [CreateNetCDF] would write for a whole array, as JSON.
// The array's own variable is the first, and has no values.
func Describe(info gosz.Info) (json.RawMessage, error) {
	contents, err := contentsOf(info, codec.Whole(info.Shape))
	if err != nil {
		return nil, err
	}
	return json.Marshal(contents)
}

func contentsOf(info gosz.Info, region codec.Region) (cdm.Contents, error) {
	d, err := descriptionIn(info.Header)
	if err != nil {
		return cdm.Contents{}, err
	}
	d.cut(axes.Owned(region, info.Fortran))
	d.Variable.Attributes = withLoss(d.Variable.Attributes, info)
	contents := cdm.Contents{Groups: append([]cdm.Group{{Path: cdm.Root, Attributes: d.Global}}, d.Groups...)}
	for _, v := range d.variables() {
		contents.Variables = append(contents.Variables, *v)
	}
	return contents, nil
}

// descriptionIn returns an archive's description of its variable, or makes one up for an array that had no names.
func descriptionIn(h archive.Header) (description, error) {
	var d description
	shape := axes.Owned(h.Shape, h.Fortran)
	if text, ok := h.Metadata[DescriptionKey]; !ok {
		d.Variable.Path = "data"
		d.Variable.NoFill = h.Type.Size() == 1 // Readers would otherwise mask one of the 256 values.
		for axis, extent := range shape {
			dimension := cdm.Dimension{Name: fmt.Sprint("dim_", axis), Len: extent}
			d.Variable.Dimensions = append(d.Variable.Dimensions, dimension)
		}
	} else if err := json.Unmarshal([]byte(text), &d); err != nil || !slices.Equal(d.Variable.Shape(), shape) {
		return d, fmt.Errorf("%w: the description of the variable does not fit the array", codec.ErrCorrupt)
	}
	stored := storedType(h.Type)
	if cf.ReadAs(d.Variable) == stored {
		stored = d.Variable.Type // It may be signed, under an attribute that says otherwise.
	}
	d.Variable.Value = cdm.Value{Type: stored}
	if err := d.check(); err != nil {
		return d, fmt.Errorf("%w: %w", codec.ErrCorrupt, err)
	}
	if d.Version == 0 {
		d.upgrade(h)
	}
	return d, nil
}

// check finds what would make the library read past a buffer.
func (d *description) check() error {
	for _, c := range d.Coordinates {
		if c.Shape().Check() != nil || c.Type.Size() == 0 || c.Len() != c.Shape().Len() {
			return fmt.Errorf("coordinate %q does not have the elements that its dimensions need", c.Path)
		}
	}
	for _, v := range d.variables() {
		if v.Fill != nil && (v.Fill.Type != v.Type || v.Fill.Len() != 1) {
			return fmt.Errorf("the fill value of %q is not one element of its type", v.Path)
		}
	}
	if names := d.dropUntypedAttributes(); len(names) > 0 {
		return fmt.Errorf("attribute %q has an unknown type", names[0])
	}
	return nil
}

// upgrade makes up for what release 1.0 did not record.
func (d *description) upgrade(h archive.Header) {
	// A dimension is most likely defined beside its coordinate variable, or else beside the variable.
	groups := map[string]string{}
	for _, v := range d.variables() {
		for _, dimension := range v.Dimensions {
			if groups[dimension.Name] == "" || dimension.Name == path.Base(v.Path) {
				groups[dimension.Name] = v.Group()
			}
		}
	}
	for _, v := range d.variables() {
		for axis, dimension := range v.Dimensions {
			v.Dimensions[axis].Group = groups[dimension.Name]
		}
	}
	if hasPackedLimits(d.Variable, h) {
		d.Variable.Attributes = d.Variable.Attributes.SetAside(integerLimits(d.Variable)...)
	}
}

// hasPackedLimits reports whether release 1.0 unpacked a variable and left limits of a wider integer type in the packed
// units, where they mask the wrong points. It kept no packing, but it put a _FillValue of NaN last, where libraries put
// it first. Without one, the sign is that the limits mask every point.
func hasPackedLimits(v cdm.Variable, h archive.Header) bool {
	if len(integerLimits(v)) == 0 {
		return false
	}
	last, valid := v.Attributes[len(v.Attributes)-1], cf.ValidRange(v)
	if last.Name == "_FillValue" && slices.ContainsFunc(last.Numbers(), math.IsNaN) {
		return true
	}
	return h.Min <= h.Max && (h.Max < valid.Min || h.Min > valid.Max)
}

func integerLimits(v cdm.Variable) []string {
	return slices.DeleteFunc(slices.Clone(cf.LimitAttributes), func(name string) bool {
		return !v.Attributes.Get(name).Type.IsInteger()
	})
}

// cut narrows the description to a region of the variable.
func (d *description) cut(region codec.Region) {
	whole := d.Variable
	d.dropEdges(region)
	for i := range d.Coordinates {
		c := &d.Coordinates[i]
		shape, part := c.Shape(), codec.Whole(c.Shape())
		for own, dimension := range c.Dimensions {
			if axis := whole.Axis(dimension); axis >= 0 {
				part[own] = region[axis]
			} else if axis := d.axisWithEdges(*c); axis >= 0 {
				part[own] = codec.Range{Start: region[axis].Start, End: region[axis].Start + region[axis].Len() + 1}
			}
			c.Dimensions[own].Len = part.Shape()[own]
		}
		c.Value = c.Part(shape, part)
	}
	d.Variable.Dimensions = slices.Clone(whole.Dimensions)
	for axis, dimension := range whole.Dimensions {
		d.Variable.Dimensions[axis].Len = region.Shape()[axis]
		// A square array can use one dimension twice. A region of it may then need two.
		if region[whole.Axis(dimension)] != region[axis] {
			d.Variable.Dimensions[axis].Name += fmt.Sprint("_", axis)
		}
	}
}

// dropEdges leaves out the edges of cells that a step has parted, since those no longer share them.
func (d *description) dropEdges(region codec.Region) {
	for _, edges := range slices.Clone(d.Coordinates) {
		axis := d.axisWithEdges(edges)
		if axis < 0 || region[axis].Stride() == 1 || region[axis].Len() < 2 {
			continue
		}
		d.Coordinates = slices.DeleteFunc(d.Coordinates, func(c cdm.Variable) bool { return c.Path == edges.Path })
		for i, c := range d.Coordinates {
			if c.Path == d.Variable.Dimensions[axis].Path() {
				d.Coordinates[i].Attributes = c.Attributes.Without("edges")
			}
		}
	}
}

// axisWithEdges returns the axis of the variable whose coordinate names c as the edges of its cells, or −1.
func (d *description) axisWithEdges(c cdm.Variable) int {
	return slices.IndexFunc(d.Variable.Dimensions, func(dimension cdm.Dimension) bool {
		namesEdges := func(other cdm.Variable) bool {
			return other.Path == dimension.Path() && other.Attributes.Get("edges").Text() == path.Base(c.Path)
		}
		return slices.Equal(c.Shape(), codec.Shape{dimension.Len + 1}) && slices.ContainsFunc(d.Coordinates, namesEdges)
	})
}

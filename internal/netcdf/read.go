package netcdf

import (
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/gosz/gosz/codec"
)

// A Dimension is a named axis.
type Dimension struct {
	Name string `json:"name"`
	Len  int    `json:"len"`
}

// A Variable describes an array of a file. Its value has only a type, until [File.Load] reads the rest.
type Variable struct {
	Path       string      `json:"path"` // with its groups, as in fields/air/t
	Dimensions []Dimension `json:"dimensions"`
	Attributes Attributes  `json:"attributes"`
	Value

	group, id int32
}

// Shape returns the dimensions' lengths.
func (v Variable) Shape() codec.Shape {
	shape := make(codec.Shape, len(v.Dimensions))
	for i, d := range v.Dimensions {
		shape[i] = d.Len
	}
	return shape
}

// A File is open for reading. It is safe for concurrent use.
type File struct {
	Variables  []Variable // of all its groups
	Attributes Attributes

	id int32
}

// maxDepth ends the walk of an HDF5 file whose groups link in a circle.
const maxDepth = 64

// Open lists a local file's contents.
func Open(name string) (*File, error) {
	// The library would take a name such as https://host/x for an address. An absolute path is never one.
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	var s session
	f := new(File)
	if s.call("nc_open", name, 0, to(&f.id)); s.err != nil {
		return nil, s.err
	}
	f.Attributes = s.attributes(f.id, global)
	f.walk(&s, f.id, "", 0)
	if f.checkSize(&s, name); s.err != nil {
		_ = f.Close() // The first failure says more.
		return nil, s.err
	}
	return f, nil
}

func (f *File) walk(s *session, group int32, prefix string, depth int) {
	for _, id := range s.ids("nc_inq_varids", group) {
		var name nameBuffer
		var rank int32
		v, dims := Variable{group: group, id: id}, make([]int32, maxDims)
		s.call("nc_inq_var", group, id, to(&name), to(&v.Type), to(&rank), first(dims), 0)
		v.Path, v.Attributes = path.Join(prefix, name.String()), s.attributes(group, id)
		for _, dim := range dims[:rank] {
			var length int
			s.call("nc_inq_dim", group, dim, to(&name), to(&length))
			v.Dimensions = append(v.Dimensions, Dimension{name.String(), length})
		}
		f.Variables = append(f.Variables, v)
	}
	for _, child := range s.ids("nc_inq_grps", group) {
		var name nameBuffer
		if s.call("nc_inq_grpname", child, to(&name)); depth < maxDepth {
			f.walk(s, child, path.Join(prefix, name.String()), depth+1)
		}
	}
}

// attributes leaves out those whose type the file defines.
func (s *session) attributes(group, id int32) (all Attributes) {
	var count int32
	s.call("nc_inq_varnatts", group, id, to(&count))
	for i := range count {
		var name nameBuffer
		var t Type
		var n int
		s.call("nc_inq_attname", group, id, i, to(&name))
		if s.call("nc_inq_att", group, id, to(&name), to(&t), to(&n)); t.Size() > 0 {
			all = append(all, Attribute{name.String(), s.get(t, n, "nc_get_att", group, id, to(&name))})
		}
	}
	return all
}

// checkSize finds a classic file that is cut short, for whose missing part the library would give zeros.
// It adds up the least that the header and the data can take.
func (f *File) checkSize(s *session, name string) {
	var format, dimensions int32
	s.call("nc_inq_format", f.id, to(&format))
	if s.err != nil || format >= formatNetCDF4 && format != formatCDF5 {
		return
	}
	count, offset := 4, 4*min(int(format), 2)
	if format == formatCDF5 {
		count = 8
	}
	text := func(size int) int { return count + (size+3)&^3 }
	attributes := func(list Attributes) int {
		size := 4 + count
		for _, a := range list {
			size += text(len(a.Name)) + 4 + text(len(a.Bytes))
		}
		return size
	}
	least := 4 + count + 2*(4+count) + attributes(f.Attributes)
	s.call("nc_inq_ndims", f.id, to(&dimensions))
	for id := range dimensions {
		var name nameBuffer
		s.call("nc_inq_dimname", f.id, id, to(&name))
		least += text(len(name.String())) + count
	}
	for _, v := range f.Variables {
		least += text(len(v.Path)) + count*(2+len(v.Dimensions)) + attributes(v.Attributes) + 4 + offset + v.Shape().Len()*v.Type.Size()
	}
	info, err := os.Stat(name)
	if s.fail(err); err == nil && int(info.Size()) < least {
		s.fail(fmt.Errorf("the file is truncated: it has %d bytes, but its variables need at least %d", info.Size(), least))
	}
}

// Load returns a variable with all its elements.
func (f *File) Load(v Variable) (Variable, error) {
	var s session
	v.Value = s.get(v.Type, v.Shape().Len(), "nc_get_var", v.group, v.id)
	return v, s.err
}

// Read fills data with a variable's elements from number `index` on, in C order.
func (f *File) Read(v Variable, data []byte, index int) error {
	return v.move("nc_get_vara", data, index)
}

// move reads or writes a run of elements, as the fewest boxes that make it up.
func (v Variable) move(function string, data []byte, index int) error {
	var s session
	shape, size := v.Shape(), v.Type.Size()
	for len(data) >= size && s.err == nil {
		start, counts := make([]int, len(shape)), make([]int, len(shape))
		n, whole := 1, true
		for axis, rest := len(shape)-1, index; axis >= 0; axis, rest = axis-1, rest/shape[axis] {
			if start[axis], counts[axis] = rest%shape[axis], 1; whole {
				counts[axis] = max(min(shape[axis]-start[axis], len(data)/size/n), 1)
			}
			n, whole = n*counts[axis], whole && counts[axis] == shape[axis]
		}
		s.call(function, v.group, v.id, first(start), first(counts), first(data))
		data, index = data[n*size:], index+n
	}
	return s.err
}

// Close closes the file.
func (f *File) Close() error {
	var s session
	s.call("nc_close", f.id)
	return s.err
}

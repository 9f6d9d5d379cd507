package netcdf

import (
	"path"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A newGroup is a group of a file that is being defined.
type newGroup struct {
	id         int32
	members    scope // groups and variables
	dimensions scope // groups and dimensions
}

// A newDimension is a dimension of such a file.
type newDimension struct {
	cdm.Dimension
	id    int32
	group *newGroup
	name  string
	// coordinate is the path of its coordinate variable, which takes its group and name, or else empty.
	coordinate string
}

// A definition lays out a new file.
type definition struct {
	*session
	variables  []cdm.Variable
	groups     map[string]*newGroup // by the path that each had
	dimensions []newDimension
}

// define writes all of a file but its variables' elements, and returns a handle for each variable.
func (s *session) define(file int32, contents cdm.Contents) (handles []handle) {
	root := &newGroup{id: file, members: scope{}, dimensions: scope{}}
	d := definition{session: s, variables: contents.Variables, groups: map[string]*newGroup{cdm.Root: root}}
	for _, g := range contents.Groups {
		d.putAttributes(handle{d.group(g.Path).id, global}, g.Attributes)
	}
	// Groups come before dimensions, which give way if a name is taken.
	for _, v := range d.variables {
		d.group(v.Group())
	}
	for _, dimension := range contents.Dimensions {
		d.dimension(dimension)
	}
	for _, v := range d.variables {
		handles = append(handles, d.variable(v))
	}
	d.call("nc_enddef", file)
	// The library gives a dataset a fill value only through the attribute, which would make readers mask points that
	// they did not mask before. Now that the dataset exists, it keeps the value without it.
	for i, v := range d.variables {
		if hasOnlyOwnFill(v) {
			d.call("nc_del_att", handles[i].group, handles[i].id, "_FillValue")
		}
	}
	return handles
}

// group defines a group, and those above it, when it is first needed.
func (d *definition) group(groupPath string) *newGroup {
	if groupPath == path.Dir(groupPath) {
		groupPath = cdm.Root
	}
	if g, ok := d.groups[groupPath]; ok {
		return g
	}
	parent := d.group(path.Dir(groupPath))
	name := parent.members.claim(path.Base(groupPath))
	parent.dimensions[name] = true
	g := &newGroup{members: scope{}, dimensions: scope{}}
	d.call("nc_def_grp", parent.id, name, dynlib.To(&g.id))
	d.groups[groupPath] = g
	return g
}

// dimension defines a dimension when it is first needed.
func (d *definition) dimension(wanted cdm.Dimension) newDimension {
	if at := slices.IndexFunc(d.dimensions, func(n newDimension) bool { return n.Same(wanted) }); at >= 0 {
		return d.dimensions[at]
	}
	n, home, length := newDimension{Dimension: wanted}, path.Clean(wanted.Group), wanted.Len
	for _, v := range d.variables {
		axis := v.Axis(wanted)
		if axis < 0 {
			continue
		}
		// An HDF5 scale can be in any group, but a NetCDF variable sees only the dimensions of the groups above it.
		for !cdm.IsWithin(v.Group(), home) && home != path.Dir(home) {
			home = path.Dir(home)
		}
		// An unlimited dimension gets its length from what is written, and nothing is written of an empty variable.
		if v.Dimensions[axis].Unlimited && v.Shape().Len() > 0 {
			length = unlimited
		}
		if v.Path == wanted.Path() {
			n.coordinate = v.Path
		}
	}
	n.group = d.group(home)
	n.name = n.group.dimensions.claim(wanted.Name)
	d.call("nc_def_dim", n.group.id, n.name, length, dynlib.To(&n.id))
	d.dimensions = append(d.dimensions, n)
	return n
}

func (d *definition) variable(v cdm.Variable) handle {
	group, name := d.group(v.Group()), path.Base(v.Path)
	var ids []int32
	for _, wanted := range v.Dimensions {
		dimension := d.dimension(wanted)
		ids = append(ids, dimension.id)
		if dimension.coordinate == v.Path {
			group, name = dimension.group, dimension.name
		}
	}
	h, name := handle{group: group.id}, group.members.claim(name)
	d.call("nc_def_var", h.group, name, int32(v.Type), len(ids), dynlib.First(ids), dynlib.To(&h.id))
	if chunk := chunkShape(v); chunk != nil {
		d.call("nc_def_var_chunking", h.group, h.id, chunked, dynlib.First(chunk))
	}
	attributes := withLegalFill(v)
	switch {
	case hasOnlyOwnFill(v):
		attributes = append(attributes, cdm.Attribute{Name: "_FillValue", Value: *v.Fill})
	case v.NoFill:
		d.call("nc_def_var_fill", h.group, h.id, 1, 0)
	}
	d.putAttributes(h, attributes)
	return h
}

func (d *definition) putAttributes(h handle, list cdm.Attributes) {
	for _, a := range withLegalNames(list) {
		d.put(a.Value, "nc_put_att", h.group, h.id, a.Name, int32(a.Type), a.Len())
	}
}

// withLegalFill returns a variable's attributes, with a _FillValue that is one element of the variable's type, as
// NetCDF-4 demands. One that would change in that type is set aside, since netCDF4-python ignored it in the original.
func withLegalFill(v cdm.Variable) cdm.Attributes {
	fill := v.Attributes.Get("_FillValue").Cast(v.Type)
	if fill.Len() != 1 {
		return v.Attributes.SetAside("_FillValue")
	}
	attributes := slices.Clone(v.Attributes)
	for i, a := range attributes {
		if a.Name == "_FillValue" {
			attributes[i].Value = fill
		}
	}
	return attributes
}

func hasOnlyOwnFill(v cdm.Variable) bool {
	return v.Fill != nil && v.Attributes.Get("_FillValue").Cast(v.Type).Len() != 1
}

// chunkSize is the most bytes in a chunk. The library's cache holds a few of them.
const chunkSize = 4 << 20

// chunkShape returns chunks that are contiguous in C order, so that each is written once. The library's own choice
// would be rewritten many times, and without chunks it writes all of a variable twice, first with fill values.
// It returns nil for a variable that is too small for that to matter.
func chunkShape(v cdm.Variable) codec.Shape {
	chunk, room := v.Shape(), chunkSize/v.Type.Size()
	isUnlimited := slices.ContainsFunc(v.Dimensions, func(d cdm.Dimension) bool { return d.Unlimited })
	if chunk.Len() == 0 || chunk.Len() <= room && !isUnlimited {
		return nil
	}
	for axis := len(chunk) - 1; axis >= 0; axis-- {
		// Equal parts waste the least, since the file stores a whole chunk at the end of an axis too.
		parts := (chunk[axis] + room - 1) / room
		chunk[axis] = (chunk[axis] + parts - 1) / parts
		room = max(room/chunk[axis], 1)
	}
	return chunk
}

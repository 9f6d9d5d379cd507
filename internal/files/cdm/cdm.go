// Package cdm is the common data model of NetCDF and HDF5 files: groups, variables, dimensions and attributes.
// Archives store its JSON, so a field's tag never changes, and a new field's zero value must suit older archives.
package cdm

import (
	"iter"
	"path"
	"slices"

	"github.com/gosz/gosz/codec"
)

// Root is the path of the root group. Other paths have no leading slash, as in "fields/air".
const Root = "."

// A File is open for reading. It is safe for concurrent use.
type File interface {
	Contents() Contents

	// Read fills data with a box of a variable of numbers or characters, in C order.
	Read(v Variable, box codec.Region, data []byte) error

	// Load returns all of a variable's elements.
	Load(v Variable) (Value, error)

	Close() error
}

// Contents lists what is in all of a file's groups.
type Contents struct {
	Groups    []Group // the root first
	Variables []Variable

	Dimensions []Dimension // that a NetCDF file defines, used or not
}

// A Group holds variables and other groups.
type Group struct {
	Path       string     `json:"path"`
	Attributes Attributes `json:"attributes"`
}

// A Dimension is a named axis.
type Dimension struct {
	Name      string `json:"name"`
	Len       int    `json:"len"`
	Group     string `json:"group,omitempty"` // that defines it; empty stands for the root too
	Unlimited bool   `json:"unlimited,omitempty"`
}

// Path returns the path of the dimension's coordinate variable, if it has one.
func (d Dimension) Path() string { return path.Join(d.Group, d.Name) }

// Same reports whether two axes share a dimension. In HDF5, it may be unlimited for only one of them.
func (d Dimension) Same(other Dimension) bool { return d.Path() == other.Path() && d.Len == other.Len }

// A Variable describes an array of a file. Its value has only a type, until [File.Load] gives the rest.
type Variable struct {
	Path       string      `json:"path"` // with its groups, as in fields/air/t
	Dimensions []Dimension `json:"dimensions"`
	Attributes Attributes  `json:"attributes"`
	Value

	Fill   *Value `json:"fill,omitempty"`    // an HDF5 dataset's own fill value, which needs no attribute
	NoFill bool   `json:"no_fill,omitempty"` // whether points that were never written are left undefined

	Chunk   codec.Shape `json:"-"` // nil unless it is stored in chunks
	Scales  []string    `json:"-"` // the paths of the HDF5 dimension scales that are attached to it
	Problem error       `json:"-"` // why its elements cannot be read, where that is known beforehand
}

// Group returns the path of the variable's group.
func (v Variable) Group() string { return path.Dir(v.Path) }

// Shape returns the dimensions' lengths.
func (v Variable) Shape() codec.Shape {
	shape := make(codec.Shape, len(v.Dimensions))
	for i, d := range v.Dimensions {
		shape[i] = d.Len
	}
	return shape
}

// Axis returns the first axis that has a dimension, or −1.
func (v Variable) Axis(d Dimension) int { return slices.IndexFunc(v.Dimensions, d.Same) }

// IsWithin reports whether a group is the outer one, or lies anywhere below it.
func IsWithin(group, outer string) bool {
	for group != outer && group != path.Dir(group) {
		group = path.Dir(group)
	}
	return group == outer
}

// Boxes cuts a run of a variable's elements, in C order from number `index` on, into the fewest boxes.
// It yields each box with its part of data.
func (v Variable) Boxes(data []byte, index int) iter.Seq2[codec.Region, []byte] {
	shape, size := v.Shape(), v.Type.Size()
	return func(yield func(codec.Region, []byte) bool) {
		for data, index := data, index; len(data) >= size; {
			box := firstBox(shape, index, len(data)/size)
			n := box.Shape().Len()
			if !yield(box, data[:n*size]) {
				return
			}
			data, index = data[n*size:], index+n
		}
	}
}

// firstBox returns the largest box that starts a run of n elements.
func firstBox(shape codec.Shape, index, n int) codec.Region {
	box, whole := make(codec.Region, len(shape)), true
	for axis := len(shape) - 1; axis >= 0; axis-- {
		start, count := index%shape[axis], 1
		// A box is contiguous only if it spans an axis just where it has all of the faster ones.
		if whole {
			count = max(min(shape[axis]-start, n), 1)
		}
		box[axis] = codec.Range{Start: start, End: start + count}
		whole = whole && count == shape[axis]
		index, n = index/shape[axis], n/count
	}
	return box
}

// Corner returns where a box starts on each axis.
func Corner(box codec.Region) []int {
	start := make([]int, len(box))
	for axis, r := range box {
		start[axis] = r.Start
	}
	return start
}

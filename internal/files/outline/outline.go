// Package outline describes all of a NetCDF or HDF5 file but its variables' elements and their storage, and finds how
// two such descriptions differ.
package outline

import (
	"fmt"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

// An Outline is a file's objects, in the order that readers show them. The root group is the first.
type Outline struct {
	Objects []Object
	Ordered bool // whether the order of objects and attributes is part of it
}

// A Kind is a sort of object, as a message names it.
type Kind string

// The kinds. A hard link is any but the first that leads to an object.
const (
	Group        Kind = "group"
	Variable     Kind = "variable"
	Dimension    Kind = "dimension"
	NamedType    Kind = "named type"
	HardLink     Kind = "hard link"
	SoftLink     Kind = "soft link"
	ExternalLink Kind = "external link"
)

// A Trait is a property of an object, as a message names it.
type Trait string

// The traits.
const (
	Type       Trait = "type"
	Shape      Trait = "shape"
	MaxShape   Trait = "maximum shape"
	Dimensions Trait = "list of dimensions"
	Length     Trait = "length"
	Fill       Trait = "fill value"
	Target     Trait = "target"
	Comment    Trait = "comment"
	UserBlock  Trait = "user block"
)

// An Object is one thing that has a path.
type Object struct {
	Path       string
	Kind       Kind
	Traits     map[Trait]string // in words that are equal just where the traits are
	Attributes []Attribute

	Variable cdm.Variable // what it is to a reader of arrays; that has no path unless it is a variable
}

// An Attribute is a named value of any type and shape.
type Attribute struct {
	Name, Type, Shape string
	Elements          string // bytes that are equal just where the elements are, in any file

	Value cdm.Value // of plain numbers or text
	Links []string  // the paths that its references lead to
}

// attribute returns the zero Attribute for one that is absent.
func (o *Object) attribute(name string) Attribute {
	if at := slices.IndexFunc(o.Attributes, func(a Attribute) bool { return a.Name == name }); at >= 0 {
		return o.Attributes[at]
	}
	return Attribute{}
}

func (o *Object) has(name string) bool { return o.attribute(name).Name != "" }

func (o *Object) text(name string) string { return o.attribute(name).Value.Text() }

func (o *Object) drop(names ...string) {
	o.Attributes = slices.DeleteFunc(o.Attributes, func(a Attribute) bool { return slices.Contains(names, a.Name) })
}

// ShapeText words a shape, in which a negative extent is an unlimited one.
func ShapeText(shape codec.Shape) string {
	if len(shape) == 0 {
		return "scalar"
	}
	text := ""
	for _, extent := range shape {
		if extent < 0 {
			text += "xunlimited"
		} else {
			text += fmt.Sprint("x", extent)
		}
	}
	return text[1:]
}

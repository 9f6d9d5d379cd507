package outline

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

// OfClassic returns the outline of a file in one of NetCDF's classic formats, as [Outline.AsNetCDF] would give it.
func OfClassic(contents cdm.Contents) Outline {
	global := attributesOf(contents.Groups[0].Attributes)
	objects := []Object{{Path: cdm.Root, Kind: Group, Traits: map[Trait]string{}, Attributes: global}}
	for _, d := range contents.Dimensions {
		length := d.Len
		if d.Unlimited {
			length = -1
		}
		objects = append(objects, dimension(d.Path(), ShapeText(codec.Shape{length})))
	}
	for _, v := range contents.Variables {
		var names []string
		most := v.Shape()
		for axis, d := range v.Dimensions {
			if names = append(names, d.Name); d.Unlimited {
				most[axis] = -1
			}
		}
		traits := map[Trait]string{
			Type: v.Type.String(), Shape: ShapeText(v.Shape()), MaxShape: ShapeText(most), Dimensions: listText(names),
		}
		objects = append(objects, Object{v.Path, Variable, traits, attributesOf(v.Attributes), v})
	}
	return Outline{Objects: objects}
}

func listText(names []string) string { return "(" + strings.Join(names, ", ") + ")" }

// dimension takes no number for an unlimited one, whose length is only that of its longest variable.
func dimension(path, length string) Object {
	return Object{Path: path, Kind: Dimension, Traits: map[Trait]string{Length: length}}
}

func attributesOf(list cdm.Attributes) (attributes []Attribute) {
	for _, a := range list {
		attributes = append(attributes, plainAttribute(a.Name, a.Value))
	}
	return attributes
}

// plainAttribute describes a value as NetCDF has it: characters, or a list of strings or numbers.
func plainAttribute(name string, v cdm.Value) Attribute {
	a := Attribute{Name: name, Type: v.Type.String(), Shape: fmt.Sprint(v.Len()), Elements: string(v.Bytes), Value: v}
	switch v.Type {
	case cdm.Char:
		a.Shape, a.Elements = "1", v.Text()
	case cdm.String:
		a.Elements = strings.Join(v.Strings, "\x00")
	}
	return a
}

// AsNetCDF turns the outline of a NetCDF-4 file's HDF5 objects into what a reader of NetCDF sees. Writers differ in
// how they spell that in HDF5. The result takes over the memory of o.
func (o Outline) AsNetCDF() Outline {
	var objects []Object
	byID := o.scalesByID()
	for _, object := range o.Objects {
		if object.Kind != Variable {
			object.simplifyAttributes()
			objects = append(objects, object)
			continue
		}
		object.Traits[Dimensions] = listText(object.dimensionPaths(byID))
		if object.isScale() {
			length, _, _ := strings.Cut(object.Traits[MaxShape], "x")
			objects = append(objects, dimension(object.Path, length))
			object.drop("CLASS", "NAME")
		}
		if object.Variable.Path != "" { // Otherwise the dataset only stands for the dimension.
			object.Path = object.Variable.Path
			object.simplifyAttributes()
			object.simplifyTypeAndFill()
			objects = append(objects, object)
		}
	}
	return Outline{Objects: objects}
}

func (o *Object) isScale() bool { return o.text("CLASS") == "DIMENSION_SCALE" }

// scalesByID returns the path of each dimension by its number. Old files leave out a number that follows the order.
func (o Outline) scalesByID() map[float64]string {
	paths := map[float64]string{}
	for _, object := range o.Objects {
		if object.isScale() {
			id := append(object.attribute("_Netcdf4Dimid").Value.Numbers(), float64(len(paths)))[0]
			paths[id] = object.Path
		}
	}
	return paths
}

// dimensionPaths goes by numbers for a coordinate variable of several axes, since HDF5 attaches no scale to a scale.
func (o *Object) dimensionPaths(byID map[float64]string) []string {
	if !o.isScale() {
		return o.attribute("DIMENSION_LIST").Links
	}
	paths := []string{o.Path}
	for axis, id := range o.attribute("_Netcdf4Coordinates").Value.Numbers() {
		if axis > 0 {
			paths = append(paths, byID[id])
		}
	}
	return paths
}

func (o *Object) simplifyAttributes() {
	o.drop("DIMENSION_LIST", "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties", "_nc3_strict")
	for i, a := range o.Attributes {
		if a.Value.Type != cdm.Other {
			o.Attributes[i] = plainAttribute(a.Name, a.Value)
		}
	}
}

// simplifyTypeAndFill keeps the dataset's own fill value only where _FillValue and NetCDF's default do not tell it.
func (o *Object) simplifyTypeAndFill() {
	v := o.Variable
	switch t := o.Traits[Type]; {
	case strings.HasPrefix(t, StringType(1)):
		o.Traits[Type] = cdm.Char.String()
	case strings.HasPrefix(t, StringType(0)):
		o.Traits[Type] = cdm.String.String()
	}
	isTold := v.Fill == nil || bytes.Equal(v.Fill.Bytes, v.Type.DefaultFill().Bytes) ||
		bytes.Equal(v.Fill.Bytes, v.Attributes.Get("_FillValue").Cast(v.Type).Bytes)
	if isTold && v.Type != cdm.Other {
		delete(o.Traits, Fill)
	}
}

// StringType starts the words for a type of strings of so many bytes, or with zero, of any length.
func StringType(size int) string {
	if size == 0 {
		return "variable-length string"
	}
	return fmt.Sprintf("%d-byte string", size)
}

// BigEndian starts the words for a type of numbers in that byte order.
const BigEndian = "big-endian "

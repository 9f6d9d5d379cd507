package cdm

import (
	"math"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
)

// A Value is the elements of an attribute or a variable, exactly as they are stored.
type Value struct {
	Type    Type     `json:"type"`
	Bytes   []byte   `json:"bytes,omitempty"` // little-endian
	Strings []string `json:"strings,omitempty"`
}

// Text returns the value that holds characters.
func Text(text string) Value { return Value{Type: Char, Bytes: []byte(text)} }

// Len returns the number of elements.
func (v Value) Len() int {
	if v.Type == String {
		return len(v.Strings)
	}
	return len(v.Bytes) / max(v.Type.Size(), 1)
}

// Numbers returns the elements, or nil if they are not numbers.
func (v Value) Numbers() (numbers []float64) {
	for i := 0; v.Type.IsNumber() && i < v.Len(); i++ {
		numbers = append(numbers, v.Type.Number(v.Bytes[i*v.Type.Size():]))
	}
	return numbers
}

// Text returns the value's characters or strings.
func (v Value) Text() string {
	if v.Type == Char {
		return strings.TrimRight(string(v.Bytes), "\x00")
	}
	return strings.Join(v.Strings, " ")
}

// Cast returns the value in another type. If that would change an element, it returns the zero Value.
func (v Value) Cast(t Type) Value {
	if v.Type == t {
		return v
	}
	if !v.Type.IsNumber() || !t.IsNumber() {
		return Value{}
	}
	cast := t.Of(v.Numbers()...)
	same := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	if !slices.EqualFunc(v.Numbers(), cast.Numbers(), same) {
		return Value{}
	}
	return cast
}

// Part returns a region of a value that has the given shape.
func (v Value) Part(shape codec.Shape, region codec.Region) Value {
	part, size := Value{Type: v.Type}, v.Type.Size()
	for index, n := range region.Runs(shape) {
		if v.Type == String {
			part.Strings = append(part.Strings, v.Strings[index:][:n]...)
		} else {
			part.Bytes = append(part.Bytes, v.Bytes[index*size:][:n*size]...)
		}
	}
	return part
}

// An Attribute is a named value.
type Attribute struct {
	Name string `json:"name"`
	Value
}

// Attributes are in the file's order.
type Attributes []Attribute

// Get returns the zero Value for an attribute that is absent.
func (a Attributes) Get(name string) Value {
	if at := slices.IndexFunc(a, func(a Attribute) bool { return a.Name == name }); at >= 0 {
		return a[at].Value
	}
	return Value{}
}

// Without returns a copy that lacks the named attributes.
func (a Attributes) Without(names ...string) Attributes {
	return slices.DeleteFunc(slices.Clone(a), func(a Attribute) bool { return slices.Contains(names, a.Name) })
}

// SetAside returns a copy in which the named attributes end in an underscore. No reader then acts on them, and a
// person can still see them.
func (a Attributes) SetAside(names ...string) Attributes {
	a = slices.Clone(a)
	for i := range a {
		if slices.Contains(names, a[i].Name) {
			a[i].Name += "_"
		}
	}
	return a
}

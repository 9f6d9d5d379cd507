package netcdf

import (
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/dynlib"
)

// A Type is an nc_type.
type Type int32

// The types that have a part to play here.
const (
	Char   Type = 2
	Float  Type = 5
	Double Type = 6
	String Type = 12
)

var types = [...]struct {
	name   string
	size   int
	signed bool
}{
	{"compound", 0, false}, {"int8", 1, true}, {"char", 1, false}, {"int16", 2, true}, {"int32", 4, true}, {"float32", 4, true}, {"float64", 8, true},
	{"uint8", 1, false}, {"uint16", 2, false}, {"uint32", 4, false}, {"int64", 8, true}, {"uint64", 8, false}, {"string", 8, false},
}

// index is zero for a type that a file defines.
func (t Type) index() int {
	if t < 0 || t > String {
		return 0
	}
	return int(t)
}

func (t Type) String() string { return types[t.index()].name }

// Size returns the bytes in an element, or zero for a type that a file defines.
func (t Type) Size() int { return types[t.index()].size }

// IsNumber reports whether the type is an integer or a float.
func (t Type) IsNumber() bool { return t.index() != 0 && t != Char && t != String }

// Number reads the element that starts data. With unsigned, a signed integer is read as if it were not.
func (t Type) Number(data []byte, unsigned bool) float64 {
	var word [8]byte
	copy(word[:], data[:t.Size()])
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*t.Size()
	switch {
	case t == Float:
		return float64(math.Float32frombits(uint32(bits)))
	case t == Double:
		return math.Float64frombits(bits)
	case types[t.index()].signed && !unsigned:
		return float64(int64(bits) << unused >> unused)
	}
	return float64(bits)
}

// A Value is the elements of an attribute or a variable, exactly as they are stored.
type Value struct {
	Type    Type     `json:"type"`
	Bytes   []byte   `json:"bytes,omitempty"` // little-endian
	Strings []string `json:"strings,omitempty"`
}

// Floats returns the value that holds numbers in a float type.
func Floats(t Type, numbers ...float64) Value {
	v := Value{Type: t}
	for _, x := range numbers {
		if t == Float {
			v.Bytes = binary.LittleEndian.AppendUint32(v.Bytes, math.Float32bits(float32(x)))
		} else {
			v.Bytes = binary.LittleEndian.AppendUint64(v.Bytes, math.Float64bits(x))
		}
	}
	return v
}

// Len returns the number of elements.
func (v Value) Len() int {
	if v.Type == String {
		return len(v.Strings)
	}
	return len(v.Bytes) / max(v.Type.Size(), 1)
}

// Numbers returns the elements, or nil if they are not numbers.
func (v Value) Numbers(unsigned bool) (numbers []float64) {
	for i := 0; v.Type.IsNumber() && i < v.Len(); i++ {
		numbers = append(numbers, v.Type.Number(v.Bytes[i*v.Type.Size():], unsigned))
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

// Part returns a region of a value that has the given shape.
func (v Value) Part(shape codec.Shape, region codec.Region) Value {
	part := Value{Type: v.Type}
	for index, n := range region.Runs(shape) {
		if size := v.Type.Size(); v.Type == String {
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

// get reads n elements with a call whose last argument receives them.
func (s *session) get(t Type, n int, name string, args ...any) Value {
	v := Value{Type: t}
	if t != String {
		v.Bytes = make([]byte, n*t.Size())
		s.call(name, append(args, first(v.Bytes))...)
		return v
	}
	texts := make([]uintptr, n)
	s.call(name, append(args, first(texts))...)
	for _, text := range texts {
		v.Strings = append(v.Strings, dynlib.Text(dynlib.Recast[*byte](text)))
	}
	s.call("nc_free_string", n, first(texts))
	return v
}

// put is the inverse of get.
func (s *session) put(v Value, name string, args ...any) {
	if v.Type != String {
		s.call(name, append(args, first(v.Bytes))...)
		return
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	texts := make([]unsafe.Pointer, len(v.Strings))
	for i, text := range v.Strings {
		texts[i] = first(append([]byte(text), 0))
		pinner.Pin(texts[i])
	}
	s.call(name, append(args, first(texts))...)
}

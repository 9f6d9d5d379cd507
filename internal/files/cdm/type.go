package cdm

import (
	"encoding/binary"
	"math"
)

// A Type is an element type, with NetCDF's number for it. Archives store these numbers.
type Type int32

// The types.
const (
	Other Type = iota // one that a file defines, such as a compound
	Int8
	Char
	Int16
	Int32
	Float
	Double
	Uint8
	Uint16
	Uint32
	Int64
	Uint64
	String
)

type typeInfo struct {
	name   string
	size   int
	signed bool
	fill   float64 // NetCDF's default
}

var types = [...]typeInfo{
	Other:  {"user-defined", 0, false, 0},
	Int8:   {"int8", 1, true, -127},
	Char:   {"char", 1, false, 0},
	Int16:  {"int16", 2, true, -32767},
	Int32:  {"int32", 4, true, -2147483647},
	Float:  {"float32", 4, true, 0x1.ep122},
	Double: {"float64", 8, true, 0x1.ep122},
	Uint8:  {"uint8", 1, false, math.MaxUint8},
	Uint16: {"uint16", 2, false, math.MaxUint16},
	Uint32: {"uint32", 4, false, math.MaxUint32},
	Int64:  {"int64", 8, true, 0},
	Uint64: {"uint64", 8, false, 0},
	String: {"string", 8, false, 0}, // In a C library's buffer, a string is a pointer.
}

func (t Type) info() typeInfo {
	if t < Other || t > String {
		t = Other
	}
	return types[t]
}

// Integer returns the integer type of a size in bytes, or Other if there is none.
func Integer(size int, signed bool) Type {
	for t := range String {
		if t.IsInteger() && t.Size() == size && t.info().signed == signed {
			return t
		}
	}
	return Other
}

func (t Type) String() string { return t.info().name }

// Size returns the bytes in an element, or zero for a type that a file defines.
func (t Type) Size() int { return t.info().size }

// IsFloat reports whether the type is Float or Double.
func (t Type) IsFloat() bool { return t == Float || t == Double }

// IsNumber reports whether the type is an integer or a float.
func (t Type) IsNumber() bool { return t.Size() > 0 && t != Char && t != String }

// IsInteger reports whether the type is an integer.
func (t Type) IsInteger() bool { return t.IsNumber() && !t.IsFloat() }

// Unsigned returns the unsigned twin of a signed integer type, and any other type as it is.
func (t Type) Unsigned() Type {
	if !t.IsInteger() {
		return t
	}
	return Integer(t.Size(), false)
}

// Number reads the element that starts data.
func (t Type) Number(data []byte) float64 {
	var word [8]byte
	copy(word[:], data[:t.Size()])
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*t.Size()
	switch {
	case t == Float:
		return float64(math.Float32frombits(uint32(bits)))
	case t == Double:
		return math.Float64frombits(bits)
	case t.info().signed:
		return float64(int64(bits) << unused >> unused)
	}
	return float64(bits)
}

// Of returns the value that holds numbers in this type, each rounded or wrapped as C would.
func (t Type) Of(numbers ...float64) Value {
	v := Value{Type: t}
	for _, x := range numbers {
		var bits uint64
		switch {
		case t == Float:
			bits = uint64(math.Float32bits(float32(x)))
		case t == Double:
			bits = math.Float64bits(x)
		case x < 0:
			bits = uint64(int64(x))
		default:
			bits = uint64(x)
		}
		v.Bytes = append(v.Bytes, binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()]...)
	}
	return v
}

// DefaultFill returns what NetCDF gives a point that was never written, if its variable has no _FillValue.
func (t Type) DefaultFill() Value {
	// A float64 cannot hold these two.
	switch t {
	case Int64:
		return Value{Type: t, Bytes: binary.LittleEndian.AppendUint64(nil, 1<<63+2)}
	case Uint64:
		return Value{Type: t, Bytes: binary.LittleEndian.AppendUint64(nil, math.MaxUint64-1)}
	}
	return t.Of(t.info().fill)
}

// Package arrayio reads arrays from files.
package arrayio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gosz/gosz/codec"
)

// A Hint is what the caller knows of a raw file. A zero type or shape is taken from the file's name.
type Hint struct {
	Type  codec.Type
	Shape codec.Shape
	Order ByteOrder
}

var containers = map[string]string{
	"\x93NUMPY": "a NumPy file", "\x89HDF\r\n\x1a\n": "an HDF5 or NetCDF-4 file", "\x89gsz\x01": "a gosz archive",
	"CDF\x01": "a NetCDF file", "CDF\x02": "a NetCDF file", "CDF\x05": "a NetCDF file",
}

// ReadRaw reads a file of values in C order. It refuses one that starts as a known container does.
//
// A name such as wmag_91x91x91.f32 gives the shape and the type. With a shape and no type, the size gives the type.
// With a type and no shape, the array has one axis. A size that disagrees with any of these is an error.
func ReadRaw(path string, hint Hint) (codec.Array, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return codec.Array{}, err
	}
	for signature, format := range containers {
		if bytes.HasPrefix(data, []byte(signature)) {
			return codec.Array{}, fmt.Errorf("%s is %s, not raw values", path, format)
		}
	}
	layout, err := describe(filepath.Base(path), len(data), hint)
	if err != nil {
		return codec.Array{}, fmt.Errorf("%s %w", path, err)
	}
	a := codec.Array{Type: layout.Type, Shape: layout.Shape, Data: data}
	if err := hint.Order.ToLittle(a); err != nil {
		return codec.Array{}, fmt.Errorf("%s %w", path, err)
	}
	return a, nil
}

// StatRaw returns the type and shape that [ReadRaw] would, from the size of a regular file.
func StatRaw(path string, hint Hint) (Hint, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Hint{}, err
	}
	if !info.Mode().IsRegular() {
		return Hint{}, fmt.Errorf("%s is not a regular file", path)
	}
	layout, err := describe(filepath.Base(path), int(info.Size()), hint)
	if err != nil {
		return Hint{}, fmt.Errorf("%s %w", path, err)
	}
	return layout, nil
}

var (
	// A lone number is not taken for an extent, since it is as likely to be a time step.
	extentsInName = regexp.MustCompile(`(?i)(?:^|[_.-])(\d+(?:x\d+)+)(?:[_.-]|$)`)
	extensions    = map[string]codec.Type{".f32": codec.Float32, ".f64": codec.Float64, ".d64": codec.Float64}
)

// TypeInName returns the type that a file's extension stands for, or zero.
func TypeInName(name string) codec.Type { return extensions[strings.ToLower(filepath.Ext(name))] }

// FieldName returns a file's name without its folder, its extension, and its shape if that ends it.
func FieldName(path string, shape codec.Shape) string {
	name := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(name)), "_"+shape.String()), name)
}

func describe(name string, size int, a Hint) (Hint, error) {
	if a.Type == 0 {
		a.Type = TypeInName(name)
	}
	source := "--shape"
	if match := extentsInName.FindStringSubmatch(name); a.Shape == nil && match != nil {
		shape, err := codec.ParseShape(match[1])
		if err != nil {
			return a, fmt.Errorf("has a name whose %w", err)
		}
		a.Shape, source = shape, "its name's shape"
	}
	if a.Type == 0 {
		if a.Shape == nil {
			return a, errors.New("does not say what it holds: give --shape and --type, or a name like field_100x500x500.f32")
		}
		if a.Type = codec.Float32; size > 0 && size == a.Shape.Len()*codec.Float64.Size() {
			a.Type = codec.Float64
		}
	}
	values := size / a.Type.Size()
	if size%a.Type.Size() != 0 {
		return a, fmt.Errorf("has %d bytes, which is not a whole number of %v values", size, a.Type)
	}
	if a.Shape == nil {
		a.Shape = codec.Shape{values}
	}
	if values != a.Shape.Len() {
		return a, fmt.Errorf("holds %d %v values, but %s %v needs %d", values, a.Type, source, a.Shape, a.Shape.Len())
	}
	return a, nil
}

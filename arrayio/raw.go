package arrayio

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
)

// openRaw takes a file as values in C order.
//
// A name such as wmag_91x91x91.f32 gives the shape and the type. With a shape and no type, the size gives the type.
// With a type and no shape, the array has one axis. A size that disagrees with any of these is an error.
func (f *File) openRaw(src source, start []byte, hint Hint) error {
	layout, err := describe(filepath.Base(f.Name), src.size, hint)
	if err != nil {
		return err
	}
	f.Type, f.Shape = layout.Type, layout.Shape
	if hint.Order == Unstated {
		sample := start
		if src.file != nil {
			if sample, err = spread(src.file, f.Type); err != nil {
				return fmt.Errorf("cannot be read: %w", err)
			}
		}
		if looksSwapped(sample, f.Type) {
			return errors.New("looks big-endian: give --endian big, or --endian little if it is not")
		}
	}
	f.values(src, 0, hint.Order)
	return nil
}

var (
	// A lone number is not taken for an extent, since it is as likely to be a time step.
	extentsInName = regexp.MustCompile(`(?i)(?:^|[_.-])(\d+(?:x\d+)+)(?:[_.-]|$)`)
	// SDRBench also writes CLDHGH_1_1800_3600.dat.
	numbersInName = regexp.MustCompile(`(?:_\d+){2,}\.`)
	integers      = regexp.MustCompile(`(?i)\.(u?)(?:i|int|)(8|16|32|64)$`)
	extensions    = map[string]codec.Type{
		".f32": codec.Float32, ".float32": codec.Float32, ".float": codec.Float32,
		".f64": codec.Float64, ".d64": codec.Float64, ".float64": codec.Float64, ".double": codec.Float64,
	}
)

// TypeInName returns the type that a file's extension stands for, or zero.
func TypeInName(name string) codec.Type { return extensions[strings.ToLower(filepath.Ext(name))] }

// FormatInName returns the format that a file's extension stands for.
func FormatInName(name string) Format {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".npy":
		return NumPy
	case ".nc", ".nc4", ".cdf", ".h5", ".hdf5":
		return NetCDF
	}
	return Raw
}

// IsArrayName reports whether a file's extension is one that arrays have.
func IsArrayName(name string) bool {
	return TypeInName(name) != 0 || FormatInName(name) != Raw || slices.Contains([]string{".dat", ".bin"}, strings.ToLower(filepath.Ext(name)))
}

// FieldName returns a file's name without its folder, its extension, and its shape if that ends it.
func FieldName(path string) string {
	name := filepath.Base(path)
	if !IsArrayName(name) {
		return name
	}
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	return cmp.Or(shapeAtEnd.ReplaceAllString(stem, ""), name)
}

var shapeAtEnd = regexp.MustCompile(`_(\d+(x\d+)+|\d{5,})$`)

// describe completes a hint from a name and a size, which is negative for a pipe.
func describe(name string, size int, a Hint) (Hint, error) {
	if match := integers.FindStringSubmatch(name); match != nil && a.Type == 0 && len(match[0]) > 1+len(match[2]) {
		return a, notFloats(strings.ToLower(match[1]) + "int" + match[2])
	}
	if format := FormatInName(name); format != Raw && a.Type == 0 && a.Shape == nil {
		return a, fmt.Errorf("does not begin as a %s file does", format)
	}
	a.Type = cmp.Or(a.Type, TypeInName(name))
	source := "shape"
	if match := extentsInName.FindStringSubmatch(name); a.Shape == nil && match != nil {
		shape, err := codec.ParseShape(match[1])
		if err != nil {
			return a, fmt.Errorf("has a name whose %w", err)
		}
		a.Shape, source = shape, "its name's shape"
	}
	if size < 0 && (a.Shape == nil || a.Type == 0) {
		return a, errors.New("is a pipe, whose length is not known beforehand: give --shape and --type")
	} else if size < 0 {
		return a, nil
	}
	if a.Shape == nil {
		a.Shape = shapeOfNumbers(name, size, a.Type)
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

// shapeOfNumbers returns the fewest numbers at the end of a name that account for a file's size, or nil.
func shapeOfNumbers(name string, size int, t codec.Type) codec.Shape {
	numbers := strings.Split(strings.Trim(numbersInName.FindString(name), "_."), "_")
	for _, width := range []codec.Type{cmp.Or(t, codec.Float32), cmp.Or(t, codec.Float64)} {
		for from := len(numbers) - 2; from >= 0; from-- {
			shape, err := codec.ParseShape(strings.Join(numbers[from:], "x"))
			// Without a type, a 2 ahead of the extents could as well be the other half of float64 values.
			if err == nil && shape.Len()*width.Size() == size && (t != 0 || shape[0] != 2) {
				return shape
			}
		}
	}
	return nil
}

package arrayio

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gosz/gosz/codec"
)

// openRaw takes a file as values in C order.
//
// A name such as wmag_91x91x91.f32 gives the shape and the type. With a shape and no type, the size gives the type.
// With a type and no shape, the array has one axis. A size that disagrees with any of these is an error.
func (f *File) openRaw(src source, hint Hint) error {
	name := filepath.Base(f.Name)
	layout, err := describe(name, src.size, hint)
	if err != nil {
		return err
	}
	f.Type, f.Shape = layout.Type, layout.Shape
	hint.Order = cmp.Or(hint.Order, orderInName(name))
	f.values(src, 0, hint.Order)
	if hint.Type != 0 && hint.Order != Unstated || f.Type.Size() == 1 {
		return nil // Nothing was left to guess.
	}
	named, _ := StatedType(name)
	s := newSniffer(f.Type, hint, named != 0)
	if f.At != nil {
		return s.checkFile(f.At, f.Size())
	}
	f.Stream = s.checkStream(f.Name, f.Stream)
	return nil
}

var (
	// A lone number is not taken for an extent, since it is as likely to be a time step.
	extentsInName = regexp.MustCompile(`(?i)(?:^|[_.-])(\d+(?:x\d+)+)(?:[_.-]|$)`)
	// SDRBench also writes CLDHGH_1_1800_3600.dat.
	numbersInName = regexp.MustCompile(`(?:_\d+){2,}\.`)
	// A short form such as u16 counts only at the end of a name. Elsewhere it may as well be a wind at some level.
	typeInStem = regexp.MustCompile(`(?i)[_.-]([ui](?:8|16|32|64)|b?f16)(?:\.raw|\.bin|\.dat)?$|` +
		`(?:^|[_.-])(u?int(?:8|16|32|64)|b?float16|complex(?:64|128))(?:_t|le|(be))?(?:[_.-]|$)`)
	extensions = map[string]codec.Type{".float": codec.Float32, ".d64": codec.Float64}
)

// TypeInName returns the type that a file's extension stands for, or zero.
func TypeInName(name string) codec.Type {
	extension := strings.ToLower(filepath.Ext(name))
	t, _ := codec.ParseType(strings.TrimPrefix(extension, ".")) // It is zero for any other word.
	return cmp.Or(t, extensions[extension])
}

// StatedType is [TypeInName], and also reads a raw file's type from the rest of its name, as in ct_100x100_int16.raw.
// It fails for integers of 64 bits.
func StatedType(name string) (codec.Type, error) {
	match := typeInStem.FindStringSubmatch(filepath.Base(name))
	if t := TypeInName(name); t != 0 || match == nil {
		return t, nil
	}
	return codec.ParseType(match[1] + match[2])
}

// orderInName returns the byte order that a name such as dem_int16be.raw states.
func orderInName(name string) ByteOrder {
	if match := typeInStem.FindStringSubmatch(name); match != nil && match[3] != "" && TypeInName(name) == 0 {
		return Big
	}
	return Unstated
}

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
	extension := strings.ToLower(filepath.Ext(name))
	return TypeInName(name) != 0 || FormatInName(name) != Raw || extension == ".dat" || extension == ".bin"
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
func describe(name string, size int, hint Hint) (Hint, error) {
	named, err := StatedType(name)
	if err != nil && hint.Type == 0 {
		return hint, fmt.Errorf("has a name that states its type, but %w: if the name is wrong, give --type", err)
	}
	if format := FormatInName(name); format != Raw && hint.Type == 0 && hint.Shape == nil {
		return hint, fmt.Errorf("does not begin as a %s file does", format)
	}
	t, shape, origin := cmp.Or(hint.Type, named), hint.Shape, "shape"
	if match := extentsInName.FindStringSubmatch(name); shape == nil && match != nil {
		extents, err := codec.ParseShape(match[1])
		if err != nil {
			return hint, fmt.Errorf("has a name whose %w", err)
		}
		shape, origin = extents, "its name's shape"
	}
	if size < 0 {
		if shape == nil || t == 0 {
			return hint, errors.New("is a pipe, whose length is not known beforehand: give --shape and --type")
		}
		hint.Type, hint.Shape = t, shape
		return hint, nil
	}
	if shape == nil {
		shape = shapeOfNumbers(name, size, t)
	}
	switch {
	case t != 0:
	case shape == nil:
		return hint, errors.New("does not say what it holds: " +
			"give --shape and --type, or a name like field_100x500x500.f32")
	case size > 0 && size == shape.Len()*codec.Float64.Size():
		t = codec.Float64
	default:
		t = codec.Float32
	}
	if size%t.Size() != 0 {
		return hint, fmt.Errorf("has %d bytes, which is not a whole number of %v values", size, t)
	}
	count := size / t.Size()
	if shape == nil {
		shape = codec.Shape{count}
	}
	if count != shape.Len() {
		return hint, fmt.Errorf("holds %d %v values, but %s %v needs %d", count, t, origin, shape, shape.Len())
	}
	hint.Type, hint.Shape = t, shape
	return hint, nil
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

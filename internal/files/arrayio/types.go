package arrayio

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/frame"
)

// elementType returns the type that a name such as "int16" stands for. Its error is the rest of a sentence.
func elementType(name string) (codec.Type, error) {
	t, err := codec.ParseType(name)
	if err != nil || name != longName(t) {
		return 0, fmt.Errorf("holds %s values, but only floats and complex numbers of up to 64 bits a part, "+
			"and integers of up to 32 bits, can be compressed", name)
	}
	return t, nil
}

var longKinds = map[string]string{"f": "float", "bf": "bfloat", "c": "complex", "i": "int", "u": "uint"}

// longName returns the name that NumPy has for a type.
func longName(t codec.Type) string {
	return fmt.Sprint(longKinds[strings.TrimRight(t.String(), "0123456789")], 8*t.Size())
}

// storedType returns the type in which a NetCDF file holds elements, which for floats of 16 bits is a wider one.
// For complex numbers it is that of a part.
func storedType(t codec.Type) cdm.Type {
	switch {
	case t.IsInteger():
		return cdm.Integer(t.Size(), !strings.HasPrefix(t.String(), "u"))
	case t.Wide() == codec.Float32:
		return cdm.Float
	}
	return cdm.Double
}

// A widener passes whole elements on as floats of their [codec.Type.Wide].
type widener struct {
	io.WriteCloser
	t codec.Type
}

func (w widener) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, pieceSize) {
		if _, err := w.WriteCloser.Write(codec.Array{Type: w.t, Data: piece}.Widened().Data); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

// heldBy leaves out the fill values that no element of a type can equal, such as NetCDF's default in a float16.
func heldBy(t codec.Type, fills []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(fills), func(fill float64) bool {
		_, err := frame.DeclareFills(t, []float64{fill})
		return err != nil
	})
}

// chooseTyped is [choose], and also returns the variable's type if only HDF5 has it: a 16-bit float or a complex one.
func chooseTyped(file cdm.File, name string) (cdm.Variable, codec.Type, error) {
	v, err := choose(file.Contents(), name)
	plain, isHDF5 := file.(*hdf5.File)
	if !isHDF5 {
		return v, 0, err
	}
	if err != nil || !holdsFloats(v) {
		v, err = choose(withComplex(plain), name)
	}
	if err != nil {
		return v, 0, err
	}
	own, err := plain.OwnType(v)
	return v, own, err
}

// withComplex returns a file's contents, in which each complex variable passes for one of its parts' type.
func withComplex(file *hdf5.File) cdm.Contents {
	contents := file.Contents()
	contents.Variables = slices.Clone(contents.Variables)
	for i, v := range contents.Variables {
		if v.Type != cdm.Other {
			continue
		}
		// One that cannot be opened keeps its problem.
		if own, _ := file.OwnType(v); own.IsComplex() {
			contents.Variables[i].Type, contents.Variables[i].Problem = storedType(own), nil
		}
	}
	return contents
}

// ownReader returns the function that fills data with a variable's elements from number `index` on, in their own type.
func (f *File) ownReader(file *hdf5.File, v cdm.Variable, t codec.Type) func(data []byte, index int) error {
	readBox := f.spooled(v, t.Size(), file.ReadOwn)
	// The bytes of an element make one more axis, which every box takes whole.
	bytes := cdm.Variable{Dimensions: append(slices.Clip(v.Dimensions), cdm.Dimension{Len: t.Size()})}
	bytes.Type = cdm.Uint8
	return func(data []byte, index int) error {
		for box, part := range bytes.Boxes(data, index*t.Size()) {
			if err := readBox(box[:len(v.Dimensions)], part); err != nil {
				return fmt.Errorf("variable %s: %w", v.Path, err)
			}
		}
		return nil
	}
}

// complexFill returns the finite parts of a complex dataset's fill value, for which NetCDF's data model has no place.
// A fill value of zero is only HDF5's default.
func complexFill(file *hdf5.File, v cdm.Variable, t codec.Type) (parts []float64, err error) {
	fill, err := file.OwnFill(v)
	if !slices.ContainsFunc(fill, func(b byte) bool { return b != 0 }) {
		return nil, err
	}
	for i := range 2 {
		if x := (codec.Array{Type: t.Wide(), Data: fill}).At(i); x-x == 0 {
			parts = append(parts, x)
		}
	}
	return parts, err
}

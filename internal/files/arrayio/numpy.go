package arrayio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
)

// A .npy file is the magic, two bytes of version, the header's length, the header and the values.
const (
	numpyMagic     = "\x93NUMPY"
	numpyAlignment = 64 // of the values
	maxNumPyHeader = 1 << 20
)

// The header is a Python dictionary.
var (
	// A type is a byte order, a kind and a width, as in '<f4', or else a list of fields.
	numpyType    = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([A-Za-z])(\d*)[^'"]*['"]|\[)`)
	numpyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	// Python 2 wrote an L after a long extent.
	numpyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
)

func (f *File) openNumPy(src source, hint Hint) error {
	f.Format = NumPy
	header, offset, err := readNumPyHeader(src.stream)
	if err != nil {
		return err
	}
	order, err := f.parseNumPyHeader(header, hint.Type)
	if err != nil {
		return err
	}
	if src.size >= 0 && src.size-offset != f.Size() {
		return fmt.Errorf("has %d bytes of values, but its %v %v values need %d",
			src.size-offset, f.Extents(), f.Type, f.Size())
	}
	if hint.Order != Unstated && hint.Order != order && f.Type.Size() > 1 {
		return errors.New("states its own byte order, which --endian contradicts")
	}
	f.values(src, offset, order)
	return nil
}

// parseNumPyHeader sets the file's type and shape, and returns its byte order.
func (f *File) parseNumPyHeader(header string, hinted codec.Type) (_ ByteOrder, err error) {
	kind := numpyType.FindStringSubmatch(header)
	fortran := numpyFortran.FindStringSubmatch(header)
	extents := numpyShape.FindStringSubmatch(header)
	if kind == nil || fortran == nil || extents == nil {
		return Unstated, errors.New("has a NumPy header that lacks the type, the order or the shape")
	}
	switch name := numpyTypeName(kind[2], kind[3]); {
	case name == numpyBFloat && hinted == codec.BFloat16:
		f.Type = hinted
	case name == numpyBFloat:
		return Unstated, errors.New("does not say what its elements of two bytes are: for bfloat16, give --type bf16")
	default:
		if f.Type, err = elementType(name); err != nil {
			return Unstated, err
		}
	}
	shape := codec.Shape{}
	if list := strings.TrimSpace(strings.ReplaceAll(extents[1], "L", "")); list != "" {
		if shape, err = codec.ParseShape(list); err != nil {
			return Unstated, fmt.Errorf("has a header in which %w", err)
		}
	}
	f.Fortran = fortran[1] == "True"
	f.Shape = axes.Owned(shape, f.Fortran)
	if kind[1] == ">" {
		return Big, nil
	}
	return Little, nil
}

var numpyNumbers = map[string]string{"i": "int", "u": "uint", "f": "float", "c": "complex"}

// numpyTypeName returns the name that users know for a kind and a width in bytes.
func numpyTypeName(kind, width string) string {
	if bytes, err := strconv.Atoi(width); err == nil && numpyNumbers[kind] != "" {
		return numpyNumbers[kind] + strconv.Itoa(8*bytes)
	}
	switch kind {
	case "":
		return "structured"
	case "b":
		return "bool"
	case "O":
		return "object"
	}
	return kind + width
}

// numpyBFloat is how NumPy saves the bfloat16 of ml_dtypes and JAX: as two bytes that it knows nothing about.
const numpyBFloat = "V2"

func numpyDescription(t codec.Type) string {
	switch {
	case t == codec.BFloat16:
		return "<" + numpyBFloat
	case t.Size() == 1:
		return "|" + t.String()[:1] + "1"
	}
	return fmt.Sprint("<", t.String()[:1], t.Size())
}

// readNumPyHeader returns the dictionary, and the bytes ahead of the values.
func readNumPyHeader(r io.Reader) (string, int, error) {
	errCut := errors.New("is truncated inside its NumPy header")
	start := make([]byte, len(numpyMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil {
		return "", 0, errCut
	}
	version := start[len(numpyMagic)]
	if version < 1 || version > 3 {
		return "", 0, fmt.Errorf("has NumPy format %d, but gosz reads 1 to 3", version)
	}
	length, lengthSize := make([]byte, 4), 4
	if version == 1 {
		lengthSize = 2
	}
	if _, err := io.ReadFull(r, length[:lengthSize]); err != nil {
		return "", 0, errCut
	}
	size := binary.LittleEndian.Uint32(length)
	if size > maxNumPyHeader {
		return "", 0, fmt.Errorf("has a NumPy header past the limit of %d bytes", maxNumPyHeader)
	}
	header := make([]byte, size)
	if _, err := io.ReadFull(r, header); err != nil {
		return "", 0, errCut
	}
	return string(header), len(start) + lengthSize + len(header), nil
}

// NumPyHeader returns what goes ahead of little-endian values in a .npy file. The shape is in memory order.
func NumPyHeader(t codec.Type, shape codec.Shape, fortran bool) []byte {
	var extents []string
	for _, extent := range axes.Owned(shape, fortran) {
		extents = append(extents, fmt.Sprint(extent, ",")) // A tuple of one needs its comma.
	}
	order := "False"
	if fortran {
		order = "True"
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }",
		numpyDescription(t), order, strings.Join(extents, " "))
	const start, lengthSize = numpyMagic + "\x01\x00", 2
	for (len(start)+lengthSize+len(text)+len("\n"))%numpyAlignment != 0 {
		text += " "
	}
	text += "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}

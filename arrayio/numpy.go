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
)

const numpyMagic, maxNumPyHeader = "\x93NUMPY", 1 << 20

// The header is a Python dictionary. Python 2 wrote an L after a long extent.
var (
	numpyType    = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([A-Za-z])(\d*)[^'"]*['"]|\[)`)
	numpyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	numpyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	numpyKinds   = map[string]string{"i": "int", "u": "uint", "f": "float", "c": "complex"}
)

func (f *File) openNumPy(src source, hint Hint) error {
	header, size, err := readNumPyHeader(src.stream)
	if err != nil {
		return err
	}
	kind, order, extents := numpyType.FindStringSubmatch(header), numpyFortran.FindStringSubmatch(header), numpyShape.FindStringSubmatch(header)
	if kind == nil || order == nil || extents == nil {
		return errors.New("has a NumPy header that lacks the type, the order or the shape")
	}
	width, _ := strconv.Atoi(kind[3]) // A type with no width is refused below.
	if f.Format, f.Type = NumPy, codec.Type(width); kind[2] != "f" || width != 4 && width != 8 {
		name := map[string]string{"": "structured", "b": "bool", "O": "object"}[kind[2]]
		if stem := numpyKinds[kind[2]]; stem != "" {
			name = stem + strconv.Itoa(8*width)
		} else if name == "" {
			name = kind[2] + kind[3]
		}
		return notFloats(name)
	}
	shape := codec.Shape{}
	if list := strings.TrimSpace(strings.ReplaceAll(extents[1], "L", "")); list != "" {
		if shape, err = codec.ParseShape(list); err != nil {
			return fmt.Errorf("has a header in which %w", err)
		}
	}
	f.Fortran = order[1] == "True"
	if f.Shape = Owned(shape, f.Fortran); src.size >= 0 && src.size-size != f.Size() {
		return fmt.Errorf("has %d bytes of values, but its %v %v values need %d", src.size-size, shape, f.Type, f.Size())
	}
	own := map[bool]ByteOrder{false: Little, true: Big}[kind[1] == ">"]
	if hint.Order != Unstated && hint.Order != own {
		return errors.New("states its own byte order, which --endian contradicts")
	}
	f.values(src, size, own)
	return nil
}

func notFloats(name string) error {
	return fmt.Errorf("holds %s values, but only float32 and float64 can be compressed", name)
}

// readNumPyHeader returns the dictionary, and the bytes ahead of the values.
func readNumPyHeader(r io.Reader) (string, int, error) {
	errCut := errors.New("is truncated inside its NumPy header")
	start, length := make([]byte, len(numpyMagic)+2), make([]byte, 4)
	if _, err := io.ReadFull(r, start); err != nil {
		return "", 0, errCut
	}
	version := int(start[len(numpyMagic)])
	if version < 1 || version > 3 {
		return "", 0, fmt.Errorf("has NumPy format %d, but gosz reads 1 to 3", version)
	}
	width := 2 * min(version, 2)
	if _, err := io.ReadFull(r, length[:width]); err != nil {
		return "", 0, errCut
	}
	if binary.LittleEndian.Uint32(length) > maxNumPyHeader {
		return "", 0, fmt.Errorf("has a NumPy header past the limit of %d bytes", maxNumPyHeader)
	}
	header := make([]byte, binary.LittleEndian.Uint32(length))
	if _, err := io.ReadFull(r, header); err != nil {
		return "", 0, errCut
	}
	return string(header), len(start) + width + len(header), nil
}

// NumPyHeader returns what goes ahead of little-endian values in a .npy file. The shape is in memory order.
func NumPyHeader(t codec.Type, shape codec.Shape, fortran bool) []byte {
	var extents strings.Builder
	for _, extent := range Owned(shape, fortran) {
		fmt.Fprintf(&extents, "%d, ", extent)
	}
	order := map[bool]string{false: "False", true: "True"}[fortran]
	text := fmt.Sprintf("{'descr': '<f%d', 'fortran_order': %s, 'shape': (%s), }", t.Size(), order, strings.TrimSpace(extents.String()))
	text += strings.Repeat(" ", -(len(numpyMagic)+4+len(text)+1)&63) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(numpyMagic+"\x01\x00"), uint16(len(text))), text...)
}

package netcdf

import (
	"fmt"
	"os"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A classicLayout is the widths of the header's fields in one of the classic formats, in bytes.
type classicLayout struct{ count, offset int }

var classicLayouts = map[int32]classicLayout{formatClassic: {4, 4}, formatOffset64: {4, 8}, formatCDF5: {8, 8}}

// tagSize is the bytes in the magic number, in the tag that starts a list, and in a type.
const tagSize = 4

// checkSize finds a classic file that is cut short, for whose missing part the library would give zeros.
func (f *file) checkSize(s *session, name string) {
	var format int32
	s.call("nc_inq_format", f.id, dynlib.To(&format))
	layout, ok := classicLayouts[format]
	if !ok {
		return
	}
	info, err := os.Stat(name)
	if err != nil {
		s.fail(err)
		return
	}
	if least := layout.leastSize(f); int(info.Size()) < least {
		s.fail(fmt.Errorf("the file is truncated: it has %d bytes, but its variables need at least %d",
			info.Size(), least))
	}
}

// leastSize adds up the header and the data, without the padding that a writer may leave.
func (l classicLayout) leastSize(f *file) int {
	// The magic number, the number of records, and the starts of the lists of dimensions and of variables.
	size := 3*(tagSize+l.count) + l.attributes(f.contents.Groups[0].Attributes)
	for _, d := range f.dimensions {
		size += l.counted(len(d.Name)) + l.count
	}
	for _, v := range f.contents.Variables {
		// The name, the rank, the dimensions' IDs, the attributes, the type, the data's size and its offset.
		size += l.counted(len(v.Path)) + l.count*(1+len(v.Dimensions)) + l.attributes(v.Attributes)
		size += tagSize + l.count + l.offset + v.Shape().Len()*v.Type.Size()
	}
	return size
}

func (l classicLayout) attributes(list cdm.Attributes) int {
	size := tagSize + l.count
	for _, a := range list {
		size += l.counted(len(a.Name)) + tagSize + l.counted(len(a.Bytes))
	}
	return size
}

// counted returns the room for a count and then so many bytes, which are padded to a multiple of four.
func (l classicLayout) counted(bytes int) int { return l.count + (bytes+3)&^3 }

package hdf5

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/raw"
)

// The IDs of filters.
const (
	DeflateFilter  = 1
	ShuffleFilter  = 2
	ChecksumFilter = 3
	GoszFilter     = 47057
	lzfFilter      = 32000 // h5py has it built in, so its users have no plugin for it
)

// A Filter is one step of a dataset's pipeline.
type Filter struct {
	ID         int
	Parameters []uint32
}

// A filterClass is an H5Z_class2_t.
type filterClass struct {
	version, id            int32
	hasEncoder, hasDecoder int32
	name                   *byte
	_                      [2]uintptr // callbacks for a dataset that is being created
	filter                 uintptr
}

// These are variables because the library keeps the pointers.
var lzfName, goszName = []byte("lzf\x00"), []byte("gosz\x00")

// filterFailure is why a filter of ours last failed, which the library does not pass on. Only its thread uses it.
var filterFailure error

// register gives the library a filter that only decodes. Chunks are encoded beforehand, and written directly.
func (s *session) register(id int32, name []byte, decode func(stored []byte, parameters []uint32) ([]byte, error)) {
	if s.err != nil {
		return
	}
	const reverse = 0x100 // H5Z_FLAG_REVERSE
	library := s.library
	// A filter replaces the buffer, and returns the new length, or zero on failure.
	filter := func(flags uintptr, count int, parameters *uint32, length int, capacity *int, buffer *uintptr) int {
		if flags&reverse == 0 {
			return 0
		}
		data, err := decode(unsafe.Slice(dynlib.Recast[*byte](*buffer), length), unsafe.Slice(parameters, count))
		filterFailure = err
		if err != nil || len(data) == 0 {
			return 0
		}
		memory, err := library.Call("H5resize_memory", *buffer, len(data))
		if err != nil || memory == 0 {
			return 0
		}
		*buffer, *capacity = memory, len(data)
		return copy(unsafe.Slice(dynlib.Recast[*byte](memory), len(data)), data)
	}
	class := filterClass{
		version: 1, id: id, hasEncoder: 1, hasDecoder: 1, name: &name[0], filter: dynlib.Callback(filter),
	}
	s.call("H5Zregister", dynlib.To(&class))
}

// goszWords is the start of the parameters of gosz's filter, as bindings/hdf5/parameters.h lays them out.
// The numbers of any mask follow.
type goszWords struct {
	form, codec, digits             uint32
	places                          int32
	elementType, bigEndian, hasFill uint32
	fill                            [2]uint32
	shape                           [3]uint32
}

// filterCodecs are in the order of their numbers in those parameters.
var filterCodecs = []string{"cuszp", "fzgpu", "cusz", "cuszplus", "lpc"}

func decodeGosz(stored []byte, parameters []uint32) ([]byte, error) {
	all := raw.Cast[goszWords](raw.View[byte](parameters))
	if len(all) == 0 {
		return nil, errors.New("the parameters of gosz's filter are cut short")
	}
	words := all[0]
	shape := codec.Shape{int(words.shape[0]), int(words.shape[1]), int(words.shape[2])}
	const widest = 16
	chunk, err := gosz.DecompressArray(stored, gosz.WithDevice(gosz.CPU()), gosz.WithDecodedLimit(widest*shape.Len()))
	if err != nil {
		return nil, err
	}
	if !slices.Equal(chunk.Shape, shape) || uint32(chunk.Type) != words.elementType {
		return nil, errors.New("a chunk is not of the dataset's type and shape")
	}
	if words.bigEndian != 0 {
		size := chunk.Type.Size()
		if chunk.Type == codec.Complex64 || chunk.Type == codec.Complex128 {
			size /= 2
		}
		Swap(chunk.Data, size)
	}
	return chunk.Data, nil
}

// Swap turns elements of so many bytes from one byte order to the other.
func Swap(data []byte, size int) {
	for element := range slices.Chunk(data, size) {
		slices.Reverse(element)
	}
}

// Fold returns the shape of the archive that holds a chunk: its two fastest axes that are longer than one, and the
// product of the rest.
func Fold(chunk codec.Shape) codec.Shape {
	folded, at := codec.Shape{1, 1, 1}, 2
	for _, extent := range slices.Backward(chunk) {
		folded[at] *= extent
		if extent > 1 && at > 0 {
			at--
		}
	}
	return folded
}

// FilterBound rounds an absolute bound down to the nine digits that the filter's parameters hold. The plug-in must
// quantize as the chunks were quantized, or rewriting one would lose more.
func FilterBound(bound float64) float64 {
	digits, places := decimal(bound)
	bound, _ = strconv.ParseFloat(fmt.Sprintf("%de%d", digits, -places), 64) // It is no greater than before.
	return bound
}

func decimal(x float64) (digits uint32, places int32) {
	const most = 9
	text, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	text = strings.Replace(text, ".", "", 1)
	text = text[:min(len(text), most)]
	number, _ := strconv.Atoi(text) // FormatFloat wrote both.
	exponent, _ := strconv.Atoi(power)
	return uint32(number), int32(len(text) - 1 - exponent)
}

// GoszFilterFor returns the filter for a dataset whose chunks are archives of a job. The parameters tell the plug-in
// how to write to it later. Where they cannot describe the job, they make the plug-in lose nothing.
func GoszFilterFor(job codec.Job, stored Storage, ownFill []float64) Filter {
	const plainForm, maxMaskFills = 1, 2
	words := goszWords{form: plainForm, elementType: uint32(job.Type)}
	for axis, extent := range job.Shape {
		words.shape[axis] = uint32(extent)
	}
	if stored.BigEndian {
		words.bigEndian = 1
	}
	if len(ownFill) > 0 {
		words.hasFill, words.fill = 1, [2]uint32(raw.View[uint32](ownFill))
	}
	fills := slices.DeleteFunc(slices.Clone(job.Fills), func(x float64) bool {
		return slices.Contains(ownFill, x) || codec.IsMissingCode(job.Type, x)
	})
	var mask []float64
	number := slices.Index(filterCodecs, job.Codec.Info().Name)
	if number < 0 || job.Bound.Mode != codec.Absolute || len(fills) > maxMaskFills {
		words.digits, words.places = decimal(math.SmallestNonzeroFloat64)
	} else {
		words.codec = uint32(number)
		words.digits, words.places = decimal(job.Bound.Value)
		if job.Valid != nil {
			mask = append([]float64{job.Valid.Min, job.Valid.Max}, fills...)
		} else if len(fills) > 0 {
			mask = append([]float64{math.Inf(-1), math.Inf(1)}, fills...)
		}
	}
	return Filter{GoszFilter, slices.Concat(raw.View[uint32](raw.BytesOf(&words)), raw.View[uint32](mask))}
}

package peers

import (
	"errors"
	"runtime"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/folding"
)

var zfp struct {
	openStream             func(bits uintptr) uintptr
	openBits               func(buffer *byte, size int) uintptr
	setBits                func(stream, bits uintptr)
	setAccuracy            func(stream uintptr, tolerance float64) float64
	fields                 [4]func(values *byte, t, nx, ny, nz, nw int) uintptr
	maximumSize            func(stream, field uintptr) int
	compress, decompress   func(stream, field uintptr) int
	rewind                 func(stream uintptr)
	closeStream, closeBits func(uintptr)
	freeField              func(uintptr)
}

// LoadZFP returns the loader's error if libzfp is not installed.
var LoadZFP = sync.OnceValue(func() error {
	return dynlib.Search{Variable: "GOSZ_LIBZFP", Stems: []string{"libzfp"}, Versions: []int{1}}.Bind(map[string]any{
		"zfp_stream_open": &zfp.openStream, "stream_open": &zfp.openBits, "zfp_stream_set_bit_stream": &zfp.setBits,
		"zfp_stream_set_accuracy": &zfp.setAccuracy, "zfp_stream_maximum_size": &zfp.maximumSize,
		"zfp_field_1d": &zfp.fields[0], "zfp_field_2d": &zfp.fields[1],
		"zfp_field_3d": &zfp.fields[2], "zfp_field_4d": &zfp.fields[3],
		"zfp_compress": &zfp.compress, "zfp_decompress": &zfp.decompress, "zfp_stream_rewind": &zfp.rewind,
		"zfp_stream_close": &zfp.closeStream, "stream_close": &zfp.closeBits, "zfp_field_free": &zfp.freeField,
	})
})

type zfpTrip struct {
	pinner                       runtime.Pinner
	stream, bits, array, decoded uintptr
}

// ZFP returns a trip through zfp's accuracy mode, on one core. Its stream has no header.
func ZFP(a, decoded codec.Array, bound float64) (Trip, error) {
	if err := errors.Join(LoadZFP(), checkArray("zfp", a)); err != nil {
		return nil, err
	}
	// zfp has up to four axes, from the fastest. A function for fewer ignores the other arguments.
	extents, rank := [4]int{1, 1, 1, 1}, 0
	for axis, extent := range folding.Extents(a.Shape) {
		rank = min(axis, len(extents)-1)
		extents[rank] *= extent
	}
	const zfpFloat, zfpDouble = 3, 4
	element := zfpFloat
	if a.Type == codec.Float64 {
		element = zfpDouble
	}
	t := &zfpTrip{stream: zfp.openStream(0)}
	fieldOf := func(data []byte) uintptr {
		t.pinner.Pin(&data[0])
		return zfp.fields[rank](&data[0], element, extents[0], extents[1], extents[2], extents[3])
	}
	t.array, t.decoded = fieldOf(a.Data), fieldOf(decoded.Data)
	zfp.setAccuracy(t.stream, bound)
	buffer := make([]byte, zfp.maximumSize(t.stream, t.array))
	t.pinner.Pin(&buffer[0])
	t.bits = zfp.openBits(&buffer[0], len(buffer))
	zfp.setBits(t.stream, t.bits)
	return t, nil
}

func (t *zfpTrip) run(direction func(stream, field uintptr) int, field uintptr) (int, error) {
	zfp.rewind(t.stream)
	if size := direction(t.stream, field); size > 0 {
		return size, nil
	}
	return 0, errors.New("zfp has failed, and gives no reason")
}

func (t *zfpTrip) Compress() (int, error) { return t.run(zfp.compress, t.array) }

func (t *zfpTrip) Decompress() error {
	_, err := t.run(zfp.decompress, t.decoded)
	return err
}

func (t *zfpTrip) Close() error {
	zfp.freeField(t.array)
	zfp.freeField(t.decoded)
	zfp.closeStream(t.stream)
	zfp.closeBits(t.bits)
	t.pinner.Unpin()
	return nil
}

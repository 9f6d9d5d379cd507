package peers

import (
	"errors"
	"runtime"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/folding"
)

var zfp struct {
	openStream           func(bits uintptr) uintptr
	openBits             func(buffer *byte, size int) uintptr
	setBits              func(stream, bits uintptr)
	setAccuracy          func(stream uintptr, tolerance float64) float64
	fields               [4]func(values *byte, t, nx, ny, nz, nw int) uintptr
	maximumSize          func(stream, field uintptr) int
	compress, decompress func(stream, field uintptr) int
	rewind               func(stream uintptr)
}

// loadZFP returns the loader's error if libzfp is not installed.
func loadZFP() error {
	return dynlib.Search{Variable: "GOSZ_LIBZFP", Stems: []string{"libzfp"}, Versions: []int{1}}.Bind(map[string]any{
		"zfp_stream_open": &zfp.openStream, "stream_open": &zfp.openBits, "zfp_stream_set_bit_stream": &zfp.setBits,
		"zfp_stream_set_accuracy": &zfp.setAccuracy, "zfp_stream_maximum_size": &zfp.maximumSize,
		"zfp_field_1d": &zfp.fields[0], "zfp_field_2d": &zfp.fields[1],
		"zfp_field_3d": &zfp.fields[2], "zfp_field_4d": &zfp.fields[3],
		"zfp_compress": &zfp.compress, "zfp_decompress": &zfp.decompress, "zfp_stream_rewind": &zfp.rewind,
	})
}

// openZFP returns a trip through zfp's accuracy mode. Its stream has no header.
func openZFP(job Job) (Trip, error) {
	if err := job.check("zfp"); err != nil {
		return nil, err
	}
	return startTeam(job, task{}, "zfp:mode=accuracy")
}

type zfpTrip struct {
	pinner                 runtime.Pinner
	stream, array, decoded uintptr
}

func newZFPTrip(work task, a, decoded codec.Array) (libraryTrip, error) {
	// zfp has up to four axes, from the fastest. A function for fewer ignores the other arguments.
	var extents [4]int
	rank := max(folding.Into(extents[:], a.Shape)-1, 0)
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
	zfp.setAccuracy(t.stream, work.Bound)
	buffer := make([]byte, zfp.maximumSize(t.stream, t.array))
	t.pinner.Pin(&buffer[0])
	zfp.setBits(t.stream, zfp.openBits(&buffer[0], len(buffer)))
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

package repack

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/adler32"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/files/hdf5"
)

// statedLevel is the level that the library uses if it rewrites a chunk.
const statedLevel = 5

// shuffledSize returns the size of the elements to shuffle. Text and records gain nothing by it, and get 1.
func (v *variable) shuffledSize() int {
	if v.Variable.Type.IsNumber() {
		return v.ElementSize
	}
	return 1
}

// deflateFilters returns the filters that [deflate] stands in for.
func deflateFilters(size int) (filters []hdf5.Filter) {
	if size > 1 {
		filters = append(filters, hdf5.Filter{ID: hdf5.ShuffleFilter, Parameters: []uint32{uint32(size)}})
	}
	return append(filters, hdf5.Filter{ID: hdf5.DeflateFilter, Parameters: []uint32{statedLevel}})
}

// deflate returns a chunk as HDF5's shuffle and deflate store it: a zlib stream of the elements' first bytes, then
// their second bytes, and so on.
//
// Those planes differ as noise does from a constant, so each gets blocks of its own, by the method that suits it.
func deflate(data []byte, size int) ([]byte, error) {
	const header, lastBlock, leastPlane = "\x78\x9c", "\x03\x00", 512
	n := len(data) / size
	planes := make([]byte, len(data))
	lossless.Shuffle(planes, data, size)
	if n < leastPlane {
		n = len(planes)
	}
	out := []byte(header)
	for plane := range slices.Chunk(planes, n) {
		matched, errMatched := blocks(&matchers, plane)
		literal, errLiteral := blocks(&literalCoders, plane)
		if err := cmp.Or(errMatched, errLiteral); err != nil {
			return nil, err
		}
		if len(literal) < len(matched) {
			matched = literal
		}
		out = append(out, matched...)
	}
	return binary.BigEndian.AppendUint32(append(out, lastBlock...), adler32.Checksum(planes)), nil
}

// Level 7 loses to the library at the stated level on smooth planes, and level 9 takes up to six times as long as 8.
var matchers, literalCoders = writersAt(8), writersAt(flate.HuffmanOnly)

func writersAt(level int) sync.Pool {
	return sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, level) // Only a wrong level fails.
		return w
	}}
}

// blocks returns deflate blocks that end on a whole byte, and refer to nothing before them.
func blocks(writers *sync.Pool, data []byte) ([]byte, error) {
	var out bytes.Buffer
	w := writers.Get().(*flate.Writer)
	defer writers.Put(w)
	w.Reset(&out)
	_, err := w.Write(data)
	err = cmp.Or(err, w.Flush())
	return out.Bytes(), err
}

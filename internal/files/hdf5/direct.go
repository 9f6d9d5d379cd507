package hdf5

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/filter"
)

// The library does all its work on one thread. So for the usual kinds of storage it is asked only where the bytes
// are, and any core reads and decodes them.

// errIndirect leaves a read to the library. That also has the words for any damage.
var errIndirect = errors.New("the library must read it")

func (d *Dataset) readDirectly(box codec.Region, data []byte) error {
	switch {
	case d.Elsewhere || box.Shape().Len() == 0 || !d.hasStablePipeline() || d.chunkOptions != 0:
		return errIndirect
	case d.Chunk == nil:
		return d.readRuns(box, data)
	case slices.Equal(d.Filters, []int{DeflateFilter}), slices.Equal(d.Filters, []int{ShuffleFilter, DeflateFilter}):
		return d.readChunks(box, data, d.inflate)
	case slices.Equal(d.Filters, []int{GoszFilter}):
		return d.readChunks(box, data, d.decompress)
	}
	return errIndirect
}

// leastRun is the bytes under which the library's own buffer beats a call of the system for each run.
const leastRun = 256

func (d *Dataset) readRuns(box codec.Region, data []byte) error {
	if d.address <= 0 || d.Size != d.Len()*d.ElementSize {
		return errIndirect
	}
	for index, n := range box.Runs(d.Shape) {
		if n*d.ElementSize < leastRun {
			return errIndirect
		}
		if _, err := d.file.bytes.ReadAt(data[:n*d.ElementSize], int64(d.address+index*d.ElementSize)); err != nil {
			return err
		}
		data = data[n*d.ElementSize:]
	}
	return nil
}

// The bytes of the chunks that are read here. The library is done with a smaller one before it has changed threads,
// and each core may hold two copies of the largest.
const leastDirect, mostDirect = 4 << 10, 8 << 20

var chunksPool reuse.Pool[byte]

func (d *Dataset) readChunks(box codec.Region, data []byte, decode func(chunk, stored []byte) error) error {
	size := d.Chunk.Len() * d.ElementSize
	if size < leastDirect || size > mostDirect {
		return errIndirect
	}
	covered := cdm.Covering(box, d.Chunk)
	return parallel.Ranges(cdm.CountTiles(covered.Shape(), d.Chunk), 1, func(i, _ int) error {
		place, chunk := cdm.Tile(covered, d.Chunk, i), chunksPool.Get(size)
		defer chunksPool.Put(chunk)
		var stored storedChunk
		if err := run(func(s *session) { stored = d.readChunk(s, cdm.Corner(place)) }); err != nil {
			return err
		}
		if stored.data == nil || stored.skipped != 0 {
			return errIndirect
		}
		if err := decode(chunk, stored.data); err != nil {
			return err
		}
		// The wanted part gathers at the chunk's start.
		wanted := raw.Gather(chunk[:0], chunk, d.ElementSize, box.Within(place).Runs(d.Chunk))
		raw.Scatter(data, wanted, d.ElementSize, place.Within(box).Runs(box.Shape()))
		return nil
	})
}

func (d *Dataset) decompress(chunk, stored []byte) error {
	// An archive of another size does not fit, which is an error.
	into := func(int) []byte { return chunk }
	_, err := filter.Decode(d.pipeline[0].Parameters, stored, into, gosz.WithDevice(gosz.CPU()))
	return err
}

func (d *Dataset) inflate(chunk, stored []byte) error {
	r, err := zlib.NewReader(bytes.NewReader(stored))
	if err != nil {
		return err
	}
	inflated := chunk
	if d.Filters[0] == ShuffleFilter {
		inflated = chunksPool.Get(len(chunk))
		defer chunksPool.Put(inflated)
	}
	if _, err := io.ReadFull(r, inflated); err != nil {
		return err
	}
	// Only at its end does the stream check its sum.
	if n, err := r.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
		return errIndirect
	}
	if d.Filters[0] == ShuffleFilter {
		lossless.Unshuffle(chunk, inflated, d.ElementSize)
	}
	return nil
}

package repack

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/store/chunks"
)

// A chunkWriter takes one variable's chunks from the old file, through an encoding on all cores, to the new file.
type chunkWriter struct {
	*repacking
	encoding
	v            *variable
	chunk, block codec.Shape
	count        int // of chunks
	workers      int

	loaded     codec.Region // the block that is in memory
	loadedData []byte
	trial      []byte // the chunks that were tried, in the chosen encoding; a lone chunk always is
}

// A chunk in flight takes about so many times its size. The most is for small integers, which are rounded as float64.
const chunkShare = 12

func (r *repacking) checkChunk(v *variable, chunk codec.Shape) error {
	switch size := chunk.Len() * v.ElementSize; {
	case size > wire.MaxChunkSize:
		return fmt.Errorf("a chunk of %v takes %d MiB, which is past the limit of %d MiB",
			chunk, size>>20, wire.MaxChunkSize>>20)
	case size*chunkShare > r.Memory:
		return fmt.Errorf("a chunk of %v needs %d MiB of memory, which is past the limit of %d MiB",
			chunk, size*chunkShare>>20, r.Memory>>20)
	}
	return nil
}

func (r *repacking) newChunkWriter(v *variable, chunk codec.Shape) (*chunkWriter, error) {
	if err := r.checkChunk(v, chunk); err != nil {
		return nil, err
	}
	w := &chunkWriter{repacking: r, v: v, chunk: chunk, block: v.blockFor(chunk, chunks.HeapFor(r.Memory)/2)}
	w.count, w.workers = cdm.CountTiles(v.Shape, chunk), r.workersFor(chunk.Len()*v.ElementSize)
	return w, nil
}

// workersFor returns how many chunks of some size may be in flight.
func (r *repacking) workersFor(size int) int {
	memory := min(chunks.HeapFor(r.Memory)/2, r.DeviceMemory)
	// One worker more than there are cores reads while the others encode.
	return max(min(runtime.GOMAXPROCS(0)+1, memory/(size*chunkShare)), 1)
}

// sharesBlocks reports whether several chunks come from one read, so that they must be loaded in order.
func (w *chunkWriter) sharesBlocks() bool { return !slices.Equal(w.block, w.chunk) }

// load returns a chunk, in the memory of buffer if it fits. Past the dataset's edge it is blank, since the dataset may
// grow into it. It is safe for concurrent use unless chunks share blocks.
func (w *chunkWriter) load(buffer []byte, block, box codec.Region) (_ []byte, err error) {
	if !w.sharesBlocks() {
		if buffer, err = w.v.read(buffer, box); err != nil {
			return nil, err
		}
		return w.pad(buffer, box), nil
	}
	if w.loaded == nil || block.Within(w.loaded).Shape().Len() == 0 {
		if w.loadedData, err = w.v.read(w.loadedData, block); err != nil {
			return nil, err
		}
		w.loaded = block
	}
	buffer = raw.Gather(buffer[:0], w.loadedData, w.v.ElementSize, box.Within(block).Runs(block.Shape()))
	return w.pad(buffer, box), nil
}

// loadAlone returns one chunk by its number, and the box that it holds.
func (w *chunkWriter) loadAlone(index int) (codec.Region, []byte, error) {
	box := cdm.Tile(codec.Whole(w.v.Shape), w.chunk, index)
	data, err := w.v.read(nil, box)
	return box, w.pad(data, box), err
}

func (w *chunkWriter) pad(buffer []byte, box codec.Region) []byte {
	size := w.v.ElementSize
	if box.Shape().Len() == w.chunk.Len() {
		return buffer
	}
	padded := make([]byte, w.chunk.Len()*size)
	if w.v.Blank != nil {
		padded = bytes.Repeat(w.v.Blank, w.chunk.Len())
	}
	raw.Scatter(padded, buffer, size, codec.Whole(box.Shape()).Runs(w.chunk))
	return padded
}

// isBlank reports whether a chunk reads the same if it is never written.
func (w *chunkWriter) isBlank(chunk []byte) bool {
	size := w.v.ElementSize
	return w.v.Blank != nil && bytes.HasPrefix(chunk, w.v.Blank) && bytes.Equal(chunk[size:], chunk[:len(chunk)-size])
}

// trialSize is the bytes in the largest variable whose middle chunk speaks for it. Masks, short series and tables of
// stations are small, and they are what deflate can do better than a codec.
const trialSize = 16 << 20

// An optional encoding must save a tenth of a variable's room, and so many bytes.
const leastSaving = 4 << 10

// secondTrialCount is how many chunks must agree that a variable is no smaller for losing.
const secondTrialCount = 5

// choose finds the encoding by a trial of the middle chunk.
func (w *chunkWriter) choose(encodings []encoding) error {
	w.encoding = encodings[0]
	mayLose := w.loss != nil
	if w.count > 1 && (len(encodings) == 1 || mayLose && w.v.rawSize() > trialSize) {
		return nil
	}
	if err := w.chooseBy(encodings, []int{w.count / 2}); err != nil || w.count == 1 || !mayLose || w.loss != nil {
		return err
	}
	// That chunk may be a level that has nothing to lose, as the top one of a cloud field is.
	return w.chooseBy(encodings, spread(w.count, secondTrialCount))
}

// chooseBy takes each encoding in turn for as long as it makes some chunks smaller than the one before.
func (w *chunkWriter) chooseBy(encodings []encoding, indices []int) error {
	var boxes []codec.Region
	var tried [][]byte
	for _, index := range indices {
		box, chunk, err := w.loadAlone(index)
		if err != nil {
			return err
		}
		if w.count == 1 || !w.isBlank(chunk) {
			boxes, tried = append(boxes, box), append(tried, chunk)
		}
	}
	if len(tried) == 0 {
		return nil
	}
	w.trial = nil
	for i, e := range encodings {
		var encoded []byte
		for j, chunk := range tried {
			part, err := e.encode(chunk, boxes[j], w.Devices[0])
			if err != nil {
				return err
			}
			encoded = append(encoded, part...)
		}
		if e.loss != nil && i+1 < len(encodings) && len(encoded) >= len(tried)*len(tried[0]) {
			continue // It would lose, and save nothing.
		}
		saving := len(w.trial) - len(encoded)
		if w.trial != nil && saving < 0 || e.isOptional && (saving < len(w.trial)/10 || saving*w.count < leastSaving) {
			break
		}
		w.encoding, w.trial = e, encoded
	}
	return nil
}

// writeAll returns the bytes that the chunks take.
func (w *chunkWriter) writeAll(to *hdf5.NewDataset) (size int, err error) {
	whole := codec.Whole(w.v.Shape)
	if w.count == 1 {
		return len(w.trial), to.WriteChunk(whole, w.trial)
	}
	// Each block has as many places as a full one has chunks. At the dataset's edge, some stay empty.
	places := cdm.CountTiles(w.block, w.chunk)
	blocks := cdm.CountTiles(w.v.Shape, w.block)
	blockAt := func(i int) codec.Region { return cdm.Tile(whole, w.block, i) }
	if w.v.isSparse() && slices.Equal(w.chunk, w.v.Chunk) {
		written, err := w.v.Written()
		if err != nil {
			return 0, err
		}
		blocks, blockAt = len(written), func(i int) codec.Region { return written[i] }
	}
	workers := make([]struct {
		box            codec.Region // nil for an empty place
		chunk, encoded []byte       // the second is nil if there is nothing to write
	}, w.workers)
	read := func(worker, item int) (err error) {
		work, block := &workers[worker], blockAt(item/places)
		work.box, work.encoded = nil, nil
		if item%places >= cdm.CountTiles(block.Shape(), w.chunk) {
			return nil
		}
		work.box = cdm.Tile(block, w.chunk, item%places)
		work.chunk, err = w.load(work.chunk, block, work.box)
		return err
	}
	encode := func(worker, _ int) (err error) {
		work := &workers[worker]
		if work.box == nil || w.isBlank(work.chunk) {
			return nil
		}
		work.encoded, err = w.encode(work.chunk, work.box, w.Devices[worker%len(w.Devices)])
		return err
	}
	write := func(worker, _ int) error {
		work := &workers[worker]
		if work.box != nil {
			w.advance(work.box.Shape().Len() * w.v.ElementSize)
		}
		if work.encoded == nil {
			return nil
		}
		size += len(work.encoded)
		return to.WriteChunk(work.box, work.encoded)
	}
	err = parallel.Stream(w.ctx, w.workers, places*blocks,
		parallel.Step{InOrder: w.sharesBlocks(), Do: read}, parallel.Step{Do: encode},
		parallel.Step{InOrder: true, Do: write})
	return size, err
}

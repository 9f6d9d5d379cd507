package repack

import (
	"cmp"
	"context"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/hdf5"
)

// store returns nil if the variable stays exact. Unless its chunks are asked for, it takes no more room than it did.
func (r *repacking) store(v *variable) (*cf.Loss, error) {
	w, err := r.writerFor(v)
	if err != nil {
		return nil, err
	}
	if w == nil {
		return nil, r.storeUnchanged(v)
	}
	dataset, err := r.copy.Create(v.Dataset, w.chunk, w.filters)
	if err != nil {
		return nil, err
	}
	size, err := w.writeAll(dataset)
	if err := cmp.Or(err, dataset.Close()); err != nil || w.gains(size) {
		return w.loss, err
	}
	if err := dataset.Delete(); err != nil {
		return nil, err
	}
	return nil, r.storeUnchanged(v)
}

// writerFor chooses a variable's chunks and their encoding. It returns nil if the variable is better left unchanged.
func (r *repacking) writerFor(v *variable) (w *chunkWriter, err error) {
	asked, bound := r.Chunks.askedOf(v), v.bound
	switch {
	case v.Absent != "" || v.Indirect || v.Len() == 0 || len(v.Shape) == 0:
		return nil, nil
	case asked != nil:
		return r.tryChunk(v, bound, v.chunkFor(asked))
	case v.isSparse() && r.mayKeep(v):
		return nil, nil
	case v.isSparse():
		return r.writerInOldChunks(v)
	case bound == (codec.Bound{}) && v.LacksFilter && r.mayKeep(v):
		return nil, nil
	case bound == (codec.Bound{}) && r.keepsChunkShape(v):
		return r.writerInOldChunks(v)
	}
	chunk, err := r.chooseChunk(v)
	if err != nil {
		return nil, err
	}
	w, err = r.tryChunk(v, bound, chunk)
	if w != nil && w.loss == nil && r.keepsChunkShape(v) && !slices.Equal(w.chunk, v.Chunk) {
		return r.writerInOldChunks(v)
	}
	return w, err
}

// keepsChunkShape reports whether the variable must have its old shape of chunks if it stays exact. To NetCDF that is
// only a matter of speed, but a program on plain HDF5 may rely on it, as an index of a table does.
func (r *repacking) keepsChunkShape(v *variable) bool { return r.isPlainHDF5 && v.Chunk != nil }

// writerInOldChunks is [repacking.writerFor] for an exact variable whose chunks keep their shape.
func (r *repacking) writerInOldChunks(v *variable) (*chunkWriter, error) {
	const leastGaining = 256 // bytes, under which deflate saves less than a chunk's entry in the index takes
	isTiny, isTooLarge := v.Chunk.Len()*v.ElementSize < leastGaining, r.checkChunk(v, v.Chunk) != nil
	switch {
	case isTiny && !v.isSparse(), isTooLarge && r.mayKeep(v):
		return nil, nil
	case isTooLarge:
		return r.tryChunk(v, codec.Bound{}, v.chunkFor(nil))
	}
	return r.tryChunk(v, codec.Bound{}, v.Chunk)
}

// tryChunk chooses the encoding for a shape of chunks. It returns nil if it already knows that they gain nothing.
func (r *repacking) tryChunk(v *variable, bound codec.Bound, chunk codec.Shape) (*chunkWriter, error) {
	w, err := r.newChunkWriter(v, chunk)
	if err != nil {
		return nil, err
	}
	encodings, err := r.encodings(v, bound, chunk)
	if err != nil {
		return nil, err
	}
	if err := w.choose(encodings); err != nil || w.count == 1 && !w.gains(len(w.trial)) {
		return nil, err
	}
	return w, nil
}

// gains reports whether new chunks of so many bytes are better than [repacking.storeUnchanged].
func (w *chunkWriter) gains(size int) bool {
	v := w.v
	switch chunk := w.unfilteredChunk(v); {
	case w.Chunks.askedOf(v) != nil:
		return true
	case w.mayKeep(v) && v.Chunk != nil:
		return size < v.Size
	case chunk != nil:
		return size/v.ElementSize/chunk.Len() < cdm.CountTiles(v.Shape, chunk)
	}
	// An index of chunks takes about so many bytes at the least.
	indexSize := 64
	if w.format < hdf5.Format110 {
		indexSize = 1576 + 520*len(v.Shape)
	}
	return size < v.rawSize()-indexSize
}

// mayKeep reports whether the variable's storage can go into the copy as it is.
func (r *repacking) mayKeep(v *variable) bool {
	return (!r.Portable || v.isPortable() || v.Indirect) && v.CanKeep()
}

// isPortable reports whether every reader has the variable's filters.
func (v *variable) isPortable() bool {
	return !slices.ContainsFunc(v.Filters, func(id int) bool {
		return id != hdf5.DeflateFilter && id != hdf5.ShuffleFilter && id != hdf5.ChecksumFilter
	})
}

// unfilteredChunk returns the chunk that a variable needs even without a filter, or nil.
func (r *repacking) unfilteredChunk(v *variable) codec.Shape {
	switch {
	case r.keepsChunkShape(v):
		return v.Chunk
	case !slices.Equal(v.Shape, v.Most):
		return v.chunkFor(r.Chunks.askedOf(v))
	}
	return nil
}

// storeUnchanged keeps a variable's storage if it may, and otherwise writes its elements with no filter.
func (r *repacking) storeUnchanged(v *variable) error {
	if r.mayKeep(v) {
		return r.copy.Keep(r.ctx, v.Dataset)
	}
	chunk, piece := r.unfilteredChunk(v), v.piece()
	if chunk != nil {
		piece = cdm.Grow(v.Shape, chunk, min(pieceSize/v.ElementSize, cdm.MostChunks*chunk.Len()))
	}
	dataset, err := r.copy.Create(v.Dataset, chunk, nil)
	if err != nil {
		return err
	}
	if !v.Indirect && !v.Null {
		err = r.writeElements(dataset, v, piece)
	}
	return cmp.Or(err, dataset.Close())
}

func (r *repacking) writeElements(to *hdf5.NewDataset, v *variable, piece codec.Shape) (err error) {
	var buffer []byte
	for box := range cdm.Tiles(codec.Whole(v.Shape), piece) {
		if buffer, err = v.read(buffer, box); err != nil {
			return err
		}
		if err := cmp.Or(to.Write(box, buffer), context.Cause(r.ctx)); err != nil {
			return err
		}
	}
	return nil
}

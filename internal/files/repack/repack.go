package repack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/hdf5"
)

// A Destination is a new, empty file.
type Destination interface {
	io.WriterAt

	// OpenByName lets a library open the file for itself.
	OpenByName(open func(name string) error) error
}

// A Summary counts the variables of a copy.
type Summary struct{ Lossy, Exact int }

// A repacking is the work on one file.
type repacking struct {
	Options
	ctx     context.Context
	copy    *hdf5.Copy
	summary Summary

	done, total int // bytes that are read, once for each pass
}

// Repack writes a copy of the file. It can be called once.
func (f *File) Repack(ctx context.Context, to Destination, o Options) (Summary, error) {
	r := &repacking{Options: o, ctx: ctx}
	if f.classic != nil {
		if err := f.makeTwin(); err != nil {
			return Summary{}, err
		}
	}
	variables, bounds := map[*hdf5.Dataset]*variable{}, map[*variable]codec.Bound{}
	for _, v := range f.variables {
		bound, err := o.boundOf(v)
		if err != nil {
			return Summary{}, err
		}
		variables[v.Dataset], bounds[v] = v, bound
		r.total += passes(bound) * v.rawSize()
	}
	err := to.OpenByName(func(name string) (err error) {
		r.copy, err = f.hdf.NewCopy(name, r.format())
		return err
	})
	if err != nil {
		return Summary{}, err
	}
	err = r.copy.Write(func(d *hdf5.Dataset) (hdf5.Edit, error) { return r.add(variables[d], bounds[variables[d]]) })
	if err := cmp.Or(err, r.copy.Close()); err != nil {
		return Summary{}, err
	}
	return r.summary, f.copyStart(to, r.copy.UserBlock)
}

func passes(bound codec.Bound) int {
	if bound == (codec.Bound{}) {
		return 1
	}
	return 2
}

// format is as new as the plug-in allows, unless no plug-in will be needed.
func (r *repacking) format() hdf5.Format {
	if r.Portable {
		return hdf5.Format18
	}
	return hdf5.Format110
}

// copyStart copies the block that a program such as MATLAB puts before the HDF5 data.
func (f *File) copyStart(to io.WriterAt, size int) error {
	file, err := os.Open(f.Name)
	if err != nil {
		return err
	}
	_, err = io.CopyN(io.NewOffsetWriter(to, 0), file, int64(size))
	return errors.Join(err, file.Close())
}

func (r *repacking) advance(bytes int) {
	r.done = min(r.done+bytes, r.total)
	if r.Progress != nil {
		r.Progress(r.done, r.total)
	}
}

// add stores a variable, and returns how its attributes must change.
func (r *repacking) add(v *variable, bound codec.Bound) (hdf5.Edit, error) {
	end := r.done + passes(bound)*v.rawSize()
	loss, err := r.store(v, bound)
	if err := cmp.Or(err, v.release(), context.Cause(r.ctx)); err != nil {
		return hdf5.Edit{}, err
	}
	r.advance(end - r.done)
	if loss == nil {
		r.summary.Exact++
		return hdf5.Edit{}, nil
	}
	r.summary.Lossy++
	return hdf5.Edit{Drop: cf.IsVoidedByLoss, Add: loss.Record(v.Variable.Attributes)}, nil
}

// store returns nil if the variable stays exact. Unless its chunks are asked for, it takes no more room than it did.
func (r *repacking) store(v *variable, bound codec.Bound) (*cf.Loss, error) {
	asked := r.Chunks.askedOf(v)
	chunk := v.chunkFor(asked)
	if v.isSparse() && r.mayKeep(v) && asked == nil || v.Indirect || v.Len() == 0 || len(v.Shape) == 0 {
		return nil, r.storeUnchanged(v, chunk)
	}
	w, err := r.newChunkWriter(v, chunk)
	if err != nil {
		return nil, err
	}
	encodings, err := r.encodings(v, bound, chunk)
	if err != nil {
		return nil, err
	}
	if err := w.choose(encodings); err != nil {
		return nil, err
	}
	limit := r.unchangedSize(v, w)
	if asked == nil && w.count == 1 && len(w.trial) >= limit {
		return nil, r.storeUnchanged(v, chunk)
	}
	dataset, err := r.copy.Create(v.Dataset, chunk, w.filters)
	if err != nil {
		return nil, err
	}
	size, err := w.writeAll(dataset)
	if err := cmp.Or(err, dataset.Close()); err != nil || asked != nil || size < limit {
		return w.loss, err
	}
	if err := dataset.Delete(); err != nil {
		return nil, err
	}
	return nil, r.storeUnchanged(v, chunk)
}

// mayKeep reports whether the variable's storage can go into the copy as it is.
func (r *repacking) mayKeep(v *variable) bool {
	needsPlugin := slices.ContainsFunc(v.Filters, func(id int) bool {
		return id != hdf5.DeflateFilter && id != hdf5.ShuffleFilter && id != hdf5.ChecksumFilter
	})
	return !v.Elsewhere && !v.Indirect && (!r.Portable || !needsPlugin)
}

// canGrow reports whether the variable needs chunks even without a filter.
func (v *variable) canGrow() bool { return !slices.Equal(v.Shape, v.Most) }

// unchangedSize returns the size that a variable's new chunks must beat, or else [repacking.storeUnchanged] is better.
func (r *repacking) unchangedSize(v *variable, w *chunkWriter) int {
	// An index of chunks takes about so many bytes at the least.
	indexSize := 64
	if r.format() == hdf5.Format18 {
		indexSize = 1576 + 520*len(v.Shape)
	}
	switch {
	case r.mayKeep(v) && v.Chunk != nil:
		return v.Size
	case v.canGrow():
		return w.count * w.chunk.Len() * v.ElementSize
	}
	return v.rawSize() - indexSize
}

// storeUnchanged keeps a variable's chunks if it may, and otherwise writes its elements with no filter.
func (r *repacking) storeUnchanged(v *variable, chunk codec.Shape) error {
	if r.mayKeep(v) && (v.Chunk != nil || v.Size == 0) {
		return r.copy.Keep(v.Dataset)
	}
	piece := cdm.Grow(v.Shape, chunk, pieceSize/v.ElementSize)
	if !v.canGrow() {
		chunk, piece = nil, v.piece()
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

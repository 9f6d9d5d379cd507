package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/wire"
)

// A transposer takes an array in Fortran order, and writes it in C order.
//
// Each slab of the output draws on all of the input. So if there are several, it deals each slab of the input out among
// them in a scratch file, and then reads them back one by one. That takes two passes however large the array is.
type transposer struct {
	in, out archive.Header // each has a type, a shape and the split into slabs
	scratch *os.File       // nil if one slab is all

	slab   int    // the number of the input's slab that is being filled
	held   []byte // its values so far
	share  []byte // those of them that belong to one slab of the output
	filled []int  // the bytes so far in each slab of the output
}

// slabShare is the part of the limit on memory that a slab may take.
const slabShare = 16

// writeTransposed writes to w in C order what fill writes in Fortran order. The shape is in memory order.
func (d *decompression) writeTransposed(
	ctx context.Context, w io.Writer, t codec.Type, shape codec.Shape, fill func(io.Writer) error,
) error {
	slabs := func(shape codec.Shape) archive.Header {
		limit := max(d.work.hostMemory()/slabShare, wire.MinChunkSize)
		return archive.Header{Type: t, Shape: shape}.InChunks(limit)
	}
	x := &transposer{in: slabs(shape), out: slabs(axes.Reversed(shape))}
	if x.out.Chunks() > 1 {
		folder := filepath.Dir(d.out.target())
		if d.out.isStream() {
			folder = os.TempDir()
		}
		scratch, err := newDraft(folder)
		if err != nil {
			return fmt.Errorf("cannot make a scratch file to reorder the array: %w", err)
		}
		defer scratch.discard()
		x.scratch, x.filled = scratch.File, make([]int, x.out.Chunks())
	}
	if err := fill(x); err != nil {
		return err
	}
	var ordered []byte
	for i := range x.out.Chunks() {
		slab, err := x.load(i)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		ordered = slices.Grow(ordered[:0], len(slab.Data))[:len(slab.Data)]
		axes.Transpose(ordered, slab.Data, slab.Shape, t.Size())
		if _, err := w.Write(ordered); err != nil {
			return err
		}
	}
	return nil
}

// source returns the region of the input that is a slab of the output.
func (x *transposer) source(slab int) codec.Region {
	return axes.Reversed(x.out.Split.Region(x.out.Shape, slab))
}

func (x *transposer) Write(values []byte) (int, error) {
	if x.scratch == nil {
		x.held = append(x.held, values...)
		return len(values), nil
	}
	for rest := values; len(rest) > 0; {
		region := x.in.Split.Region(x.in.Shape, x.slab)
		size := region.Shape().Len() * x.in.Type.Size()
		n := min(size-len(x.held), len(rest))
		x.held, rest = append(slices.Grow(x.held, size-len(x.held)), rest[:n]...), rest[n:]
		if len(x.held) == size {
			if err := x.deal(region); err != nil {
				return len(values) - len(rest), err
			}
			x.slab, x.held = x.slab+1, x.held[:0]
		}
	}
	return len(values), nil
}

// deal adds what is held, which is a region of the input, to each slab in the scratch file.
func (x *transposer) deal(held codec.Region) error {
	for i := range x.filled {
		x.share = raw.Gather(x.share[:0], x.held, x.in.Type.Size(), x.source(i).Within(held).Runs(held.Shape()))
		_, offset := x.out.Chunk(i)
		if _, err := x.scratch.WriteAt(x.share, int64(offset+x.filled[i])); err != nil {
			return fmt.Errorf("cannot reorder the array in a scratch file of its size: %w", err)
		}
		x.filled[i] += len(x.share)
	}
	return nil
}

// load returns a slab of the output, still in Fortran order.
func (x *transposer) load(i int) (codec.Array, error) {
	slab := codec.Array{Type: x.in.Type, Shape: x.source(i).Shape(), Data: x.held}
	if x.scratch == nil {
		return slab, nil
	}
	x.held = slices.Grow(x.held[:0], x.filled[i])[:x.filled[i]]
	slab.Data = x.held
	_, offset := x.out.Chunk(i)
	_, err := x.scratch.ReadAt(slab.Data, int64(offset))
	return slab, err
}

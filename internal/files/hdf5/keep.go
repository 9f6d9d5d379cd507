package hdf5

import (
	"bytes"
	"context"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// H5Ocopy would do this file's work in one call. But it brings along the old index of chunks, in a format and with
// sizes of addresses that the new file may not have, and it puts cached chunks through their filters a second time.

// CanKeep reports whether [Copy.Keep] can take the dataset.
func (d *Dataset) CanKeep() (can bool) {
	if d.Elsewhere {
		return d.Absent != ""
	}
	return d.Indirect || run(func(s *session) { can = d.pipelineSurvives(s) }) == nil && can
}

// Keep copies a dataset as it is stored. Its chunks go over as bytes, through no filter.
func (c *Copy) Keep(ctx context.Context, d *Dataset) error {
	return run(func(s *session) { c.keep(ctx, s, d) })
}

func (c *Copy) keep(ctx context.Context, s *session, d *Dataset) {
	defer d.release(s)
	original := s.open("H5Dget_create_plist", d.open(s))
	if d.Elsewhere {
		s.call("H5Pset_obj_track_times", original, 0) // The same input must give the same bytes.
		s.release(c.create(s, d, nil, original))
		return
	}
	pipeline := d.pipeline
	if d.Indirect {
		// Its elements are written anew, through the library, which may have an encoder for no other filter.
		pipeline = slices.DeleteFunc(slices.Clone(pipeline), func(x step) bool { return x.ID != DeflateFilter })
		for i := range pipeline {
			pipeline[i].isOptional = true
		}
	}
	properties := d.newProperties(s, d.Chunk, pipeline)
	if s.call("H5Pget_layout", original) == compact && !d.Indirect {
		s.call("H5Pset_layout", properties, compact)
	}
	// Setting even no options would ask for the format of HDF5 1.10.
	if d.chunkOptions != 0 {
		s.call("H5Pset_chunk_opts", properties, d.chunkOptions)
	}
	object := c.create(s, d, d.Chunk, properties)
	if s.err != nil {
		return
	}
	defer func() { s.call("H5Dclose", object) }()
	switch {
	case d.Indirect: // [Copy.Write] fills it.
	case d.Chunk == nil:
		c.copyElements(ctx, s, d, object)
	default:
		d.eachChunk(s, func(box codec.Region) {
			s.writeChunk(object, cdm.Corner(box), d.readChunk(s, cdm.Corner(box)))
			s.fail(context.Cause(ctx))
		})
	}
}

// copyElements takes those that were written through the library, and makes their references lead to the copy.
func (c *Copy) copyElements(ctx context.Context, s *session, d *Dataset, to id) {
	const indirectRun, plainRunSize = 1 << 12, 4 << 20
	if d.Len() == 0 || d.Size == 0 && !d.Elsewhere {
		return
	}
	run := plainRunSize / d.ElementSize
	if d.Indirect {
		run = min(run, indirectRun) // The size of what they lead to is not known.
	}
	copyRegion := func(region codec.Region) {
		for box := range cdm.Tiles(region, cdm.Grow(region.Shape(), nil, run)) {
			if s.fail(context.Cause(ctx)); s.err != nil {
				return
			}
			s.fail(s.try(func(s *session) {
				d.visit(s, box, func(stored id, p *parts, data []byte) {
					c.translate(s, p, data)
					s.transfer("H5Dwrite", to, stored, box, dynlib.First(data))
				})
			}))
		}
	}
	if d.Chunk == nil {
		copyRegion(codec.Whole(d.Shape))
	} else {
		d.eachChunk(s, copyRegion)
	}
}

// SameChunks reports whether two datasets hold the same stored chunks, under the same filters and with the same fill
// value. If they have one type and shape, they then read alike. It needs none of the filters.
func (d *Dataset) SameChunks(other *Dataset) (same bool, err error) {
	same = d.Chunk != nil && slices.Equal(d.Chunk, other.Chunk) && !d.Indirect && d.Size == other.Size &&
		samePipelines(d.pipeline, other.pipeline) && d.chunkOptions == other.chunkOptions &&
		bytes.Equal(d.Blank, other.Blank)
	if !same {
		return false, nil
	}
	// With as many bytes in all, the other can have no chunks besides.
	err = run(func(s *session) {
		d.eachChunk(s, func(box codec.Region) {
			if same {
				a, b := d.readChunk(s, cdm.Corner(box)), other.readChunk(s, cdm.Corner(box))
				same = a.skipped == b.skipped && bytes.Equal(a.data, b.data)
			}
		})
	})
	return same && err == nil, err
}

package hdf5

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A NewDataset is a dataset of a copy that is open for writing.
type NewDataset struct {
	file, object id
	link         string
}

// Create starts the copy of a dataset, with its type, its fill value, and the shape that d now gives.
// Without a chunk it is contiguous.
func (c *Copy) Create(d *Dataset, chunk codec.Shape, filters []Filter) (*NewDataset, error) {
	var pipeline []step
	for _, filter := range filters {
		// The library's own filters are optional by custom. Were ours, a failed write would go unnoticed.
		pipeline = append(pipeline, step{Filter: filter, isOptional: filter.ID != GoszFilter})
	}
	n := &NewDataset{file: c.id, link: d.link}
	err := run(func(s *session) { n.object = c.create(s, d, chunk, d.newProperties(s, chunk, pipeline)) })
	return n, err
}

// newProperties returns those of a copy of the dataset.
func (d *Dataset) newProperties(s *session, chunk codec.Shape, pipeline []step) id {
	original := s.open("H5Dopen2", d.file.id, d.link, defaults)
	from := s.open("H5Dget_create_plist", original)
	properties := s.objectProperties("H5P_CLS_DATASET_CREATE_ID", from)
	s.copyFill(from, properties, s.open("H5Dget_type", original))
	if chunk != nil {
		s.call("H5Pset_chunk", properties, len(chunk), dynlib.First(chunk))
	}
	s.setPipeline(properties, pipeline)
	return properties
}

// create returns a new dataset that outlasts the session.
func (c *Copy) create(s *session, d *Dataset, chunk codec.Shape, properties id) id {
	original := s.open("H5Dopen2", c.source.id, d.link, defaults)
	t, space := c.typeFor(s, s.open("H5Dget_type", original)), s.open("H5Dget_space", original)
	if d.fillRefers {
		c.translateFill(s, properties, s.open("H5Tcopy", t))
	}
	shape := slices.Clone(d.Shape)
	for axis, extent := range chunk {
		// The library takes a chunk that is longer than its axis can ever be only while that axis is empty.
		if d.Most[axis] != unlimited && extent > d.Most[axis] {
			shape[axis] = 0
		}
	}
	if len(shape) > 0 {
		space = s.open("H5Screate_simple", len(shape), dynlib.First(shape), dynlib.First(d.Most))
	}
	if c.format == Format110 && chunk != nil && !d.suitsArrayIndex(s, chunk) {
		s.call("H5Fset_libver_bounds", c.id, int(Format18), s.newestFormat())
		defer s.call("H5Fset_libver_bounds", c.id, int(c.format), s.newestFormat())
	}
	object := s.count("H5Dcreate2", c.id, d.link, t, space, c.linkProperties(s, d.link), properties, defaults)
	if !slices.Equal(shape, d.Shape) {
		s.call("H5Dset_extent", object, dynlib.First(d.Shape))
	}
	return object
}

func (s *session) copyFill(from, to, t id) {
	status, time := s.fillSettings(from)
	s.call("H5Pset_fill_time", to, time)
	switch status {
	case undefinedFill:
		s.call("H5Pset_fill_value", to, t, 0)
	case userDefined:
		s.call("H5Pset_fill_value", to, s.open("H5Tcopy", t), dynlib.First(s.fillValue(from, t)))
	}
}

// Write stores the elements of a box, which are in the dataset's own type.
func (n *NewDataset) Write(box codec.Region, data []byte) error {
	return run(func(s *session) {
		s.transfer("H5Dwrite", n.object, s.open("H5Dget_type", n.object), box, dynlib.First(data))
	})
}

// WriteChunk stores the chunk that starts where a box does. It has been through all the filters.
func (n *NewDataset) WriteChunk(box codec.Region, encoded []byte) error {
	return run(func(s *session) { s.writeChunk(n.object, cdm.Corner(box), storedChunk{data: encoded}) })
}

func (s *session) writeChunk(object id, corner []int, c storedChunk) {
	s.call("H5Dwrite_chunk", object, defaults, int(c.skipped), dynlib.First(corner), len(c.data), dynlib.First(c.data))
}

// Close finishes the dataset.
func (n *NewDataset) Close() error { return run(func(s *session) { s.call("H5Dclose", n.object) }) }

// Delete removes the dataset once it is closed. What is written next takes its room.
func (n *NewDataset) Delete() error {
	return run(func(s *session) { s.call("H5Ldelete", n.file, n.link, defaults) })
}

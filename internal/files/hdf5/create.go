package hdf5

import (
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
	n := &NewDataset{file: c.id, link: d.link}
	err := run(func(s *session) {
		original := s.open("H5Dopen2", c.source.id, d.link, defaults)
		t, space := s.open("H5Tcopy", s.open("H5Dget_type", original)), s.open("H5Dget_space", original)
		if len(d.Shape) > 0 {
			space = s.open("H5Screate_simple", len(d.Shape), dynlib.First(d.Shape), dynlib.First(d.Most))
		}
		from := s.open("H5Dget_create_plist", original)
		properties := s.objectProperties("H5P_CLS_DATASET_CREATE_ID", from)
		s.copyFill(from, properties, t)
		if chunk != nil {
			s.call("H5Pset_chunk", properties, len(chunk), dynlib.First(chunk))
		}
		for _, filter := range filters {
			// The library's own filters are optional by custom. Were ours, a failed write would go unnoticed.
			optional := 1
			if filter.ID == GoszFilter {
				optional = 0
			}
			words := filter.Parameters
			s.call("H5Pset_filter", properties, filter.ID, optional, len(words), dynlib.First(words))
		}
		n.object = s.count("H5Dcreate2", c.id, d.link, t, space, defaults, properties, defaults)
	})
	return n, err
}

func (s *session) copyFill(from, to, t id) {
	status, time := s.fillSettings(from)
	s.call("H5Pset_fill_time", to, time)
	switch status {
	case undefinedFill:
		s.call("H5Pset_fill_value", to, t, 0)
	case userDefined:
		fill := make([]byte, s.count("H5Tget_size", t))
		s.call("H5Pget_fill_value", from, t, dynlib.First(fill))
		s.call("H5Pset_fill_value", to, t, dynlib.First(fill))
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
	const noneSkipped = 0
	return run(func(s *session) {
		corner := dynlib.First(cdm.Corner(box))
		s.call("H5Dwrite_chunk", n.object, defaults, noneSkipped, corner, len(encoded), dynlib.First(encoded))
	})
}

// Close finishes the dataset.
func (n *NewDataset) Close() error { return run(func(s *session) { s.call("H5Dclose", n.object) }) }

// Delete removes the dataset once it is closed. What is written next takes its room.
func (n *NewDataset) Delete() error {
	return run(func(s *session) { s.call("H5Ldelete", n.file, n.link, defaults) })
}

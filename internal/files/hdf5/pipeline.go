package hdf5

import (
	"slices"

	"github.com/gosz/gosz/internal/base/dynlib"
)

// A step is a filter as a dataset has it.
type step struct {
	Filter
	isOptional bool // whether a chunk on which it fails is stored without it
	isCut      bool // whether it has more parameters than the library gives out
}

const optionalFlag = 1 // H5Z_FLAG_OPTIONAL

func (s *session) pipeline(properties id) (steps []step) {
	for i := range s.call("H5Pget_nfilters", properties) {
		const mostParameters = 256 // The library refuses to give more.
		var flags int32
		words, count := make([]uint32, mostParameters), mostParameters
		filter := s.call("H5Pget_filter2", properties, i, dynlib.To(&flags), dynlib.To(&count), dynlib.First(words),
			0, 0, 0)
		steps = append(steps, step{
			Filter:     Filter{ID: filter, Parameters: slices.Clone(words[:min(count, mostParameters)])},
			isOptional: flags&optionalFlag != 0, isCut: count > mostParameters,
		})
	}
	return steps
}

func (s *session) setPipeline(properties id, steps []step) {
	for _, step := range steps {
		flags := 0
		// The library creates a dataset with a filter that it lacks only if that is optional.
		if step.isOptional || s.lacks(step) {
			flags = optionalFlag
		}
		s.call("H5Pset_filter", properties, step.ID, flags, len(step.Parameters), dynlib.First(step.Parameters))
	}
}

// lacks reports whether a filter is neither built in nor found among the plug-ins.
func (s *session) lacks(filter step) bool { return int32(s.word("H5Zfilter_avail", filter.ID)) <= 0 }

// samePipelines reports whether a chunk means the same under both.
func samePipelines(a, b []step) bool {
	return slices.EqualFunc(a, b, func(x, y step) bool {
		return x.ID == y.ID && slices.Equal(x.Parameters, y.Parameters) && !x.isCut && !y.isCut
	})
}

// hasStablePipeline reports whether each filter is known to keep its parameters in a new dataset.
func (d *Dataset) hasStablePipeline() bool {
	for _, step := range d.pipeline {
		switch step.ID {
		case DeflateFilter, ChecksumFilter, lzfFilter, GoszFilter:
		case ShuffleFilter:
			if !slices.Equal(step.Parameters, []uint32{uint32(d.ElementSize)}) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// pipelineSurvives reports whether a new dataset would read the old one's chunks. A filter may rewrite its parameters
// when a dataset is created, and some misread those that they have written before. So it tries, in a file in memory.
func (d *Dataset) pipelineSurvives(s *session) bool {
	if d.hasStablePipeline() {
		return true
	}
	var steps []step
	err := s.try(func(s *session) {
		scratch := s.fileInMemory()
		t, properties := s.open("H5Tcopy", s.open("H5Dget_type", d.open(s))), d.newProperties(s, d.Chunk, d.pipeline)
		space := s.open("H5Screate_simple", len(d.Chunk), dynlib.First(d.Chunk), 0)
		trial := s.open("H5Dcreate_anon", scratch, t, space, properties, defaults)
		steps = s.pipeline(s.open("H5Dget_create_plist", trial))
	})
	return err == nil && samePipelines(steps, d.pipeline)
}

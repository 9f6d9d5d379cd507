package hdf5

import (
	"fmt"
	"os"
	"path"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// A File is a [cdm.File].
type File struct {
	id       id
	bytes    *os.File // the same file, for reads that pass the library by
	contents cdm.Contents

	markedNetCDF bool // whether a writer of NetCDF-4 has left its marks
	beyondNetCDF bool // whether it holds what libnetcdf would misread or refuse

	// Only the library's thread uses these.
	linkOf  map[string]string  // by a variable's path
	targets map[uint64]string  // the link that each reference leads to
	open    map[string]id      // the datasets that have been read, by a variable's path
	chunks  map[id]codec.Shape // that a read of each dataset meets

	// [File.Datasets] sets these.
	format     Format
	nodes      []node
	firstLinks map[uint64]string // by an object's address
}

// Open lists a file's contents. If `wanted` is a path through soft or external links, it is listed too.
func Open(name, wanted string) (*File, error) {
	f := &File{
		linkOf: map[string]string{}, targets: map[uint64]string{}, open: map[string]id{}, chunks: map[id]codec.Shape{},
	}
	if err := run(func(s *session) { f.id = s.count("H5Fopen", name, readOnly, defaults) }); err != nil {
		return nil, err
	}
	var err error
	if f.bytes, err = os.Open(name); err == nil {
		err = run(func(s *session) { f.list(s, path.Join(cdm.Root, path.Clean("/"+wanted))) })
	}
	if err != nil {
		_ = f.Close() // The first failure says more.
		return nil, err
	}
	return f, nil
}

// IsNetCDF reports whether the file was written as NetCDF-4, and still keeps to that format.
func (f *File) IsNetCDF() bool { return f.markedNetCDF && !f.beyondNetCDF }

// Contents lists the file's groups and datasets.
func (f *File) Contents() cdm.Contents { return f.contents }

// Read fills data with a box of a dataset of numbers.
func (f *File) Read(v cdm.Variable, box codec.Region, data []byte) error {
	return run(func(s *session) {
		object := f.dataset(s, v)
		f.read(s, object, s.element(s.open("H5Dget_type", object)).memory, box, data)
	})
}

// maxLoad is the most bytes to allocate for [File.Load]. A caller cannot tell them from a count of strings.
const maxLoad = 1 << 30

// Load returns all of a dataset's elements.
func (f *File) Load(v cdm.Variable) (value cdm.Value, err error) {
	err = run(func(s *session) {
		object := f.dataset(s, v)
		e, n := s.element(s.open("H5Dget_type", object)), v.Shape().Len()
		if n > 0 && e.size > maxLoad/n {
			s.fail(fmt.Errorf("it is past the limit of %d bytes", maxLoad))
			return
		}
		value = s.get(e, n, func(buffer unsafe.Pointer) {
			f.read(s, object, e.memory, codec.Whole(v.Shape()), unsafe.Slice((*byte)(buffer), n*e.size))
		})
	})
	return value, err
}

// read fills data with a box of an open dataset, as elements of type t.
func (f *File) read(s *session, object, t id, box codec.Region, data []byte) {
	chunk, isKnown := f.chunks[object]
	if !isKnown {
		chunk = s.chunkMet(object)
		f.chunks[object] = chunk
	}
	cdm.ReadInParts(box, chunk, data, func(part codec.Region, data []byte) {
		if s.err == nil {
			s.fail(s.try(func(s *session) { s.transfer("H5Dread", object, t, part, dynlib.First(data)) }))
		}
	})
}

// chunkMet returns the shape of the chunks that a read meets, or nil. A virtual dataset has none of its own, and gets a
// shape of as many elements as a chunk of its first source has.
func (s *session) chunkMet(object id) (chunk codec.Shape) {
	shape, _ := s.extents(s.open("H5Dget_space", object))
	properties := s.open("H5Dget_create_plist", object)
	mapping := s.mapping(properties)
	if mapping == nil {
		return s.chunk(properties, len(shape))
	}
	_ = s.try(func(s *session) { // A source that cannot be opened is not read either.
		source := s.openSource(s.fileName(object), mapping[0].numbered(0))
		rank := s.call("H5Sget_simple_extent_ndims", s.open("H5Dget_space", source))
		if inSource := s.chunk(s.open("H5Dget_create_plist", source), rank); s.err == nil && inSource != nil {
			chunk = cdm.Grow(shape, nil, inSource.Len())
		}
	})
	return chunk
}

// transfer reads or writes a box, whose elements have type t in the buffer.
func (s *session) transfer(function string, object, t id, box codec.Region, buffer unsafe.Pointer) {
	inFile, counts := s.open("H5Dget_space", object), dynlib.First(box.Shape())
	if len(box) > 0 {
		s.call("H5Sselect_hyperslab", inFile, selectOnly, dynlib.First(cdm.Corner(box)), 0, counts, 0)
	}
	inMemory := s.open("H5Screate_simple", len(box), counts, 0)
	s.call(function, object, t, inMemory, inFile, defaults, buffer)
}

// The cache of a dataset's decompressed chunks. With the library's default, which can be 1 MiB, each box would
// decompress a larger chunk anew.
const (
	cacheSize       = 128 << 20
	cacheSlots      = 10007 // a prime, as the library advises
	cachePreemption = 0.75  // the library's default
)

// dataset opens a dataset once, since its cache lasts only while it is open.
func (f *File) dataset(s *session, v cdm.Variable) id {
	if object, ok := f.open[v.Path]; ok {
		return object
	}
	object := s.openCached(f.id, f.linkOf[v.Path], cacheSize)
	if s.err == nil {
		f.open[v.Path] = object
	}
	return object
}

// openCached opens a dataset that outlasts the session, with a cache of so many bytes.
func (s *session) openCached(file id, link string, size int) id {
	access := s.open("H5Pcreate", s.predefined("H5P_CLS_DATASET_ACCESS_ID"))
	function, err := s.library.Symbol("H5Pset_chunk_cache")
	if s.fail(err); s.err != nil {
		return 0
	}
	var setCache func(access id, slots, size int, preemption float64) int32
	dynlib.Bind(&setCache, function)
	s.check("H5Pset_chunk_cache", int(setCache(access, cacheSlots, size, cachePreemption)))
	return s.count("H5Dopen2", file, link, access)
}

// Close closes the file.
func (f *File) Close() error {
	_ = f.bytes.Close() // It was only read.
	return run(func(s *session) {
		for _, object := range f.open {
			s.release(object)
		}
		clear(f.open)
		for _, n := range f.nodes {
			if n.dataset != nil {
				n.dataset.release(s)
			}
		}
		s.call("H5Fclose", f.id)
	})
}

package hdf5

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
)

// A Format is the oldest release of libhdf5 that must open a file.
type Format int

// The formats, as values of H5F_libver_t.
const (
	Format16  Format = 0 // what h5py and the library's releases before 2.0 write, unless a feature needs more
	Format18  Format = 1 // what libnetcdf writes, and every other implementation reads
	Format110 Format = 2 // indexes a dataset's chunks in a few bytes, where the others take kilobytes
)

// Format returns the oldest format that the file could have been written in, once [File.Datasets] has been called.
func (f *File) Format() Format { return f.format }

func (s *session) superblockFormat(file id) Format {
	var info [32]int32 // room for an H5F_info2_t, which starts with the superblock's version
	s.call("H5Fget_info2", file, dynlib.To(&info))
	switch {
	case info[0] >= 3:
		return Format110
	case info[0] == 2:
		return Format18
	}
	return Format16
}

// headerFormat tells of an object, which may be newer than its file's superblock.
func (s *session) headerFormat(object id) Format {
	const headerOnly = 8 // H5O_NATIVE_INFO_HDR, and H5O_INFO_HDR
	// The header's version starts an H5O_native_info_t, and follows 64 bytes of the older H5O_info_t.
	function := s.either("H5Oget_native_info", "H5Oget_info2")
	var info [64]int32
	s.call(function, object, dynlib.To(&info), headerOnly)
	version := info[0]
	if function == "H5Oget_info2" {
		version = info[16]
	}
	if version > 1 {
		return Format18
	}
	return Format16
}

// newestFormat returns the library's own limit, which lets an object have whatever its features need.
func (s *session) newestFormat() (newest int32) {
	var oldest int32
	access := s.open("H5Pcreate", s.predefined("H5P_CLS_FILE_ACCESS_ID"))
	s.call("H5Pget_libver_bounds", access, dynlib.To(&oldest), dynlib.To(&newest))
	return newest
}

// suitsArrayIndex reports whether a dataset would fill a fair part of an index of [Format110]. Those are arrays, with
// room for every chunk up to the dataset's finite limits, where the older tree grows with the chunks that are written.
func (d *Dataset) suitsArrayIndex(s *session, chunk codec.Shape) bool {
	// An entry of the tree is about four of an array's, and its first node takes as much as this many.
	const entriesInTreeEntry, entriesInNode = 4, 256
	written := places(d.Shape, chunk)
	if slices.Equal(chunk, d.Chunk) {
		written = float64(d.countChunks(s))
	}
	largest := slices.Clone(d.Most)
	for axis, most := range largest {
		if most == unlimited {
			largest[axis] = max(d.Shape[axis], 1)
		}
	}
	return places(largest, chunk) <= entriesInTreeEntry*written+entriesInNode
}

package hdf5

import (
	"errors"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/files/cdm"
)

// Written returns the box of each chunk that the file holds, in C order.
func (d *Dataset) Written() (boxes []codec.Region, err error) {
	err = run(func(s *session) { d.eachChunk(s, func(box codec.Region) { boxes = append(boxes, box) }) })
	return boxes, err
}

func (d *Dataset) countChunks(s *session) (count int) {
	if d.Size > 0 {
		object := d.open(s)
		s.call("H5Dget_num_chunks", object, s.open("H5Dget_space", object), dynlib.To(&count))
	}
	return count
}

// places returns how many chunks cover a shape. It is a float, since a sparse dataset may have more than an int holds.
func places(shape, chunk codec.Shape) float64 {
	count := 1.0
	for axis, extent := range shape {
		count *= float64((extent-1)/chunk[axis] + 1)
	}
	return count
}

// eachChunk visits the chunks that the file holds, in C order, until the session fails.
func (d *Dataset) eachChunk(s *session, visit func(box codec.Region)) {
	left := d.countChunks(s)
	if left == 0 {
		return
	}
	// The library lists a chunk by walking its index from the start, so a list takes the square of their number in
	// steps. Unless the dataset is very sparse, it is quicker to look in every place.
	const stepsInLookup, fewPlaces = 16, 1 << 16
	boxes := cdm.Tiles(codec.Whole(d.Shape), d.Chunk)
	if places(d.Shape, d.Chunk) > max(float64(left)*float64(left)/stepsInLookup, fewPlaces) {
		boxes = slices.Values(d.listChunks(s, left))
	}
	for box := range boxes {
		if left == 0 || s.err != nil {
			return
		}
		if d.storedSize(s, cdm.Corner(box)) > 0 {
			left--
			visit(box)
		}
	}
	// A look-up fails alike for a chunk that was never written and for a damaged index.
	if left > 0 {
		s.fail(errIndex)
	}
}

var errIndex = errors.New("its index of chunks is damaged: some that it counts cannot be found")

// storedSize returns the bytes of the chunk that starts at a corner, or zero if the file has none.
func (d *Dataset) storedSize(s *session, corner []int) (size int) {
	if int32(s.word("H5Dget_chunk_storage_size", d.open(s), dynlib.First(corner), dynlib.To(&size))) < 0 {
		return 0
	}
	return size
}

// listChunks takes the library's list only as far as look-ups confirm it, since it can be wrong.
func (d *Dataset) listChunks(s *session, count int) []codec.Region {
	object := d.open(s)
	space := s.open("H5Dget_space", object)
	var found [][]int
	for i := range count {
		corner := make([]int, len(d.Chunk))
		s.call("H5Dget_chunk_info", object, space, i, dynlib.First(corner), 0, 0, 0)
		found = append(found, corner, d.unfolded(corner))
	}
	slices.SortFunc(found, slices.Compare)
	var boxes []codec.Region
	for _, corner := range slices.CompactFunc(found, slices.Equal) {
		box := make(codec.Region, len(corner))
		for axis, start := range corner {
			box[axis] = codec.Range{Start: start, End: start + d.Chunk[axis]}
		}
		if box = box.Within(codec.Whole(d.Shape)); box.Shape().Len() > 0 {
			boxes = append(boxes, box)
		}
	}
	return boxes
}

// unfolded returns the corner that the library means, if it has listed a chunk of an extensible array. That index has
// the unlimited axis first, and the library reads it as if the axes were in their own order. So it gives zero for the
// axes before the unlimited one, and folds their places into that one's.
func (d *Dataset) unfolded(corner []int) []int {
	corner = slices.Clone(corner)
	if growing := slices.Index(d.Most, unlimited); growing > 0 {
		place := corner[growing] / d.Chunk[growing]
		for axis := growing - 1; axis >= 0; axis-- {
			count := max(parallel.Count(d.Most[axis], d.Chunk[axis]), 1)
			corner[axis], place = place%count*d.Chunk[axis], place/count
		}
		corner[growing] = place * d.Chunk[growing]
	}
	return corner
}

// A storedChunk is a chunk as it lies in the file.
type storedChunk struct {
	data    []byte
	skipped uint32 // a bit for each filter that it has not been through
}

func (d *Dataset) readChunk(s *session, corner []int) (c storedChunk) {
	size := d.storedSize(s, corner)
	if size > d.Size {
		s.fail(errIndex)
	}
	if size > 0 && s.err == nil {
		c.data = make([]byte, size)
		s.call(s.either("H5Dread_chunk1", "H5Dread_chunk"), d.open(s), defaults, dynlib.First(corner),
			dynlib.To(&c.skipped), dynlib.First(c.data))
	}
	return c
}

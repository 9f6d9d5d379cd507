package cdm

import (
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
)

// A Spool reads a variable in C order when its chunks reach far along a slow axis, as those of a time series do.
//
// Each slab of such a variable meets more chunks than a cache holds, so the library would decompress them all anew for
// every slab. A spool reads them once, in tiles, and keeps those in a scratch file. It is safe for concurrent use.
type Spool struct {
	shape, tile codec.Shape
	elementSize int
	read        func(box codec.Region, data []byte) error

	mu      sync.Mutex
	scratch *os.File
	places  map[int]int64 // in the scratch file, by the index of a tile's corner
	end     int64
	failed  bool // once the scratch file has, reads go to the library
}

// NewSpool returns nil unless the chunks that one slab meets take more than `cache` bytes. The chunk may be nil.
func NewSpool(shape, chunk codec.Shape, elementSize, cache int, read func(codec.Region, []byte) error) *Spool {
	if len(chunk) != len(shape) {
		return nil
	}
	for axis, extent := range chunk {
		if extent = min(extent, shape[axis]); extent == 1 {
			continue
		} else if extent*shape[axis+1:].Len()*elementSize <= cache {
			break
		}
		tile := Grow(shape, chunk, cache/2/elementSize)
		return &Spool{shape: shape, tile: tile, elementSize: elementSize, read: read, places: map[int]int64{}}
	}
	return nil
}

// Read fills data with a box that is one run of the variable, as [Variable.Boxes] yields them.
func (s *Spool) Read(box codec.Region, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed || slices.Equal(box, codec.Whole(s.shape)) {
		return s.read(box, data)
	}
	around := Covering(box, s.tile).Within(codec.Whole(s.shape))
	var part []byte
	for tile := range Tiles(around, s.tile) {
		place, err := s.load(tile)
		if err != nil {
			return err
		} else if s.failed {
			return s.read(box, data)
		}
		// What a run of the variable has of a tile is a run of the tile.
		inTile := box.Within(tile)
		size := inTile.Shape().Len() * s.elementSize
		part = slices.Grow(part[:0], size)[:size]
		if _, err := s.scratch.ReadAt(part, place+int64(indexOf(inTile, tile.Shape())*s.elementSize)); err != nil {
			return err
		}
		raw.Scatter(data, part, s.elementSize, tile.Within(box).Runs(box.Shape()))
	}
	return nil
}

// indexOf returns that of a box's corner in an array.
func indexOf(box codec.Region, shape codec.Shape) (index int) {
	for axis, r := range box {
		index = index*shape[axis] + r.Start
	}
	return index
}

// load returns where a tile is in the scratch file. Only a failure to read the variable is an error.
func (s *Spool) load(tile codec.Region) (int64, error) {
	corner := indexOf(tile, s.shape)
	if place, ok := s.places[corner]; ok {
		return place, nil
	}
	data := make([]byte, tile.Shape().Len()*s.elementSize)
	if err := s.read(tile, data); err != nil {
		return 0, err
	}
	if s.keep(data) != nil {
		s.failed = true
		_ = s.Close() // That frees a full disk, and nothing in the file is needed.
		return 0, nil
	}
	s.places[corner], s.end = s.end, s.end+int64(len(data))
	return s.places[corner], nil
}

func (s *Spool) keep(data []byte) (err error) {
	if s.scratch == nil {
		// The file is private, and has no name from here on, so nothing is left however the program ends.
		if s.scratch, err = os.CreateTemp("", "gosz-spool-"); err != nil {
			return err
		}
		if err := os.Remove(s.scratch.Name()); err != nil {
			return errors.Join(err, s.Close())
		}
	}
	_, err = s.scratch.WriteAt(data, s.end)
	return err
}

// Close frees the scratch file. The spool may be nil.
func (s *Spool) Close() error {
	if s == nil || s.scratch == nil {
		return nil
	}
	scratch := s.scratch
	s.scratch = nil
	return scratch.Close()
}

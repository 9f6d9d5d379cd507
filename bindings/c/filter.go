package main

// #include "private.h"
//
// static inline void allocate_out(gosz_filter_chunk* chunk) { chunk->out = chunk->allocate(chunk->out_size, false); }
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/filter"
)

// These do not compile unless filter.h agrees with Go.
var (
	_ [C.kFilterId]struct{}       = [filter.ID]struct{}{}
	_ [C.kMaxFilterWords]struct{} = [filter.MaxWords]struct{}{}
)

func wordsAt(words *C.uint, count C.size_t) []uint32 { return unsafe.Slice((*uint32)(words), count) }

func setList(list *C.gosz_filter_list, words []uint32) {
	list.count = C.size_t(copy(wordsAt(&list.words[0], filter.MaxWords), words))
}

//export goszFilterRequest
func goszFilterRequest(m *C.messages, list *C.gosz_filter_list, o *C.gosz_options) C.int {
	return guard(m, func() error {
		if o.mode != 0 {
			if err := boundOf(o).CheckFor(codec.Float64); err != nil {
				return err
			}
		}
		s := filter.Settings{Codec: C.GoString(o.codec), Bound: boundOf(o)}
		s.KeepMean, s.KeepSigns = o.flags&C.GOSZ_KEEP_MEAN != 0, o.flags&C.GOSZ_KEEP_SIGNS != 0
		s.Fills = unsafe.Slice((*float64)(&o.fills[0]), min(o.fill_count, C.GOSZ_MAX_FILLS))
		if o.flags&C.GOSZ_VALID_RANGE != 0 {
			s.Valid = &codec.Interval{Min: float64(o.valid_min), Max: float64(o.valid_max)}
		}
		words, err := s.Request()
		setList(list, words)
		return err
	})
}

// codecNames holds a C string for each name that has been handed out. They are never freed.
var codecNames sync.Map

//export goszFilterOptions
func goszFilterOptions(m *C.messages, o *C.gosz_options, words *C.uint, count C.size_t) C.int {
	return guard(m, func() error {
		p, err := filter.ParseStored(wordsAt(words, count))
		if err != nil {
			return err
		}
		if !p.HoldsValues() {
			return errors.New("the dataset's chunks hold bytes, and not values of a type that gosz knows")
		}
		s := p.Settings()
		name, ok := codecNames.Load(s.Codec)
		if !ok {
			name, _ = codecNames.LoadOrStore(s.Codec, C.CString(s.Codec))
		}
		o.codec, o.mode = name.(*C.char), C.int(s.Bound.Mode)
		o.bound, o.floor = C.double(s.Bound.Value), C.double(s.Bound.Floor)
		o.fill_count = C.int(copy(unsafe.Slice((*float64)(&o.fills[0]), C.GOSZ_MAX_FILLS), s.Fills))
		if s.Valid != nil {
			o.flags, o.valid_min, o.valid_max = C.GOSZ_VALID_RANGE, C.double(s.Valid.Min), C.double(s.Valid.Max)
		}
		if s.KeepMean {
			o.flags |= C.GOSZ_KEEP_MEAN
		}
		if s.KeepSigns {
			o.flags |= C.GOSZ_KEEP_SIGNS
		}
		return nil
	})
}

//export goszFilterComplete
func goszFilterComplete(m *C.messages, list *C.gosz_filter_list, dataset *C.gosz_filter_dataset) C.int {
	return guard(m, func() error {
		d := filter.Dataset{Type: codec.Type(dataset._type), BigEndian: bool(dataset.big_endian)}
		d.Behind = bool(dataset.behind)
		for _, extent := range dataset.chunk[:dataset.rank] {
			d.Chunk = append(d.Chunk, int(extent))
		}
		if dataset.has_fill {
			d.Fill = C.GoBytes(unsafe.Pointer(&dataset.fill), C.int(d.Type.Size()))
		}
		given := make([]uint32, list.count) // The words past the limit matter only by their count.
		copy(given, wordsAt(&list.words[0], filter.MaxWords))
		words, unmet := filter.Complete(given, d)
		setList(list, words)
		if unmet != nil {
			setText(m.notice[:], "a dataset is stored exactly, and not within the bound: "+unmet.Error())
		}
		return nil
	})
}

//export goszFilterRun
func goszFilterRun(m *C.messages, chunk *C.gosz_filter_chunk, words *C.uint, count C.size_t) C.int {
	return guard(m, func() error {
		list, in := wordsAt(words, count), unsafe.Slice((*byte)(chunk.in), chunk.in_size)
		allocate := func(size int) []byte {
			chunk.out_size = C.size_t(size)
			if C.allocate_out(chunk); chunk.out == nil {
				return nil
			}
			return unsafe.Slice((*byte)(chunk.out), size)
		}
		options, done := callOptions(m)
		defer done()
		var err error
		if chunk.decodes {
			_, err = filter.Decode(list, in, allocate, options...)
		} else if in, err = filter.Encode(list, in, options...); err == nil {
			copy(allocate(len(in)), in)
		}
		if chunk.out_size > 0 && chunk.out == nil {
			return errors.New("out of memory")
		}
		return err
	})
}

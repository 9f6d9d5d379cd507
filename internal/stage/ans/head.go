package ans

import (
	"math/bits"
	"slices"

	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/records"
)

// A head is the string of bits that opens the coded form of an array. The streams' halves of words follow it.
type head struct {
	states, streams int
	pieces          []uint32 // the halves of each stream in each section, section by section
	spans           []uint32 // the bits of each span of tables
	model           [][]uint32
}

// The bits of the logarithm of the states and of a list's width, and the order of the code of a record's length.
const statesBits, widthBits, recordOrder = 3, 5, 5

// write appends all of the head but its tables.
func (l *Layout) write(w *records.Writer, h *head) {
	w.Put(uint32(bits.Len(uint(h.states))-1), statesBits)
	w.Put(uint32(h.streams-1), bits.Len(uint(l.Streams-1)))
	for _, list := range [...][]uint32{h.pieces, h.spans} {
		width := bits.Len32(slices.Max(list))
		w.Put(uint32(width), widthBits)
		for _, n := range list {
			w.Put(n, width)
		}
	}
	for _, record := range h.model {
		if n := records.BitLen(record); w.PutFlag(n > 0) {
			w.PutSigned(records.Unzigzag(uint32(n-1)), recordOrder)
		}
	}
	for _, record := range h.model {
		w.PutAll(record, records.BitLen(record))
	}
}

// read is the inverse of write. It also returns where the head ends, in halves of words.
func (l *Layout) read(r *records.Reader) (h head, end int, err error) {
	h.states, h.streams = 1<<r.Take(statesBits), 1+int(r.Take(bits.Len(uint(l.Streams-1))))
	if fewest, most := l.stateRange(); h.states < fewest || h.states > most || h.streams > l.Streams {
		return h, 0, damage.Errorf("%d streams of %d states do not suit the array", h.streams, h.states)
	}
	takeList := func(count int) []uint32 {
		list, width := make([]uint32, count), int(r.Take(widthBits))
		for i := range list {
			list[i] = r.Take(width)
		}
		return list
	}
	h.pieces = takeList(l.Sections * h.streams)
	h.spans = takeList(parallel.Count(l.Groups*l.Contexts(), l.spanLen()))
	lengths := make([]int, l.ModelRecords)
	for i := range lengths {
		if r.Take(1) == 1 {
			lengths[i] = 1 + int(records.Zigzag(r.TakeSigned(recordOrder)))
		}
		if lengths[i] > 32*records.MaxWords {
			return h, 0, damage.Errorf("record %d of the model is too long", i)
		}
	}
	h.model = make([][]uint32, len(lengths))
	for i, n := range lengths {
		h.model[i] = r.TakeAll(n)
	}
	return h, parallel.Count(r.At+sum(h.spans), halfBits), nil
}

func sum(list []uint32) (total int) {
	for _, n := range list {
		total += int(n)
	}
	return total
}

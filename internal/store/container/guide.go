package container

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame"
)

// A guide follows a frame that has previews. It lets a reader fetch only the bytes that one needs, and check them.
type guide struct {
	// SumBefore is the checksum of the chunk up to here. With it, the chunk's own checksum proves the guide alone.
	SumBefore uint32
	Tail      uint32 // where the part of the frame starts that follows the codec's payload
	Previews  [len(frame.PreviewSteps)]struct {
		Axes uint32 // a bit for each that has the step, from the slowest; zero if there is no such preview
		Head uint32 // how many of the frame's first bytes it needs
		Sum  uint32 // of those, and then the tail
	}
}

var guideSize = binary.Size(guide{})

// leastGuided is the smallest frame that gets a guide. Less is as quickly read whole.
const leastGuided = 64 << 10

// WithGuide adds a guide to a chunk from [NewChunk], if it gains by one.
func WithGuide(chunk []byte, resolve frame.Resolver) []byte {
	data := chunk[prefixSize : len(chunk)-sumSize]
	if Pass(le.Uint32(chunk[4:])) != NoPass || len(data) < leastGuided {
		return chunk
	}
	f, err := frame.Open(data, resolve)
	if err != nil {
		return chunk // The codec is not registered, which a writer need not be.
	}
	var g guide
	spared := 0
	for i, step := range frame.PreviewSteps {
		preview, isOffered := f.Preview(step)
		if !isOffered {
			continue
		}
		head, tail := f.Unneeded(preview)
		entry := &g.Previews[i]
		for axis, spacing := range preview.Spacing {
			entry.Axes |= uint32(flag(spacing > 1)) << axis
		}
		entry.Head, g.Tail, spared = uint32(head), uint32(tail), max(spared, tail-head)
		entry.Sum = crc32.Update(crc32.Checksum(data[:head], castagnoli), castagnoli, data[tail:])
	}
	if spared == 0 || len(data)+guideSize > codec.MaxFrameSize(f.Header.Type, f.Header.Shape) {
		return chunk
	}
	chunk = chunk[:len(chunk)-sumSize]
	le.PutUint32(chunk, uint32(len(data)+guideSize))
	le.PutUint32(chunk[4:], uint32(guided))
	g.SumBefore = crc32.Checksum(chunk, castagnoli)
	chunk, _ = binary.Append(chunk, le, g) // It has a fixed size.
	return le.AppendUint32(chunk, g.sum(chunk[len(chunk)-guideSize:]))
}

// sum returns the checksum of the chunk that ends in the guide, which is given as bytes too.
func (g guide) sum(stored []byte) uint32 { return crc32.Update(g.SumBefore, castagnoli, stored) }

// A Part is the bytes of a chunk that one preview needs.
type Part struct {
	stored           Stored
	head, tail, size int // of the frame
	sum              uint32
}

// FindPart returns the part of chunk number i for the coarsest preview whose spacing suits the caller.
// It returns nil if the chunk has no guide to one, or no sound guide: loading it whole reports any damage.
func (f *File) FindPart(i int, suits func(spacing []int) bool) *Part {
	if f.isBare || i >= f.Found() {
		return nil
	}
	start, end := f.starts[i], f.starts[i+1]
	size := end - start - prefixSize - guideSize - sumSize
	if size < leastGuided {
		return nil
	}
	var prefix, last []byte
	if readFull(f.section(start, end), &prefix, 0, prefixSize, "") != nil || Pass(le.Uint32(prefix[4:])) != guided {
		return nil
	}
	if readFull(f.section(start+prefixSize+size, end), &last, 0, guideSize+sumSize, "") != nil {
		return nil
	}
	var g guide
	_, _ = binary.Decode(last, le, &g) // There are enough bytes.
	stored := Stored{header: f.Header, number: i, at: start, headerSum: f.headerSum}
	if g.sum(last[:guideSize])+stored.addend() != le.Uint32(last[guideSize:]) {
		return nil
	}
	shape, _ := f.Chunk(i)
	for k, entry := range g.Previews {
		spacing := slices.Repeat([]int{1}, len(shape))
		for axis := range spacing {
			if entry.Axes>>axis&1 != 0 {
				spacing[axis] = frame.PreviewSteps[k]
			}
		}
		if entry.Axes != 0 && entry.Head < g.Tail && int(g.Tail) <= size && suits(spacing) {
			return &Part{stored, int(entry.Head), int(g.Tail), size, entry.Sum}
		}
	}
	return nil
}

// LoadPart is [File.Load] for a part.
func (f *File) LoadPart(p *Part, buffer *[]byte) (Stored, error) {
	s, start := p.stored, p.stored.at+prefixSize
	if err := readFull(f.section(start, start+p.head), buffer, 0, p.head, s.String()); err != nil {
		return s, err
	}
	if err := readFull(f.section(start+p.tail, start+p.size), buffer, p.head, p.size-p.tail, s.String()); err != nil {
		return s, err
	}
	if s.data, s.cut = *buffer, p.tail-p.head; crc32.Checksum(s.data, castagnoli) != p.sum {
		return s, s.failure()
	}
	return s, nil
}

// Package tns reads sparse tensors in FROSTT's text format: a line for each entry, with its indices from 1 and then
// its value.
package tns

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The orders that a tensor may have.
const (
	MinOrder = 2
	MaxOrder = 8
)

// Entries are consecutive entries of a tensor.
type Entries struct {
	Order       int
	Coordinates []uint32 // Order for each entry, counted from 0
	Values      []float64
	Lines       []int // of each entry, counted from 1
}

// Reset empties e, and keeps its memory.
func (e *Entries) Reset(order int) {
	*e = Entries{order, e.Coordinates[:0], e.Values[:0], e.Lines[:0]}
}

// A block is whole lines of text, which one goroutine parses.
type block struct {
	text    []byte
	entries Entries // with lines counted from the block's start
	lines   int     // the lines that were parsed without an error
	err     error
	parsed  chan struct{}
}

const (
	minBlockSize = 64 << 10
	maxBlockSize = 1 << 20
	// The shortest lines make entries of 4 times their size, and slices grow ahead of their length.
	bytesPerTextByte = 8
)

// Read calls yield with the entries of r in order, and reuses their memory afterwards. r may be compressed with gzip.
// An order of 0 stands for that of the first entry. Read parses on all cores, in about `memory` bytes.
func Read(r io.Reader, order, memory int, yield func(*Entries) error) error {
	r, err := decode(r)
	if err != nil {
		return err
	}
	textSize := memory / bytesPerTextByte
	count := max(1, min(2*runtime.GOMAXPROCS(0), textSize/minBlockSize))
	lines := splitter{r: r, size: max(minBlockSize, min(textSize/count, maxBlockSize))}

	var queue []*block
	line, orderLine := 0, 0
	for len(queue) > 0 || !lines.ended {
		b := &block{}
		// Until the order is known, one block at a time is parsed.
		if len(queue) == count || lines.ended || order == 0 && len(queue) > 0 {
			b, queue = queue[0], queue[1:]
			<-b.parsed
			err := b.deliver(line, yield)
			if order == 0 && b.entries.Order != 0 {
				orderLine = b.entries.Lines[0]
			}
			if errors.Is(err, errOrder) && orderLine != 0 {
				// That line may be the wrong one.
				return fmt.Errorf("%w, as on line %d", err, orderLine)
			}
			if err != nil {
				return err
			}
			line, order = line+b.lines, b.entries.Order
		}
		if lines.ended {
			continue
		}
		if b.text, err = lines.next(b.text); err != nil {
			return err
		}
		b.entries.Reset(order)
		b.parsed = make(chan struct{})
		queue = append(queue, b)
		go func() {
			b.lines, b.err = parse(b.text, &b.entries)
			close(b.parsed)
		}()
	}
	return nil
}

func (b *block) deliver(linesBefore int, yield func(*Entries) error) error {
	for i := range b.entries.Lines {
		b.entries.Lines[i] += linesBefore
	}
	if len(b.entries.Values) > 0 {
		if err := yield(&b.entries); err != nil {
			return err
		}
	}
	if b.err != nil {
		return fmt.Errorf("line %d: %w", linesBefore+b.lines+1, b.err)
	}
	return nil
}

// decode returns the text of r in UTF-8.
func decode(r io.Reader) (io.Reader, error) {
	const matrixMarket = "%%MatrixMarket"
	buffered := bufio.NewReaderSize(r, minBlockSize)
	start, err := buffered.Peek(len(matrixMarket))
	if bytes.HasPrefix(start, []byte{0x1f, 0x8b}) {
		unzipped, zipErr := gzip.NewReader(buffered)
		if zipErr != nil {
			return nil, fmt.Errorf("the gzip header is damaged: %w", zipErr)
		}
		buffered = bufio.NewReader(unzipped)
		start, err = buffered.Peek(len(matrixMarket))
	}
	switch {
	case err != nil && err != io.EOF:
		return nil, describe(err)
	case bytes.EqualFold(start, []byte(matrixMarket)):
		// Its line of sizes would pass for an entry.
		return nil, errors.New("line 1: this is a Matrix Market file: remove its header and its line of sizes")
	case len(start) > 0 && start[0] >= 0xef:
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
	}
	return buffered, nil
}

func describe(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is cut short")
	}
	return err
}

// A splitter cuts text at the ends of lines.
type splitter struct {
	r     io.Reader
	size  int
	rest  []byte // the start of a line that the last block could not hold
	ended bool
}

func (s *splitter) next(text []byte) ([]byte, error) {
	if text == nil {
		text = make([]byte, s.size)
	}
	text = text[:s.size]
	filled := copy(text, s.rest)
	for filled < len(text) {
		n, err := s.r.Read(text[filled:])
		filled += n
		if err == io.EOF {
			s.ended = true
			return text[:filled], nil
		}
		if err != nil {
			return nil, describe(err)
		}
	}
	// A carriage return in the last byte may have its line feed in the next block.
	end := bytes.LastIndexAny(bytes.TrimSuffix(text, []byte{'\r'}), "\r\n") + 1
	if end == 0 {
		// The parser refuses a line of this length.
		s.ended = true
		return text, nil
	}
	s.rest = append(s.rest[:0], text[end:]...)
	return text[:end], nil
}

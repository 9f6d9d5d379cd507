package pipeline

import (
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/tile"
)

// samples returns how many tiles a histogram counts. The most is four million values, and about one wave of blocks on a large GPU.
func samples(tiles int) int { return min(tiles, 128+tiles/32, 512) }

// fitSample returns the codebook for a sample of so many tiles. A counter adds one tile to a histogram.
func fitSample(m huffman.Model, count, tiles int, newCounter func() (add func(counts *histogram.Counts, index int), end func())) huffman.Book {
	var mu sync.Mutex
	var total histogram.Counts
	parallel.Each(count, batch/2, func(first, end int) {
		var counts histogram.Counts
		add, done := newCounter()
		defer done()
		for k := first; k < end; k++ {
			add(&counts, tile.Sample(k, count, tiles))
		}
		mu.Lock()
		defer mu.Unlock()
		total.Merge(&counts)
	})
	return m.Fit(&total)
}

// readCoder returns the coder for the codebook that lies between two words of a payload's body.
func readCoder(m huffman.Model, body []uint32, start, end int) (*huffman.Coder, error) {
	if start <= end && end <= len(body) {
		if book, ok := huffman.ReadBook(body[start:end]); ok && (m.Route != huffman.Symbols || !book.HasRuns()) {
			return huffman.NewCoder(&book), nil
		}
	}
	return nil, fmt.Errorf("%w: a codebook is malformed", codec.ErrCorrupt)
}

// Route returns the route that a payload took, for a recipe that has a Huffman coder.
func (r Recipe) Route(payload []byte) (huffman.Route, error) {
	entries, body, err := split(payload, r.Grid.Tiles())
	if err != nil {
		return 0, err
	}
	coder, err := readCoder(*r.Huffman, body, 0, entries[0].start())
	if err != nil {
		return 0, err
	}
	return coder.Route(), nil
}

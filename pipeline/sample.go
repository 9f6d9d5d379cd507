package pipeline

import (
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/parallel"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/quantize"
	"github.com/gosz/gosz/stage/tile"
)

// maxSamples is the most tiles that a histogram counts: four million values, and about one wave of blocks on a large GPU.
const maxSamples = 512

// sampled returns the tile that is sample number k. The samples are spread evenly, and jittered so as not to follow a period.
func sampled(k, tiles int) int {
	samples := min(tiles, maxSamples)
	return k*tiles/samples + int(uint64(uint32(k+1)*0x9e3779b9)*uint64(tiles/samples)>>32)
}

// fit returns the codebook for an array.
func fit[T codec.Float](array []T, r Recipe, quantizer *quantize.Quantizer[T]) huffman.Book {
	var mu sync.Mutex
	var total histogram.Counts
	tiles := r.Grid.Tiles()
	parallel.Each(min(tiles, maxSamples), batch, func(first, end int) {
		w := &worker[T]{Recipe: r, array: array, quantizer: quantizer}
		var counts histogram.Counts
		for k := first; k < end; k++ {
			if w.tile.Locate(r.Grid, sampled(k, tiles)); w.tile.Len() == 0 {
				continue
			}
			w.quantizeTile()
			w.predictTile()
			for s := range tile.Strips {
				r.Huffman.Count(&counts, tile.StripOf(&w.codes, s), tile.StripOf(&w.tile.Valid, s))
			}
		}
		mu.Lock()
		defer mu.Unlock()
		total.Merge(&counts)
	})
	return r.Huffman.Fit(&total)
}

// Book returns the codebook of a payload that follows the recipe.
func (r Recipe) Book(payload []byte) (huffman.Book, error) {
	entries, body, err := split(payload, r.Grid.Tiles())
	if err != nil {
		return huffman.Book{}, err
	}
	book, ok := huffman.ReadBook(body[:min(entries[0].start(), len(body))])
	if !ok || book.HasRuns() && r.Huffman.Route == huffman.Symbols {
		return book, fmt.Errorf("%w: the codebook is malformed", codec.ErrCorrupt)
	}
	return book, nil
}

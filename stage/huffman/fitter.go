package huffman

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/internal/stage/symbols"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/histogram"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A Fitter is a model as a pipeline's coder. Its table is a stored [Book].
type Fitter struct{ Model Model }

var options = []codec.Option{RadiusOption}

// Traits describes the stage to the pipeline.
func (f Fitter) Traits() trait.Traits {
	t := trait.Traits{
		Stage: f, Name: "huffman", Summary: "Huffman coding, with outliers apart", Kernels: "huffman", Skews: true,
		Options: options,
		With:    func(o codec.Options) any { return Fitter{Model{o.Int(RadiusOption.Name), f.Model.Route}} },
	}
	if f.Model.Route != Symbols {
		t.Name, t.Summary, t.Serves = "rle+huffman", "Huffman coding of the tokens of runs", t.Name
	}
	return t
}

// Bins returns the size of the alphabet.
func (Fitter) Bins() int { return symbols.Count }

// Count adds a strip to counts.
func (f Fitter) Count(counts []uint32, strip *tile.Strip, valid *tile.Mask, _ strips.Contexts) {
	f.Model.Count((*histogram.Counts)(counts), strip, valid)
}

// Fit returns the stored book for counts.
func (f Fitter) Fit(counts []uint32) []uint32 {
	book := f.Model.Fit((*histogram.Counts)(counts))
	return book.Append(nil)
}

// Load returns the coder for a stored book, and reports whether that is well formed and has a route of the model's.
func (f Fitter) Load(table []uint32) (strips.ContextCoder, bool) {
	book, ok := readBook(table)
	if !ok || f.Model.Route == Symbols && book.HasRuns() {
		return nil, false
	}
	return roles.IgnoringContexts(NewCoder(&book)), true
}

// RouteOf returns what a stored book codes.
func (Fitter) RouteOf(table []uint32) Route {
	if book, _ := readBook(table); book.HasRuns() {
		return Runs
	}
	return Symbols
}

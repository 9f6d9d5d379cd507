package interleaved_test

import (
	_ "embed"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/pipeline"
)

//go:embed toy.fatbin.zst
var toyImage []byte

var toyModule = gpu.NewModule(toyImage, "toy.cu")

const contexts, tokens, quads, firstRoom = 4, 26, 81, 2

// A toy codes whole numbers in float32 as they are, and gives up at a negative one. A number is a quad's symbol and a
// token. Each run has so many rows of lanes, unless the values end. toy.cu is its twin.
type toy struct {
	layout             ans.Layout
	values, rows, runs int
}

func tokenWidth(token int) uint8 { return uint8(max(token, 1) - 1) }

var toyKinds = func() []ans.Kind {
	widths := make([]uint8, tokens)
	for token := range widths {
		widths[token] = tokenWidth(token)
	}
	return []ans.Kind{
		{Alphabet: ans.Numbers(widths, tokens), Pitch: tokens, Defaults: []uint8{0, 9, 20, 47}},
		{Alphabet: ans.Quads(), Pitch: quads, Defaults: []uint8{3, 12, 15, 30}},
	}
}()

func (t *toy) codec() codec.Codec {
	return pipeline.Codec{
		Description: codec.Info{Name: "toy"},
		Recipe: func(codec.Shape, codec.Options) pipeline.Recipe {
			return pipeline.Recipe{Interleaved: t, Fitter: ans.Fitter{}}
		},
	}
}

func (t *toy) For(codec.Type, codec.Shape) ans.Predictor { return t }

// Traits spare the toy the check of a user's predictor, which giving up would fail.
func (t *toy) Traits() trait.Traits { return trait.Traits{Stage: t, Name: "toy"} }

func (t *toy) Layout() *ans.Layout                         { return &t.layout }
func (t *toy) Trace(codec.Array, codec.Params) codec.Trace { return codec.Trace{} }

func (t *toy) run(number int) ans.Run {
	return ans.Run{Group: number % t.layout.Groups, Section: number * t.layout.Sections / t.runs}
}

func (t *toy) valuesOf(a codec.Array, run int) []float32 {
	length := t.rows * t.layout.Lanes
	return codec.Values[float32](a)[min(run*length, t.values):min((run+1)*length, t.values)]
}

// An array has fewer streams if under half of its runs have a value over zero.
func (t *toy) fewStreams() (streams, lightLoad int) { return (t.layout.Streams + 1) / 2, t.runs / 2 }

func contextAfter(number uint32) int { return min(bits.Len32(number)/2, contexts-1) }

func (t *toy) Encode(src codec.Array, _ codec.Params) ans.Listing {
	var model records.Writer
	for range 3 {
		model.Put(uint32(t.values), 31)
	}
	listing, load := ans.Listing{Model: [][]uint32{nil, model.Record()}, Streams: t.layout.Streams}, 0
	for number := range t.runs {
		run, values := t.run(number), t.valuesOf(src, number)
		listing.GivesUp = listing.GivesUp || slices.ContainsFunc(values, func(x float32) bool { return x < 0 })
		if slices.ContainsFunc(values, func(x float32) bool { return x > 0 }) {
			load++
		}
		var own [ans.Lanes]int
		for row := range slices.Chunk(values, t.layout.Lanes) {
			run.Steps = t.appendRow(run.Steps, row, &own)
		}
		listing.Runs = append(listing.Runs, run)
	}
	if few, lightLoad := t.fewStreams(); load < lightLoad {
		listing.Streams = few
	}
	return listing
}

func (t *toy) appendRow(steps []uint16, row []float32, own *[ans.Lanes]int) []uint16 {
	var high [ans.Lanes]uint64
	var widths [ans.Lanes]uint8
	two := slices.Repeat([]uint16{t.layout.FirstRaw()}, 2*ans.Lanes)
	for lane, x := range row {
		number, signs := uint32(max(x, 0)), uint8(0)
		quad, rest := number%quads, number/quads
		for digits := quad; digits > 0; digits /= 3 {
			signs += uint8(min(digits%3, 1))
		}
		token := bits.Len32(rest)
		two[lane] = ans.Step(t.layout.Entry(contexts+own[lane])+uint16(quad), number, signs)
		two[ans.Lanes+lane] = ans.Step(t.layout.Entry(own[lane])+uint16(token), rest, tokenWidth(token))
		high[lane], widths[lane] = uint64(rest>>ans.StepBits), max(tokenWidth(token), ans.StepBits)-ans.StepBits
		own[lane] = contextAfter(number)
	}
	return ans.AppendRaw(append(steps, two...), t.layout.FirstRaw(), &high, &widths)
}

func (t *toy) Decode(dst codec.Array, in *ans.Streams, _ codec.Params) error {
	if model := (records.Reader{Record: in.Model[1]}); int(model.Take(31)) != t.values {
		return damage.Errorf("the model is not the toy's")
	}
	for number := range t.runs {
		d := &in.Decoders[number%len(in.Decoders)]
		d.Enter(t.run(number).Group, t.run(number).Section)
		var own [ans.Lanes]int
		for row := range slices.Chunk(t.valuesOf(dst, number), t.layout.Lanes) {
			takeRow(d, row, &own)
		}
	}
	return nil
}

func takeRow(d *ans.Decoder, row []float32, own *[ans.Lanes]int) {
	two, out := slices.Repeat([]uint32{2 * contexts}, 2*ans.Lanes), make([]uint32, 2*ans.Lanes)
	for lane := range row {
		two[lane], two[ans.Lanes+lane] = uint32(contexts+own[lane]), uint32(own[lane])
	}
	d.Steps(out, two)
	var high [ans.Lanes]uint64
	var widths [ans.Lanes]uint8
	for lane, token := range out[ans.Lanes:] {
		widths[lane] = max(tokenWidth(int(token/16)), ans.StepBits) - ans.StepBits
	}
	d.Raw(&high, &widths)
	for lane := range row {
		token := out[ans.Lanes+lane]
		number := (1<<(token/16)>>1|uint32(high[lane])<<ans.StepBits|token%16)*quads + out[lane]/16
		row[lane], own[lane] = float32(number), contextAfter(number)
	}
}

func (t *toy) Launches(gpu.Info) (ans.Launches, bool) {
	launch := func(name string, blocks, item int) ans.Launch {
		return ans.Launch{
			Launch:    gpu.Launch{Name: name, Blocks: blocks, Threads: ans.Lanes, Item: item},
			Arguments: []uint64{uint64(t.values), uint64(t.rows), uint64(t.runs)},
		}
	}
	own := ans.Launches{
		Module: toyModule, Predict: []ans.Launch{launch("list_toy", t.runs, 0)},
		ScratchSize: t.runs * (firstRoom + t.rows) * ans.BatchSize, Runs: t.runs,
	}
	own.FewStreams, own.LightLoad = t.fewStreams()
	name := "restore_toy"
	if t.layout.SharesStates() {
		name = "restore_toy_sharing"
	}
	for section := range t.layout.Sections {
		own.Restore = append(own.Restore, launch(name, t.layout.Streams, section))
	}
	return own, true
}

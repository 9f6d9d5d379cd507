package ans

import (
	"slices"

	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/format2"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// Fitter is rANS for the strips of any predictor, with the contexts that package strips gives.
//
// A strip is a serial coding with one state, since 32 would cost it a bit a value.
type Fitter struct{}

// stripLayout has a default for each context, which is the bit length of the sum of two sizes.
var stripLayout = Layout{Groups: 1, Kinds: []Kind{
	SerialKind(4, []uint8{8, 13, 15, 19, 22, 25, 28, 31, 34, 37, 40, 43, 46, 47, 47, 47}),
}}

// tableMark opens a table. None of format 2 starts so, which lets this coder read those behind any other stage.
const tableMark, markBits = 3, 2

// maxStripSteps is those of a strip of the widest numbers.
const maxStripSteps = strips.Len * (1 + (32-StepBits+RoundBits-1)/RoundBits)

func listStrip(steps []uint16, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) []uint16 {
	s := stripLayout.NewSerial(steps)
	for b, i := range tile.Members(valid) {
		s.PutNumber(contexts.At(strip, b, i), records.Zigzag(int32(strip[b][i])))
	}
	return s.Steps
}

// Bins returns how many counts it needs.
func (Fitter) Bins() int { return stripLayout.entries() }

// Count adds a strip's tokens to counts.
func (Fitter) Count(counts []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) {
	if *strip == (tile.Strip{}) {
		return
	}
	var room [maxStripSteps]uint16
	for _, step := range listStrip(room[:0], strip, valid, contexts) {
		counts[step&entryMask]++
	}
}

// Fit gives every number a share, since the counts are only those of a sample.
func (Fitter) Fit(counts []uint32) []uint32 {
	var w records.Writer
	w.Put(tableMark, markBits)
	for _, c := range stripLayout.contexts() {
		own, _ := c.choose(counts[c.entry:])
		for t := range Exact {
			own.roots[t] = max(own.roots[t], 1)
		}
		c.write(&w, &own)
	}
	return w.Record()
}

// Load returns the coder for a table.
func (Fitter) Load(stored []uint32) (strips.ContextCoder, bool) {
	r := records.Reader{Record: stored}
	if r.Take(markBits) != tableMark {
		return format2.LoadStrips(stored)
	}
	coder := &stripCoder{tables: new(tableSet).sized(strips.ContextCount + 1)}
	for i, c := range stripLayout.contexts() {
		own := c.read(&r)
		c.loadCoding(coder.entries[:], &own)
		coder.tables.load(i, c, &own)
	}
	copy(coder.entries[stripLayout.FirstRaw():], rawCoding[:])
	return coder, true
}

type stripCoder struct {
	entries group
	tables  *tableSet // no lane is idle, so the last is not used
}

func (c *stripCoder) Encode(
	dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts,
) ([]uint32, uint32) {
	if *strip == (tile.Strip{}) {
		return dst, 0
	}
	var steps [maxStripSteps]uint16
	var halves [maxStripSteps + 4]uint16
	e := newEncoder(halves[:len(halves)-1], 1) // The last half pads an odd count.
	e.putLanes(listStrip(steps[:0], strip, valid, contexts), &c.entries)
	e.putStates()
	return append(dst, raw.View[uint32](halves[e.at:])...), 0
}

func (c *stripCoder) Decode(
	strip *tile.Strip, src []uint32, tag uint32, valid *tile.Mask, contexts strips.Contexts,
) bool {
	*strip = tile.Strip{}
	if len(src) == 0 {
		return tag == 0
	}
	halves := raw.View[uint16](src[1:])
	padded := slices.Concat(halves, silence[:])
	d := Decoder{in: simd.Reader{Tables: c.tables.all, Halves: padded, Limit: len(halves) + 1}}
	d.in.Shape(1, 1)
	d.in.States[0] = src[0]
	for b, i := range tile.Members(valid) {
		_, number := d.Next(&stripLayout.Kinds[0], contexts.At(strip, b, i))
		strip[b][i] = uint32(records.Unzigzag(uint32(number)))
	}
	left := len(halves) - d.in.At
	return tag == 0 && d.in.States[0] == leastState && (left == 0 || left == 1)
}

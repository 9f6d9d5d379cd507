// Command fitted adds a coder that is fitted to each array, and puts it behind the spline predictor.
// It is Golomb-Rice coding, with a parameter for each context.
//
// The program is the whole gosz command. With no arguments it writes a comparison to report.html.
package main

import (
	"os"
	"slices"

	"github.com/gosz/gosz/cli"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// A quotient of `escape` or more is written as that many ones, and then the whole number.
const escape, parameters = 16, 32

// rice is the fitter and, once it has a table, the coder. The table is each context's count of low bits.
type rice struct{ lowBits []uint32 }

// zigzag numbers the residuals 0, −1, 1, −2 and so on.
func zigzag(r uint32) uint32 { return r<<1 ^ uint32(int32(r)>>31) }

// Bins has a total of bits for each context with each parameter.
func (rice) Bins() int { return strips.ContextCount * parameters }

func (rice) Count(costs []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) {
	for b, i := range tile.Members(valid) {
		own, n := costs[contexts.At(strip, b, i)*parameters:], zigzag(strip[b][i])
		for k := range uint32(parameters) {
			own[k] += min(n>>k+1+k, escape+32)
		}
	}
}

func (rice) Fit(costs []uint32) (table []uint32) {
	for own := range slices.Chunk(costs, parameters) {
		table = append(table, uint32(slices.Index(own, slices.Min(own))))
	}
	return table
}

func (rice) Load(table []uint32) (strips.ContextCoder, bool) {
	return rice{table}, len(table) == strips.ContextCount && slices.Max(table) < parameters
}

func (c rice) Encode(dst []uint32, strip *tile.Strip, valid *tile.Mask, contexts strips.Contexts) ([]uint32, uint32) {
	if *strip == (tile.Strip{}) {
		return dst, 0
	}
	var pending, count uint64
	put := func(value uint32, width uint32) {
		pending |= uint64(value) & (1<<width - 1) << count
		if count += uint64(width); count >= 32 {
			dst, pending, count = append(dst, uint32(pending)), pending>>32, count-32
		}
	}
	for b, i := range tile.Members(valid) {
		n, k := zigzag(strip[b][i]), c.lowBits[contexts.At(strip, b, i)]
		if quotient := n >> k; quotient < escape {
			put(1<<quotient-1, quotient+1)
			put(n, k)
		} else {
			put(1<<escape-1, escape)
			put(n, 32)
		}
	}
	return append(dst, uint32(pending)), 0
}

func (c rice) Decode(strip *tile.Strip, src []uint32, _ uint32, valid *tile.Mask, contexts strips.Contexts) bool {
	*strip = tile.Strip{}
	if len(src) == 0 {
		return true
	}
	at := 0 // in bits; past the end of damaged words, the bits read as zeros
	take := func(width uint32) (value uint32) {
		for bit := range width {
			if at/32 < len(src) {
				value |= src[at/32] >> (at % 32) & 1 << bit
			}
			at++
		}
		return value
	}
	for b, i := range tile.Members(valid) {
		var n uint32
		for n < escape && take(1) == 1 {
			n++
		}
		if k := c.lowBits[contexts.At(strip, b, i)]; n < escape {
			n = n<<k | take(k)
		} else {
			n = take(32)
		}
		strip[b][i] = n>>1 ^ -(n & 1)
	}
	return at/32 == len(src)-1
}

func init() {
	pipeline.Register(pipeline.Stage{Name: "rice", Summary: "Golomb-Rice coding by context", Fitter: rice{}})
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "bench", "--rel", "1e-3", "--html", "report.html", "--force",
			"-c", "spline+rle+rice", "-c", "spline+rle+huffman")
	}
	cli.Main()
}

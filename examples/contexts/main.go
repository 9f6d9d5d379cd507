// Command contexts adds a predictor that also tells the coder how far to trust each guess. It is then the gosz command,
// with the chain `planar+ans`:
//
//	go run ./examples/contexts bench -c planar+ans -c lorenzo+ans -c lpc
package main

import (
	"math/bits"

	"github.com/gosz/gosz/cli"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
)

// planar guesses each code from the plane through three neighbours. Its context is the size of the misses around.
func planar(shape codec.Shape, settle func(index int, guess int32, context int) int32) {
	width := shape[len(shape)-1]
	above, misses := make([]int32, width), make([]uint32, width+2) // The misses have a place past each end.
	for first := 0; first < shape.Len(); first += width {
		var left, corner int32
		for x := range width {
			guess, around := left+above[x]-corner, misses[x]+misses[x+1]+misses[x+2]
			code := settle(first+x, guess, bits.Len32(around))
			misses[x+1] = uint32(max(code-guess, guess-code))
			left, corner, above[x] = code, above[x], code
		}
	}
}

func init() {
	pipeline.Register(pipeline.Stage{
		Name: "planar", Summary: "Lorenzo's guess in a plane, with contexts", Interleaved: pipeline.Walk(planar),
	})
}

func main() { cli.Main() }

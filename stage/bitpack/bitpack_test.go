package bitpack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/dev/stagetest"
	"github.com/gosz/gosz/stage/bitpack"
	"github.com/gosz/gosz/stage/tile"
)

func TestAlone(t *testing.T) { stagetest.Test(t, stagetest.Fixed(bitpack.Coder{})) }

func BenchmarkAlone(b *testing.B) { stagetest.Benchmark(b, stagetest.Fixed(bitpack.Coder{})) }

func TestHeadsApart(t *testing.T) {
	stagetest.Test(t, stagetest.Fixed(bitpack.Coder{HeadsApart: true}))
}

func TestEachBlockHasItsOwnWidth(t *testing.T) {
	// Three bits and one, after two planes of widths.
	words, _ := bitpack.Coder{}.Encode(nil, &tile.Strip{0: {3}, 5: {7: ^uint32(0)}}, nil)
	assert.Len(t, words, 2+3+1)
}

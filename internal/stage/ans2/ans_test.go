package ans

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStreamComesNearItsEntropy(t *testing.T) {
	const n = 1 << 16
	r, s := rand.New(rand.NewPCG(1, 2)), Symbols{List: make([]Symbol, n), Wide: make([]uint64, n), ValueBits: 64}
	numbers := make([]uint64, n)
	for i := range numbers {
		// Context 0 is geometric, with an entropy of two bits. Context 1 has numbers that no token covers.
		numbers[i] = uint64(bits.TrailingZeros64(r.Uint64()))
		if i%2 == 1 {
			numbers[i] = r.Uint64() | 1<<63
		}
		s.SetNumber(i, uint32(i%2), numbers[i], uint8(i%2*20))
	}
	counts := make([]uint32, ContextsInRecord*tokens)
	s.Count(counts)
	tables := Load(Fit(counts))
	words := tables.Encode(nil, &s)
	assert.InDelta(t, n/2*(2+64), 32*len(words), n/20)

	defer tables.PrepareDecoding()()
	d, step := tables.NewDecoder(words, 64), Step{Present: math.MaxUint32}
	for lane := range Lanes {
		step.Contexts[lane], step.Shifts[lane] = uint32(lane%2), uint32(lane%2*20)
	}
	for want := range slices.Chunk(numbers, Lanes) {
		require.False(t, d.IsDone())
		d.Decode(&step)
		for lane, number := range want {
			_, got := step.Token(lane)
			require.Equal(t, number, got)
		}
	}
	assert.True(t, d.IsDone())
}

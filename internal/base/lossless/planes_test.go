package lossless_test

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/lossless"
)

func TestNoiseOfFewBytesComesNearItsEntropy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 5, 1024, 1027, 40000, 128 << 10, 200000} {
		// The first plane has two bits a byte, the second eight, and the third none.
		planes := make([]byte, 3*n)
		for i := range n {
			planes[i], planes[n+i] = byte(bits.TrailingZeros32(random.Uint32())), byte(random.Uint32())
		}
		coded, err := lossless.AppendZstdPlanes([]byte("kept"), planes, 3)
		require.NoError(t, err)
		decoded := make([]byte, len(planes))
		require.NoError(t, lossless.Zstd.Fill(decoded, coded[4:]))
		assert.Equal(t, planes, decoded)
		if n <= 128<<10 {
			assert.Less(t, len(coded), n*126/100+100, "%d bytes a plane", n)
		}
	}
}

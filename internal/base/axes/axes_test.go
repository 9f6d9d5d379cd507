package axes

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTransposeReversesTheAxes(t *testing.T) {
	for _, shape := range [][]int{
		{7}, {1, 1}, {5000, 3}, {3, 5000}, {16, 16}, {35, 300}, {300, 35}, {17, 3, 2, 131}, {2, 19, 5}, {4, 0, 3},
	} {
		for _, size := range []int{1, 2, 4, 8, 16} {
			n := 1
			for _, extent := range shape {
				n *= extent
			}
			src, got, want := make([]byte, n*size), make([]byte, n*size), make([]byte, n*size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(src)
			for i := range n {
				copy(want[reversedIndex(i, shape)*size:], src[i*size:][:size])
			}
			Transpose(got, src, shape, size)
			require.Equal(t, want, got, "%v elements of %d bytes", shape, size)
		}
	}
}

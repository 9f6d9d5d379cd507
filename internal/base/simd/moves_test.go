package simd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopyIsTheBuiltIn(t *testing.T) {
	src := make([]byte, 1<<20+200)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	for _, offset := range []int{0, 1, 16, 63, 64} {
		for _, n := range []int{0, 5, 1 << 20, 1<<20 + 63, 1<<20 + 130} {
			want, got, shortSource := make([]byte, len(src)), make([]byte, len(src)), make([]byte, len(src))
			copy(want[offset:][:n], src[3:])
			Copy(got[offset:][:n], src[3:])
			Copy(shortSource[offset:], src[3:][:n])
			require.True(t, bytes.Equal(want, got) && bytes.Equal(want, shortSource), "%d bytes at %d", n, offset)
		}
	}
}

package cli

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargeAndSmallWritesFollowOneAnother(t *testing.T) {
	for _, isInMemory := range []bool{false, true} {
		file, err := os.CreateTemp(t.TempDir(), "")
		require.NoError(t, err)
		w, random := &fileWriter{file: file, isInMemory: isInMemory}, rand.NewChaCha8([32]byte{})
		var want []byte
		for _, size := range []int{128, 2*largeWrite + 5, 0, largeWrite, 4001, largeWrite + 4096} {
			part := make([]byte, size)
			_, _ = random.Read(part) // It cannot fail.
			n, err := w.Write(part)
			require.NoError(t, err)
			require.Equal(t, size, n)
			want = append(want, part...)
		}
		got, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got))
		require.NoError(t, file.Close())
	}
}

package ptx_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/internal/base/ptx"
)

func TestBothPartsComeBack(t *testing.T) {
	words := []string{"%r", "%rd", "%f", "%", "%tid.x", "0", "1", "7", "12", "999999999", ", ", "<", ";\n", "-"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text []byte
		for range r.IntN(40) {
			text = append(text, words[r.IntN(len(words))]...)
		}
		image := ptx.Join([]byte("%r1\x00\x80"), text)
		require.Equal(t, "%r1\x00\x80", string(ptx.MachineCode(image)))
		back, found := ptx.Text(image)
		require.True(t, found)
		require.Equal(t, string(text), string(back))
	}
}

func TestAnyOtherImageIsAllMachineCode(t *testing.T) {
	image := []byte(".version 8.7\nmov.u32 %r1, %r2;")
	assert.Equal(t, image, ptx.MachineCode(image))
	_, found := ptx.Text(image)
	assert.False(t, found)
}

func TestAnUnrolledLoopCompressesBetter(t *testing.T) {
	var text []byte
	for i := 100; i < 10000; i += 2 {
		text = fmt.Appendf(text, "mul.f32 %%f%d, %%f%d, %%f3;\nabs.f32 %%f%d, %%f%d;\n", i, i-1, i+1, i)
	}
	assert.Less(t, len(zstd.EncodeTo(nil, ptx.Join(nil, text))), len(zstd.EncodeTo(nil, text))/10)
}

package pipeline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/pipeline"
)

// FuzzSpec checks that whatever is taken as a spec makes an archive that opens by the name which it records.
func FuzzSpec(f *testing.F) {
	for _, spec := range []string{
		"lorenzo+rle+huffman:radius=9", "Quantize + Bit-Shuffle+zeros+zstd+s2", "cuSZ+:route=rle",
		"spline+huffman+deflate", "+", "sz:a",
	} {
		f.Add(spec)
	}
	a := field(codec.Shape{9, 30})
	f.Fuzz(func(t *testing.T, spec string) {
		job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(0.01), gosz.WithCodec(spec))
		if err != nil || strings.Contains(job.Codec.Info().Name, "lossy") {
			return
		}
		data, err := gosz.CompressArray(nil, a, gosz.Abs(0.01), gosz.WithCodec(spec))
		require.NoError(t, err)
		decoded, err := gosz.DecompressArray(data)
		require.NoError(t, err)
		require.NoError(t, codectest.CheckValues(a, decoded, 0.01, nil))
	})
}

func FuzzDecode(f *testing.F) {
	var suites []codectest.Suite
	for _, name := range []string{
		"lorenzo+rle", "lorenzo+radius", "lorenzo+bitshuffle", "lorenzo+zeros", "quantize+bitpack+s2",
		"lorenzo+ans", "multilevel+huffman", "causal+bitpack", "spline+ans",
		"lorenzo+rle+bitpack", "regression+huffman",
	} {
		chain, err := pipeline.Parse(name)
		require.NoError(f, err)
		suites = append(suites, codectest.Suite{Codec: chain})
	}
	codectest.Fuzz(f, suites...)
}

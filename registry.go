package gosz

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gosz/gosz/auto"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
	"github.com/gosz/gosz/internal/variants/palette"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cusz"
	"github.com/gosz/gosz/variants/cuszi"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/cuszplus"
	"github.com/gosz/gosz/variants/fzgpu"
	"github.com/gosz/gosz/variants/lossless"
	"github.com/gosz/gosz/variants/lpc"
	"github.com/gosz/gosz/variants/lpi"
	"github.com/gosz/gosz/variants/sz"
)

// DefaultCodec is the codec that runs unless [WithCodec] names another. It is the fastest.
const DefaultCodec = "cuszp"

// ErrUnknownCodec means that no codec is registered under a name.
var ErrUnknownCodec = errors.New("unknown codec")

var registry sync.Map // from spelling.Key of the name to the codec

// onGPU are the variants that have kernels, the fastest first.
var onGPU = []codec.Codec{cuszp.Codec, fzgpu.Codec, cusz.Codec, cuszplus.Codec, cuszi.Codec, lpc.Codec, lpi.Codec}

func init() {
	best := auto.New("auto", onGPU[0], append(onGPU[1:], lpi.InPlanes)...)
	best = tune.OrExact(best.(frame.DeviceChooser), lossless.Zstd)
	for _, c := range append(onGPU, best, sz.Codec, lossless.Zstd, lossless.S2, palette.Codec) {
		Register(c)
	}
}

// Register makes a codec available by its name, for compressing and for reading archives that it wrote.
// It panics if the name is taken in any spelling, or if the codec's description is not valid.
func Register(c codec.Codec) {
	info := c.Info()
	if err := info.Check(); err != nil {
		panic("gosz: Register: " + err.Error())
	}
	if chain, ok := c.(pipeline.Chain); ok {
		c = chain.FusedBy(onGPU...)
	}
	if _, taken := registry.LoadOrStore(spelling.Key(info.Name), c); taken {
		panic("gosz: Register called twice for codec " + info.Name)
	}
}

// Lookup finds a codec. Letter case and separators do not count, so the papers' spellings, such as "cuSZp", work.
// A name such as "lorenzo+rle+huffman" is a chain of the stages that package pipeline has registered.
func Lookup(name string) (codec.Codec, error) {
	if c, ok := registry.Load(spelling.Key(name)); ok {
		return c.(codec.Codec), nil
	}
	if isChain(name) {
		chain, err := pipeline.Parse(name)
		if errors.Is(err, pipeline.ErrUnknownStage) {
			return nil, fmt.Errorf("%w %q: %w", ErrUnknownCodec, name, err)
		} else if err != nil {
			return nil, fmt.Errorf("chain %q does not fit together: %w", name, err)
		}
		return chain.FusedBy(onGPU...), nil
	}
	return nil, fmt.Errorf("%w %q: the registered codecs are %s", ErrUnknownCodec, name, strings.Join(Names(), ", "))
}

// Names returns the names of the registered codecs, sorted.
func Names() []string {
	var names []string
	for _, c := range registry.Range {
		names = append(names, c.(codec.Codec).Info().Name)
	}
	slices.Sort(names)
	return names
}

// isChain reports whether a name joins several stages. A "+" at the end, as in cuSZ+, does not.
func isChain(name string) bool { return strings.Contains(strings.TrimRight(name, "+ "), "+") }

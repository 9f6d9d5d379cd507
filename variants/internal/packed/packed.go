// Package packed is the option by which the Huffman codecs take the stages of cuszp in place of their own. No call
// chooses that by itself, but those of release 2.0.0 did at tight bounds, and its frames record the option.
package packed

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cuszp"
)

// Option is for a codec that asks [IsAsked] before it picks its stages.
var Option = codec.Option{
	Name: "coder", Type: codec.Choice, Default: "huffman", Frozen: "huffman", Tuned: true,
	Choices: []string{codec.Auto, "huffman", "bitpack"},
	Help:    "the codec's own stages (huffman, and auto too), or those of cuszp in their place (bitpack)",
}

// IsAsked reports whether the options ask for the stages of cuszp.
func IsAsked(options codec.Options) bool { return options[Option.Name] == "bitpack" }

// Recipe returns those stages.
func Recipe(shape codec.Shape) pipeline.Recipe {
	return cuszp.Codec.Recipe(shape, codec.Options{"mode": "adaptive"})
}

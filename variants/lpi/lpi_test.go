package lpi_test

import (
	"testing"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/lpi"
)

func TestContract(t *testing.T) { codectest.Run(t, lpi.Codec) }

func TestContractWithTheAdaptiveCoder(t *testing.T) { codectest.Run(t, lpi.Codec, "coder=adaptive") }

func FuzzDecode(f *testing.F) {
	adaptive := codectest.Suite{Codec: lpi.Codec, Options: codec.Options{"coder": "adaptive"}}
	codectest.Fuzz(f, codectest.Suite{Codec: lpi.Codec}, adaptive)
}

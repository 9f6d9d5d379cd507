package lpc_test

import (
	"testing"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/lpc"
)

func TestContract(t *testing.T) { codectest.Run(t, lpc.Codec) }

func TestContractWithTheAdaptiveCoder(t *testing.T) { codectest.Run(t, lpc.Codec, "coder=adaptive") }

func FuzzDecode(f *testing.F) {
	adaptive := codectest.Suite{Codec: lpc.Codec, Options: codec.Options{"coder": "adaptive"}}
	codectest.Fuzz(f, codectest.Suite{Codec: lpc.Codec}, adaptive)
}

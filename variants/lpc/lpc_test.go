package lpc_test

import (
	"testing"

	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/lpc"
)

func TestContract(t *testing.T) { codectest.Run(t, lpc.Codec) }

func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: lpc.Codec}) }

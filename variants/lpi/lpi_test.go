package lpi_test

import (
	"testing"

	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/lpi"
)

func TestContract(t *testing.T) { codectest.Run(t, lpi.Codec) }

func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: lpi.Codec}) }

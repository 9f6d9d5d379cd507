package fzgpu_test

import (
	"testing"

	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/fzgpu"
)

func TestContract(t *testing.T) { codectest.Run(t, fzgpu.Codec) }

func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: fzgpu.Codec}) }

package cusz_test

import (
	"testing"

	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/cusz"
)

func TestContract(t *testing.T) { codectest.Run(t, cusz.Codec) }

func TestContractAsPublished(t *testing.T) { codectest.Run(t, cusz.Codec, "axes=all", "radius=16") }

func FuzzDecode(f *testing.F) { codectest.Fuzz(f, codectest.Suite{Codec: cusz.Codec}) }

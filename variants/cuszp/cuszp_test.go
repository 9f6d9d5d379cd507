package cuszp_test

import (
	"testing"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/cuszp"
)

func TestContract(t *testing.T) {
	for _, mode := range []string{"adaptive", "outlier", "plain", "fixed"} {
		t.Run(mode, func(t *testing.T) { codectest.Run(t, cuszp.Codec, "mode="+mode) })
	}
}

func FuzzDecode(f *testing.F) {
	var suites []codectest.Suite
	for _, mode := range []string{"adaptive", "outlier"} {
		suites = append(suites, codectest.Suite{Codec: cuszp.Codec, Options: codec.Options{"mode": mode}})
	}
	codectest.Fuzz(f, suites...)
}

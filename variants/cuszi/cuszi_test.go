package cuszi_test

import (
	"testing"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/variants/cuszi"
)

func TestContract(t *testing.T) {
	for _, runs := range []string{"on", "off"} {
		t.Run(runs, codectest.Suite{Codec: cuszi.Codec, Options: codec.Options{"zero-runs": runs}, ClosedLoop: true}.Run)
	}
}

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/gpu/gputest"
)

func TestRun(t *testing.T) {
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		var out strings.Builder
		require.NoError(t, run(&out, device))
		assert.Regexp(t, `^262144 bytes became \d{5}\n$`, out.String())
	})
}

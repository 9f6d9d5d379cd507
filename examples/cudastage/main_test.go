package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec/codectest"
)

func TestKeepsTheContract(t *testing.T) {
	chain, err := gosz.Lookup("slope+bitpack")
	require.NoError(t, err)
	codectest.Run(t, chain)
}

func TestReachesTheReport(t *testing.T) {
	t.Chdir(t.TempDir())
	main()
	page, err := os.ReadFile("report.html")
	require.NoError(t, err)
	assert.Contains(t, string(page), "<td>slope&#43;bitpack</td>")
	assert.Contains(t, string(page), "No value missed its bound.")
}

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
)

const outsideProgram = `package main

import (
	"github.com/gosz/gosz/cli"
	"github.com/gosz/gosz/pipeline"
)

func mean(n pipeline.Neighbours) int32 { return (n.At(1, 0, 0) + n.At(0, 1, 0)) / 2 }

func main() {
	pipeline.Register(pipeline.Stage{Name: "mean", Predictor: pipeline.Predict(mean)})
	cli.Main()
}
`

func TestAnOutsideModuleGetsAPlotBesideThePeers(t *testing.T) {
	peers := os.Getenv("GOSZ_TEST_PEERS")
	if peers == "" {
		t.Skip("set GOSZ_TEST_PEERS to a conda environment that has hdf5plugin")
	}
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	waves, _ := writeWaves(t, codec.Float32)
	// With the checkout's own requirements, Go needs no network.
	_, requirements, _ := strings.Cut(string(read(t, filepath.Join(checkout, "go.mod"))), "\n")
	const module = "module example.com/lab\n%s\nrequire github.com/gosz/gosz v0.0.0\n" +
		"replace github.com/gosz/gosz => %q\n"
	require.NoError(t, os.WriteFile("go.mod", fmt.Appendf(nil, module, requirements, checkout), 0o600))
	require.NoError(t, os.WriteFile("go.sum", read(t, filepath.Join(checkout, "go.sum")), 0o600))
	require.NoError(t, os.WriteFile("main.go", []byte(outsideProgram), 0o600))

	line := "run . bench " + waves + " -c mean+huffman,sz3,sperr,zfp --rel 1e-2,1e-3 --device cpu --plots figures"
	command := exec.CommandContext(t.Context(), "go", strings.Fields(line)...)
	command.Env = append(os.Environ(), "CONDA_PREFIX="+peers, "GOPROXY=off", "GOWORK=off")
	table, err := command.CombinedOutput()
	require.NoError(t, err, "%s", table)
	assert.Equal(t, 8, strings.Count(string(table), "cpu (1 core)"), "%s", table)
	for _, name := range []string{"mean+huffman", "sz3", "sperr", "zfp"} {
		assert.Contains(t, string(read(t, "figures/rate-distortion.svg")), ">"+name+"</text>")
	}
}

//go:build unix

package cli

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkUnderNohupOutlastsAHangUp(t *testing.T) {
	// This is more than a pipe holds, so gosz is at work once it has been written.
	steps := bytes.Repeat(setUp(t).Data, 200)
	own := program(t, series+" -o s.gosz")
	cmd := exec.CommandContext(t.Context(), "nohup", own.Args...)
	cmd.Env = own.Env
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for range 2 {
		_, err = input.Write(steps)
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
	}
	require.NoError(t, input.Close())
	require.NoError(t, cmd.Wait())
	succeed(t, "decompress s.gosz -o s.f32")
	info, err := os.Stat("s.f32")
	require.NoError(t, err)
	assert.EqualValues(t, 2*len(steps), info.Size())
}

package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/pipeline"
)

// asProgram is the environment variable that makes the test binary a user's program: one more stage, and Main.
const asProgram = "GOSZ_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		left := func(n pipeline.Neighbours) int32 { return n.At(1, 0, 0) }
		pipeline.Register(pipeline.Stage{Name: "left", Predictor: pipeline.Predict(left)})
		Main()
	}
	os.Exit(m.Run())
}

// program prepares a run of that program, in a process of its own.
func program(t *testing.T, command string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, strings.Fields(command)...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

func TestAUsersStageReachesEverySubcommand(t *testing.T) {
	setUp(t)
	for _, step := range []struct{ command, want string }{
		{"stages", " left "},
		{"compress " + field + " --abs 0.01 -c left+huffman -o a", "codec   left+huffman"},
		{"verify " + field + " a", "violations     0"},
		{"decompress a", "a.raw: 40x50 f32"},
		{"bench " + field + " -c left+huffman --device cpu --csv -", "\nleft+huffman,cpu"},
	} {
		out, err := program(t, step.command).CombinedOutput()
		require.NoError(t, err, "%s: %s", step.command, out)
		assert.Contains(t, string(out), step.want)
	}
	fail(t, "decompress a -o b", `"left"`)
}

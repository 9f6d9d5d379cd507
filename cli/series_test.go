package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const series = "compress - --series --shape 40x50 --type f32 --abs 0.01"

func TestASeriesRestoresFromAFileOrAPipe(t *testing.T) {
	steps := bytes.Repeat(setUp(t).Data, 3)
	require.NoError(t, os.WriteFile("steps.f32", steps, 0o600))
	assert.Contains(t, succeed(t, "compress steps.f32 --series --shape 40x50 --abs 0.01 -o s.gosz"), "3x40x50")
	assert.Equal(t, read(t, "s.gosz"), pipe(t, series, steps))
	succeed(t, "verify steps.f32 s.gosz")
	succeed(t, "decompress s.gosz -o s.f32")
	assert.Equal(t, read(t, "s.f32"), pipe(t, "decompress -", read(t, "s.gosz")))
	assert.Contains(t, string(pipe(t, "info -", read(t, "s.gosz"))), "written as a series")

	fail(t, "compress steps.f32 --series --abs 1", "the shape of one step")
	fail(t, "compress steps.f32 --series --shape 40x50 --rel 1e-3", "give --abs or --pwrel")
	fail(t, "compress steps.f32 --series --shape 40x50 --abs 1 --memory 1K", "past the limit")
}

// atEnd is an empty reader that calls a function when it is read.
type atEnd func()

func (f atEnd) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

func TestASeriesIsOnDiskWhileItsInputWaits(t *testing.T) {
	steps := bytes.Repeat(setUp(t).Data, 9)
	for _, order := range []string{"", "--endian little"} {
		var crashed []byte
		input := io.MultiReader(bytes.NewReader(steps), atEnd(func() { crashed = read(t, "s.gosz") }))
		require.Zero(t, run(t.Context(), strings.Fields(series+" -f -o s.gosz "+order), input, io.Discard, io.Discard))
		require.NoError(t, os.WriteFile("crashed.gosz", crashed, 0o600))

		fail(t, "decompress crashed.gosz -o x.f32", "--recover restores its whole chunks")
		assert.Contains(t, notes(t, "decompress crashed.gosz --recover -f -o got.npy"),
			"recovered 9 whole chunk(s), which hold 9 whole step(s)")
		succeed(t, "decompress s.gosz -f -o want.npy")
		assert.Equal(t, read(t, "want.npy"), read(t, "got.npy"))
	}
}

func TestASignalKeepsEveryWholeStep(t *testing.T) {
	values := bytes.Repeat(setUp(t).Data, 20)
	for _, c := range []struct {
		step, steps, extra int
		flags              string
	}{
		{50, 7, 0, ""}, {50, 500, 0, ""}, {2000, 3, 0, ""}, {2000, 12, 10, ""}, {50, 7, 49, ""}, {2000, 0, 1500, ""},
		{4000, 3, 3500, " --chunk-size 4K"}, {4000, 0, 3500, " --chunk-size 4K"},
	} {
		ctx, signal := context.WithCancel(t.Context())
		sent := values[:4*(c.step*c.steps+c.extra)]
		// The last bytes are still in the pipe when the signal comes, and the pipe never ends.
		silent, _ := io.Pipe()
		defer func() { _ = silent.Close() }()
		input := io.MultiReader(bytes.NewReader(sent[:len(sent)-300]), atEnd(signal),
			bytes.NewReader(sent[len(sent)-300:]), silent)
		line := "compress - --series --type f32 --abs 0.01 --shape " + strconv.Itoa(c.step) + c.flags
		assert.Equal(t, interrupted, run(ctx, strings.Fields(line+" -f -o s.gosz"), input, io.Discard, io.Discard))

		succeed(t, "decompress s.gosz -f -o s.f32")
		if whole := sent[:4*c.step*c.steps]; len(whole) == 0 {
			assert.Empty(t, read(t, "s.f32"))
		} else {
			assert.True(t, bytes.Equal(pipe(t, line, whole), read(t, "s.gosz")), "%+v", c)
		}
	}
}

func TestRecoveryOfAnOrdinaryArchive(t *testing.T) {
	setUp(t)
	succeed(t, "compress "+field+" --rel 1e-3 -c cuszp --chunk-size 4K -o t.gosz")
	succeed(t, "decompress t.gosz -o whole.f32")
	data := read(t, "t.gosz")
	require.NoError(t, os.WriteFile("cut.gosz", data[:len(data)-50], 0o600))
	assert.Contains(t, notes(t, "decompress cut.gosz --recover -o part.f32"), "2 whole chunk(s) of 3")
	assert.Equal(t, read(t, "whole.f32")[:32*50*4], read(t, "part.f32"))
	fail(t, "decompress cut.gosz --recover --region 30:35,: -o x.f32", "chunk 3 is lost")
	require.NoError(t, os.WriteFile("cut.gosz", data[:150], 0o600))
	fail(t, "decompress cut.gosz --recover -o x.f32", "no whole chunk")
}

func TestBudgetFlags(t *testing.T) {
	setUp(t)
	for i, flag := range []string{"--ratio 8", "--ratio 8:1", "--ratio 8x", "--size 1KB", "--size 1000"} {
		name := strconv.Itoa(i) + ".gosz"
		assert.Contains(t, succeed(t, "compress "+field+" -c cuszp -o "+name+" "+flag), "absolute (found for a")
		assert.InDelta(t, 975, len(read(t, name)), 25, flag)
		succeed(t, "verify "+field+" "+name)
	}
	fail(t, "compress "+field+" --ratio 1000", "a ratio of 1000 is out of reach: the best is")
	fail(t, "compress "+field+" --ratio 0.1", "at least 1")
	fail(t, "compress "+field+" --ratio 4 --abs 1", "one error bound or budget")
}

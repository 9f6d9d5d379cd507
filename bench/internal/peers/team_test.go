package peers

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/hdf5"
)

func TestAPluginsFaultIsAnError(t *testing.T) {
	if err := probe(task{Filter: hdf5.Filter{ID: hdf5.DeflateFilter}}); err != nil {
		t.Skip(err)
	}
	folder := t.TempDir()
	printed, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "testdata/faulty.c",
		"-o", filepath.Join(folder, "libfaulty.so")).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	t.Setenv("HDF5_PLUGIN_PATH", folder)

	values := make([]float32, 3*50*7)
	for i := range values {
		values[i] = float32(i)
	}
	a := codec.ArrayOf(values, codec.Shape{3, 50, 7})
	job := Job{Context: t.Context(), Array: a, Decoded: codec.NewArray(a.Type, a.Shape), Abs: 1, Threads: 3}
	const hang = 4
	for fault, cause := range []string{
		"", "crashed (exit status 2) a remark SIGSEGV", "SIGABRT", "crashed (exit status 0)", "no answer in 100ms",
		"filter returned failure", "SIGSEGV",
	} {
		p, err := ParseFilter(fmt.Sprint("faulty: 300,", fault))
		require.NoError(t, err)
		trip, err := p.Open(job)
		require.NoError(t, err)
		usual := patience
		if fault == hang {
			patience = 100 * time.Millisecond
		}
		size, err := trip.Compress()
		if patience = usual; err == nil {
			err = trip.Decompress()
		}
		if err = cmp.Or(err, trip.Close()); cause != "" {
			assert.ErrorContains(t, err, cause)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, len(a.Data), size)
		assert.Equal(t, a.Data, job.Decoded.Data, "the slabs go back to their places")
	}
}

package dynlib

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadGivesTheMostTellingReason(t *testing.T) {
	search := Search{Variable: "GOSZ_TEST_LIBRARY", Stems: []string{"libgosztest"}, Versions: []int{3}}
	conda := t.TempDir()
	t.Setenv("CONDA_PREFIX", conda)
	_, err := search.Load()
	assert.ErrorContains(t, err, "libgosztest.so: cannot open shared object file")

	broken := filepath.Join(conda, "lib", "libgosztest.so.3")
	require.NoError(t, os.Mkdir(filepath.Dir(broken), 0o700))
	require.NoError(t, os.WriteFile(broken, []byte("text"), 0o600))
	_, err = search.Load()
	assert.ErrorContains(t, err, broken+": file too short")

	t.Setenv(search.Variable, "/absent.so")
	_, err = search.Load()
	assert.ErrorContains(t, err, "GOSZ_TEST_LIBRARY is set: /absent.so")
}

func TestCall(t *testing.T) {
	library, err := Search{Stems: []string{"libc"}, Versions: []int{6}}.Load()
	require.NoError(t, err)
	OnThread(func() {
		length, err := library.Call("strlen", "four")
		assert.NoError(t, err)
		assert.EqualValues(t, 4, length)
		_, err = library.Call("no_such_function")
		assert.ErrorContains(t, err, "no_such_function")
	})
}

// Package realdata finds the real fields and sample files that tests read, which are no part of the repository.
package realdata

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Glob returns the absolute paths below GOSZ_TEST_DATA that match a pattern, and skips the test if there are none.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	folder := os.Getenv("GOSZ_TEST_DATA")
	if folder == "" {
		t.Skip("set GOSZ_TEST_DATA to the folder of real data")
	}
	require.True(t, filepath.IsAbs(folder), "GOSZ_TEST_DATA must be absolute: each package's tests run in its folder")
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skipf("%s has no %s", folder, pattern)
	}
	return paths
}

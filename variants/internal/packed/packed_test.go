package packed_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
)

// Release 2.0.0 was asked for plain cuszplus here. The name ends with the digest of what it decoded.
func TestAFrameThatTookTheStagesOfCuszpByItselfDecodes(t *testing.T) {
	data, err := os.ReadFile("../../../testdata/format2/cuszplus-far_abs_f64_2500.950f5466f9abd3a0.gosz")
	require.NoError(t, err)
	require.Contains(t, string(data), "coder=bitpack")
	a, err := gosz.DecompressArray(data)
	require.NoError(t, err)
	assert.Equal(t, "950f5466f9abd3a0", fmt.Sprintf("%.8x", sha256.Sum256(a.Data)))
}

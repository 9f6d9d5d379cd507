package corrections_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/frame/corrections"
)

func TestAListRestoresTheChosenElements(t *testing.T) {
	original, decoded := []byte("aAbBcCdDeEfF"), []byte("............")
	list, err := corrections.Append(nil, original, 2, func(i int) bool { return i == 0 || i == 3 || i == 4 })
	require.NoError(t, err)
	require.NoError(t, corrections.Apply(decoded, list, 2))
	assert.Equal(t, "aA....dDeE..", string(decoded))
	assert.ErrorIs(t, corrections.Apply(decoded[:8], list, 2), codec.ErrCorrupt, "a list for a longer array")
	assert.ErrorIs(t, corrections.Apply(decoded, list[:len(list)-1], 2), codec.ErrCorrupt)
}

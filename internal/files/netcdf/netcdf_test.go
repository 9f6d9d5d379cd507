package netcdf

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
)

func TestClaim(t *testing.T) {
	taken := scope{}
	for _, c := range [][2]string{
		{"a b", "a b"}, {"m/s", "m_s"}, {"m\ns", "m_s_"}, {"-x ", "_x_"}, {"", "_"}, {"\xff\xfe", "__"}, {"°C", "°C"},
		{strings.Repeat("é", 200), strings.Repeat("é", 120)},
	} {
		assert.Equal(t, c[1], taken.claim(c[0]))
	}
}

func TestChunksAreContiguousAndWasteLittle(t *testing.T) {
	chunks := func(unlimited bool, extents ...int) codec.Shape {
		v := cdm.Variable{Value: cdm.Value{Type: cdm.Float}}
		for _, extent := range extents {
			v.Dimensions = append(v.Dimensions, cdm.Dimension{Len: extent, Unlimited: unlimited})
		}
		return chunkShape(v)
	}
	assert.Nil(t, chunks(false, 100, 100))
	assert.Nil(t, chunks(true, 0, 100))
	assert.Equal(t, codec.Shape{100, 100}, chunks(true, 100, 100))
	assert.Equal(t, codec.Shape{1, 258, 3600}, chunks(false, 9, 1801, 3600))
	assert.Equal(t, codec.Shape{1, 1<<19 + 1}, chunks(false, 9, 1<<20+1))
}

func TestAFileReadsAsItWasWritten(t *testing.T) {
	if _, err := Library(); err != nil {
		t.Skip(err)
	}
	time := cdm.Dimension{Name: "time", Len: 2, Group: cdm.Root, Unlimited: true}
	x := cdm.Dimension{Name: "x", Len: 3, Group: "g"}
	attributes := cdm.Attributes{{Name: "units", Value: cdm.Text("K")}, {Name: "levels", Value: cdm.Int64.Of(-1, 2)}}
	values, names := cdm.Float.Of(1, 2, 3, 4, 5, 6), cdm.Value{Type: cdm.String, Strings: []string{"a", "", "é"}}
	contents := cdm.Contents{
		Groups: []cdm.Group{{Path: cdm.Root}, {Path: "g", Attributes: attributes}},
		Variables: []cdm.Variable{
			{Path: "g/v", Dimensions: []cdm.Dimension{time, x}, Attributes: attributes, Value: cdm.Float.Of()},
			{Path: "g/x", Dimensions: []cdm.Dimension{x}, Value: names},
		},
	}
	name := filepath.Join(t.TempDir(), "a.nc")
	w, err := Create(name, contents)
	require.NoError(t, err)
	for _, part := range [][]byte{values.Bytes[:4], values.Bytes[4:]} {
		_, err = w.Write(part)
		require.NoError(t, err)
	}
	_, err = w.Write(values.Bytes[:4])
	assert.Error(t, err, "past the end")
	require.NoError(t, w.Close())

	f, err := Open(name, nil)
	require.NoError(t, err)
	assert.Equal(t, contents.Groups, f.Contents().Groups)
	assert.Equal(t, contents.Variables[0], f.Contents().Variables[0])
	for i, expected := range []cdm.Value{values, names} {
		loaded, err := f.Load(f.Contents().Variables[i])
		require.NoError(t, err)
		assert.Equal(t, expected, loaded)
	}
	assert.NoError(t, f.Close())
}

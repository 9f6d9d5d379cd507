package bench_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
)

func TestExternalPrograms(t *testing.T) {
	r := run(t, bench.Config{Fields: []bench.Field{field("a", 30, 100)}, Codecs: []string{"copy"}, Threads: 1,
		Externals: []string{
			"copy: env N={threads} cp {input} {compressed}; cp {compressed} {output}",
			`shell: echo "$(cp {input} {compressed})" > {compressed} ; true`,
			"peek: touch {compressed} ; cp {input} {output}",
		}})
	assert.Equal(t, []any{1.0, 0.0}, []any{r.Rows[0].Ratio, r.Rows[0].MaxError})
	assert.Equal(t, "env N=1 cp {input} {compressed}", r.Rows[0].Resolved)
	assert.Equal(t, "echo did not write {compressed}", r.Rows[1].Failure)
	assert.Contains(t, r.Rows[2].Failure, "cp: exit status 1")
}

func TestPeersThatAreWronglyDescribed(t *testing.T) {
	for cause, config := range map[string]bench.Config{
		`"cp a b": write "NAME: COMMAND`:    {Externals: []string{"cp a b"}},
		`"x: cp a b": write "NAME: COMMAND`: {Externals: []string{"x: cp a b"}},
		"{size} is not a placeholder":       {Externals: []string{"x: a {size} ; b"}},
		`"32013,3": write "NAME: ID`:        {Filters: []string{"32013,3"}},
		"0.5 is not a whole number":         {Filters: []string{"x: 32013,0.5"}},
		"4294967296 is not a whole number":  {Filters: []string{"x: 32013,4294967296"}},
		"two compressors have the name s2":  {Externals: []string{"s2: a ; b"}},
		"x is not installed":                {Filters: []string{"x: 399"}},
		"the threads must be from 1 to":     {Threads: runtime.NumCPU() + 1},
	} {
		config.Codecs = []string{"s2"}
		_, err := bench.Run(t.Context(), config)
		assert.ErrorContains(t, err, cause)
	}
}

// need skips a test unless the peers are installed.
func need(t *testing.T, names ...string) {
	t.Helper()
	if _, err := bench.Run(t.Context(), bench.Config{Codecs: names}); err != nil {
		t.Skip(err)
	}
}

func TestZFPAsLibraryAndAsProgram(t *testing.T) {
	need(t, "zfp")
	if _, err := exec.LookPath("zfp"); err != nil {
		t.Skip(err)
	}
	const zfp = "zfp -{t} -{rank} {dims-fastest} -a {abs} -z {compressed}"
	config := bench.Config{
		Fields: []bench.Field{field("a", 8, 20, 628)}, Codecs: []string{"cuszp", "ZFP"}, GainOver: "zfp",
		Externals: []string{"program: " + zfp + " -i {input} ; " + zfp + " -o {output}"},
	}
	r := run(t, config)
	assert.Equal(t, "zfp", r.GainOver)
	assert.Equal(t, []string{"cuszp", "zfp", "program"}, column(t, r, "codec"))
	assert.Equal(t, []string{"cpu (1 core)", "cpu (1 core)", "external program"}, column(t, r, "device"))
	assert.Equal(t, []string{"0", "0", "0"}, column(t, r, "violations"))
	library, program := r.Rows[1], r.Rows[2]
	assert.Greater(t, library.Ratio, 25.0, "it gets the axes in its own order")
	assert.InEpsilon(t, program.Ratio, library.Ratio, 0.01)
	assert.Equal(t, program.MaxError, library.MaxError)

	config.GainOver, config.Bounds = "cusz", []codec.Bound{codec.Rel(1e-3)}
	_, err := bench.Run(t.Context(), config)
	assert.ErrorContains(t, err, "the run has only")
}

func TestAPeerGetsAsManyCoresAsACodec(t *testing.T) {
	need(t, "zfp")
	if runtime.NumCPU() < 2 {
		t.Skip("there is one core")
	}
	before := runtime.GOMAXPROCS(0)
	r := run(t, bench.Config{
		Fields: []bench.Field{field("rows", 101, 30), field("middle", 5, 77, 9), field("small", 20, 20)},
		Codecs: []string{"cuszp", "zfp"}, Threads: 2,
	})
	for _, row := range r.Rows {
		assert.Equal(t, []any{"", "cpu (2 cores)", 0}, []any{row.Failure, row.Device, row.Violations})
		assert.Equal(t, row.IsPeer && row.Field != "small", strings.HasSuffix(row.Resolved, ":slabs=2"), row.Resolved)
	}
	run(t, bench.Config{Fields: []bench.Field{field("a", 100)}, Codecs: []string{"cuszp"}, Threads: 1})
	assert.Equal(t, before, runtime.GOMAXPROCS(0))
}

// withHDF5Plugin activates the environment that GOSZ_TEST_PEERS names, and returns its Python.
func withHDF5Plugin(t *testing.T) string {
	t.Helper()
	prefix := os.Getenv("GOSZ_TEST_PEERS")
	if prefix == "" {
		t.Skip("set GOSZ_TEST_PEERS to a conda environment that has hdf5plugin")
	}
	t.Setenv("CONDA_PREFIX", prefix)
	return filepath.Join(prefix, "bin", "python")
}

const sizesByH5py = `
import io, json, sys, h5py, hdf5plugin, numpy
values, bound = numpy.frombuffer(sys.stdin.buffer.read(), sys.argv[1]).reshape(12, 40, 56), float(sys.argv[2])
filters = hdf5plugin.SZ3(absolute=bound), hdf5plugin.Sperr(absolute=bound, swap=True), hdf5plugin.Zfp(accuracy=bound)
with h5py.File(io.BytesIO(), "w") as file:
    stored = [file.create_dataset(None, data=values, chunks=values.shape, compression=f) for f in filters]
    file.flush()
    print(json.dumps([dataset.id.get_storage_size() for dataset in stored]))
`

func TestFiltersGiveTheSizesThatH5pyGets(t *testing.T) {
	python := withHDF5Plugin(t)
	// SPERR's word has the sign of the bound's logarithm, so one bound lies on each side of 1.
	for dtype, bound := range map[string]float64{"f4": 0.03, "f8": 1.7} {
		wide := make([]float64, 12*40*56)
		narrow := make([]float32, len(wide))
		for i := range wide {
			wide[i] = 100 * math.Sin(float64(i%56)/9+float64(i/56%40)/5) * math.Cos(float64(i/56/40)/4)
			narrow[i] = float32(wide[i])
		}
		a := codec.ArrayOf(wide, codec.Shape{12, 40, 56})
		if dtype == "f4" {
			a = codec.ArrayOf(narrow, a.Shape)
		}
		command := exec.CommandContext(t.Context(), python, "-c", sizesByH5py, dtype, fmt.Sprint(bound))
		command.Stdin, command.Stderr = strings.NewReader(string(a.Data)), t.Output()
		printed, err := command.Output()
		require.NoError(t, err)
		var sizes []float64
		require.NoError(t, json.Unmarshal(printed, &sizes))

		r := run(t, bench.Config{
			Fields: []bench.Field{{Name: "a", Load: func() (codec.Array, error) { return a, nil }}},
			Codecs: []string{"SZ3", "sperr"}, Filters: []string{"h5zfp: 32013, 3, 0, {abs-low}, {ABS-HIGH}"},
			Bounds: []codec.Bound{codec.Abs(bound)},
		})
		require.Len(t, r.Rows, len(sizes))
		for i, row := range r.Rows {
			require.Empty(t, row.Failure)
			assert.InDelta(t, sizes[i], float64(row.Size)/row.Ratio, 0.1, row.Codec)
			assert.Positive(t, row.MaxError)
			assert.Less(t, row.MaxErrorOverBound, 1.001, row.Codec)
		}
	}
}

func TestSPERROnFieldsThatItCannotTakeWhole(t *testing.T) {
	withHDF5Plugin(t)
	r := run(t, bench.Config{
		Fields: []bench.Field{
			field("thin", 3, 1, 20, 30), field("four", 2, 10, 11, 12), field("line", 500),
			field("five", 2, 3, 10, 11, 12),
		},
		Codecs: []string{"sperr"},
	})
	assert.Contains(t, r.Rows[0].Resolved, ":chunk=1x20x30")
	assert.Contains(t, r.Rows[1].Resolved, ":chunk=1x10x11x12")
	assert.Equal(t, []string{"0", "0", "", "0"}, column(t, r, "violations"))
	assert.Contains(t, r.Rows[2].Failure, "rank")
}

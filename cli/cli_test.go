package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/internal/files/arrayio"
)

const field = "t_40x50.f32"

// setUp moves to an empty folder, and writes a field there that has a fill value.
func setUp(t *testing.T) codec.Array {
	t.Helper()
	t.Chdir(t.TempDir())
	values := make([]float32, 2000)
	for i := range values {
		values[i] = float32(math.Sin(float64(i) / 70))
	}
	values[7], values[8], values[9], values[10] = 1e20, 1e20, 1, -1
	a := codec.ArrayOf(values, codec.Shape{40, 50})
	require.NoError(t, os.WriteFile(field, a.Data, 0o600))
	return a
}

func succeed(t *testing.T, command string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	require.Zero(t, run(t.Context(), strings.Fields(command), nil, &stdout, &stderr), stderr.String())
	return stdout.String()
}

// pipe returns what a command makes of its standard input.
func pipe(t *testing.T, command string, input []byte) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), strings.Fields(command), bytes.NewReader(input), &stdout, &stderr)
	require.Zero(t, status, stderr.String())
	return stdout.Bytes()
}

// notes returns what a command that succeeds says on standard error.
func notes(t *testing.T, command string) string {
	t.Helper()
	var stderr strings.Builder
	require.Zero(t, run(t.Context(), strings.Fields(command), nil, io.Discard, &stderr), stderr.String())
	return stderr.String()
}

// fail checks that a command names the cause in one line, and leaves no file.
func fail(t *testing.T, command, cause string) {
	t.Helper()
	before, err := filepath.Glob("*")
	require.NoError(t, err)
	var stdout, stderr strings.Builder
	assert.NotZero(t, run(t.Context(), strings.Fields(command), nil, &stdout, &stderr), command)
	assert.Contains(t, stderr.String(), cause, command)
	assert.Regexp(t, "^gosz: [^\n]+\n$", stderr.String())
	after, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, before, after, command)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestRoundTrip(t *testing.T) {
	a := setUp(t)
	report := succeed(t, "compress "+field+" --rel 1e-3")
	for _, fact := range []string{"40x50 f32", "0.002 absolute", "fill    1e+20", "ratio"} {
		assert.Contains(t, report, fact)
	}
	assert.Equal(t, report, succeed(t, "info "+field+".gosz"))
	assert.Contains(t, succeed(t, "verify "+field+" "+field+".gosz"), "violations     0")
	succeed(t, "decompress "+field+".gosz -o back")
	back := codec.Array{Type: a.Type, Data: read(t, "back")}
	assert.NoError(t, codectest.CheckValues(a, back, 0.002, []float64{float64(float32(1e20))}))

	var info struct {
		Shape    []int
		Type     string
		AbsBound float64 `json:"abs_bound"`
	}
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "info --json "+field+".gosz")), &info))
	assert.Equal(t, []any{[]int{40, 50}, "f32", 0.002}, []any{info.Shape, info.Type, info.AbsBound})

	codec.Values[float32](a)[100] += 0.005
	require.NoError(t, os.WriteFile("other", a.Data, 0o600))
	fail(t, "verify other "+field+".gosz", "1 of 2000 values")
	fail(t, "verify "+field+".gosz "+field+".gosz", "is not the original")
}

func TestSpellingsGiveTheSameArchive(t *testing.T) {
	setUp(t)
	succeed(t, "compress "+field+" -o a -c cuszp --abs 0.001 --set mode=outlier --fill -999")
	succeed(t, "compress "+field+" -o b -c cuSZp --abs=1D-3 --set Mode=OUTLIER"+
		" --fill=-9.99e2 --shape 40,50 --type Float32 --device CPU")
	assert.Equal(t, read(t, "a"), read(t, "b"))
}

func TestByteOrder(t *testing.T) {
	a := setUp(t)
	succeed(t, "compress "+field+" --rel 1e-3 -o little")
	arrayio.Swap(a.Data, a.Type)
	require.NoError(t, os.WriteFile("b_40x50.f32", a.Data, 0o600))
	fail(t, "compress b_40x50.f32 --rel 1e-3", "looks big-endian")
	succeed(t, "compress b_40x50.f32 --rel 1e-3 --endian Big-Endian -o big")
	assert.Equal(t, read(t, "little"), read(t, "big"))
	succeed(t, "verify b_40x50.f32 big --endian big")
	succeed(t, "compress b_40x50.f32 --rel 1e-3 --endian little")
	assert.Equal(t,
		pipe(t, "compress - --shape 40x50 --type f32 --abs 0.01", read(t, field)),
		pipe(t, "compress - --shape 40X50 --type f32 --abs 0.01 --endian be", a.Data))
	succeed(t, "decompress big --endian big -o back")
	succeed(t, "verify back big --endian big")

	require.NoError(t, os.WriteFile("whole.f32", []byte{0x3f, 0x80, 0, 0, 0x40, 0x40, 0, 0}, 0o600))
	fail(t, "compress whole.f32 --rel 1e-3", "looks big-endian")
}

func TestContainersAreNotReadAsRaw(t *testing.T) {
	setUp(t)
	for start, format := range map[string]string{
		"\x93NUMPY\x01\x00": "NumPy", "\x89HDF\r\n\x1a\n": "HDF5", "CDF\x02....": "NetCDF", "PK\x03\x04": ".npz",
		strings.Repeat(" ", 512) + "\x89HDF\r\n\x1a\n": "HDF5",
	} {
		require.NoError(t, os.WriteFile("x.f32", []byte(start), 0o600))
		fail(t, "compress x.f32 --abs 1", format)
	}
}

func TestLosslessAndZstd(t *testing.T) {
	a := setUp(t)
	succeed(t, "compress "+field+" -c ZSTD -o a")
	succeed(t, "decompress a")
	assert.Equal(t, a.Data, read(t, "a.raw"))
	assert.Contains(t, succeed(t, "compress "+field+" -c cusz --abs 5 --zstd"), "pass    zstd")
}

func TestInfoGivesTheRoute(t *testing.T) {
	setUp(t)
	for _, route := range []string{"rle", "huffman"} {
		succeed(t, "compress "+field+" --rel 1e-3 -c cuSZ+ --set route="+route+" -o "+route)
		assert.Contains(t, succeed(t, "info "+route), "route   "+route)
	}
}

func TestBadInput(t *testing.T) {
	setUp(t)
	for flags, cause := range map[string]string{
		"":                           "the error bound is missing",
		"--abs 0":                    "positive and finite, not 0",
		"--rel -1":                   "positive and finite, not -1",
		"--abs nan":                  "positive and finite, not NaN",
		"--abs inf":                  "positive and finite, not +Inf",
		"--abs 1e999":                "finite number",
		"--abs 0,001":                "the decimal mark is a point",
		"--abs 1 --rel 1":            "give one error bound",
		"--abs 1 --shape 40x51":      "holds 2000 f32 values, but shape 40x51 needs 2040",
		"--abs 1 --type f64":         "holds 1000 f64 values",
		"--abs 1 --type i64":         "an integer type of 64 bits",
		"--abs 1 -c zfp":             `unknown codec "zfp"`,
		"--abs 1 --set speed=1":      `unknown option "speed"`,
		"--abs 1 -c huffman+lorenzo": "does not fit together",
		"--abs 1 --var t":            "no variables to choose from",
		"--abs 1 --memory 1k":        "past the limit",
		"--abs 1 --memory lots":      "write a size",
		"--abs 1 -o /dev/full":       "no space left",
		"--psnr 5000":                "past the limit of 1000",
		"--abs 1 --set mode":         "key=value",
		"--abs 1 --device gpu:99":    "no usable GPU",
		"--abs 1 -o nowhere/a":       "cannot write nowhere/a",
		"--abs 1 --force -o .":       "not a regular file",
		"--abs 1 -f -o ./" + field:   "is also the input",
		"--abs 1 another-input.f32":  "takes 1 file name(s), not 2",
	} {
		fail(t, "compress "+field+" "+flags, cause)
	}
	fail(t, "compress absent.f32 --abs 1", "absent.f32")
	fail(t, "decompress "+field, "not a gosz archive")
}

func TestDamagedArchives(t *testing.T) {
	setUp(t)
	succeed(t, "compress "+field+" --rel 1e-3 -o a")
	data := read(t, "a")
	require.NoError(t, os.WriteFile("cut", data[:len(data)/2], 0o600))
	data[len(data)/2] ^= 4
	require.NoError(t, os.WriteFile("flipped", data, 0o600))
	for _, command := range []string{"decompress ", "info ", "verify " + field + " "} {
		fail(t, command+"cut", "truncated")
		fail(t, command+"flipped", "checksum")
	}
}

func TestOnlyForceReplaces(t *testing.T) {
	a := setUp(t)
	succeed(t, "compress "+field+" --rel 1e-3")
	fail(t, "compress "+field+" --rel 1e-2", "--force")
	fail(t, "decompress "+field+".gosz", "--force")
	fail(t, "bench --csv "+field, "--force")
	assert.Equal(t, a.Data, read(t, field))

	err := (&output{path: field}).create(t.Context(), func(draft) error { return nil })
	assert.ErrorContains(t, err, "--force", "a file that appears after the check is kept")
	assert.Equal(t, a.Data, read(t, field))

	succeed(t, "decompress "+field+".gosz --force")
	assert.NotEqual(t, a.Data, read(t, field))
	for _, path := range []string{field, field + ".gosz"} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm(), "private data stays private")
	}
}

func TestListings(t *testing.T) {
	assert.Contains(t, succeed(t, "codecs"), "mode=fixed|plain|outlier|adaptive")
	var codecs []codec.Info
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "codecs --json")), &codecs))
	assert.NotEmpty(t, codecs[0].Summary)

	assert.Regexp(t, `coder +rle\+huffman `, succeed(t, "stages"))

	var devices []deviceEntry
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "devices --json")), &devices))
	assert.Equal(t, "cpu", devices[0].Device)
	assert.Equal(t, devices[1].Available, devices[1].Reason == "")
}

func TestBench(t *testing.T) {
	setUp(t)
	succeed(t, "bench "+field+" --codecs cuszp,cuszp:mode=plain --rel 1e-2,1e-3 --device cpu --csv out.csv")
	lines := strings.Split(strings.TrimSpace(string(read(t, "out.csv"))), "\n")
	require.Len(t, lines, 5)
	assert.Regexp(t, `^cuszp:mode=plain,cpu[^,]*,t,0.001,0.002,`, lines[4])
	assert.Regexp(t, "\nt +rel 0.001 +s2 ", succeed(t, "bench . --codecs s2"), "a folder stands for its fields")
	fail(t, "bench "+t.TempDir(), "holds no .f32")
	rows := succeed(t, "bench . -c cuszp,cusz --set mode=plain,fixed --pwrel 0.01 --device cpu,auto"+
		" --json - --html page --plots plots --baseline out.csv")
	assert.True(t, json.Valid([]byte(rows)))
	assert.Contains(t, string(read(t, "page")), "<code>gosz bench . -c cuszp,cusz ")
	assert.FileExists(t, "plots/rate-distortion.pdf")
	fail(t, "bench . --plots plots", "--force")
	fail(t, "bench . --json --csv x", "is a flag")
	fail(t, "bench --codecs szx", "unknown codec")
	assert.Contains(t, succeed(t, "bench --codecs cuszp --device cpu"), "(mean)")
}

func TestBaselineRowsThatAreLeftOut(t *testing.T) {
	setUp(t)
	const rows = "codec,field,rel_bound,ratio\nzfp,t,1e-3,4\nzfp,u,1e-3,5\nzfp,t,1e-4,3\n"
	require.NoError(t, os.WriteFile("b.csv", []byte(rows), 0o600))
	assert.Equal(t,
		"gosz: note: b.csv has 1 row(s) that are left out, being for other fields: u\n"+
			"gosz: note: b.csv has 1 row(s) that are left out, being for other bounds: rel 0.0001\n",
		notes(t, "bench . -c cuszp --device cpu --baseline b.csv --html page"))
	assert.Contains(t, string(read(t, "page")), "for other fields: u")
}

func TestNamesOfOtherFormats(t *testing.T) {
	setUp(t)
	succeed(t, "compress "+field+" --abs 1 -o a")
	for _, name := range []string{"x.zarr", "x.ZARR", "x.npz", "x.tif", "x.csv", "x.f32.gz", "x.gosz", "x_int32.raw"} {
		fail(t, "decompress a -o "+name, "the name "+name+" stands for")
	}
	for _, name := range []string{"x.zarr", "x.nc", "x.npy", "x.f32"} {
		fail(t, "compress "+field+" --abs 1 -o "+name, "compress writes a gosz archive")
	}
	for _, name := range []string{"x.raw", "x.bin", "x.0042", "x.out"} {
		succeed(t, "decompress a -o "+name)
		assert.Len(t, read(t, name), 8000)
	}
}

func TestAFlagGivenTwice(t *testing.T) {
	setUp(t)
	succeed(t, "compress "+field+" --abs 1 -o a -o a --device gpu:99 --device cpu --fill 1 --fill 2 -f -f")
	for _, command := range []string{
		"compress " + field + " --abs 1 --var t --var u",
		"compress " + field + " --abs 1 -o x -o y",
		"compress " + field + " --abs 1 -c zstd -c cusz",
		"compress " + field + " --abs 1 --endian big --endian little",
		"decompress a -o x --region 1 --region 2",
		"verify " + field + " a --var t --var u",
		"bench " + field + " --csv x --csv y",
		"cusz -z -e 1 -i a -i " + field,
	} {
		fail(t, command, "was already given")
	}
	fail(t, "cuszp -i a -i "+field+" -t f32 -m plain -eb abs 1", "-i names both")
}

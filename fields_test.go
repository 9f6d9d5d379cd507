package gosz_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/codec/codectest"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/dev/realdata"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/store/analysis"
)

// eachField runs a test on the raw files one folder below GOSZ_TEST_DATA whose names match the pattern.
func eachField(t *testing.T, pattern string, test func(t *testing.T, a codec.Array)) {
	t.Helper()
	for _, path := range realdata.Glob(t, "*/"+pattern+".f[36][24]") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			a, err := arrayio.Read(path, arrayio.Hint{})
			if strings.HasPrefix(filepath.Base(path), "big-endian") {
				require.ErrorContains(t, err, "looks big-endian")
				return
			}
			require.NoError(t, err)
			test(t, a)
		})
	}
}

func TestFieldsKeepTheBound(t *testing.T) {
	check := func(t *testing.T, device *gpu.Device, bounds ...float64) {
		eachField(t, "*", func(t *testing.T, a codec.Array) {
			found := analysis.Of(a, codec.Job{Detect: true})
			for _, spec := range append(onGPU, "cuszp:mode=outlier", "sz") {
				job, err := gosz.NewJob(a.Type, a.Shape, gosz.Abs(1), gosz.WithCodec(spec))
				require.NoError(t, err)
				if _, ok := job.Codec.(codec.Accelerated); !ok && device != nil {
					continue
				}
				for _, bound := range bounds {
					codectest.Suite{Codec: job.Codec, Options: job.Options}.RoundTrip(t, device, a,
						found.Resolve(gosz.Rel(bound)), found.Fills)
				}
			}
		})
	}
	t.Run("cpu", func(t *testing.T) { check(t, nil, 1e-2, 1e-3, 1e-4, 1e-9) })
	t.Run("simulator", func(t *testing.T) { check(t, gputest.Simulator(t), 1e-3) })
	t.Run("gpu", func(t *testing.T) { check(t, gputest.Real(t), 1e-2, 1e-3, 1e-4) })
}

func TestCuszplusNeverLosesToCusz(t *testing.T) {
	eachField(t, "*", func(t *testing.T, a codec.Array) {
		for _, bound := range []float64{1e-2, 1e-3, 1e-4} {
			plain, err := gosz.CompressArray(nil, a, gosz.Rel(bound), gosz.WithCodec("cusz"))
			require.NoError(t, err)
			plus, err := gosz.CompressArray(nil, a, gosz.Rel(bound), gosz.WithCodec("cuszplus"))
			require.NoError(t, err)
			assert.Less(t, float64(len(plus)), 1.01*float64(len(plain)), bound)
		}
	})
}

func TestAutoTakesTheSmallest(t *testing.T) {
	eachField(t, "*", func(t *testing.T, a codec.Array) {
		chosen, err := gosz.CompressArray(nil, a, gosz.Rel(1e-3), gosz.WithCodec("auto"))
		require.NoError(t, err)
		for _, name := range onGPU {
			other, err := gosz.CompressArray(nil, a, gosz.Rel(1e-3), gosz.WithCodec(name))
			require.NoError(t, err)
			assert.Less(t, float64(len(chosen)), 1.03*float64(len(other)), name)
		}
	})
}

// The figures are PFPL's ratios, the best of a published GPU compressor that keeps masks.
func TestMaskedFieldsNeedNoOption(t *testing.T) {
	for name, least := range map[string]float64{"ocean-temp-fill": 5.1, "sst-nan": 5.8} {
		eachField(t, name+"_*", func(t *testing.T, a codec.Array) {
			data, err := gosz.CompressArray(nil, a, gosz.Rel(1e-3))
			require.NoError(t, err)
			info, err := gosz.Inspect(data)
			require.NoError(t, err)
			assert.Less(t, info.AbsBound, 0.04)
			assert.Greater(t, info.Ratio(), least)
			decoded, err := gosz.DecompressArray(data)
			require.NoError(t, err)
			assert.NoError(t, codectest.CheckValues(a, decoded, info.AbsBound, []float64{float64(float32(9.96921e36))}))
		})
	}
}

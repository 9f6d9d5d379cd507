package scan_test

import (
	_ "embed"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/stage/scan"
)

//go:embed testdata/lookback.fatbin.zst
var image []byte

func TestLookBackMatchesExclusive(t *testing.T) {
	const blocks = 2020
	module := gpu.NewModule(image, "testdata/lookback.cu")
	gputest.Each(t, func(t *testing.T, device *gpu.Device) {
		kernel, err := device.Kernel(module, "place")
		require.NoError(t, err)
		slots, starts := gputest.Upload(t, device, make([]byte, blocks*scan.SlotSize)),
			gputest.Alloc(t, device, 8*blocks)
		// The slots are not cleared between rounds, and the sums pass 2^32.
		for round := range uint64(3) {
			r := rand.New(rand.NewPCG(round, 1))
			sizes, want := make([]uint32, blocks), make([]int, blocks)
			for i := range sizes {
				want[i] = r.IntN(1 << 27)
				sizes[i] = uint32(want[i])
			}
			scan.Exclusive(want)
			onDevice := gputest.Upload(t, device, raw.View[byte](sizes))
			require.NoError(t, kernel.Launch(gpu.Stream{}, blocks, 32, uint64(onDevice.Ptr), uint64(starts.Ptr),
				uint64(slots.Ptr)))
			got := raw.View[uint64](gputest.Download(t, device, starts))
			for i := 100; i < blocks; i += 101 {
				require.EqualValues(t, want[i], got[i], "round %d, block %d", round, i)
			}
		}
	})
}

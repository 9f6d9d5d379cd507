package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/pipeline"
	"github.com/gosz/gosz/variants/cusz"
	"github.com/gosz/gosz/variants/cuszi"
	"github.com/gosz/gosz/variants/cuszp"
	"github.com/gosz/gosz/variants/cuszplus"
	"github.com/gosz/gosz/variants/fzgpu"
	"github.com/gosz/gosz/variants/lpc"
	"github.com/gosz/gosz/variants/lpi"
)

// threeGroups is a line whose tiles fill more than two groups of the ledger.
var threeGroups = codec.Shape{66 * 8192}

func TestTheFastPathEndsHoweverItsBlocksAreScheduled(t *testing.T) {
	pipeline.TakeFastPathAlways(t)
	for _, x := range []struct {
		schedule  gputest.Schedule
		codec     codec.Codec
		landscape string
	}{
		{gputest.Schedule{Resident: 1, Order: gputest.Ascending}, cuszp.Codec, "flat in parts"},
		{gputest.Schedule{Resident: 1, Order: gputest.Reversed}, cuszplus.Codec, "a burst of outliers"},
		{gputest.Schedule{Resident: 2, Order: gputest.Reversed, Seed: 1}, cuszp.Codec, "wide from the middle"},
		{gputest.Schedule{Resident: 6, Order: gputest.Shuffled, Seed: 2}, cuszp.Codec, "ever noisier"},
		{gputest.Schedule{Resident: 6, Order: gputest.Ascending, Seed: 3}, fzgpu.Codec, "wide from the middle"},
		{gputest.Schedule{Resident: 2, Order: gputest.Shuffled, Seed: 4}, cusz.Codec, "a burst of outliers"},
	} {
		t.Run(fmt.Sprint(x.schedule), func(t *testing.T) {
			d := gputest.Scheduled(t, x.schedule)
			newTrip[float32](t, d, x.codec, landscapeNamed(x.landscape), threeGroups).check(t, d)
		})
	}
}

// A card promises no order. The general path, the ends of a chain and the segments each have a look-back of their own.
func TestTheGeneralPathEndsHoweverItsBlocksAreScheduled(t *testing.T) {
	codecs := []codec.Codec{
		cuszp.Codec, cusz.Codec, cuszi.Codec, lpc.Codec, lpi.Codec,
		parse(t, "lorenzo+zeros"), parse(t, "spline+bitpack"),
	}
	for _, schedule := range []gputest.Schedule{
		{Resident: 1, Order: gputest.Reversed}, {Resident: 3, Order: gputest.Shuffled, Seed: 1},
	} {
		device := gputest.Scheduled(t, schedule)
		for _, c := range codecs {
			t.Run(fmt.Sprint(schedule, c.Info().Name), func(t *testing.T) {
				x := tripOf(t, device, codec.Job{Codec: c, Bound: codec.Abs(1e-3)}, field(codec.Shape{18, 33, 71}))
				for range 3 { // The tickets wrap after two calls.
					x.check(t, device)
				}
			})
		}
	}
}

// The plans' kernels compete for the multiprocessors, so none can count on all its thread blocks being resident.
func TestPlansOnSeveralStreamsShareACard(t *testing.T) {
	d := gputest.Real(t)
	names := []string{"smooth", "ever noisier", "wide from the middle", "a mask of NaN", "a burst of outliers"}
	var all sync.WaitGroup
	defer all.Wait()
	var trips []trip
	for i := range 2 * len(lorenzoCodecs) {
		c, name := lorenzoCodecs[i%len(lorenzoCodecs)], names[i%len(names)]
		trips = append(trips, newTrip[float32](t, d, c, landscapeNamed(name), codec.Shape{96, 400, 512}))
	}
	for _, x := range trips {
		stream, err := d.NewStream()
		require.NoError(t, err)
		all.Go(func() {
			defer func() { assert.NoError(t, d.DestroyStream(stream)) }()
			for range 100 {
				_, err := x.plan.Compress(x.frame, x.array, stream)
				assert.NoError(t, errors.Join(err, x.plan.Decompress(x.output, x.frame, stream)))
			}
			assert.True(t, bytes.Equal(x.bytes, gputest.Download(t, d, x.frame)), "the frame is not the CPU's")
			assert.True(t, bytes.Equal(x.decoded, gputest.Download(t, d, x.output)), "the values are not the CPU's")
		})
	}
}

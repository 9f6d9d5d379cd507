package bench

import (
	"time"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/timing"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/tune"
)

// A frameTrip goes through one frame on the CPU. Each compression tunes the options anew, as a user's call does.
type frameTrip struct {
	*loadedField
	job codec.Job

	// The clock costs time, so only the first call has one. That call is a warm-up unless it is slow.
	nextClock *timing.Clock
	tuning    float64 // as a share of that call's time
}

func (t *frameTrip) Compress() (size int, err error) {
	start := time.Now()
	job, err := tune.Job(t.job, t.array)
	if err != nil {
		return 0, err
	}
	tuned := time.Since(start)
	t.compressed, err = frame.Encode(t.compressed[:0], job, t.array, frame.Extras{Clock: t.nextClock})
	if err == nil {
		t.compressed, err = tune.Smaller(t.compressed, 0, t.job, t.array)
	}
	if t.nextClock != nil {
		t.nextClock, t.tuning = nil, float64(tuned)/float64(max(time.Since(start), 1))
	}
	return len(t.compressed), err
}

func (t *frameTrip) Decompress() error {
	f, err := frame.Open(t.compressed, gosz.Lookup)
	if err == nil {
		err = f.Decode(t.decoded, frame.Extras{Clock: t.nextClock})
	}
	t.nextClock = nil
	return err
}

func (t *frameTrip) Resolved() (string, error) { return t.specOfFrame(t.job, t.compressed) }
func (t *frameTrip) Close() error              { return nil }

// timeStages times one of the trip's calls, and shares out the median call's time among its stages.
func (t *frameTrip) timeStages(call func() error) (Direction, error) {
	clock := new(timing.Clock)
	t.nextClock, t.tuning = clock, 0
	d, err := timeCalls(len(t.array.Data), mostRuns, call)
	stages := clock.Spans()
	if err != nil || len(stages) == 0 {
		return d, err
	}
	median := float64(len(t.array.Data)) / d.Median * float64(time.Second)
	if t.tuning > 0 {
		d.Stages = []timing.Span{{Label: "tune", OnHost: true, Time: time.Duration(median * t.tuning)}}
	}
	// The clock adds up all the cores' time.
	var total time.Duration
	for _, span := range stages {
		total += span.Time
	}
	for _, span := range stages {
		span.Time = time.Duration(median * (1 - t.tuning) * float64(span.Time) / float64(total))
		d.Stages = append(d.Stages, span)
	}
	return d, nil
}

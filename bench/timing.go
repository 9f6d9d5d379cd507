package bench

import (
	"slices"
	"time"
)

const (
	mostRuns   = 11                     // calls that are timed for one throughput
	hostRuns   = 3                      // the same from host to host
	timeBudget = 400 * time.Millisecond // no more calls start once they have taken so long in all
)

// timeCalls times up to so many runs of a call on size bytes, after a quarter as many that are not timed.
func timeCalls(size, runs int, call func() error) (Direction, error) {
	var times []time.Duration
	warmUps, begun := (runs+1)/4, time.Now()
	for range warmUps + runs {
		start := time.Now()
		if err := call(); err != nil {
			return Direction{}, err
		}
		times = append(times, time.Since(start))
		if time.Since(begun) >= timeBudget {
			break
		}
	}
	// Of a few slow calls, at least half must count.
	times = times[min(warmUps, len(times)/2):]
	slices.Sort(times)
	rate := func(t time.Duration) float64 { return float64(size) / max(t, 1).Seconds() }
	return Direction{Median: rate(times[len(times)/2]), Min: rate(times[len(times)-1]), Max: rate(times[0])}, nil
}

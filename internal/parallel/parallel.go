// Package parallel spreads a loop over the CPU's cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Count returns the number of ranges that [Ranges] makes.
func Count(n, step int) int { return (n + step - 1) / step }

// Each is [Ranges] for a function that cannot fail.
func Each(n, step int, f func(start, end int)) {
	_ = Ranges(n, step, func(start, end int) error {
		f(start, end)
		return nil
	})
}

// Ranges cuts [0, n) into ranges of step elements and calls f on each, from up to GOMAXPROCS goroutines.
// After a failure it starts no more, and returns the error of the earliest range that failed.
func Ranges(n, step int, f func(start, end int) error) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failedAt = n
		failure  error
	)
	work := func() {
		for {
			start := int(next.Add(int64(step))) - step
			if start >= n {
				return
			}
			if err := f(start, min(start+step, n)); err != nil {
				next.Store(int64(n))
				mu.Lock()
				if start < failedAt {
					failedAt, failure = start, err
				}
				mu.Unlock()
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), Count(n, step)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return failure
}

// Package parallel spreads a loop over the CPU's cores.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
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
// A panic in f goes on in the caller's goroutine, where it can be recovered.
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
	together(min(runtime.GOMAXPROCS(0), Count(n, step)), func(int) { work() }, func() { next.Store(int64(n)) })
	return failure
}

// together runs work on so many goroutines, of which the caller's is number 0. If one panics it calls stop, waits for
// the others, and panics in turn.
func together(count int, work func(number int), stop func()) {
	if count <= 1 {
		work(0)
		return
	}
	var first atomic.Pointer[string]
	guarded := func(number int) {
		defer func() {
			if cause := recover(); cause != nil {
				first.CompareAndSwap(nil, new(fmt.Sprintf("%v\n\n%s", cause, debug.Stack())))
				stop()
			}
		}()
		work(number)
	}
	var helpers sync.WaitGroup
	for number := 1; number < count; number++ {
		helpers.Go(func() { guarded(number) })
	}
	guarded(0)
	if helpers.Wait(); first.Load() != nil {
		panic(*first.Load())
	}
}

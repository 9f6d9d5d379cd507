package parallel

import (
	"context"
	"sync"
)

// A Step is one part of the work on an item. Workers are numbered from zero.
type Step struct {
	InOrder bool // whether the items must pass one at a time, in order
	Do      func(worker, item int) error
}

// Stream takes the items from 0 to n − 1 through the steps. Each worker sees one item through all of them and then
// takes the next, so the steps overlap and at most `workers` items are in flight. After a failure, or once ctx is done,
// no later item starts another step. It returns the error of the earliest item that failed.
func Stream(ctx context.Context, workers, n int, steps ...Step) error {
	var (
		mu       sync.Mutex
		changed  = sync.NewCond(&mu)
		next     int
		turns    = make([]int, len(steps))
		failedAt = n
		failure  error
	)
	unlocked := func(step Step, worker, item int) error {
		mu.Unlock()
		defer mu.Lock()
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return step.Do(worker, item)
	}
	work := func(worker int) {
		mu.Lock()
		defer mu.Unlock()
		for next < failedAt {
			item := next
			next++
			for s, step := range steps {
				for step.InOrder && turns[s] < item && item < failedAt {
					changed.Wait()
				}
				if item >= failedAt {
					return
				}
				err := unlocked(step, worker, item)
				if turns[s]++; err != nil && item < failedAt {
					failedAt, failure = item, err
				}
				changed.Broadcast()
			}
		}
	}
	together(min(workers, n), work, func() {
		mu.Lock()
		defer mu.Unlock()
		failedAt = 0
		changed.Broadcast()
	})
	return failure
}

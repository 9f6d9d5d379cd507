// Package reuse keeps large buffers between calls, since fresh memory costs more in page faults than a fast codec does.
// The garbage collector takes those that stay unused.
package reuse

import "sync"

// A Pool holds slices of about one size. It is safe for concurrent use.
type Pool[T any] struct{ pool sync.Pool }

// A sync.Pool keeps the first thing that it gets for that core alone, and a call that waits for helpers seldom goes on
// on the same core. So a filler takes that place, or else each core would come to hold a buffer of its own.
var filler = new(byte)

// Get returns n elements whose values are undefined.
func (p *Pool[T]) Get(n int) []T {
	found := p.pool.Get()
	for found == filler {
		found = p.pool.Get()
	}
	if s, ok := found.(*[]T); ok && cap(*s) >= n {
		return (*s)[:n]
	}
	return make([]T, n)
}

// Put takes a slice that the caller no longer uses.
func (p *Pool[T]) Put(s []T) {
	if cap(s) > 0 {
		p.pool.Put(filler)
		p.pool.Put(&s)
	}
}

// From returns a *T that was put in the pool, as it was left, or else a new one.
func From[T any](pool *sync.Pool) *T {
	if p, ok := pool.Get().(*T); ok {
		return p
	}
	return new(T)
}

// Package timing records where the time of a call goes.
package timing

import (
	"slices"
	"sync"
	"time"
)

// A Span is one piece of the work of a call.
type Span struct {
	Label  string
	OnHost bool
	Time   time.Duration
}

// A Clock adds up the time that a call on the CPU spends in each stage, over all its goroutines. A nil Clock does
// nothing.
type Clock struct {
	mu    sync.Mutex
	spans []Span
}

// Start returns the time at which a stage begins.
func (c *Clock) Start() time.Time {
	if c == nil {
		return time.Time{}
	}
	return time.Now()
}

// Lap adds the time since start to a stage, and returns the time at which the next begins.
func (c *Clock) Lap(stage string, start time.Time) time.Time {
	if c == nil {
		return start
	}
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.spans, func(s Span) bool { return s.Label == stage })
	if at < 0 {
		at, c.spans = len(c.spans), append(c.spans, Span{Label: stage, OnHost: true})
	}
	c.spans[at].Time += now.Sub(start)
	return now
}

// Spans returns the stages in the order in which they first ended.
func (c *Clock) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

package cli

import (
	"context"
	"io"
	"time"
)

// Once its context is done, an [endingReader] still takes what was on its way, within these limits.
const (
	pipeCapacity = 1 << 20 // the most that Linux lets a user's pipe hold
	endingWait   = 300 * time.Millisecond
)

// An endingReader comes to its end soon after a context is done, even if its input never does.
type endingReader struct {
	ctx    context.Context
	r      io.Reader
	buffer []byte // its own, since a read that is given up may still write to it

	bytesLeft int
	waitLeft  time.Duration
}

func newEndingReader(ctx context.Context, r io.Reader) io.Reader {
	return &endingReader{ctx, r, make([]byte, pipeCapacity), pipeCapacity, endingWait}
}

func (e *endingReader) Read(data []byte) (int, error) {
	if e.bytesLeft <= 0 {
		return 0, io.EOF
	}
	var n int
	isLate, done, room := e.ctx.Err() != nil, make(chan error, 1), e.buffer[:min(len(data), len(e.buffer))]
	go func() {
		var err error
		n, err = e.r.Read(room)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-e.ctx.Done():
		start := time.Now()
		select {
		case err = <-done:
			e.waitLeft -= time.Since(start)
		case <-time.After(e.waitLeft):
			e.bytesLeft = 0
			return 0, io.EOF
		}
	}
	if isLate {
		e.bytesLeft -= n
	}
	return copy(data, room[:n]), err
}

// isSoonDone reports whether a context is done within a short wait. Ctrl-C and a scheduler signal a whole pipeline,
// so the end of the input may be seen before the signal that caused it.
func isSoonDone(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	case <-time.After(endingWait):
		return false
	}
}

package gpu

import (
	"errors"

	"github.com/gosz/gosz/internal/base/timing"
)

type profile struct {
	stream Stream
	spans  []timing.Span
	marks  []*Event // the start and the end of each span
}

// Profile calls f, and returns the time of each kernel and each [Device.OnHost] call on the stream, in order.
// No other goroutine may use the stream meanwhile.
func (d *Device) Profile(s Stream, f func() error) (_ []timing.Span, err error) {
	d.profiling.Lock()
	defer d.profiling.Unlock()
	p := &profile{stream: s}
	d.profile.Store(p)
	defer func() {
		d.profile.Store(nil)
		for _, mark := range p.marks {
			err = errors.Join(err, mark.Close())
		}
	}()
	if err := errors.Join(f(), d.Synchronize(s)); err != nil {
		return nil, err
	}
	return p.spans, d.enter(func() (err error) {
		for i := 0; i < len(p.spans) && err == nil; i++ {
			p.spans[i].Time, err = d.driver.elapsed(p.marks[2*i].handle, p.marks[2*i+1].handle)
		}
		return err
	})
}

// IsProfiling reports whether [Device.Profile] is timing a stream.
func (d *Device) IsProfiling(s Stream) bool {
	p := d.profile.Load()
	return p != nil && p.stream == s
}

// OnHost waits for the stream and calls f, which does a step of that stream's work on the CPU. f must launch no kernel.
func (d *Device) OnHost(s Stream, label string, f func() error) error {
	return d.timed(s, label, true, func() error {
		if err := d.Synchronize(s); err != nil {
			return err
		}
		return f()
	})
}

func (d *Device) timed(s Stream, label string, onHost bool, f func() error) error {
	p := d.profile.Load()
	if p == nil || p.stream != s {
		return f()
	}
	mark := func() error {
		event, err := d.newEvent(true)
		if err != nil {
			return err
		}
		p.marks = append(p.marks, event)
		return event.Record(s)
	}
	p.spans = append(p.spans, timing.Span{Label: label, OnHost: onHost})
	return errors.Join(mark(), f(), mark())
}

package gpu

import "errors"

// NewStream returns a stream that does not wait for the default stream.
func (d *Device) NewStream() (s Stream, err error) {
	err = d.enter(func() error {
		s, err = d.driver.newStream()
		return err
	})
	return s, err
}

// DestroyStream releases a stream from [Device.NewStream]. Work already queued on it still runs.
func (d *Device) DestroyStream(s Stream) error {
	return d.enter(func() error { return d.driver.destroyStream(s) })
}

// onOwnStream lends f a stream, so that it does not wait for the caller's work on the default one.
func (d *Device) onOwnStream(f func(Stream) error) error {
	s, err := d.NewStream()
	if err != nil {
		return err
	}
	return errors.Join(f(s), d.DestroyStream(s))
}

// Synchronize waits for all work queued on s.
func (d *Device) Synchronize(s Stream) error {
	return d.enter(func() error { return d.driver.synchronize(s) })
}

// An Event marks a point in a stream, for other streams to wait on.
type Event struct {
	device *Device
	handle uintptr
}

// NewEvent returns an event that has not been recorded, and so counts as reached.
func (d *Device) NewEvent() (*Event, error) { return d.newEvent(false) }

func (d *Device) newEvent(timed bool) (*Event, error) {
	e := &Event{device: d}
	err := d.enter(func() (err error) {
		e.handle, err = d.driver.newEvent(timed)
		return err
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Record moves the event to the end of the work now queued on s.
func (e *Event) Record(s Stream) error {
	return e.device.enter(func() error { return e.device.driver.record(e.handle, s) })
}

// Hold makes work queued on s from now on wait until the event is reached.
func (e *Event) Hold(s Stream) error {
	return e.device.enter(func() error { return e.device.driver.hold(s, e.handle) })
}

// Wait returns when the event is reached.
func (e *Event) Wait() error {
	return e.device.enter(func() error { return e.device.driver.wait(e.handle) })
}

// Close releases the event.
func (e *Event) Close() error {
	return e.device.enter(func() error { return e.device.driver.destroyEvent(e.handle) })
}

package gpu

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/simd"
)

// The driver copies from Go's heap at a tenth of the bus's speed, and pinning is slower still. So copies go through
// pinned slots that are made on first use and kept: while one crosses the bus, goroutines fill the others.
const (
	slotSize  = 2 << 20
	slotCount = 32
)

type slot struct {
	memory Pinned
	stream Stream
}

// A ring has the slots that are free: those that have been used, and those that have not.
type ring struct{ used, fresh chan *slot }

func newRing() ring {
	r := ring{make(chan *slot, slotCount), make(chan *slot, slotCount)}
	for range slotCount {
		r.fresh <- new(slot)
	}
	return r
}

// take prefers a slot that is pinned already, so that small copies pay for only one.
func (r ring) take() *slot {
	select {
	case s := <-r.used:
		return s
	default:
	}
	select {
	case s := <-r.used:
		return s
	case s := <-r.fresh:
		return s
	}
}

// Upload waits for the work queued on s, then copies src to the start of dst. It returns when the bytes are there.
// Pinned memory, whoever pinned it, crosses the bus directly.
func (d *Device) Upload(dst Buffer, src []byte, s Stream) error { return d.transfer(src, dst, s, true) }

// Download waits for the work queued on s, then fills dst from the start of src.
func (d *Device) Download(dst []byte, src Buffer, s Stream) error {
	return d.transfer(dst, src, s, false)
}

func (d *Device) transfer(host []byte, device Buffer, s Stream, up bool) error {
	if len(host) > device.Size {
		return fmt.Errorf("a copy of %d bytes does not fit a device buffer of %d", len(host), device.Size)
	}
	if d.isPinned(host) {
		return d.move(host, device.Ptr, s, up)
	}
	if err := d.Synchronize(s); err != nil {
		return err
	}
	return parallel.Ranges(len(host), slotSize, func(start, end int) error {
		via := d.ring.take()
		defer func() { d.ring.used <- via }()
		if err := d.prepare(via); err != nil {
			return err
		}
		staged := via.memory[:end-start]
		if up {
			simd.Copy(staged, host[start:end])
		}
		err := d.move(staged, device.Ptr+Ptr(start), via.stream, up)
		if !up && err == nil {
			simd.Copy(host[start:end], staged)
		}
		return err
	})
}

func (d *Device) isPinned(host []byte) (pinned bool) {
	if len(host) == 0 {
		return false
	}
	err := d.enter(func() error {
		pinned = d.driver.isPinned(unsafe.Pointer(&host[0])) && d.driver.isPinned(unsafe.Pointer(&host[len(host)-1]))
		return nil
	})
	return pinned && err == nil
}

// move copies pinned memory up or down, and waits.
func (d *Device) move(pinned []byte, device Ptr, s Stream, up bool) error {
	return d.enter(func() (err error) {
		if up {
			err = d.driver.copyToDevice(device, unsafe.Pointer(&pinned[0]), len(pinned), s)
		} else {
			err = d.driver.copyToHost(unsafe.Pointer(&pinned[0]), device, len(pinned), s)
		}
		return errors.Join(err, d.driver.synchronize(s))
	})
}

func (d *Device) prepare(s *slot) (err error) {
	if s.memory != nil {
		return nil
	}
	if s.stream, err = d.NewStream(); err != nil {
		return err
	}
	if s.memory, err = d.pin(slotSize); err != nil {
		return errors.Join(err, d.DestroyStream(s.stream))
	}
	return nil
}

// AllocWith returns size bytes of device memory that hold data and then zeros. They are ready for any stream.
func (d *Device) AllocWith(data []byte, size int) (Buffer, error) {
	b, err := d.Alloc(size)
	if err != nil {
		return Buffer{}, err
	}
	err = d.onOwnStream(func(s Stream) error { return errors.Join(d.Fill(b, 0, s), d.Upload(b, data, s)) })
	if err != nil {
		return Buffer{}, errors.Join(err, d.Free(b))
	}
	return b, nil
}
